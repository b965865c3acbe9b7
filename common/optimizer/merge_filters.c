/* merge_filters.c: Filter(a, Filter(b, x)) becomes Filter(b AND a, x). AND goes on to `a` where `b` is null, on rows
 * that the inner filter would have dropped, so `a` must be unable to fail. */
#include "optimizer/rule.h"

/* Each merge copies the conjuncts so far. */
enum { MOST_CONJUNCTS = 64 };

nh_status nh_merge_filters(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *outer = *node;
    const nh_plan *inner = outer->kind == NH_PLAN_FILTER ? nh_own_input(optimizer, outer, NH_PLAN_FILTER) : NULL;
    if (!inner || outer->condition->flags & (NH_MAY_FAIL | NH_VOLATILE) || inner->condition->flags & NH_VOLATILE)
        return NH_OK;
    size_t first_count, second_count;
    const nh_expr *const *first = nh_conjuncts(&inner->condition, &first_count);
    const nh_expr *const *second = nh_conjuncts(&outer->condition, &second_count);
    if (first_count + second_count > MOST_CONJUNCTS)
        return NH_OK;
    const nh_expr *conjuncts[MOST_CONJUNCTS];
    memcpy(conjuncts, first, first_count * sizeof *first);
    memcpy(conjuncts + first_count, second, second_count * sizeof *second);
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = inner->input};
    NH_TRY(nh_conjoin(optimizer->planner, conjuncts, first_count + second_count, &draft.condition, err));
    return nh_plan_make(optimizer->planner, &draft, node, err);
}
