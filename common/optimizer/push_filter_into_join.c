/* push_filter_into_join.c: a filter that drops an outer join's rows of nulls makes it an inner one on that side. Its
 * conjuncts then move to an input for which the join supplies no nulls, or into an inner join's condition. One that may
 * fail moves only if it will see no new row, or if it is the only equality between the inputs of an inner join, which
 * would otherwise compare all pairs. */
#include "optimizer/rule.h"

static bool keeps_nulls(const nh_expr *expr) {
    return expr->kind == NH_EXPR_CALL && expr->binding.flags & NH_KEEPS_NULLS;
}

/* The sides whose nulls make the expression null. */
static unsigned nulled_by(const nh_plan *join, const nh_expr *expr) {
    if (expr->kind == NH_EXPR_COLUMN)
        return nh_sides_used(join, expr) % NH_BOTH_SIDES;
    unsigned sides = 0;
    for (size_t i = 0; keeps_nulls(expr) && i < expr->arg_count; i++)
        sides |= nulled_by(join, expr->args[i]);
    return sides;
}

static nh_join_kind narrowest_kind(const nh_plan *join, nh_conjunction conjuncts) {
    nh_join_kind kind = join->join.kind;
    if (kind > NH_JOIN_FULL)
        return kind;
    bool left_unmatched = kind == NH_JOIN_LEFT || kind == NH_JOIN_FULL;
    bool right_unmatched = kind == NH_JOIN_RIGHT || kind == NH_JOIN_FULL;
    for (size_t i = 0; i < conjuncts.count; i++) {
        const nh_expr *conjunct = conjuncts.items[i];
        unsigned rejected = nulled_by(join, nh_expr_is_call(conjunct, "isnotnull") ? conjunct->args[0] : conjunct);
        left_unmatched &= !(rejected & NH_RIGHT_SIDE);
        right_unmatched &= !(rejected & NH_LEFT_SIDE);
    }
    if (left_unmatched)
        return right_unmatched ? NH_JOIN_FULL : NH_JOIN_LEFT;
    return right_unmatched ? NH_JOIN_RIGHT : NH_JOIN_INNER;
}

typedef struct {
    nh_optimizer *optimizer;
    nh_plan join;
    nh_conjunction filters[2], condition, kept;
} division;

/* (a AND x) OR (b AND y) can be true only where a OR b is. */
static nh_status imply_filter(division *parts, const nh_expr *choice, nh_side side, nh_error *err) {
    nh_optimizer *optimizer = parts->optimizer;
    const nh_expr **branches, *implied;
    NH_TAKE(&optimizer->scratch, branches, choice->arg_count, err);
    for (size_t i = 0; i < choice->arg_count; i++) {
        nh_conjunction all = {0}, own = {0};
        NH_TRY(nh_add_conjuncts(optimizer, &all, choice->args[i], err));
        for (size_t j = 0; j < all.count; j++)
            if (nh_sides_used(&parts->join, all.items[j]) == side)
                NH_TRY(nh_add_conjuncts(optimizer, &own, all.items[j], err));
        if (own.count == 0)
            return NH_OK;
        NH_TRY(nh_conjoin(optimizer->planner, own.items, own.count, &branches[i], err));
    }
    NH_TRY(nh_expr_call_named(optimizer->planner, "or", branches, choice->arg_count, &implied, err));
    return nh_add_conjuncts(optimizer, &parts->filters[side == NH_RIGHT_SIDE], implied, err);
}

static nh_status place(division *parts, const nh_expr *conjunct, nh_error *err) {
    nh_join_kind kind = parts->join.join.kind;
    unsigned sides = nh_sides_used(&parts->join, conjunct);
    bool is_safe = !(conjunct->flags & NH_MAY_FAIL);
    bool supplies_nulls =
        kind == NH_JOIN_FULL ||
        (sides == NH_RIGHT_SIDE ? kind != NH_JOIN_INNER && kind != NH_JOIN_RIGHT : kind == NH_JOIN_RIGHT);
    bool drops_rows = kind == NH_JOIN_INNER || kind == NH_JOIN_SEMI || kind == NH_JOIN_ANTI;
    bool sees_more_rows = drops_rows || parts->kept.count > 0;
    if (sides != NH_BOTH_SIDES && !supplies_nulls && (is_safe || !sees_more_rows))
        return nh_add_conjuncts(parts->optimizer, &parts->filters[sides == NH_RIGHT_SIDE], conjunct, err);
    if (kind != NH_JOIN_INNER || !is_safe)
        return nh_add_conjuncts(parts->optimizer, &parts->kept, conjunct, err);
    if (nh_expr_is_call(conjunct, "or")) {
        NH_TRY(imply_filter(parts, conjunct, NH_LEFT_SIDE, err));
        NH_TRY(imply_filter(parts, conjunct, NH_RIGHT_SIDE, err));
    }
    return nh_add_conjuncts(parts->optimizer, &parts->condition, conjunct, err);
}

/* Makes the equality the condition of the cross join, at or under *node, whose inputs it equates, if there is one. */
static nh_status attach(nh_optimizer *optimizer, const nh_expr *equality, const nh_plan **node, nh_error *err) {
    const nh_plan *join = *node;
    if (join->kind != NH_PLAN_JOIN || join->join.kind != NH_JOIN_INNER || nh_is_shared(optimizer, join))
        return NH_OK;
    unsigned sides = nh_sides_used(join, equality);
    if (sides == NH_LEFT_SIDE || sides == NH_RIGHT_SIDE) {
        const nh_plan *inputs[] = {join->inputs[0], join->inputs[1]};
        NH_TRY(attach(optimizer, equality, &inputs[sides == NH_RIGHT_SIDE], err));
        return nh_plan_with_inputs(optimizer->planner, join, inputs, node, err);
    }
    if (join->join.condition || join->join.key_count > 0 || !nh_equates_sides(join, equality))
        return NH_OK;
    nh_plan draft = *join;
    draft.join.condition = equality;
    return nh_plan_make(optimizer->planner, &draft, node, err);
}

static nh_status attach_leading(nh_optimizer *optimizer, nh_conjunction *kept, const nh_plan **join, nh_error *err) {
    for (; kept->count > 0; kept->items++, kept->count--) {
        const nh_plan *before = *join;
        NH_TRY(attach(optimizer, kept->items[0], join, err));
        if (*join == before)
            break;
    }
    return NH_OK;
}

nh_status nh_push_filter_into_join(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *filter = *node;
    const nh_plan *join = filter->kind == NH_PLAN_FILTER ? nh_own_input(optimizer, filter, NH_PLAN_JOIN) : NULL;
    if (!join || nh_is_volatile(filter) || nh_is_volatile(join))
        return NH_OK;
    nh_conjunction all = {0};
    division parts = {.optimizer = optimizer, .join = *join};
    NH_TRY(nh_add_conjuncts(optimizer, &all, filter->condition, err));
    NH_TRY(nh_add_conjuncts(optimizer, &parts.condition, join->join.condition, err));
    parts.join.join.kind = narrowest_kind(join, all);
    for (size_t i = 0; i < all.count; i++)
        NH_TRY(place(&parts, all.items[i], err));
    NH_TRY(
        nh_conjoin(optimizer->planner, parts.condition.items, parts.condition.count, &parts.join.join.condition, err));
    NH_TRY(nh_filter_join_inputs(optimizer, parts.join, parts.filters, node, err));
    NH_TRY(attach_leading(optimizer, &parts.kept, node, err));
    return nh_filter_by(optimizer, parts.kept, node, err);
}
