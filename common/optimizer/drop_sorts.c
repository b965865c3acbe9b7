/* drop_sorts.c: a sort goes if no user can tell the order of its rows. Only an aggregate can hide an order, and only
 * if none of its functions depends on it; a root, a limit and anything volatile always can tell. */
#include "optimizer/rule.h"

static bool ignores_order(const nh_expr *aggregate) {
    return aggregate->kind == NH_EXPR_CALL && aggregate->binding.flags & NH_IGNORES_ORDER;
}

bool nh_needs_input_order(const nh_plan *node, bool order_is_needed) {
    if (nh_is_volatile(node))
        return true;
    switch (node->kind) {
    case NH_PLAN_FILTER:
    case NH_PLAN_PROJECT:
    case NH_PLAN_UNION:
    case NH_PLAN_JOIN:
    case NH_PLAN_GENERATE: return order_is_needed;
    case NH_PLAN_SORT: return order_is_needed || node->sort.limit != NH_NO_LIMIT;
    case NH_PLAN_AGGREGATE:
        for (size_t i = 0; i < node->aggregate.aggregate_count; i++)
            if (!ignores_order(node->aggregate.aggregates[i].expr))
                return true;
        return false;
    default: return true;
    }
}

nh_status nh_find_needed_orders(nh_arena *arena, const nh_dag *dag, const nh_plan *const *roots, size_t root_count,
                                bool **out, nh_error *err) {
    bool *needed;
    NH_NEW(arena, needed, dag->count, err);
    for (size_t i = 0; i < root_count; i++)
        needed[nh_dag_position(dag, roots[i])] = true;
    for (size_t i = dag->count; i-- > 0;) {
        const nh_plan *node = dag->nodes[i]->plan;
        for (size_t j = 0; j < node->input_count; j++)
            needed[nh_dag_position(dag, node->inputs[j])] |= nh_needs_input_order(node, needed[i]);
    }
    *out = needed;
    return NH_OK;
}

static nh_status analyse(nh_arena *arena, const nh_dag *dag, const nh_plan *const *roots, size_t root_count,
                         void **needs, nh_error *err) {
    bool *needed;
    NH_TRY(nh_find_needed_orders(arena, dag, roots, root_count, &needed, err));
    *needs = needed;
    return NH_OK;
}

static nh_status drop_sort(nh_optimizer *optimizer, const void *needs, size_t position, const nh_plan *node,
                           const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    const bool *needed = needs;
    if (node->kind != NH_PLAN_SORT || node->sort.limit != NH_NO_LIMIT || needed[position])
        return nh_plan_with_inputs(optimizer->planner, node, inputs, out, err);
    *out = inputs[0];
    return NH_OK;
}

const nh_pass nh_drop_sorts = {analyse, drop_sort};
