/* reducers.c: an associative reducer becomes aggregates. Its body is lowered on two stand-in values, with tuples
 * written out, so unpacking and indexing fold away. Each part of the result must then equal what a known reducer lowers
 * to. */
#include "data/scanner.h"
#include "functions/python/guards.h"
#include "query/python/lower.h"

/* A value that is never None, made of columns that no plan has. */
static const nh_expr *stand_in(nh_py *py, const nh_expr *value) {
    if (value && nh_py_is(value, NH_PY_TUPLE | NH_PY_ROW)) {
        nh_exprs fields = nh_py_fields(py, value);
        for (size_t i = 0; i < fields.count; i++)
            fields.items[i] = stand_in(py, fields.items[i]);
        return nh_py_with_fields(py, value->type, fields);
    }
    const nh_expr *column;
    nh_planner *planner = py->b->planner;
    nh_column made = {nh_planner_new_id(planner), "value", value ? value->type : NULL};
    py->first_stand_in = py->first_stand_in ? py->first_stand_in : made.id;
    return value && nh_expr_column(planner, made, &column, py->b->err) == NH_OK ? column : NULL;
}

typedef struct {
    const nh_expr *body, *a, *b;
    const nh_expr *value; /* Of each row. */
} reduction;

static bool matches(const reduction *self, const nh_expr *known) { return known && nh_expr_equal(self->body, known); }

static bool applies(nh_py *py, const reduction *self, const char *name) {
    return matches(self, NH_PY(py, name, self->a, self->b)) || matches(self, NH_PY(py, name, self->b, self->a));
}

/* Whether it is `x if x < y else y` or the like, in any order. */
static bool chooses(nh_py *py, const reduction *self, bool lesser) {
    static const char *const tests[] = {"lt", "le", "gt", "ge"};
    for (size_t i = 0; i < 2 * NH_COUNT_OF(tests); i++) {
        const nh_expr *x = i % 2 ? self->a : self->b, *y = i % 2 ? self->b : self->a;
        const nh_expr *test = NH_PY(py, tests[i / 2], x, y);
        bool takes_x = (tests[i / 2][0] == 'l') == lesser;
        if (matches(self, nh_py_branch(py, test, takes_x ? x : y, takes_x ? y : x)))
            return true;
    }
    return applies(py, self, lesser ? "min" : "max");
}

static const nh_expr *aggregate_all(nh_py *py, const char *name, nh_exprs args) {
    nh_output output = {.expr = nh_py_function(py, name, args), .name = name};
    const nh_expr *column;
    if (!output.expr || nh_computed_add(py->b, &py->r->grouping->aggregates, output, &column) != NH_OK)
        return NULL;
    return column;
}

static const nh_expr *aggregate(nh_py *py, const char *name, const nh_expr *argument, size_t argument_count) {
    return aggregate_all(py, name, (nh_exprs){&argument, argument_count});
}

/* A sum is -0.0 only if every term is. Adding 0.0 to any other leaves no sign on a zero. */
static const nh_expr *add_floats(nh_py *py, const nh_expr *value) {
    const nh_expr *is_minus_zero = aggregate(py, "bool_and", NH_FN(py, "py_is_minus_zero", value), 1);
    const nh_expr *sum = NH_FN(py, "+", aggregate(py, "sum", value, 1), nh_py_float(py, 0));
    return NH_FN(py, "case", is_minus_zero, nh_py_float(py, -0.0), sum);
}

/* Where the extreme is zero and the values have both zeros, their order decides which comes out. */
static const nh_expr *find_extreme_float(nh_py *py, const char *name, const nh_expr *value) {
    const nh_expr *result = aggregate(py, name, value, 1), *is_zero = NH_FN(py, "=", result, nh_py_float(py, 0));
    const nh_expr *zeros = aggregate(py, "bit_or", NH_FN(py, "py_kind_of_zero", value), 1);
    const nh_expr *has_both = NH_FN(py, "=", zeros, nh_py_int(py, NH_PY_PLUS_ZERO | NH_PY_MINUS_ZERO));
    const nh_expr *is_minus = NH_FN(py, "and", is_zero, NH_FN(py, "=", zeros, nh_py_int(py, NH_PY_MINUS_ZERO)));
    return nh_py_unless(py, NH_FN(py, "and", is_zero, has_both),
                        NH_FN(py, "case", is_minus, nh_py_float(py, -0.0), result));
}

static const nh_expr *add_up(nh_py *py, const nh_expr *value) {
    const nh_expr *constant = nh_py_known_value(py, value);
    int64_t addend;
    switch (nh_py_classify(value->type)) {
    case NH_PY_FLOAT: return add_floats(py, value);
    /* The sum is an int only if every term is. */
    case NH_PY_MIXED:
        return nh_py_unless(py, aggregate(py, "bool_and", nh_py_field(py, value, 0), 1),
                            add_floats(py, nh_py_field(py, value, 1)));
    /* Ten more digits are left for the sum. */
    case NH_PY_DECIMAL: return aggregate(py, "sum", nh_py_narrow_decimal(py, value, NH_MAX_PRECISION_64), 1);
    case NH_PY_BOOL: {
        const nh_expr *is_alone = NH_FN(py, "=", aggregate(py, "count", NULL, 0), nh_py_int(py, 1));
        return nh_py_unless(py, is_alone, aggregate(py, "sum", nh_py_as(py, value, NH_INT64), 1));
    }
    default:
        if (!nh_py_constant_int(constant, &addend))
            return aggregate(py, "sum", value, 1);
        const nh_expr *count = aggregate(py, "count", NULL, 0);
        return addend == 1 ? count : NH_FN(py, "*", count, nh_py_int(py, addend));
    }
}

static const nh_expr *find_extreme(nh_py *py, const char *name, const nh_expr *value) {
    if (nh_py_is(value, NH_PY_FLOAT))
        return find_extreme_float(py, name, nh_py_without(py, value, NH_PY_ODD_NAN));
    return aggregate(py, name, nh_py_comparable(py, value, NH_PY_ODD_NONE | NH_PY_ODD_NAN | NH_PY_ODD_MINUS_ZERO), 1);
}

static const nh_expr *reduce_whole(nh_py *py, const reduction *self) {
    static const struct {
        const char *python, *of_bools, *of_ints;
    } bitwise[] = {{"bitand", "bool_and", "bit_and"}, {"bitor", "bool_or", "bit_or"}, {"bitxor", NULL, "bit_xor"}};
    const nh_expr *value = self->value;
    if (nh_py_is(value, NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT | NH_PY_MIXED | NH_PY_DECIMAL) && applies(py, self, "add"))
        return add_up(py, value);
    for (size_t i = 0; nh_py_is(value, NH_PY_BOOL | NH_PY_INT) && i < NH_COUNT_OF(bitwise); i++) {
        const char *name = nh_py_is(value, NH_PY_BOOL) ? bitwise[i].of_bools : bitwise[i].of_ints;
        if (name && applies(py, self, bitwise[i].python))
            return aggregate(py, name, value, 1);
    }
    if (nh_py_type_holds(value->type, NH_PY_MATCH | NH_PY_RECORD | NH_PY_MIXED))
        return nh_py_refuse(py, "no kernel reduces such a %s", nh_py_type_name(value->type));
    if (matches(self, self->a) || matches(self, self->b))
        return aggregate(py, matches(self, self->a) ? "first" : "last", nh_py_without(py, value, NH_PY_ODD_NONE), 1);
    if (nh_py_is(value, NH_PY_LIST | NH_PY_STR) && matches(self, NH_PY(py, "add", self->a, self->b))) {
        const nh_expr *all = aggregate(py, "collect_list", nh_py_without(py, value, NH_PY_ODD_NONE), 1);
        return nh_py_is(value, NH_PY_LIST) ? NH_FN(py, "flatten", all)
                                           : NH_PY(py, "method.join", nh_py_str(py, nh_slice_of("")), all);
    }
    if (chooses(py, self, true))
        return find_extreme(py, "min", value);
    if (chooses(py, self, false))
        return find_extreme(py, "max", value);
    return nh_py_refuse(py, "it is not a sum, a minimum, a maximum or a tuple of these, so it folds in input order");
}

/* A group of one keeps its value, so a Row would not always become a tuple. */
static const nh_expr *reduce(nh_py *py, reduction self) {
    self.value = nh_py_present(py, self.value);
    if (!self.value || !self.body)
        return NULL;
    if (!nh_expr_is_call(self.body, "named_struct") || !nh_py_is(self.body, NH_PY_TUPLE) ||
        !nh_py_is(self.value, NH_PY_TUPLE) || self.body->type->field_count != self.value->type->field_count)
        return reduce_whole(py, &self);
    nh_exprs fields = nh_py_room(py, self.value->type->field_count);
    for (size_t i = 0; i < fields.count; i++) {
        reduction part = {nh_py_field(py, self.body, i), nh_py_field(py, self.a, i), nh_py_field(py, self.b, i),
                          nh_py_field(py, self.value, i)};
        if (!(fields.items[i] = reduce(py, part)))
            return NULL;
    }
    return nh_py_tuple(py, fields);
}

/* A part of the reducer's body, for these two arguments. */
static const nh_expr *lower_part(nh_py *py, const nh_term *lambda, const nh_term *part, const nh_expr *a,
                                 const nh_expr *b) {
    nh_term partial = *lambda;
    partial.args.items = &part;
    return nh_py_resolve_body(py, &partial, NH_EXPRS(a, b), NULL);
}

static bool are_same(const nh_expr *a, const nh_expr *b) { return a && b && nh_expr_equal(a, b); }

/* For `x if key(x) < key(y) else y` and the like, where the key is not the value itself; else NULL. */
static const nh_expr *pick_by_key(nh_py *py, const reduction *self, const nh_term *lambda) {
    const nh_expr *a = self->a, *b = self->b;
    const nh_term *body = lambda->args.items[0];
    const nh_term *test = nh_is_python_call(body) && strcmp(body->name, "py.if") == 0 ? body->args.items[0] : NULL;
    if (!test || !nh_is_python_call(test) || nh_word_position(nh_slice_of(test->name), "py.lt py.le py.gt py.ge") < 0)
        return NULL;
    const nh_term *left = test->args.items[0], *right = test->args.items[1];
    const nh_expr *key = lower_part(py, lambda, left, a, a), *yes = lower_part(py, lambda, body->args.items[1], a, b);
    bool yes_is_earlier = are_same(yes, a), left_is_earlier = are_same(key, lower_part(py, lambda, left, a, b));
    if (are_same(key, a) || !are_same(yes, yes_is_earlier ? a : b) ||
        !are_same(lower_part(py, lambda, body->args.items[2], a, b), yes_is_earlier ? b : a) ||
        !(left_is_earlier || are_same(key, lower_part(py, lambda, left, b, a))) ||
        !are_same(key, lower_part(py, lambda, right, left_is_earlier ? b : a, left_is_earlier ? a : b)))
        return NULL;
    bool is_greatest = (test->name[strlen("py.")] == 'g') == (yes_is_earlier == left_is_earlier);
    bool keeps_earlier = (test->name[strlen("py.l")] == 'e') == yes_is_earlier;
    static const char *const names[2][2] = {{"min_by", "py_min_by"}, {"max_by", "py_max_by"}};
    /* The stand-ins held no None, and were written out field by field. */
    const nh_expr *value = nh_py_without(py, self->value, NH_PY_ODD_NONE);
    key = NH_PY(py, "sort_key", lower_part(py, lambda, left, value, value));
    return aggregate_all(py, names[is_greatest][keeps_earlier], NH_EXPRS(value, key));
}

const nh_expr *nh_py_reduce(nh_py *py, const nh_term *value, const nh_term *lambda) {
    nh_resolver *r = py->r;
    if (nh_check_aggregate_allowed(r, value->place) != NH_OK)
        return NULL;
    r->in_aggregate = r->saw_aggregate = true;
    reduction self = {.value = nh_py_resolve(py, value)};
    self.a = stand_in(py, self.value);
    self.b = stand_in(py, self.value);
    self.body = nh_py_resolve_body(py, lambda, NH_EXPRS(self.a, self.b), NULL);
    const nh_expr *result = self.body ? pick_by_key(py, &self, lambda) : NULL;
    if (self.body && !result)
        result = reduce(py, self);
    r->in_aggregate = false;
    py->first_stand_in = 0;
    return result;
}
