/* inspect.c: questions about nodes and expressions that several rules ask. */
#include "coordinator/optimizer/rule.h"

static void visit_outputs(const nh_output *outputs, size_t count, nh_expr_visitor *visit, void *context) {
    for (size_t i = 0; i < count; i++)
        visit(context, outputs[i].expr);
}

void nh_visit_exprs(const nh_plan *node, nh_expr_visitor *visit, void *context) {
    switch (node->kind) {
    case NH_PLAN_FILTER: visit(context, node->condition); break;
    case NH_PLAN_GENERATE: visit(context, node->generate.collection); break;
    case NH_PLAN_PROJECT: visit_outputs(node->project.outputs, node->project.count, visit, context); break;
    case NH_PLAN_AGGREGATE:
        visit_outputs(node->aggregate.keys, node->aggregate.key_count, visit, context);
        visit_outputs(node->aggregate.aggregates, node->aggregate.aggregate_count, visit, context);
        break;
    default: break;
    }
}

static void add_flags(void *flags, const nh_expr *expr) { *(unsigned *)flags |= expr->flags; }

bool nh_is_volatile(const nh_plan *node) {
    unsigned flags = 0;
    nh_visit_exprs(node, add_flags, &flags);
    return flags & NH_VOLATILE;
}

const nh_expr *const *nh_conjuncts(const nh_expr *const *condition, size_t *count) {
    bool is_and = nh_expr_is_call(*condition, "and");
    *count = is_and ? (*condition)->arg_count : 1;
    return is_and ? (*condition)->args : condition;
}

nh_status nh_conjoin(nh_planner *planner, const nh_expr *const *conjuncts, size_t count, const nh_expr **out,
                     nh_error *err) {
    if (count > 1)
        return nh_expr_call_named(planner, "and", conjuncts, count, out, err);
    *out = conjuncts[0];
    return NH_OK;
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
