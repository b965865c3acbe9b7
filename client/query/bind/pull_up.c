/* pull_up.c: takes the outer values out of a subquery's plan. A condition that uses one moves up through the nodes
 * above it. Where a node works on all its rows at once (an aggregate, window or limit), conditions that equate an inner
 * value with an outer one become its keys. Anything else is first joined with the domain, the distinct outer values,
 * which leaves just such equalities. */
#include "query/bind/subquery.h"

static bool uses_outer(const nh_expr *expr) { return nh_holds_stand_in(expr, NH_FOR_OUTER_VALUE); }
static void note_outer(void *found, const nh_expr *expr) { *(bool *)found |= uses_outer(expr); }
static void note_any(void *found, NH_UNUSED const nh_expr *column) { *(bool *)found = true; }

static bool node_uses_outer(const nh_plan *node) {
    bool found = false;
    nh_visit_exprs(node, note_outer, &found);
    return found;
}

static bool uses_inner(const nh_expr *expr) {
    bool found = false;
    nh_expr_visit_columns(expr, note_any, &found);
    return found;
}

nh_status nh_is_correlated(nh_binder *b, const nh_plan *node, bool *out) {
    static const bool answers[] = {false, true};
    const bool *known = nh_map_get(&b->correlated, (uintptr_t)node);
    *out = known ? *known : node_uses_outer(node);
    if (known)
        return NH_OK;
    for (size_t i = 0; i < node->input_count && !*out; i++)
        NH_TRY(nh_is_correlated(b, node->inputs[i], out));
    return nh_map_put(b->planner->arena, &b->correlated, (uintptr_t)node, &answers[*out], b->err);
}

#define refuse(d, what) nh_fail_unsupported((d)->b->err, (d)->correlation.query->place, what)

static nh_status supply_one(NH_UNUSED nh_planner *planner, void *context, const nh_expr **expr,
                            NH_UNUSED nh_error *err) {
    const nh_correlation *correlation = context;
    const nh_stand_in *stand_in = nh_stand_in_of(*expr, NH_FOR_OUTER_VALUE);
    if (stand_in && stand_in->subject == correlation->query && stand_in->position < correlation->values.count)
        *expr = correlation->values.items[stand_in->position];
    return NH_OK;
}

static nh_status supply_all(nh_planner *planner, void *correlation, const nh_expr **expr, nh_error *err) {
    return nh_expr_rewrite(planner, expr, supply_one, correlation, err);
}

nh_status nh_supply_values(nh_decorrelator *d, nh_exprs values, const nh_expr **expr) {
    return supply_all(d->b->planner, &(nh_correlation){d->correlation.query, values}, expr, d->b->err);
}

nh_status nh_make_with_values(nh_decorrelator *d, nh_exprs values, nh_plan draft, const nh_plan **out) {
    nh_correlation correlation = {d->correlation.query, values};
    NH_TRY(nh_plan_map_exprs(d->b->planner, &draft, supply_all, &correlation, out, d->b->err));
    return *out == &draft ? nh_plan_make(d->b->planner, &draft, out, d->b->err) : NH_OK;
}

nh_status nh_join_pulled(nh_decorrelator *d, nh_exprs values, nh_join join, nh_pulled right, const nh_plan **plan) {
    nh_exprs all = {0};
    NH_TRY(nh_split_and(d->b, join.condition, &all));
    NH_TRY(nh_exprs_extend(d->b, &all, right.conditions));
    NH_TRY(nh_conjoin(d->b->planner, all.items, all.count, &join.condition, d->b->err));
    if (join.condition)
        NH_TRY(nh_supply_values(d, values, &join.condition));
    join.kept = NULL;
    return nh_join_onto(d->b, join, right.plan, plan);
}

static nh_status find_domain(nh_decorrelator *d) {
    nh_exprs values = d->correlation.values;
    for (size_t i = 0; i < values.count; i++)
        if (!nh_type_is_orderable(values.items[i]->type))
            return refuse(d, "outer maps in this part of a subquery");
    d->domain = d->outer;
    NH_TRY(nh_project_onto(d->b, values, true, &d->domain));
    NH_TRY(nh_list_columns(d->b, d->domain->columns, &values));
    return nh_distinct_onto(d->b, values, &d->domain);
}

/* The conditions under which these columns hold the outer values. */
static nh_status equate_with_outer(nh_decorrelator *d, nh_exprs columns, nh_pulled *pulled) {
    nh_exprs outer = {0};
    for (size_t i = 0; i < d->correlation.query->outer_count; i++)
        NH_TRY(nh_exprs_add(d->b, &outer, d->correlation.query->outer[i].stand_in));
    pulled->conditions = (nh_exprs){0};
    return nh_compare_lists(d->b, "<=>", outer, columns, &pulled->conditions);
}

/* A copy of the domain with new ids, as a pulled node. */
static nh_status start_from_domain(nh_decorrelator *d, nh_pulled *out, nh_exprs *values) {
    if (!d->domain)
        NH_TRY(find_domain(d));
    *out = (nh_pulled){.plan = d->domain};
    NH_TRY(nh_renumber_columns(d->b, &out->plan));
    NH_TRY(nh_list_columns(d->b, out->plan->columns, values));
    return equate_with_outer(d, *values, out);
}

/* Gives each row the outer values for which it is there, as columns. */
static nh_status join_domain(nh_decorrelator *d, nh_pulled *pulled, nh_exprs *values) {
    nh_pulled inner = *pulled;
    NH_TRY(start_from_domain(d, pulled, values));
    pulled->order = inner.order;
    return nh_join_pulled(d, *values, (nh_join){.kind = NH_JOIN_INNER}, inner, &pulled->plan);
}

/* Pulls up the node's one input, with the domain if the node itself needs the outer values. */
static nh_status pull_input(nh_decorrelator *d, const nh_plan *node, nh_pulled *out, nh_exprs *values) {
    *values = (nh_exprs){0};
    NH_TRY(nh_pull_up(d, node->input, out));
    return node_uses_outer(node) ? join_domain(d, out, values) : NH_OK;
}

/* Which side of an equality with an outer value is the inner one; NH_NOT_FOUND for any other condition. */
static size_t inner_side(const nh_expr *condition) {
    bool equates = nh_expr_is_call(condition, "=") || nh_expr_is_call(condition, "<=>");
    for (size_t i = 0; equates && i < 2; i++)
        if (!uses_outer(condition->args[i]) && !uses_inner(condition->args[!i]))
            return i;
    return NH_NOT_FOUND;
}

/* Leaves conditions that choose rows only by these new columns. */
static nh_status find_keys(nh_decorrelator *d, nh_pulled *pulled, nh_exprs *keys) {
    *keys = (nh_exprs){0};
    for (size_t i = 0; i < pulled->conditions.count; i++)
        if (uses_inner(pulled->conditions.items[i]) && inner_side(pulled->conditions.items[i]) == NH_NOT_FOUND)
            return join_domain(d, pulled, keys);
    for (size_t i = 0; i < pulled->conditions.count; i++) {
        const nh_expr **condition = &pulled->conditions.items[i];
        if (!uses_inner(*condition))
            continue;
        size_t side = inner_side(*condition);
        const nh_expr *args[2] = {(*condition)->args[0], (*condition)->args[1]};
        NH_TRY(nh_compute_first(d->b, NULL, &args[side], &pulled->plan));
        NH_TRY(nh_exprs_add(d->b, keys, args[side]));
        NH_TRY(nh_expr_with_args(d->b->planner, *condition, args, condition, d->b->err));
    }
    return NH_OK;
}

/* Puts conjuncts that use outer values among the conditions, and gives the others. */
static nh_status keep_outer_conjuncts(nh_binder *b, const nh_expr *condition, nh_pulled *pulled, nh_exprs *others) {
    nh_exprs all = {0};
    *others = (nh_exprs){0};
    NH_TRY(nh_split_and(b, condition, &all));
    for (size_t i = 0; i < all.count; i++)
        NH_TRY(nh_exprs_add(b, uses_outer(all.items[i]) ? &pulled->conditions : others, all.items[i]));
    return NH_OK;
}

typedef nh_status pull_rule(nh_decorrelator *d, const nh_plan *node, nh_pulled *out);

static nh_status pull_filter(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_exprs plain;
    if (nh_plan_stands_for(node))
        return refuse(d, "recursions that use outer columns");
    NH_TRY(nh_pull_up(d, node->input, out));
    NH_TRY(keep_outer_conjuncts(d->b, node->condition, out, &plain));
    return nh_filter_onto(d->b, plain, &out->plan);
}

/* The outputs of a projection that is to pass on more columns. */
typedef struct {
    nh_binder *b;
    nh_output *outputs;
    size_t count;
} carrier;

static nh_status carry_column(NH_UNUSED nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    carrier *self = context;
    nh_output output = {.expr = *expr};
    if (output.expr->kind != NH_EXPR_COLUMN)
        return NH_OK;
    NH_TRY(nh_new_column(self->b, output.expr->column.name, output.expr->type, expr));
    output.id = (*expr)->column.id;
    NH_PUSH(&self->b->scratch, self->outputs, self->count, output, err);
    return NH_OK;
}

static nh_status carry_order(carrier *self, nh_pulled *pulled) {
    nh_binder *b = self->b;
    nh_sort_key *keys = nh_arena_copy(&b->scratch, pulled->order.keys, pulled->order.key_count * sizeof *keys);
    NH_TRY(nh_check_allocated(keys, b->err));
    for (size_t i = 0; i < pulled->order.key_count; i++) {
        const nh_expr *column;
        nh_columns columns = pulled->plan->columns;
        NH_TRY(nh_expr_column(b->planner, columns.items[nh_columns_find(columns, keys[i].column)], &column, b->err));
        NH_TRY(carry_column(b->planner, self, &column, b->err));
        keys[i].column = column->column.id;
    }
    pulled->order.keys = keys;
    return NH_OK;
}

static nh_status pull_project(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_binder *b = d->b;
    nh_exprs values;
    carrier all = {.b = b};
    NH_TRY(pull_input(d, node, out, &values));
    for (size_t i = 0; i < node->project.count; i++)
        NH_PUSH(&b->scratch, all.outputs, all.count, node->project.outputs[i], b->err);
    for (size_t i = 0; i < out->conditions.count; i++)
        NH_TRY(nh_expr_rewrite(b->planner, &out->conditions.items[i], carry_column, &all, b->err));
    NH_TRY(carry_order(&all, out));
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = out->plan, .project = {all.outputs, all.count}};
    return nh_make_with_values(d, values, draft, &out->plan);
}

static nh_status pull_generate(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_exprs values;
    nh_plan draft = *node;
    NH_TRY(pull_input(d, node, out, &values));
    draft.input = out->plan;
    NH_TRY(nh_keep_all_columns(d->b, &draft));
    return nh_make_with_values(d, values, draft, &out->plan);
}

/* For nodes that treat the rows of each outer row alike without being told. */
static nh_status pull_through(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    NH_TRY(nh_pull_up(d, node->input, out));
    out->order = node->kind == NH_PLAN_SORT ? node->sort : (nh_sort){0};
    return nh_plan_with_inputs(d->b->planner, node, &out->plan, &out->plan, d->b->err);
}

static nh_status compare_number(nh_binder *b, const char *comparison, const nh_expr *number, uint64_t bound,
                                nh_exprs *tests) {
    const nh_expr *literal;
    NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_INT64), &(int64_t){(int64_t)bound}, &literal, b->err));
    return nh_compare_lists(b, comparison, NH_EXPRS(number), NH_EXPRS(literal), tests);
}

static nh_status pull_limit(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_exprs keys, tests = {0};
    const nh_expr *number;
    NH_TRY(nh_pull_up(d, node->input, out));
    NH_TRY(find_keys(d, out, &keys));
    NH_TRY(nh_number_rows(d->b, keys, out->order, &out->plan, &number));
    if (node->limit.offset > 0)
        NH_TRY(compare_number(d->b, ">", number, node->limit.offset, &tests));
    if (node->limit.count < INT64_MAX - node->limit.offset)
        NH_TRY(compare_number(d->b, "<=", number, node->limit.offset + node->limit.count, &tests));
    return nh_filter_onto(d->b, tests, &out->plan);
}

static nh_status pull_window(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_exprs values, keys;
    nh_plan draft = *node;
    NH_TRY(pull_input(d, node, out, &values));
    NH_TRY(find_keys(d, out, &keys));
    NH_TRY(nh_partition_keys(d->b, keys, (nh_sort){.keys = node->window.keys, .key_count = node->window.key_count},
                             &draft.window.keys));
    draft.window.key_count += keys.count;
    draft.window.partition_key_count += keys.count;
    draft.input = out->plan;
    out->order = (nh_sort){0};
    return nh_make_with_values(d, values, draft, &out->plan);
}

/* Makes the aggregate, on the node's input, for each outer row apart. */
static nh_status group_by_outer(nh_decorrelator *d, const nh_plan *node, nh_aggregate aggregate, nh_pulled *out) {
    for (size_t i = 0; i < aggregate.aggregate_count; i++)
        if (uses_outer(aggregate.aggregates[i].expr) && !uses_inner(aggregate.aggregates[i].expr))
            return refuse(d, "aggregates of outer columns alone");
    nh_exprs values, added;
    nh_output *keys;
    NH_TRY(pull_input(d, node, out, &values));
    NH_TRY(find_keys(d, out, &added));
    NH_NEW(&d->b->scratch, keys, aggregate.key_count + added.count, d->b->err);
    nh_copy(keys, aggregate.keys, aggregate.key_count * sizeof *keys);
    for (size_t i = 0; i < added.count; i++)
        keys[aggregate.key_count++].expr = added.items[i];
    aggregate.keys = keys;
    out->order = (nh_sort){0};
    nh_plan draft = {.kind = NH_PLAN_AGGREGATE, .input = out->plan, .aggregate = aggregate};
    return nh_make_with_values(d, values, draft, &out->plan);
}

static bool is_null_without_rows(const nh_expr *call) {
    return nh_expr_is_call(call, "sum") || nh_expr_is_call(call, "min") || nh_expr_is_call(call, "max") ||
           nh_expr_is_call(call, "avg");
}

static nh_status null_instead(nh_planner *planner, NH_UNUSED void *context, const nh_expr **expr, nh_error *err) {
    bool varies = (*expr)->kind == NH_EXPR_COLUMN || nh_stand_in_of(*expr, NH_FOR_OUTER_VALUE);
    return varies ? nh_expr_null(planner, (*expr)->type, expr, err) : NH_OK;
}

/* What an aggregate gives for no rows. Unless that is well known, *plan is joined with a row that has it. */
static nh_status value_without_rows(nh_binder *b, const nh_expr *call, const nh_plan **plan, const nh_expr **out) {
    if (nh_expr_is_call(call, "count"))
        return nh_expr_scalar(b->planner, call->type, &(int64_t){0}, out, b->err);
    nh_plan nothing = {.kind = NH_PLAN_VALUES};
    nh_output output = {.expr = call};
    nh_plan draft = {.kind = NH_PLAN_AGGREGATE, .aggregate = {.aggregates = &output, .aggregate_count = 1}};
    const nh_plan *row;
    NH_TRY(nh_type_struct(NULL, 0, &nothing.values.schema, b->err));
    NH_TRY(nh_plan_make(b->planner, &nothing, &draft.input, b->err));
    NH_TRY(nh_expr_rewrite(b->planner, &output.expr, null_instead, NULL, b->err));
    NH_TRY(nh_plan_make(b->planner, &draft, &row, b->err));
    NH_TRY(nh_expr_column(b->planner, row->columns.items[0], out, b->err));
    return nh_join_onto(b, (nh_join){.kind = NH_JOIN_INNER}, row, plan);
}

nh_status nh_join_totals(nh_decorrelator *d, nh_exprs values, const nh_plan *aggregate, const nh_plan **plan,
                         nh_exprs *totals) {
    nh_binder *b = d->b;
    size_t count = aggregate->aggregate.aggregate_count;
    nh_output *calls;
    NH_TAKE(&b->scratch, calls, count, b->err);
    for (size_t i = 0; i < count; i++) {
        calls[i] = aggregate->aggregate.aggregates[i];
        calls[i].id = 0;
    }
    nh_pulled groups;
    const nh_expr *matched, *otherwise;
    NH_TRY(group_by_outer(d, aggregate, (nh_aggregate){.aggregates = calls, .aggregate_count = count}, &groups));
    nh_columns columns = groups.plan->columns;
    NH_TRY(nh_list_columns(b, (nh_columns){columns.items + columns.count - count, count}, totals));
    NH_TRY(nh_true_literal(b, &matched));
    NH_TRY(nh_compute_first(b, NULL, &matched, &groups.plan));
    NH_TRY(nh_join_pulled(d, values, (nh_join){.kind = NH_JOIN_LEFT}, groups, plan));
    for (size_t i = 0; i < count; i++) {
        if (is_null_without_rows(calls[i].expr))
            continue;
        NH_TRY(value_without_rows(b, calls[i].expr, plan, &otherwise));
        NH_TRY(nh_call_on(b, "nvl2", NH_EXPRS(matched, totals->items[i], otherwise), &totals->items[i]));
    }
    return NH_OK;
}

static nh_status pull_aggregate(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    if (node->aggregate.key_count > 0)
        return group_by_outer(d, node, node->aggregate, out);
    nh_exprs values, totals;
    nh_output *outputs;
    NH_TRY(start_from_domain(d, out, &values));
    NH_TRY(nh_join_totals(d, values, node, &out->plan, &totals));
    NH_TAKE(&d->b->scratch, outputs, totals.count, d->b->err);
    for (size_t i = 0; i < totals.count; i++)
        outputs[i] =
            (nh_output){.expr = totals.items[i], .name = node->columns.items[i].name, .id = node->columns.items[i].id};
    return nh_add_columns(d->b, outputs, totals.count, &out->plan);
}

static nh_status pull_inner_join(nh_decorrelator *d, nh_join join, nh_pulled right, nh_pulled *out) {
    nh_exprs plain;
    NH_TRY(nh_exprs_extend(d->b, &out->conditions, right.conditions));
    NH_TRY(keep_outer_conjuncts(d->b, join.condition, out, &plain));
    NH_TRY(nh_conjoin(d->b->planner, plain.items, plain.count, &join.condition, d->b->err));
    join.kept = NULL;
    return nh_join_onto(d->b, join, right.plan, &out->plan);
}

/* Conditions on the side whose every row counts can wait; those on the other must be the join's. */
static nh_status pull_join(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_join join = node->join;
    bool swaps = join.kind == NH_JOIN_RIGHT;
    if (join.kind == NH_JOIN_FULL)
        return refuse(d, "full joins that use outer columns");
    if (swaps)
        join = (nh_join){.kind = NH_JOIN_LEFT, .condition = join.condition};
    nh_pulled other;
    nh_exprs values = {0};
    NH_TRY(nh_pull_up(d, node->inputs[swaps], out));
    NH_TRY(nh_pull_up(d, node->inputs[!swaps], &other));
    if (join.kind == NH_JOIN_INNER)
        return pull_inner_join(d, join, other, out);
    if (other.conditions.count > 0 || node_uses_outer(node) || join.kind == NH_JOIN_SINGLE)
        NH_TRY(join_domain(d, out, &values));
    return nh_join_pulled(d, values, join, other, &out->plan);
}

static nh_status pull_union(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    nh_binder *b = d->b;
    size_t width = node->columns.count, added = d->correlation.values.count;
    const nh_plan **inputs;
    nh_column *columns;
    nh_exprs values, all;
    NH_TAKE(&b->scratch, inputs, node->input_count, b->err);
    NH_NEW(&b->scratch, columns, width + added, b->err);
    nh_copy(columns, node->columns.items, width * sizeof *columns);
    for (size_t i = 0; i < node->input_count; i++) {
        NH_TRY(nh_pull_up(d, node->inputs[i], out));
        NH_TRY(join_domain(d, out, &values));
        NH_TRY(nh_list_columns(b, node->inputs[i]->columns, &all));
        NH_TRY(nh_exprs_extend(b, &all, values));
        inputs[i] = out->plan;
        NH_TRY(nh_project_onto(b, all, false, &inputs[i]));
    }
    nh_plan draft = {
        .kind = NH_PLAN_UNION, .inputs = inputs, .input_count = node->input_count, .united = {columns, width + added}};
    *out = (nh_pulled){0};
    NH_TRY(nh_plan_make(b->planner, &draft, &out->plan, b->err));
    NH_TRY(nh_list_columns(b, (nh_columns){out->plan->columns.items + width, added}, &values));
    return equate_with_outer(d, values, out);
}

nh_status nh_pull_up(nh_decorrelator *d, const nh_plan *node, nh_pulled *out) {
    /* Counts a shared node each time, and also bounds the recursion. */
    enum { MOST_STEPS = 1000 };
    static pull_rule *const rules[NH_PLAN_KIND_COUNT] = {
        [NH_PLAN_FILTER] = pull_filter,       [NH_PLAN_PROJECT] = pull_project,    [NH_PLAN_GENERATE] = pull_generate,
        [NH_PLAN_AGGREGATE] = pull_aggregate, [NH_PLAN_SORT] = pull_through,       [NH_PLAN_LIMIT] = pull_limit,
        [NH_PLAN_JOIN] = pull_join,           [NH_PLAN_UNION] = pull_union,        [NH_PLAN_WINDOW] = pull_window,
        [NH_PLAN_REPARTITION] = pull_through, [NH_PLAN_LOCAL_SORT] = pull_through,
    };
    bool correlated = false;
    *out = (nh_pulled){.plan = node};
    if (d->correlation.values.count > 0)
        NH_TRY(nh_is_correlated(d->b, node, &correlated));
    if (!correlated)
        return NH_OK;
    if (++d->steps > MOST_STEPS)
        return nh_fail_at(d->b->err, d->correlation.query->place, "NESTING_TOO_DEEP",
                          "more than %d steps of a subquery depend on outer columns", MOST_STEPS);
    if (!rules[node->kind])
        return nh_fail_at(d->b->err, d->correlation.query->place,
                          "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_REFERENCE",
                          "the input of a Python function cannot depend on outer columns");
    return rules[node->kind](d, node, out);
}
