/* push_semi_join.c: a semi or anti join is a filter on its keys, so it commutes with an inner join that takes those
 * from one input. It moves there unless the inner join looks like a filter itself. */
#include "optimizer/estimate.h"
#include "optimizer/rule.h"

static bool has_keys(const nh_plan *input, const nh_join *join) {
    for (size_t i = 0; i < join->key_count; i++)
        if (nh_columns_find(input->columns, join->keys[i].left) == NH_NOT_FOUND)
            return false;
    return true;
}

static bool drops_rows(nh_optimizer *optimizer, const nh_plan *join, const nh_plan *input) {
    nh_estimator estimator = {.arena = &optimizer->scratch};
    return nh_estimate_rows(&estimator, join) < 0.9 * nh_estimate_rows(&estimator, input);
}

nh_status nh_push_semi_join(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_join *semi = &(*node)->join;
    if ((*node)->kind != NH_PLAN_JOIN || (semi->kind != NH_JOIN_SEMI && semi->kind != NH_JOIN_ANTI) ||
        semi->key_count == 0 || semi->condition || optimizer->for_sql)
        return NH_OK;
    const nh_plan *inner = nh_own_input(optimizer, *node, NH_PLAN_JOIN);
    if (!inner || inner->join.kind != NH_JOIN_INNER || nh_is_volatile(inner))
        return NH_OK;
    const nh_plan *inputs[] = {inner->inputs[0], inner->inputs[1]};
    size_t side = !has_keys(inputs[0], semi);
    if (!has_keys(inputs[side], semi) || drops_rows(optimizer, inner, inputs[side]))
        return NH_OK;
    nh_plan lower = **node, upper = *inner;
    lower.inputs = (const nh_plan *[]){inputs[side], lower.inputs[1]};
    lower.join.kept = NULL;
    lower.input = upper.input = NULL;
    NH_TRY(nh_sink_node(optimizer, lower, &inputs[side], err));
    upper.inputs = inputs;
    upper.join.kept = semi->kept;
    upper.join.kept_count = semi->kept_count;
    return nh_plan_make(optimizer->planner, &upper, node, err);
}
