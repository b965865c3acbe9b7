/* merge_limits.c: two limits become one, since a slice of a slice is a slice. */
#include "optimizer/rule.h"

nh_status nh_merge_limits(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *outer = *node;
    const nh_plan *inner = outer->kind == NH_PLAN_LIMIT ? nh_own_input(optimizer, outer, NH_PLAN_LIMIT) : NULL;
    if (!inner)
        return NH_OK;
    nh_limit first = inner->limit, second = outer->limit;
    uint64_t left = first.count == NH_NO_LIMIT ? NH_NO_LIMIT : first.count - nh_min(first.count, second.offset);
    nh_limit both = {nh_limit_end((nh_limit){first.offset, second.offset}), nh_min(left, second.count)};
    nh_plan draft = {.kind = NH_PLAN_LIMIT, .input = inner->input, .limit = both};
    return nh_plan_make(optimizer->planner, &draft, node, err);
}
