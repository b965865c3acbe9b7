/* merge_projects.c: Project(a, Project(b, x)) becomes one project, with b's expressions put into a's. Nothing but a
 * column or literal is copied, so no work is done twice, and a volatile expression is only ever passed on whole, so it
 * still runs once for every row. */
#include "optimizer/rule.h"

/* Merging saves little per step, so it stops far short of the limit. SQL repeats the arguments of some functions,
 * which multiplies when they are nested, so there a long chain had better stay a chain. */
enum { DEEPEST_MERGE = NH_MAX_EXPR_DEPTH / 20, DEEPEST_MERGE_FOR_SQL = 5 };

typedef struct {
    const nh_output *inner;
    nh_map definitions;
    bool *used;          /* For each inner output. */
    const nh_expr *user; /* The outer expression being looked at. */
    size_t deepest;
    bool refused;
} merge;

static void note_use(void *context, const nh_expr *column) {
    merge *check = context;
    const nh_output *output = nh_map_get(&check->definitions, column->column.id);
    const nh_expr *definition = output->expr;
    size_t position = (size_t)(output - check->inner);
    if (nh_is_trivial(definition))
        return;
    bool is_nested = check->user->kind != NH_EXPR_COLUMN;
    check->refused |= check->used[position] || (is_nested && definition->flags & NH_VOLATILE) ||
                      (is_nested && check->user->depth + definition->depth > check->deepest);
    check->used[position] = true;
}

/* The evaluator would have to compute it for each element, lest it raise for a row that has none. */
static void note_use_in_lambda(void *context, const nh_expr *column) {
    merge *check = context;
    check->refused |=
        ((const nh_output *)nh_map_get(&check->definitions, column->column.id))->expr->flags & NH_MAY_FAIL;
}

static void check_lambdas(merge *check, const nh_expr *expr) {
    if (expr->kind == NH_EXPR_LAMBDA)
        nh_expr_visit_columns(expr, note_use_in_lambda, check);
    for (size_t i = 0; expr->kind != NH_EXPR_LAMBDA && i < expr->arg_count; i++)
        check_lambdas(check, expr->args[i]);
}

static void check_expr(void *context, const nh_expr *expr) {
    merge *check = context;
    check->user = expr;
    nh_expr_visit_columns(expr, note_use, check);
    check_lambdas(check, expr);
}

nh_status nh_merge_projects(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *outer = *node;
    const nh_plan *inner = outer->kind == NH_PLAN_PROJECT ? nh_own_input(optimizer, outer, NH_PLAN_PROJECT) : NULL;
    if (!inner)
        return NH_OK;
    merge check = {.inner = inner->project.outputs,
                   .deepest = optimizer->for_sql ? DEEPEST_MERGE_FOR_SQL : DEEPEST_MERGE};
    for (size_t i = 0; i < inner->project.count; i++)
        NH_TRY(nh_map_put(&optimizer->scratch, &check.definitions, check.inner[i].id, &check.inner[i], err));
    NH_NEW(&optimizer->scratch, check.used, inner->columns.count, err);
    nh_visit_exprs(outer, check_expr, &check);
    if (check.refused)
        return NH_OK;

    nh_output *outputs;
    NH_TAKE(&optimizer->scratch, outputs, outer->project.count, err);
    for (size_t i = 0; i < outer->project.count; i++) {
        outputs[i] = outer->project.outputs[i];
        NH_TRY(nh_substitute(optimizer->planner, &check.definitions, &outputs[i].expr, err));
    }
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = inner->input, .project = {outputs, outer->project.count}};
    return nh_plan_make(optimizer->planner, &draft, node, err);
}
