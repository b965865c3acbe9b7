/* find_column_tests.c: a scan learns what the filters above it require of single columns, so that a reader with
 * statistics can skip rows. The filters stay, so a test may let more rows pass than its conjunct, but never fewer. */
#include "base/utf8.h"
#include "data/compare.h"
#include "data/gather.h"
#include "eval/eval.h"
#include "functions/like.h"
#include "optimizer/scan_filters.h"

/* Tests travel with every task. */
enum { MOST_TESTS = 64, MOST_VALUES = 4096, LONGEST_PREFIX = 256 };

typedef struct {
    nh_optimizer *optimizer;
    const nh_scan *scan;
    nh_column_test *tests;
    size_t count;
} search;

/* A column of the files, perhaps inside a cast that keeps values apart and in order. */
typedef struct {
    size_t position;
    const nh_type *type;
} subject;

static bool is_exact_number(const nh_type *type) { return nh_type_is_integer(type) || type->kind == NH_DECIMAL; }

/* A value that does not fit raises or becomes null, and so passes no comparison. */
static bool keeps_order(const nh_type *from, const nh_type *to, const nh_zone *zone) {
    if (is_exact_number(from) && is_exact_number(to))
        return to->scale >= from->scale;
    if (from->kind == NH_DATE)
        return to->kind == NH_TIMESTAMP_NTZ || (to->kind == NH_TIMESTAMP && !zone);
    return nh_type_is_float(to) && (nh_type_is_integer(from) || nh_type_is_float(from)) && from->width < to->width;
}

static bool find_subject(const search *self, const nh_expr *expr, subject *out) {
    if (expr->kind == NH_EXPR_CALL && nh_function_is_cast(expr->binding.function) &&
        keeps_order(expr->args[0]->type, expr->type, self->optimizer->settings->zone))
        expr = expr->args[0];
    if (expr->kind != NH_EXPR_COLUMN || nh_type_is_nested(expr->type) || !nh_type_is_orderable(expr->type))
        return false;
    *out = (subject){self->scan->positions[nh_columns_find(self->scan->columns, expr->column.id)], expr->type};
    return out->position < self->scan->dataset.schema->field_count;
}

static bool is_value(const nh_expr *expr) {
    return expr->kind == NH_EXPR_LITERAL && !nh_vector_is_null(&expr->literal, 0);
}

static nh_status add_test(search *self, subject column, int kind, const nh_vector *values, size_t count,
                          nh_error *err) {
    nh_arena *scratch = &self->optimizer->scratch;
    nh_column_test test = {.column = column.position, .kind = kind};
    if (self->count >= MOST_TESTS)
        return NH_OK;
    NH_TRY(nh_vector_new(scratch, column.type, count, &test.values, err));
    for (size_t i = 0; i < count; i++)
        memcpy((char *)test.values.values + i * column.type->width, values[i].values, column.type->width);
    NH_TRY(nh_vector_copy(self->optimizer->planner->arena, &test.values, &test.values, err));
    NH_PUSH(scratch, self->tests, self->count, test, err);
    return NH_OK;
}

static nh_status convert(const search *self, const nh_expr **literal, const nh_type *type, nh_error *err) {
    nh_planner *planner = self->optimizer->planner;
    if ((*literal)->type == type)
        return NH_OK;
    NH_TRY(nh_expr_try_cast(planner, *literal, type, literal, err));
    return nh_eval_constant(planner, self->optimizer->settings, *literal, literal, err);
}

/* The value of the column's type that is a literal, or else lies next to it. */
typedef struct {
    const nh_vector *value; /* NULL if the literal is null, or beyond the type's range. */
    int order;              /* How it compares with the literal. */
} neighbour;

static nh_status find_neighbour(const search *self, subject column, const nh_expr *literal, neighbour *out,
                                nh_error *err) {
    const nh_expr *narrowed = literal;
    NH_TRY(convert(self, &narrowed, column.type, err));
    const nh_expr *widened = narrowed;
    NH_TRY(convert(self, &widened, literal->type, err));
    *out = (neighbour){0};
    if (is_value(widened))
        *out = (neighbour){&narrowed->literal, nh_compare_rows(&widened->literal, 0, &literal->literal, 0)};
    return NH_OK;
}

/* The only values of one column for which a condition can hold, unless it is `open` to others. */
typedef struct {
    subject column;
    nh_vector *values;
    size_t count;
    bool open;
} choice;

static nh_status add_choices(search *self, const nh_expr *operand, const nh_expr *const *items, size_t count,
                             choice *out, nh_error *err) {
    subject column = {0};
    out->open |= !find_subject(self, operand, &column) || out->count + count > MOST_VALUES ||
                 (out->column.type && column.position != out->column.position);
    out->column = column;
    for (size_t i = 0; i < count && !out->open; i++) {
        neighbour nearest = {0};
        out->open = items[i]->kind != NH_EXPR_LITERAL || items[i]->type != operand->type;
        if (!out->open)
            NH_TRY(find_neighbour(self, column, items[i], &nearest, err));
        if (nearest.value && nearest.order == 0)
            NH_PUSH(&self->optimizer->scratch, out->values, out->count, *nearest.value, err);
    }
    return NH_OK;
}

static nh_status find_choices(search *self, const nh_expr *condition, choice *out, nh_error *err) {
    const nh_expr *const *args = condition->args;
    if (nh_expr_is_call(condition, "in"))
        return add_choices(self, args[0], args + 1, condition->arg_count - 1, out, err);
    if (nh_expr_is_call(condition, "=") || nh_expr_is_call(condition, "<=>")) {
        size_t literal = is_value(args[1]);
        out->open |= !is_value(args[literal]);
        return add_choices(self, args[1 - literal], args + literal, 1, out, err);
    }
    out->open |= !nh_expr_is_call(condition, "or");
    for (size_t i = 0; i < condition->arg_count && !out->open; i++)
        NH_TRY(find_choices(self, args[i], out, err));
    return NH_OK;
}

/* For operand < literal and the like. */
static nh_status add_bound(search *self, const nh_expr *operand, const nh_expr *literal, bool is_lower, bool is_strict,
                           nh_error *err) {
    subject column;
    neighbour nearest;
    if (!is_value(literal) || literal->type != operand->type || !find_subject(self, operand, &column))
        return NH_OK;
    NH_TRY(find_neighbour(self, column, literal, &nearest, err));
    if (!nearest.value)
        return NH_OK;
    if (nearest.order != 0)
        is_strict = is_lower == (nearest.order < 0);
    int lower = is_strict ? NH_IS_ABOVE : NH_IS_AT_LEAST, upper = is_strict ? NH_IS_BELOW : NH_IS_AT_MOST;
    return add_test(self, column, is_lower ? lower : upper, nearest.value, 1, err);
}

static nh_status add_text_test(search *self, subject column, int kind, nh_slice text, nh_error *err) {
    nh_vector value;
    NH_TRY(nh_vector_text(&self->optimizer->scratch, NH_STRING, text, &value, err));
    return add_test(self, column, kind, &value, 1, err);
}

/* The prefix ends at the first byte that is not UTF-8, which is how LIKE marks a "_". */
static nh_status add_prefix(search *self, const nh_expr *operand, nh_slice prefix, nh_error *err) {
    subject column;
    prefix.size = nh_utf8_valid_prefix((nh_slice){prefix.data, nh_min(prefix.size, LONGEST_PREFIX)});
    if (prefix.size == 0 || !find_subject(self, operand, &column) || column.type->kind != NH_STRING)
        return NH_OK;
    NH_TRY(add_text_test(self, column, NH_IS_AT_LEAST, prefix, err));
    char above[LONGEST_PREFIX];
    memcpy(above, prefix.data, prefix.size);
    for (size_t size = prefix.size; size > 0; size--) {
        above[size - 1] = (char)((uint8_t)above[size - 1] + 1);
        if (nh_utf8_valid((nh_slice){above, size}))
            return add_text_test(self, column, NH_IS_BELOW, (nh_slice){above, size}, err);
    }
    return NH_OK;
}

static bool is_text(const nh_expr *expr) { return is_value(expr) && expr->type->kind == NH_STRING; }
static nh_slice text_of(const nh_expr *literal) { return nh_string_slice(literal->literal.values); }

static nh_status add_pattern(search *self, const nh_expr *call, nh_error *err) {
    nh_like like;
    if (!is_text(call->args[1]) || !is_text(call->args[call->arg_count - 1]))
        return NH_OK;
    nh_slice escape = call->arg_count > 2 ? text_of(call->args[2]) : nh_slice_of("\\");
    NH_TRY(nh_like_compile(&self->optimizer->scratch, text_of(call->args[1]), escape, &like, err));
    return add_prefix(self, call->args[0], like.parts[0].text, err);
}

static nh_status add_null_test(search *self, const nh_expr *operand, bool is_null, nh_error *err) {
    subject column;
    /* A cast may make a null. */
    if (!find_subject(self, operand, &column) || (is_null && operand->kind != NH_EXPR_COLUMN))
        return NH_OK;
    return add_test(self, column, is_null ? NH_IS_NULL : NH_IS_NOT_NULL, NULL, 0, err);
}

static nh_status add_truth(search *self, const nh_expr *operand, bool truth, nh_error *err) {
    subject column;
    nh_vector value;
    if (nh_expr_is_call(operand, "not"))
        return add_truth(self, operand->args[0], !truth, err);
    if (nh_expr_is_call(operand, "isnull") || nh_expr_is_call(operand, "isnotnull"))
        return add_null_test(self, operand->args[0], nh_expr_is_call(operand, "isnull") == truth, err);
    if (nh_expr_is_call(operand, "!="))
        return add_null_test(self, operand->args[is_value(operand->args[0])], false, err);
    if (!find_subject(self, operand, &column))
        return NH_OK;
    NH_TRY(nh_vector_scalar(&self->optimizer->scratch, column.type, &(int8_t){(int8_t)truth}, &value, err));
    return add_test(self, column, NH_IS_AMONG, &value, 1, err);
}

static nh_status add_conjunct(search *self, const nh_expr *conjunct, nh_error *err) {
    const nh_expr *const *args = conjunct->args;
    bool is_strict = nh_expr_is_call(conjunct, "<") || nh_expr_is_call(conjunct, ">");
    if (is_strict || nh_expr_is_call(conjunct, "<=") || nh_expr_is_call(conjunct, ">=")) {
        size_t literal = is_value(args[1]);
        bool is_lower = (conjunct->binding.function->name[0] == '>') == (literal == 1);
        return add_bound(self, args[1 - literal], args[literal], is_lower, is_strict, err);
    }
    if (nh_expr_is_call(conjunct, "startswith") && is_text(args[1]))
        return add_prefix(self, args[0], text_of(args[1]), err);
    if (nh_expr_is_call(conjunct, "like"))
        return add_pattern(self, conjunct, err);
    choice among = {0};
    NH_TRY(find_choices(self, conjunct, &among, err));
    if (among.open || among.count == 0)
        return add_truth(self, conjunct, true, err);
    return add_test(self, among.column, NH_IS_AMONG, among.values, among.count, err);
}

static nh_status find_tests(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                            const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    NH_TRY(nh_plan_with_inputs(optimizer->planner, node, inputs, out, err));
    const nh_plan *scan = nh_filtered_scan(optimizer, *out);
    if (!scan)
        return NH_OK;
    search self = {.optimizer = optimizer, .scan = &scan->scan};
    nh_conjunction conjuncts = {0};
    for (size_t i = 0; i < scan->scan.tests.count; i++)
        NH_PUSH(&optimizer->scratch, self.tests, self.count, scan->scan.tests.items[i], err);
    NH_TRY(nh_add_conjuncts(optimizer, &conjuncts, node->condition, err));
    /* A conjunct that raises here, such as for a bad pattern, is left for the filter to report. */
    for (size_t i = 0; i < conjuncts.count && self.count < MOST_TESTS; i++)
        if (add_conjunct(&self, conjuncts.items[i], err) != NH_OK && nh_error_is(err, "OUT_OF_MEMORY"))
            return NH_FAILED;
    if (self.count == scan->scan.tests.count)
        return NH_OK;
    nh_plan draft = *scan;
    draft.scan.tests.items = nh_arena_copy(optimizer->planner->arena, self.tests, self.count * sizeof *self.tests);
    draft.scan.tests.count = self.count;
    NH_TRY(nh_check_allocated(draft.scan.tests.items, err));
    return nh_replace_scan(optimizer, *out, &draft, out, err);
}

const nh_pass nh_find_column_tests = {.rewrite = find_tests};
