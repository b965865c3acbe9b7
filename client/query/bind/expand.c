/* expand.c: joins each subquery to the input of the node that uses it; see subquery.h. */
#include "query/bind/subquery.h"

/* One use of a subquery. */
typedef struct {
    nh_decorrelator d;
    nh_term_kind kind;
    nh_exprs operands; /* The left side of an IN. */
} use;

static use use_of(nh_binder *b, const nh_expr *call, const nh_plan *outer) {
    nh_subquery *query = (nh_subquery *)nh_stand_in_of(call, NH_FOR_SUBQUERY)->subject;
    const nh_expr **args = (const nh_expr **)call->args;
    size_t operand_count = call->arg_count - query->outer_count;
    return (use){.d = {.b = b, .correlation = {query, {args + operand_count, query->outer_count}}, .outer = outer},
                 .kind = query->term->kind,
                 .operands = {args, operand_count}};
}

/* Pulls up the subquery's rows, with its columns first and only new ids. */
static nh_status pull_rows(use *self, nh_pulled *out, nh_exprs *columns) {
    const nh_plan *plan = self->d.correlation.query->plan;
    NH_TRY(nh_renumber_columns(self->d.b, &plan));
    NH_TRY(nh_list_columns(self->d.b, plan->columns, columns));
    return nh_pull_up(&self->d, plan, out);
}

static nh_status join_rows(use *self, nh_join_kind kind, nh_exprs tests, nh_pulled rows, const nh_plan **plan) {
    nh_join join = {.kind = kind};
    NH_TRY(nh_conjoin(self->d.b->planner, tests.items, tests.count, &join.condition, self->d.b->err));
    return nh_join_pulled(&self->d, self->d.correlation.values, join, rows, plan);
}

static nh_status add_mark(nh_binder *b, const nh_plan *plan, nh_exprs *marks) {
    const nh_expr *mark;
    if (plan->join.kind != NH_JOIN_MARK)
        return NH_OK;
    NH_TRY(nh_expr_column(b->planner, plan->join.mark, &mark, b->err));
    return nh_exprs_add(b, marks, mark);
}

/* EXISTS and IN */

static bool keeps_some_row(const nh_plan *node) {
    return node->kind == NH_PLAN_PROJECT || node->kind == NH_PLAN_SORT ||
           (node->kind == NH_PLAN_AGGREGATE && node->aggregate.key_count > 0) ||
           (node->kind == NH_PLAN_LIMIT && node->limit.offset == 0 && node->limit.count > 0);
}

static nh_status join_exists(use *self, nh_join_kind kind, const nh_plan **plan) {
    nh_binder *b = self->d.b;
    nh_pulled rows = {.plan = self->d.correlation.query->plan};
    while (keeps_some_row(rows.plan))
        rows.plan = rows.plan->input;
    NH_TRY(nh_project_onto(b, (nh_exprs){0}, true, &rows.plan));
    NH_TRY(nh_pull_up(&self->d, rows.plan, &rows));
    nh_plan first = {.kind = NH_PLAN_LIMIT, .input = rows.plan, .limit = {.count = 1}};
    if (rows.conditions.count == 0)
        NH_TRY(nh_plan_make(b->planner, &first, &rows.plan, b->err));
    return join_rows(self, kind, (nh_exprs){0}, rows, plan);
}

static nh_status any_of(nh_binder *b, nh_exprs tests, const nh_expr **out) {
    assert(tests.count > 0);
    *out = tests.items[0];
    return tests.count > 1 ? nh_call_on(b, "or", tests, out) : NH_OK;
}

static nh_status any_is_null(nh_binder *b, nh_exprs values, const nh_expr **out) {
    nh_exprs tests = {0};
    for (size_t i = 0; i < values.count; i++) {
        NH_TRY(nh_call_on(b, "isnull", NH_EXPRS(values.items[i]), out));
        NH_TRY(nh_exprs_add(b, &tests, *out));
    }
    return any_of(b, tests, out);
}

/* With one column, all that matters of a row is whether it is null, so at most two are left for each correlation. */
static nh_status join_unknown_value(use *self, nh_join_kind kind, nh_pulled rows, nh_exprs columns,
                                    const nh_plan **plan) {
    nh_binder *b = self->d.b;
    const nh_expr *left_is_null, *right_is_null, *either;
    NH_TRY(any_is_null(b, self->operands, &left_is_null));
    NH_TRY(any_is_null(b, columns, &right_is_null));
    NH_TRY(nh_compute_first(b, NULL, &right_is_null, &rows.plan));
    nh_exprs rest;
    bool can_merge = true;
    NH_TRY(nh_list_columns(b, (nh_columns){rows.plan->columns.items + 1, rows.plan->columns.count - 1}, &rest));
    for (size_t i = 0; i < rest.count; i++)
        can_merge &= nh_type_is_orderable(rest.items[i]->type);
    if (can_merge)
        NH_TRY(nh_distinct_onto(b, rest, &rows.plan));
    NH_TRY(nh_call_on(b, "or", NH_EXPRS(left_is_null, right_is_null), &either));
    return join_rows(self, kind, NH_EXPRS(either), rows, plan);
}

/* With several, only pairs with a null in them are compared: first the right rows that have one, then the left rows
 * that have one, which a key picks out. */
static nh_status join_unknown_rows(use *self, nh_join_kind kind, nh_pulled rows, nh_exprs columns, const nh_plan **plan,
                                   nh_exprs *marks) {
    nh_binder *b = self->d.b;
    nh_exprs tests = {0};
    const nh_expr *yes, *has_null;
    NH_TRY(nh_true_literal(b, &yes));
    NH_TRY(nh_compare_lists(b, "=", self->operands, columns, &tests));
    for (size_t i = 0; i < tests.count; i++)
        NH_TRY(nh_call_on(b, "coalesce", NH_EXPRS(tests.items[i], yes), &tests.items[i]));
    nh_pulled with_nulls = rows;
    NH_TRY(any_is_null(b, columns, &has_null));
    NH_TRY(nh_filter_onto(b, NH_EXPRS(has_null), &with_nulls.plan));
    NH_TRY(join_rows(self, kind, tests, with_nulls, plan));
    NH_TRY(add_mark(b, *plan, marks));
    NH_TRY(any_is_null(b, self->operands, &has_null));
    NH_TRY(nh_compute_first(b, NULL, &yes, &rows.plan));
    NH_TRY(nh_compare_lists(b, "=", NH_EXPRS(has_null), NH_EXPRS(yes), &tests));
    return join_rows(self, kind, tests, rows, plan);
}

/* Joins on the rows that pass an EXISTS or IN. Under a NOT, those for which nulls leave an IN in doubt count too. So,
 * as in Spark, neither IN nor NOT IN is ever null: both are false when in doubt. */
static nh_status join_test(use *self, nh_join_kind kind, bool negated, const nh_plan **plan, nh_exprs *marks) {
    if (self->kind == NH_TERM_EXISTS) {
        NH_TRY(join_exists(self, kind, plan));
        return add_mark(self->d.b, *plan, marks);
    }
    nh_pulled rows;
    nh_exprs columns, tests = {0};
    NH_TRY(pull_rows(self, &rows, &columns));
    NH_TRY(nh_compare_lists(self->d.b, "=", self->operands, columns, &tests));
    NH_TRY(join_rows(self, kind, tests, rows, plan));
    NH_TRY(add_mark(self->d.b, *plan, marks));
    if (!negated)
        return NH_OK;
    NH_TRY(columns.count == 1 ? join_unknown_value(self, kind, rows, columns, plan)
                              : join_unknown_rows(self, kind, rows, columns, plan, marks));
    return add_mark(self->d.b, *plan, marks);
}

/* Scalars */

typedef struct {
    nh_columns columns;
    nh_exprs values;
} definitions;

static nh_status put_definition(NH_UNUSED nh_planner *planner, void *context, const nh_expr **expr,
                                NH_UNUSED nh_error *err) {
    const definitions *known = context;
    if ((*expr)->kind == NH_EXPR_COLUMN)
        *expr = known->values.items[nh_columns_find(known->columns, (*expr)->column.id)];
    return NH_OK;
}

/* Moves *node beneath its projections, and gives its first column in terms of what is there. */
static nh_status inline_projections(nh_binder *b, const nh_plan **node, const nh_expr **value) {
    NH_TRY(nh_expr_column(b->planner, (*node)->columns.items[0], value, b->err));
    for (; (*node)->kind == NH_PLAN_PROJECT; *node = (*node)->input) {
        definitions known = {.columns = (*node)->columns};
        for (size_t i = 0; i < known.columns.count; i++)
            NH_TRY(nh_exprs_add(b, &known.values, (*node)->project.outputs[i].expr));
        NH_TRY(nh_expr_rewrite(b->planner, value, put_definition, &known, b->err));
    }
    return NH_OK;
}

static bool is_blank_row(const nh_plan *node) {
    return node->kind == NH_PLAN_VALUES && node->columns.count == 0 && node->values.chunk_count == 1 &&
           nh_chunk_batch(node->values.chunks[0])->row_count == 1;
}

/* For projections of a blank row or of correlated totals. They are computed on the outer rows. */
static nh_status attach_in_place(use *self, const nh_plan **plan, const nh_expr **out) {
    nh_binder *b = self->d.b;
    const nh_plan *source = self->d.correlation.query->plan;
    NH_TRY(inline_projections(b, &source, out));
    definitions totals = {.columns = source->columns};
    if (source->kind == NH_PLAN_AGGREGATE) {
        NH_TRY(nh_join_totals(&self->d, self->d.correlation.values, source, plan, &totals.values));
        NH_TRY(nh_expr_rewrite(b->planner, out, put_definition, &totals, b->err));
    }
    return nh_supply_values(&self->d, self->d.correlation.values, out);
}

static nh_status attach_scalar(use *self, const nh_plan **plan, const nh_expr **out) {
    const nh_plan *source = self->d.correlation.query->plan;
    while (source->kind == NH_PLAN_PROJECT)
        source = source->input;
    bool is_one_row = is_blank_row(source) || (source->kind == NH_PLAN_AGGREGATE && source->aggregate.key_count == 0);
    if (is_one_row && self->d.correlation.values.count > 0)
        return attach_in_place(self, plan, out);
    nh_pulled rows;
    nh_exprs columns;
    NH_TRY(pull_rows(self, &rows, &columns));
    *out = columns.items[0];
    return join_rows(self, is_one_row ? NH_JOIN_INNER : NH_JOIN_SINGLE, (nh_exprs){0}, rows, plan);
}

/* Lateral joins */

/* Repeats on *plan the steps of a subquery that starts from a blank row. */
static nh_status replay(nh_decorrelator *d, const nh_plan *node, const nh_plan **plan) {
    if (!node->input)
        return NH_OK;
    NH_TRY(replay(d, node->input, plan));
    nh_plan draft = *node;
    draft.input = *plan;
    if (node->kind == NH_PLAN_GENERATE)
        NH_TRY(nh_keep_all_columns(d->b, &draft));
    if (node->kind == NH_PLAN_PROJECT) {
        nh_exprs outer;
        nh_output *outputs;
        NH_TRY(nh_list_columns(d->b, d->outer->columns, &outer));
        NH_NEW(&d->b->scratch, outputs, outer.count + node->project.count, d->b->err);
        for (size_t i = 0; i < outer.count; i++)
            outputs[i].expr = outer.items[i];
        nh_copy(outputs + outer.count, node->project.outputs, node->project.count * sizeof *outputs);
        draft.project = (nh_project){outputs, outer.count + node->project.count};
    }
    return nh_make_with_values(d, d->correlation.values, draft, plan);
}

nh_status nh_join_lateral(nh_binder *b, const nh_correlation *lateral, nh_join join, const nh_plan *right,
                          const nh_plan **plan) {
    nh_decorrelator d = {.b = b, .correlation = *lateral, .outer = *plan};
    NH_TRY(nh_expand_subqueries(b, &right));
    const nh_plan *source = right;
    while (source->kind == NH_PLAN_PROJECT || source->kind == NH_PLAN_GENERATE)
        source = source->input;
    if (join.kind == NH_JOIN_INNER && lateral->values.count > 0 && is_blank_row(source)) {
        NH_TRY(replay(&d, right, plan));
        return join.condition ? nh_filter_onto(b, NH_EXPRS(join.condition), plan) : NH_OK;
    }
    nh_pulled rows;
    NH_TRY(nh_pull_up(&d, right, &rows));
    return nh_join_pulled(&d, lateral->values, join, rows, plan);
}

/* Nodes */

/* A node whose inputs are gaining the columns of its subqueries. */
typedef struct {
    nh_binder *b;
    const nh_plan *inputs[2];
    nh_multimap results; /* Of each call so far, by its stand-in. */
} attacher;

typedef struct {
    const nh_expr *call, *value;
    bool negated;
} result;

typedef struct {
    const attacher *self;
    bool uses[2];
} side_check;

static void note_side(void *context, const nh_expr *column) {
    side_check *check = context;
    check->uses[nh_columns_find(check->self->inputs[0]->columns, column->column.id) == NH_NOT_FOUND] = true;
}

static NH_NOINLINE nh_status attach(attacher *self, const nh_expr *call, bool negated, const nh_expr **out) {
    side_check check = {.self = self};
    nh_expr_visit_columns(call, note_side, &check);
    const nh_plan **plan = &self->inputs[check.uses[1]];
    use one = use_of(self->b, call, *plan);
    if (check.uses[0] && check.uses[1])
        return nh_fail_unsupported(self->b->err, one.d.correlation.query->place,
                                   "subqueries on both sides of an outer, semi or anti join");
    if (one.kind == NH_TERM_SCALAR_QUERY)
        return attach_scalar(&one, plan, out);
    nh_exprs marks = {0};
    NH_TRY(join_test(&one, NH_JOIN_MARK, negated, plan, &marks));
    return any_of(self->b, marks, out);
}

static nh_status replace_subquery(attacher *self, bool negated, const nh_expr **expr) {
    nh_error *err = self->b->err;
    uint64_t key = (uintptr_t)nh_stand_in_of(*expr, NH_FOR_SUBQUERY);
    if (!key)
        return NH_OK;
    for (const nh_entry *entry = nh_multimap_find(&self->results, key); entry; entry = entry->next) {
        const result *known = entry->value;
        if (known->negated == negated && nh_expr_equal(known->call, *expr)) {
            *expr = known->value;
            return NH_OK;
        }
    }
    result *added;
    NH_TAKE(&self->b->scratch, added, 1, err);
    *added = (result){.call = *expr, .negated = negated};
    NH_TRY(attach(self, added->call, negated, expr));
    added->value = *expr;
    return nh_multimap_add(&self->b->scratch, &self->results, key, added, err);
}

/* `negated` is for an odd number of NOTs above it, with only ANDs and ORs between. */
static nh_status replace_within(attacher *self, bool negated, const nh_expr **expr) {
    nh_binder *b = self->b;
    const nh_expr *old = *expr, **args = nh_arena_copy(&b->scratch, old->args, old->arg_count * sizeof *args);
    bool args_negated =
        nh_expr_is_call(old, "not") ? !negated : negated && (nh_expr_is_call(old, "and") || nh_expr_is_call(old, "or"));
    NH_TRY(nh_check_allocated(args, b->err));
    for (size_t i = 0; i < old->arg_count; i++)
        NH_TRY(replace_within(self, args_negated, &args[i]));
    NH_TRY(nh_expr_with_args(b->planner, old, args, expr, b->err));
    return replace_subquery(self, negated, expr);
}

static nh_status replace_subqueries(NH_UNUSED nh_planner *planner, void *self, const nh_expr **expr,
                                    NH_UNUSED nh_error *err) {
    return replace_within(self, false, expr);
}

static bool has_subquery(const nh_expr *expr) { return nh_holds_stand_in(expr, NH_FOR_SUBQUERY); }
static void note_subquery(void *found, const nh_expr *expr) { *(bool *)found |= has_subquery(expr); }

/* Whether it is an EXISTS or IN whose arguments hold no other subquery. */
static bool is_lone_test(const nh_expr *expr) {
    const nh_stand_in *stand_in = nh_stand_in_of(expr, NH_FOR_SUBQUERY);
    bool nests = false;
    for (size_t i = 0; stand_in && i < expr->arg_count; i++)
        nests |= has_subquery(expr->args[i]);
    return stand_in && !nests && ((const nh_subquery *)stand_in->subject)->term->kind != NH_TERM_SCALAR_QUERY;
}

static nh_status apply_conjunct(attacher *self, const nh_expr *conjunct) {
    bool negated = nh_expr_is_call(conjunct, "not");
    const nh_expr *test = negated ? conjunct->args[0] : conjunct;
    if (is_lone_test(test)) {
        use one = use_of(self->b, test, self->inputs[0]);
        return join_test(&one, negated ? NH_JOIN_ANTI : NH_JOIN_SEMI, negated, self->inputs, &(nh_exprs){0});
    }
    NH_TRY(replace_within(self, false, &conjunct));
    return nh_filter_onto(self->b, NH_EXPRS(conjunct), self->inputs);
}

/* The plain conjuncts go first, where they can reach the joins and scans beneath. */
static nh_status apply_condition(attacher *self, const nh_expr *condition) {
    nh_exprs all = {0}, plain = {0}, others = {0};
    NH_TRY(nh_split_and(self->b, condition, &all));
    for (size_t i = 0; i < all.count; i++)
        NH_TRY(nh_exprs_add(self->b, has_subquery(all.items[i]) ? &others : &plain, all.items[i]));
    NH_TRY(nh_filter_onto(self->b, plain, self->inputs));
    for (size_t i = 0; i < others.count; i++)
        NH_TRY(apply_conjunct(self, others.items[i]));
    return NH_OK;
}

static NH_NOINLINE nh_status expand_node(nh_binder *b, const nh_plan *node, const nh_plan *const *inputs,
                                         const nh_plan **out) {
    bool found = false;
    nh_visit_exprs(node, note_subquery, &found);
    if (!found)
        return nh_plan_with_inputs(b->planner, node, inputs, out, b->err);
    attacher self = {.b = b, .inputs = {inputs[0], inputs[node->input_count - 1]}};
    bool is_inner_join = node->kind == NH_PLAN_JOIN && node->join.kind == NH_JOIN_INNER;
    if (is_inner_join)
        NH_TRY(nh_join_onto(b, (nh_join){.kind = NH_JOIN_INNER, .broadcast = node->join.broadcast}, inputs[1],
                            self.inputs));
    if (is_inner_join || node->kind == NH_PLAN_FILTER) {
        NH_TRY(apply_condition(&self, is_inner_join ? node->join.condition : node->condition));
        *out = self.inputs[0];
    } else {
        nh_plan draft = *node;
        draft.input = NULL;
        draft.inputs = self.inputs;
        NH_TRY(nh_plan_map_exprs(b->planner, &draft, replace_subqueries, &self, out, b->err));
    }
    if ((*out)->columns.count == node->columns.count)
        return NH_OK;
    nh_exprs columns;
    NH_TRY(nh_list_columns(b, node->columns, &columns));
    return nh_project_onto(b, columns, false, out);
}

nh_status nh_expand_subqueries(nh_binder *b, const nh_plan **plan) {
    const nh_plan *node = *plan, *known = nh_map_get(&b->expanded, (uintptr_t)node);
    if (known)
        *plan = known;
    if (known || !b->has_subqueries || node->input_count == 0)
        return NH_OK;
    const nh_plan **inputs = nh_arena_copy(&b->scratch, node->inputs, node->input_count * sizeof *inputs);
    NH_TRY(nh_check_allocated(inputs, b->err));
    for (size_t i = 0; i < node->input_count; i++)
        NH_TRY(nh_expand_subqueries(b, &inputs[i]));
    NH_TRY(expand_node(b, node, inputs, plan));
    return nh_map_put(b->planner->arena, &b->expanded, (uintptr_t)node, *plan, b->err);
}
