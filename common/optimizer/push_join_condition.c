/* push_join_condition.c: a conjunct of a join's condition that uses one input becomes a filter on that input, unless
 * the join gives that input's unmatched rows. One that may fail stays, since the keys keep rows from it. */
#include "optimizer/rule.h"

unsigned nh_sides_without_unmatched_rows(nh_join_kind kind) {
    switch (kind) {
    case NH_JOIN_INNER:
    case NH_JOIN_SEMI: return NH_BOTH_SIDES;
    case NH_JOIN_RIGHT: return NH_LEFT_SIDE;
    case NH_JOIN_FULL: return NH_NO_SIDE;
    default: return NH_RIGHT_SIDE;
    }
}

nh_status nh_filter_join_inputs(nh_optimizer *optimizer, nh_plan draft, const nh_conjunction filters[2],
                                const nh_plan **out, nh_error *err) {
    const nh_plan *inputs[] = {draft.inputs[0], draft.inputs[1]};
    for (size_t i = 0; i < 2; i++) {
        nh_plan filter = {.kind = NH_PLAN_FILTER, .input = inputs[i]};
        NH_TRY(nh_conjoin(optimizer->planner, filters[i].items, filters[i].count, &filter.condition, err));
        if (filter.condition)
            NH_TRY(nh_sink_node(optimizer, filter, &inputs[i], err));
    }
    draft.inputs = inputs;
    return nh_plan_make(optimizer->planner, &draft, out, err);
}

nh_status nh_push_join_condition(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *join = *node;
    if (join->kind != NH_PLAN_JOIN || !join->join.condition || nh_is_volatile(join))
        return NH_OK;
    unsigned open_sides = nh_sides_without_unmatched_rows(join->join.kind);
    nh_conjunction all = {0}, kept = {0}, filters[2] = {0};
    NH_TRY(nh_add_conjuncts(optimizer, &all, join->join.condition, err));
    for (size_t i = 0; i < all.count; i++) {
        unsigned sides = nh_sides_used(join, all.items[i]);
        bool moves = sides != NH_BOTH_SIDES && sides & open_sides && !(all.items[i]->flags & NH_MAY_FAIL);
        NH_TRY(nh_add_conjuncts(optimizer, moves ? &filters[sides == NH_RIGHT_SIDE] : &kept, all.items[i], err));
    }
    if (all.count > 0 && kept.count == all.count)
        return NH_OK;
    nh_plan draft = *join;
    NH_TRY(nh_conjoin(optimizer->planner, kept.items, kept.count, &draft.join.condition, err));
    return nh_filter_join_inputs(optimizer, draft, filters, node, err);
}
