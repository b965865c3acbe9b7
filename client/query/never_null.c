/* never_null.c: see never_null.h. Each node gets the set of the ids of its columns that are never null. */
#include "query/never_null.h"
#include "plan/dag.h"
#include "query/binder.h"

static bool calls_one_of(const nh_expr *expr, const char *const *names) {
    while (*names && !nh_expr_is_call(expr, *names))
        names++;
    return *names != NULL;
}
#define CALLS(expr, ...) calls_one_of(expr, (const char *const[]){__VA_ARGS__, NULL})

static bool is_present(const nh_map *known, const nh_expr *expr);

static size_t count_present(const nh_map *known, const nh_expr *call, size_t first, size_t step) {
    size_t count = 0;
    for (size_t i = first; i < call->arg_count; i += step)
        count += is_present(known, call->args[i]);
    return count;
}

static bool is_safe_cast(const nh_expr *expr) {
    nh_kind to = expr->type->kind;
    if (!nh_expr_is_call(expr, "cast"))
        return false;
    nh_kind from = expr->args[0]->type->kind;
    return to == NH_STRING || ((from == NH_INT32 || from == NH_INT64) && (to == NH_INT64 || to == NH_DOUBLE));
}

static bool is_present(const nh_map *known, const nh_expr *expr) {
    size_t count = expr->arg_count;
    if (expr->kind == NH_EXPR_COLUMN)
        return nh_map_get(known, expr->column.id) != NULL;
    if (expr->kind == NH_EXPR_LITERAL)
        return !nh_vector_is_null(&expr->literal, 0);
    if (CALLS(expr, "count", "approx_count_distinct", "collect_list", "collect_set", "row_number", "rank", "dense_rank",
              "ntile", "percent_rank", "cume_dist", "isnull", "isnotnull", "isnan", "<=>", "array", "map", "struct",
              "named_struct", "hash", "xxhash64", "rand", "randn", "uuid", "current_date", "current_timestamp",
              "monotonically_increasing_id", "input_file_name"))
        return true;
    if (CALLS(expr, "coalesce", "greatest", "least"))
        return count_present(known, expr, 0, 1) > 0;
    if (CALLS(expr, "case", "if"))
        return count % 2 == 1 && count_present(known, expr, 1, 2) == count / 2 &&
               is_present(known, expr->args[count - 1]);
    if (CALLS(expr, "concat_ws"))
        return is_present(known, expr->args[0]);
    bool follows_arguments =
        is_safe_cast(expr) || CALLS(expr, "+", "-", "*", "=", "!=", "<", "<=", ">", ">=", "and", "or", "not", "in",
                                    "abs", "concat", "upper", "lower", "trim", "length", "substring", "year", "month");
    return follows_arguments && count_present(known, expr, 0, 1) == count;
}

typedef struct {
    nh_dag dag;
    nh_map *known; /* For each node. */
} search;

static const nh_map *known_of(const search *self, const nh_plan *node) {
    return &self->known[nh_dag_position(&self->dag, node)];
}

static bool passes_on(const search *self, const nh_plan *input, nh_column_id id) {
    return nh_map_get(known_of(self, input), id) != NULL;
}

static bool is_present_in_join(const search *self, const nh_plan *node, nh_column_id id) {
    nh_join_kind kind = node->join.kind;
    return (kind != NH_JOIN_RIGHT && kind != NH_JOIN_FULL && passes_on(self, node->inputs[0], id)) ||
           ((kind == NH_JOIN_INNER || kind == NH_JOIN_RIGHT) && passes_on(self, node->inputs[1], id));
}

static bool is_present_in_union(const search *self, const nh_plan *node, size_t position) {
    for (size_t i = 0; i < node->input_count; i++)
        if (!passes_on(self, node->inputs[i], node->inputs[i]->columns.items[position].id))
            return false;
    return true;
}

static bool is_present_at(const search *self, const nh_plan *node, size_t position) {
    nh_column_id id = node->columns.items[position].id;
    const nh_relation *stands_for = nh_plan_stands_for(node);
    if (node->kind == NH_PLAN_TABLE)
        return node->table.table->columns[node->table.positions[position]].never_null;
    if (!node->input ||
        (stands_for && stands_for->kind != NH_RELATION_CACHE && stands_for->kind != NH_RELATION_DISK_CACHE))
        return node->kind == NH_PLAN_RANGE;
    const nh_map *input = known_of(self, node->input);
    switch (node->kind) {
    case NH_PLAN_PROJECT: return is_present(input, node->project.outputs[position].expr);
    case NH_PLAN_AGGREGATE: {
        size_t keys = node->aggregate.key_count;
        return is_present(input, position < keys ? node->aggregate.keys[position].expr
                                                 : node->aggregate.aggregates[position - keys].expr);
    }
    case NH_PLAN_WINDOW:
        if (position >= node->input->columns.count)
            return is_present(input, node->window.functions[position - node->input->columns.count].expr);
        break;
    case NH_PLAN_GENERATE:
        if (position >= node->generate.kept_count)
            return position == node->generate.kept_count && node->generate.with_position && !node->generate.outer;
        break;
    case NH_PLAN_JOIN: return is_present_in_join(self, node, id);
    case NH_PLAN_UNION: return is_present_in_union(self, node, position);
    default: break;
    }
    return passes_on(self, node->input, id);
}

nh_status nh_find_never_null(nh_arena *arena, const nh_plan *plan, const bool **out, nh_error *err) {
    search self;
    NH_TRY(nh_dag_list(arena, &plan, 1, &self.dag, err));
    NH_NEW(arena, self.known, self.dag.count, err);
    for (size_t i = 0; i < self.dag.count; i++) {
        const nh_plan *node = self.dag.nodes[i]->plan;
        for (size_t position = 0; position < node->columns.count; position++)
            if (is_present_at(&self, node, position))
                NH_TRY(nh_map_put(arena, &self.known[i], node->columns.items[position].id, node, err));
    }
    bool *flags;
    NH_TAKE(arena, flags, plan->columns.count, err);
    for (size_t i = 0; i < plan->columns.count; i++)
        flags[i] = passes_on(&self, plan, plan->columns.items[i].id);
    *out = flags;
    return NH_OK;
}
