/* drop_idle_steps.c: a step that gives exactly its input goes: a filter on TRUE, a limit that keeps every row, a window
 * without functions, and a project of the same columns under the same names. */
#include "optimizer/rule.h"

static bool repeats_input(const nh_plan *project) {
    nh_columns given = project->input->columns;
    if (project->columns.count != given.count)
        return false;
    for (size_t i = 0; i < given.count; i++) {
        const nh_expr *expr = project->project.outputs[i].expr;
        const nh_column *column = &project->columns.items[i];
        if (expr->kind != NH_EXPR_COLUMN || expr->column.id != given.items[i].id || column->id != given.items[i].id ||
            strcmp(column->name, given.items[i].name) != 0)
            return false;
    }
    return true;
}

static bool is_idle(const nh_plan *node) {
    switch (node->kind) {
    case NH_PLAN_FILTER: return nh_is_true(node->condition);
    case NH_PLAN_LIMIT: return node->limit.offset == 0 && node->limit.count == NH_NO_LIMIT;
    case NH_PLAN_PROJECT: return repeats_input(node);
    case NH_PLAN_WINDOW: return node->window.function_count == 0;
    default: return false;
    }
}

nh_status nh_drop_idle_steps(NH_UNUSED nh_optimizer *optimizer, const nh_plan **node, NH_UNUSED nh_error *err) {
    if (is_idle(*node))
        *node = (*node)->input;
    return NH_OK;
}
