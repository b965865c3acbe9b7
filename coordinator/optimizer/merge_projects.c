/* merge_projects.c: Project(a, Project(b, x)) becomes one project, with b's expressions put into a's. Nothing but a
 * column or literal is copied, so no work is done twice, and a volatile expression is only ever passed on whole, so it
 * still runs once for every row. */
#include "coordinator/optimizer/rule.h"

/* Merging saves little per step, so it stops far short of the limit. */
enum { DEEPEST_MERGE = NH_MAX_EXPR_DEPTH / 20 };

typedef struct {
    nh_definitions inner;
    bool *used;
    const nh_expr *user; /* The outer expression being looked at. */
    bool refused;
} merge;

static void note_use(void *context, const nh_expr *column) {
    merge *check = context;
    size_t position = nh_lookup_find(&check->inner.positions, column->column.id);
    const nh_expr *definition = check->inner.outputs[position].expr;
    if (nh_is_trivial(definition))
        return;
    bool is_nested = check->user->kind != NH_EXPR_COLUMN;
    check->refused |= check->used[position] || (is_nested && definition->flags & NH_VOLATILE) ||
                      (is_nested && check->user->depth + definition->depth > DEEPEST_MERGE);
    check->used[position] = true;
}

static void check_expr(void *context, const nh_expr *expr) {
    merge *check = context;
    check->user = expr;
    nh_expr_visit_columns(expr, note_use, check);
}

nh_status nh_merge_projects(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *outer = *node;
    const nh_plan *inner = outer->kind == NH_PLAN_PROJECT ? nh_own_input(optimizer, outer, NH_PLAN_PROJECT) : NULL;
    if (!inner)
        return NH_OK;
    merge check = {.inner.outputs = inner->project.outputs};
    NH_TRY(nh_lookup_of_columns(&optimizer->scratch, inner->columns, &check.inner.positions, err));
    NH_NEW(&optimizer->scratch, check.used, inner->columns.count, err);
    nh_visit_exprs(outer, check_expr, &check);
    if (check.refused)
        return NH_OK;

    nh_output *outputs;
    NH_TAKE(&optimizer->scratch, outputs, outer->project.count, err);
    for (size_t i = 0; i < outer->project.count; i++) {
        const nh_column *column = &outer->columns.items[i];
        outputs[i] = (nh_output){outer->project.outputs[i].expr, column->name, column->id};
        NH_TRY(nh_substitute(optimizer->planner, &check.inner, &outputs[i].expr, err));
    }
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = inner->input, .project = {outputs, outer->project.count}};
    return nh_plan_make(optimizer->planner, &draft, node, err);
}
