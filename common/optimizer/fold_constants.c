/* fold_constants.c: a call on literals becomes its value. One that raises stays, since no row may ever reach it. */
#include "eval/eval.h"
#include "optimizer/rule.h"

/* A literal travels with every task, so a large one is better computed there. */
enum { LARGEST_LITERAL_BYTES = 64 << 10 };

static bool is_foldable(const nh_expr *expr) {
    if (expr->kind != NH_EXPR_CALL || expr->flags & NH_VOLATILE || expr->binding.function->kind != NH_SCALAR)
        return false;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (expr->args[i]->kind != NH_EXPR_LITERAL)
            return false;
    return true;
}

/* Whether the call has the same value on another day, in another year. */
static bool is_timeless(nh_planner *planner, nh_settings settings, const nh_expr *call, const nh_expr *value) {
    const nh_expr *later;
    nh_error ignored;
    settings.now += (INT64_C(400) * 24 * 3600 + 3661) * 1000000 + 1001;
    return nh_eval_constant(planner, &settings, call, &later, &ignored) == NH_OK && nh_expr_equal(value, later);
}

static nh_status fold_call(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    const nh_optimizer *optimizer = context;
    if (!is_foldable(*expr))
        return NH_OK;
    const nh_expr *value;
    if (nh_eval_constant(planner, optimizer->settings, *expr, &value, err) != NH_OK)
        return nh_error_is(err, "OUT_OF_MEMORY") ? NH_FAILED : NH_OK;
    if (optimizer->for_any_time && !is_timeless(planner, *optimizer->settings, *expr, value))
        return NH_OK;
    nh_vector literal = value->literal;
    if (nh_batch_bytes(&(nh_batch){1, 1, &literal}) <= LARGEST_LITERAL_BYTES)
        *expr = value;
    return NH_OK;
}

static nh_status fold_expr(nh_planner *planner, void *optimizer, const nh_expr **expr, nh_error *err) {
    return nh_expr_rewrite(planner, expr, fold_call, optimizer, err);
}

nh_status nh_fold_constants(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    return nh_plan_map_exprs(optimizer->planner, *node, fold_expr, optimizer, node, err);
}
