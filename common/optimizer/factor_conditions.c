/* factor_conditions.c: (a AND b) OR (a AND c) becomes a AND (b OR c), so that `a` can move or be a join's key. The law
 * holds with nulls too. It changes the order of the work, so no part may fail or be volatile. */
#include "optimizer/rule.h"

/* Finding what is common takes time quadratic in the number of conjuncts. */
enum { MOST_CONJUNCTS = 64 };

static bool holds(nh_conjunction list, const nh_expr *conjunct) {
    for (size_t i = 0; i < list.count; i++)
        if (nh_expr_equal(list.items[i], conjunct))
            return true;
    return false;
}

static nh_status find_common(nh_optimizer *optimizer, const nh_conjunction *branches, size_t count,
                             nh_conjunction *common, nh_error *err) {
    for (size_t i = 0; i < nh_min(branches[0].count, MOST_CONJUNCTS); i++) {
        size_t branch = 1;
        while (branch < count && holds(branches[branch], branches[0].items[i]))
            branch++;
        if (branch == count)
            NH_TRY(nh_add_conjuncts(optimizer, common, branches[0].items[i], err));
    }
    return NH_OK;
}

/* Gives NULL if a branch has nothing but the common part, which then decides alone. */
static nh_status remaining_choice(nh_optimizer *optimizer, const nh_conjunction *branches, size_t count,
                                  nh_conjunction common, const nh_expr **out, nh_error *err) {
    const nh_expr **choices;
    NH_TAKE(&optimizer->scratch, choices, count, err);
    *out = NULL;
    for (size_t i = 0; i < count; i++) {
        nh_conjunction rest = {0};
        for (size_t j = 0; j < branches[i].count; j++)
            if (!holds(common, branches[i].items[j]))
                NH_TRY(nh_add_conjuncts(optimizer, &rest, branches[i].items[j], err));
        if (rest.count == 0)
            return NH_OK;
        NH_TRY(nh_conjoin(optimizer->planner, rest.items, rest.count, &choices[i], err));
    }
    return nh_expr_call_named(optimizer->planner, "or", choices, count, out, err);
}

static nh_status factor(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    nh_optimizer *optimizer = context;
    const nh_expr *choice = *expr, *rest;
    if (!nh_expr_is_call(choice, "or") || choice->flags & (NH_MAY_FAIL | NH_VOLATILE))
        return NH_OK;
    nh_conjunction *branches, common = {0};
    NH_NEW(&optimizer->scratch, branches, choice->arg_count, err);
    for (size_t i = 0; i < choice->arg_count; i++)
        NH_TRY(nh_add_conjuncts(optimizer, &branches[i], choice->args[i], err));
    NH_TRY(find_common(optimizer, branches, choice->arg_count, &common, err));
    if (common.count == 0)
        return NH_OK;
    NH_TRY(remaining_choice(optimizer, branches, choice->arg_count, common, &rest, err));
    NH_TRY(nh_add_conjuncts(optimizer, &common, rest, err));
    return nh_conjoin(planner, common.items, common.count, expr, err);
}

static nh_status factor_within(nh_planner *planner, void *optimizer, const nh_expr **expr, nh_error *err) {
    return nh_expr_rewrite(planner, expr, factor, optimizer, err);
}

nh_status nh_factor_conditions(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    if ((*node)->kind != NH_PLAN_FILTER && (*node)->kind != NH_PLAN_JOIN)
        return NH_OK;
    return nh_plan_map_exprs(optimizer->planner, *node, factor_within, optimizer, node, err);
}
