/* separate_scans.c: each user of a file or table reads it again in any case. With a copy of its own, it reads only the
 * columns that it needs. */
#include "optimizer/rule.h"

static nh_status separate(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                          const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    const nh_plan **copies;
    NH_TAKE(&optimizer->scratch, copies, node->input_count, err);
    for (size_t i = 0; i < node->input_count; i++) {
        copies[i] = inputs[i];
        if ((inputs[i]->kind == NH_PLAN_SCAN || inputs[i]->kind == NH_PLAN_TABLE) && nh_is_shared(optimizer, inputs[i]))
            NH_TRY(nh_plan_make(optimizer->planner, inputs[i], &copies[i], err));
    }
    return nh_plan_with_inputs(optimizer->planner, node, copies, out, err);
}

const nh_pass nh_separate_scans = {.rewrite = separate};
