/* inspect.c: questions about nodes and expressions that several rules ask. */
#include "optimizer/rule.h"

const nh_expr *const *nh_conjuncts(const nh_expr *const *condition, size_t *count) {
    bool is_and = nh_expr_is_call(*condition, "and");
    *count = is_and ? (*condition)->arg_count : 1;
    return is_and ? (*condition)->args : condition;
}

bool nh_is_true(const nh_expr *condition) {
    return condition->kind == NH_EXPR_LITERAL && !nh_vector_is_null(&condition->literal, 0) &&
           nh_int_load(NH_LAYOUT_I8, condition->literal.values, 0);
}

nh_status nh_add_conjuncts(nh_optimizer *optimizer, nh_conjunction *list, const nh_expr *condition, nh_error *err) {
    if (!condition || nh_is_true(condition))
        return NH_OK;
    if (!nh_expr_is_call(condition, "and")) {
        NH_PUSH(&optimizer->scratch, list->items, list->count, condition, err);
        return NH_OK;
    }
    for (size_t i = 0; i < condition->arg_count; i++)
        NH_TRY(nh_add_conjuncts(optimizer, list, condition->args[i], err));
    return NH_OK;
}

nh_status nh_filter_by(nh_optimizer *optimizer, nh_conjunction list, const nh_plan **node, nh_error *err) {
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = *node};
    NH_TRY(nh_conjoin(optimizer->planner, list.items, list.count, &draft.condition, err));
    return draft.condition ? nh_plan_make(optimizer->planner, &draft, node, err) : NH_OK;
}

typedef struct {
    const nh_plan *join;
    unsigned sides;
} side_check;

static void note_side(void *context, const nh_expr *column) {
    side_check *check = context;
    if (nh_columns_find(check->join->inputs[0]->columns, column->column.id) != NH_NOT_FOUND)
        check->sides |= NH_LEFT_SIDE;
    else if (nh_columns_find(check->join->inputs[1]->columns, column->column.id) != NH_NOT_FOUND)
        check->sides |= NH_RIGHT_SIDE;
    else
        check->sides |= NH_BOTH_SIDES;
}

unsigned nh_sides_used(const nh_plan *join, const nh_expr *expr) {
    side_check check = {.join = join};
    nh_expr_visit_columns(expr, note_side, &check);
    return check.sides;
}

bool nh_equates_sides(const nh_plan *join, const nh_expr *conjunct) {
    return !(conjunct->flags & NH_VOLATILE) && nh_is_equality_of_sides(join, conjunct);
}

bool nh_is_equality_of_sides(const nh_plan *join, const nh_expr *conjunct) {
    if (!nh_expr_is_call(conjunct, "=") && !nh_expr_is_call(conjunct, "<=>"))
        return false;
    unsigned first = nh_sides_used(join, conjunct->args[0]), second = nh_sides_used(join, conjunct->args[1]);
    return (first == NH_LEFT_SIDE && second == NH_RIGHT_SIDE) || (first == NH_RIGHT_SIDE && second == NH_LEFT_SIDE);
}

nh_status nh_narrow(nh_optimizer *optimizer, nh_columns columns, const nh_plan **node, nh_error *err) {
    bool is_all = columns.count == (*node)->columns.count;
    for (size_t i = 0; is_all && i < columns.count; i++)
        is_all = columns.items[i].id == (*node)->columns.items[i].id;
    if (is_all)
        return NH_OK;
    nh_output *outputs;
    NH_NEW(&optimizer->scratch, outputs, columns.count, err);
    for (size_t i = 0; i < columns.count; i++)
        NH_TRY(nh_expr_column(optimizer->planner, columns.items[i], &outputs[i].expr, err));
    nh_plan project = {.kind = NH_PLAN_PROJECT, .input = *node, .project = {outputs, columns.count}};
    return nh_plan_make(optimizer->planner, &project, node, err);
}

static nh_status replace_column(NH_UNUSED nh_planner *planner, void *definitions, const nh_expr **expr,
                                NH_UNUSED nh_error *err) {
    if ((*expr)->kind == NH_EXPR_COLUMN)
        *expr = ((const nh_output *)nh_map_get(definitions, (*expr)->column.id))->expr;
    return NH_OK;
}

nh_status nh_substitute(nh_planner *planner, nh_map *definitions, const nh_expr **expr, nh_error *err) {
    return nh_expr_rewrite(planner, expr, replace_column, definitions, err);
}
