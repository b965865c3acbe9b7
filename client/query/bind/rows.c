/* rows.c: relations that choose or order rows and keep the columns.
 *
 * As in Spark, a filter or sort may use a column that was not selected, or an aggregate that was not computed. The
 * nodes below it are then made again to carry those too, and a projection above it drops them. */
#include "query/bind/windows.h"
#include <inttypes.h>

typedef struct {
    nh_resolver resolver;
    nh_grouping grouping;
    nh_windows windows;
    nh_computed used; /* Columns. */
    nh_status status; /* Of noting them. */
} reach;

static nh_status recall(nh_binder *b, const nh_output *outputs, size_t count, nh_computed *computed) {
    const nh_expr *column;
    for (size_t i = 0; i < count; i++)
        NH_TRY(nh_computed_add(b, computed, outputs[i], &column));
    return NH_OK;
}

static nh_status start_reach(nh_binder *b, nh_clause clause, const nh_scope *input, reach *out) {
    *out = (reach){.resolver = {.b = b, .clause = clause, .scope = input}};
    if (!input->grouped)
        return NH_OK;
    const nh_plan *node = input->plan;
    while (node->kind != NH_PLAN_AGGREGATE)
        node = node->input;
    out->grouping = nh_grouping_of(input->grouped);
    out->resolver.grouping = &out->grouping;
    const nh_grouping_sets *sets = out->grouping.sets = input->sets;
    NH_TRY(sets ? recall(b, sets->keys, sets->key_count, &out->grouping.keys)
                : recall(b, node->aggregate.keys, node->aggregate.key_count, &out->grouping.keys));
    return recall(b, node->aggregate.aggregates, node->aggregate.aggregate_count, &out->grouping.aggregates);
}

static void note_column(void *context, const nh_expr *column) {
    reach *state = context;
    if (state->status == NH_OK && !nh_map_get(&state->windows.columns, column->column.id))
        state->status = nh_computed_add(state->resolver.b, &state->used, (nh_output){.expr = column}, &column);
}

static nh_status reach_for(void *context, nh_place place, const nh_expr **expr) {
    reach *state = context;
    if (state->resolver.grouping)
        NH_TRY(nh_lift(&state->resolver, place, expr));
    nh_expr_visit_columns(*expr, note_column, state);
    return state->status;
}

static nh_status resolve_reaching(reach *state, const nh_term *term, const nh_expr **out) {
    nh_resolver *r = &state->resolver;
    size_t first_window = state->windows.count;
    r->saw_hidden = r->saw_aggregate = false;
    NH_TRY(nh_resolve(r, term, out));
    if (!r->saw_hidden && !r->saw_aggregate)
        return NH_OK;
    NH_TRY(nh_windows_visit(&state->windows, first_window, reach_for, state));
    return reach_for(state, term->place, out);
}

/* A node that lacks some of the columns used. */
typedef struct {
    const nh_plan *node;
    nh_project missing;
} gap;

static nh_status find_gap(nh_binder *b, const nh_plan *node, nh_project wanted, gap *out) {
    nh_output *missing = NULL;
    size_t count = 0;
    for (size_t i = 0; i < wanted.count; i++)
        if (nh_columns_find(node->columns, wanted.outputs[i].id) == NH_NOT_FOUND)
            NH_PUSH(&b->scratch, missing, count, wanted.outputs[i], b->err);
    *out = (gap){node, {missing, count}};
    return NH_OK;
}

static nh_status append_outputs(nh_binder *b, nh_project more, const nh_output **outputs, size_t *count) {
    nh_output *all;
    NH_TAKE(&b->scratch, all, *count + more.count, b->err);
    nh_copy(all, *outputs, *count * sizeof *all);
    nh_copy(all + *count, more.outputs, more.count * sizeof *all);
    *outputs = all;
    *count += more.count;
    return NH_OK;
}

/* Makes the node again on *plan, which has what it lacked. */
static nh_status close_gap(reach *state, gap open, const nh_plan **plan) {
    nh_binder *b = state->resolver.b;
    const nh_computed *aggregates = &state->grouping.aggregates;
    nh_plan draft = *open.node;
    draft.input = *plan;
    if (draft.kind == NH_PLAN_PROJECT)
        NH_TRY(append_outputs(b, open.missing, &draft.project.outputs, &draft.project.count));
    if (draft.kind == NH_PLAN_GENERATE)
        NH_TRY(nh_keep_all_columns(b, &draft));
    if (draft.kind == NH_PLAN_AGGREGATE) {
        draft.aggregate.aggregates = aggregates->outputs;
        draft.aggregate.aggregate_count = aggregates->count;
    }
    return nh_plan_make(b->planner, &draft, plan, b->err);
}

/* Gives the input's plan, with every column that the terms used. */
static nh_status widen(reach *state, const nh_plan **out) {
    nh_binder *b = state->resolver.b;
    gap *gaps = NULL, next = {.missing = {state->used.outputs, state->used.count}};
    size_t count = 0;
    for (*out = state->resolver.scope->plan;;) {
        NH_TRY(find_gap(b, *out, next.missing, &next));
        if (next.missing.count == 0)
            break;
        NH_PUSH(&b->scratch, gaps, count, next, b->err);
        *out = next.node->input;
        if (next.node->kind == NH_PLAN_AGGREGATE)
            break;
    }
    while (count > 0)
        NH_TRY(close_gap(state, gaps[--count], out));
    return NH_OK;
}

nh_status nh_keep_scope(nh_binder *b, const nh_relation *relation, const nh_scope *input, const nh_plan *draft,
                        nh_scope *out) {
    *out = *input;
    NH_TRY(nh_located(nh_plan_make(b->planner, draft, &out->plan, b->err), relation->place, b->err));
    if (out->plan->columns.count == input->count)
        return NH_OK;
    nh_items items = {0};
    nh_scope narrowed;
    NH_TRY(nh_items_add_scope(b, &items, input));
    NH_TRY(nh_scope_project(b, out->plan, items, &narrowed));
    out->plan = narrowed.plan;
    return NH_OK;
}

nh_status nh_bind_filter(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_term *term = relation->terms.items[0];
    const nh_type *boolean = nh_type_of(NH_BOOLEAN);
    bool is_having = relation->kind == NH_RELATION_HAVING;
    assert(!is_having || input->grouped);
    nh_plan draft = {.kind = NH_PLAN_FILTER};
    reach state;
    NH_TRY(start_reach(b, is_having ? NH_IN_HAVING : NH_IN_FILTER, input, &state));
    NH_TRY(resolve_reaching(&state, term, &draft.condition));
    if (is_having)
        NH_TRY(nh_located(nh_expr_cast(b->planner, draft.condition, boolean, &draft.condition, b->err), term->place,
                          b->err));
    NH_TRY(widen(&state, &draft.input));
    return nh_keep_scope(b, relation, input, &draft, out);
}

typedef struct {
    reach reach;
    nh_sort_key *keys;
    size_t key_count;
    nh_output *computed; /* The keys that are more than a column. */
    size_t computed_count;
} ordering;

static nh_status add_sort_key(ordering *order, const nh_expr *value, nh_sort_key key) {
    nh_binder *b = order->reach.resolver.b;
    key.column = value->kind == NH_EXPR_COLUMN ? value->column.id : nh_planner_new_id(b->planner);
    if (value->kind != NH_EXPR_COLUMN)
        NH_PUSH(&b->scratch, order->computed, order->computed_count,
                ((nh_output){.expr = value, .name = "sort_key", .id = key.column}), b->err);
    NH_PUSH(&b->scratch, order->keys, order->key_count, key, b->err);
    return NH_OK;
}

static nh_status sort_by_term(ordering *order, const nh_term *term) {
    nh_resolver *r = &order->reach.resolver;
    nh_sort_key key = nh_key_direction(&term);
    NH_TRY(nh_prefer_column_named_all(r, &term));
    if (term->kind == NH_TERM_ALL) {
        for (size_t i = 0; i < r->scope->count; i++)
            NH_TRY(add_sort_key(order, r->scope->items[i]->expr, key));
        return NH_OK;
    }
    const nh_expr *value;
    if (term->kind != NH_TERM_ORDINAL)
        NH_TRY(resolve_reaching(&order->reach, term, &value));
    else if (term->position >= 1 && (uint64_t)term->position <= r->scope->count)
        value = r->scope->items[term->position - 1]->expr;
    else
        return nh_fail_at(r->b->err, term->place, "ORDER_BY_POS_OUT_OF_RANGE",
                          "there is no column %" PRId64 " among the %zu selected", term->position, r->scope->count);
    return add_sort_key(order, value, key);
}

/* Also for the other relations that arrange rows by keys. */
nh_status nh_bind_sort(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    ordering order = {0};
    NH_TRY(start_reach(b, NH_IN_SORT, input, &order.reach));
    order.reach.resolver.windows = &order.reach.windows;
    for (size_t i = 0; i < relation->terms.count; i++)
        NH_TRY(sort_by_term(&order, relation->terms.items[i]));
    if (order.key_count == 0 && relation->kind != NH_RELATION_REPARTITION) {
        *out = *input;
        return NH_OK;
    }
    nh_plan draft = {.kind = NH_PLAN_SORT, .sort = {order.keys, order.key_count, NH_NO_LIMIT}};
    if (relation->kind == NH_RELATION_SORT_WITHIN)
        draft.kind = NH_PLAN_LOCAL_SORT;
    if (relation->kind == NH_RELATION_REPARTITION) {
        draft = (nh_plan){.kind = NH_PLAN_REPARTITION, .repartition = relation->repartition};
        draft.repartition.keys = order.keys;
        draft.repartition.key_count = order.key_count;
    }
    NH_TRY(widen(&order.reach, &draft.input));
    NH_TRY(nh_windows_place(b, &order.reach.windows, &draft.input));
    NH_TRY(nh_add_columns(b, order.computed, order.computed_count, &draft.input));
    return nh_keep_scope(b, relation, input, &draft, out);
}

nh_status nh_check_distinguishable(nh_binder *b, nh_place place, const nh_expr *value) {
    if (nh_type_is_orderable(value->type))
        return NH_OK;
    return nh_fail_at(
        b->err, place, "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE", "cannot tell equal values of \"%s\", a %s",
        value->kind == NH_EXPR_COLUMN ? value->column.name : "an argument", nh_type_label(value->type).text);
}

nh_status nh_bind_distinct(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    nh_output *keys;
    NH_TAKE(&b->scratch, keys, input->count, b->err);
    for (size_t i = 0; i < input->count; i++) {
        keys[i] = (nh_output){.expr = input->items[i]->expr};
        NH_TRY(nh_check_distinguishable(b, relation->place, keys[i].expr));
    }
    nh_plan draft = {.kind = NH_PLAN_AGGREGATE, .aggregate = {.keys = keys, .key_count = input->count}};
    if (input->count == 0) /* An aggregate without keys would give a row even for none. */
        draft = (nh_plan){.kind = NH_PLAN_LIMIT, .limit = {.count = 1}};
    draft.input = input->plan;
    NH_TRY(nh_keep_scope(b, relation, input, &draft, out));
    out->hidden = out->grouped = NULL;
    return NH_OK;
}

static nh_status read_row_count(nh_binder *b, nh_terms terms, uint64_t *out) {
    if (terms.count == 0)
        return NH_OK;
    nh_place place = terms.items[0]->place;
    const nh_expr *value;
    if (nh_resolve_constant(b, terms.items[0], &value) != NH_OK)
        return nh_error_is(b->err, "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION")
                   ? nh_fail_at(b->err, place, "INVALID_LIMIT_LIKE_EXPRESSION.IS_UNFOLDABLE",
                                "a count of rows must be a constant")
                   : NH_FAILED;
    if (!nh_type_is_integer(value->type))
        return nh_fail_at(b->err, place, "INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE",
                          "a count of rows must be an integer, not %s", nh_type_label(value->type).text);
    NH_TRY(nh_fold_constant(b, place, nh_type_of(NH_INT64), &value));
    if (nh_vector_is_null(&value->literal, 0))
        return nh_fail_at(b->err, place, "INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL", "a count of rows cannot be null");
    int64_t count = *(const int64_t *)value->literal.values;
    if (count < 0)
        return nh_fail_at(b->err, place, "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
                          "a count of rows cannot be negative");
    *out = count;
    return NH_OK;
}

nh_status nh_bind_limit(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    nh_plan draft = {.kind = NH_PLAN_LIMIT, .input = input->plan, .limit = relation->limit};
    NH_TRY(read_row_count(b, relation->terms, &draft.limit.count));
    NH_TRY(read_row_count(b, relation->keys, &draft.limit.offset));
    return nh_keep_scope(b, relation, input, &draft, out);
}
