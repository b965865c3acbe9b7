/* scan_filters.c: see scan_filters.h. */
#include "optimizer/scan_filters.h"

/* Each filter of a stack rebuilds those beneath it. */
enum { MOST_FILTERS = 16 };

const nh_plan *nh_filtered_scan(const nh_optimizer *optimizer, const nh_plan *node) {
    for (size_t i = 0; i < MOST_FILTERS && node->kind == NH_PLAN_FILTER && !nh_is_volatile(node); i++) {
        node = node->input;
        if (nh_is_shared(optimizer, node))
            return NULL;
        if (node->kind == NH_PLAN_SCAN)
            return node->scan.survey ? NULL : node;
    }
    return NULL;
}

nh_status nh_replace_scan(nh_optimizer *optimizer, const nh_plan *node, const nh_plan *draft, const nh_plan **out,
                          nh_error *err) {
    const nh_plan *input;
    if (node->kind == NH_PLAN_SCAN)
        return nh_plan_make(optimizer->planner, draft, out, err);
    NH_TRY(nh_replace_scan(optimizer, node->input, draft, &input, err));
    return nh_plan_with_inputs(optimizer->planner, node, &input, out, err);
}
