/* comparisons.c: truth, equality and order, and min and max, which choose by them. */
#include "functions/python/guards.h"
#include "query/python/lower.h"
#include <math.h>

enum {
    NUMBER = NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT | NH_PY_DECIMAL,
    ANY_TUPLE = NH_PY_TUPLE | NH_PY_ROW | NH_PY_VARTUPLE,
    COMPARABLE = NH_PY_NONE | NUMBER | ANY_TUPLE | NH_PY_STR | NH_PY_BYTES | NH_PY_LIST | NH_PY_DATE | NH_PY_DATETIME,
};

static bool may_be_none(nh_py *py, const nh_expr *value) { return nh_py_nones(py, value) & NH_PY_IS_NONE; }

/* The column that a test is about, or NULL. */
static const nh_expr *subject_of(const nh_expr *test) {
    while (test->kind == NH_EXPR_CALL && test->arg_count > 0 && test->binding.function->form == NH_EAGER)
        test = test->args[0];
    return test->kind == NH_EXPR_COLUMN ? test : NULL;
}

/* With AND, an index can serve the test, and a branch knows that the column is not None. */
const nh_expr *nh_py_or_false(nh_py *py, const nh_expr *test) {
    if (!test || !may_be_none(py, test))
        return test;
    const nh_expr *column = test->flags & NH_MAY_FAIL ? NULL : subject_of(test);
    const nh_expr *both =
        column && nh_py_is_null_with(test, column) ? NH_FN(py, "and", NH_FN(py, "isnotnull", column), test) : NULL;
    return both && !may_be_none(py, both) ? both : NH_FN(py, "coalesce", test, nh_py_bool(py, false));
}

static const nh_expr *is_none(nh_py *py, const nh_py_call *call) {
    return may_be_none(py, call->args[0]) ? NH_FN(py, "isnull", call->args[0]) : nh_py_bool(py, false);
}

static const nh_expr *negate(nh_py *py, const nh_expr *test) {
    static const char *const opposites[][2] = {{"isnull", "isnotnull"}, {"isnotnull", "isnull"}, {"=", "!="}};
    for (size_t i = 0; test && i < NH_COUNT_OF(opposites); i++)
        if (nh_expr_is_call(test, opposites[i][0]))
            return nh_py_function(py, opposites[i][1], (nh_exprs){(const nh_expr **)test->args, test->arg_count});
    return test && nh_expr_is_call(test, "not") ? test->args[0] : NH_FN(py, "not", test);
}

static const nh_expr *truth_of(nh_py *py, const nh_expr *value) {
    switch (nh_py_classify(value->type)) {
    case NH_PY_BOOL: return nh_py_or_false(py, value);
    case NH_PY_INT:
    case NH_PY_FLOAT:
    case NH_PY_DECIMAL: return nh_py_or_false(py, NH_FN(py, "!=", value, nh_py_int(py, 0)));
    case NH_PY_STR:
    case NH_PY_BYTES:
        return nh_py_or_false(py, NH_FN(py, "!=", value, nh_py_cast(py, nh_py_str(py, nh_slice_of("")), value->type)));
    case NH_PY_VARTUPLE: return NH_PY(py, "truth", nh_py_field(py, value, 0));
    case NH_PY_LIST:
    case NH_PY_MAP: return NH_PY(py, "truth", nh_py_as(py, NH_FN(py, "size", value), NH_INT64));
    case NH_PY_TUPLE:
        return value->type->field_count > 0 ? negate(py, NH_PY(py, "is_none", value)) : nh_py_bool(py, false);
    case NH_PY_RECORD:
        return value->type->field_count > 1 ? negate(py, NH_PY(py, "is_none", value)) : nh_py_bool(py, false);
    case NH_PY_NONE:
    case NH_PY_ROW:
    case NH_PY_DATE:
    case NH_PY_DATETIME:
    case NH_PY_MATCH: return negate(py, NH_PY(py, "is_none", value));
    default: return nh_py_refuse_call(py, "bool", NH_EXPRS(value));
    }
}
static const nh_expr *truth(nh_py *py, const nh_py_call *call) { return truth_of(py, call->args[0]); }
static const nh_expr *untruth(nh_py *py, const nh_py_call *call) { return negate(py, truth_of(py, call->args[0])); }

const nh_expr *nh_py_comparable(nh_py *py, const nh_expr *value, unsigned oddities) {
    if (value && nh_py_type_holds(value->type, ~(unsigned)COMPARABLE))
        return nh_py_refuse(py, "no kernel compares such a %s", nh_py_type_name(value->type));
    return nh_py_without(py, nh_py_on_wall_clock(py, value), oddities);
}

/* Each of these takes one of the engine's operators = < <= > >=, and gives null if a value is None. */

static bool is_never_nan(const nh_expr *value) {
    double constant;
    return nh_py_constant_float(value, &constant)
               ? !isnan(constant)
               : nh_expr_is_call(value, "cast") && nh_type_is_integer(value->args[0]->type);
}

/* To the engine, NaN equals itself and is greater than all else. */
static const nh_expr *compare_floats(nh_py *py, const char *symbol, const nh_expr *a, const nh_expr *b) {
    if (!a || !b)
        return NULL;
    const nh_expr *lesser = symbol[0] == '>' ? b : a, *greater = symbol[0] == '>' ? a : b;
    if (is_never_nan(greater) || (symbol[0] == '=' && is_never_nan(lesser)))
        return NH_FN(py, symbol, a, b);
    return NH_FN(py, symbol[0] == '=' ? "py_equal" : symbol[1] ? "py_at_most" : "py_less", lesser, greater);
}

/* Whether rounding the int to a float cannot change how they compare. */
static bool compares_as_float(const nh_expr *whole, const nh_expr *real) {
    double constant;
    return nh_py_fits_float(whole) || (nh_py_constant_float(real, &constant) && fabs(constant) < 0x1p53);
}

static int whole_digits(const nh_expr *value) {
    return value->type->kind == NH_DECIMAL ? value->type->precision - value->type->scale : 20;
}

static const nh_expr *compare_decimals(nh_py *py, const char *symbol, const nh_expr *a, const nh_expr *b) {
    if (nh_py_is(a, NH_PY_FLOAT) || nh_py_is(b, NH_PY_FLOAT))
        return nh_py_refuse(py, "it compares a Decimal with a float");
    /* The engine would give up places to make room. */
    int scale = (int)nh_max(a->type->scale, b->type->scale);
    if (nh_max(whole_digits(a), whole_digits(b)) + scale <= NH_MAX_PRECISION)
        return NH_FN(py, symbol, a, b);
    const nh_type *widest = nh_type_decimal(NH_MAX_PRECISION, scale);
    return NH_FN(py, symbol, nh_py_cast(py, a, widest), nh_py_cast(py, b, widest));
}

static const nh_expr *compare_numbers(nh_py *py, const char *symbol, const nh_expr *a, const nh_expr *b) {
    if (a->type != b->type) {
        a = nh_py_is(a, NH_PY_BOOL) ? nh_py_as(py, a, NH_INT64) : a;
        b = nh_py_is(b, NH_PY_BOOL) ? nh_py_as(py, b, NH_INT64) : b;
    }
    if (!a || !b)
        return NULL;
    if (nh_py_is(a, NH_PY_DECIMAL) || nh_py_is(b, NH_PY_DECIMAL))
        return compare_decimals(py, symbol, a, b);
    bool a_is_real = nh_py_is(a, NH_PY_FLOAT), b_is_real = nh_py_is(b, NH_PY_FLOAT);
    if (!a_is_real && !b_is_real) {
        bool splits_below = strcmp(symbol, ">=") == 0 || strcmp(symbol, "<") == 0;
        return NH_FN(py, symbol, nh_py_length_against(py, a, b, splits_below),
                     nh_py_length_against(py, b, a, !splits_below && symbol[0] != '='));
    }
    if (!a_is_real && !compares_as_float(a, b))
        return compare_floats(py, symbol, NH_FN(py, "py_difference", a, b), nh_py_float(py, 0));
    if (!b_is_real && !compares_as_float(b, a))
        return compare_floats(py, symbol, nh_py_float(py, 0), NH_FN(py, "py_difference", b, a));
    return compare_floats(py, symbol, nh_py_as(py, a, NH_DOUBLE), nh_py_as(py, b, NH_DOUBLE));
}

static const char *python_name(const char *symbol) {
    return symbol[0] == '=' ? "eq" : symbol[0] == '<' ? (symbol[1] ? "le" : "lt") : symbol[1] ? "ge" : "gt";
}

/* The first fields that differ decide, and else the lengths. A NaN in a tuple equals itself if it is one object. */
static const nh_expr *compare_fields(nh_py *py, const char *symbol, const nh_expr *a, const nh_expr *b) {
    nh_exprs left = nh_py_fields(py, nh_py_without(py, nh_py_present(py, a), NH_PY_ODD_NAN));
    nh_exprs right = nh_py_fields(py, nh_py_without(py, nh_py_present(py, b), NH_PY_ODD_NAN));
    size_t count = nh_min(left.count, right.count);
    nh_exprs cases = left.items && right.items ? nh_py_room(py, 2 * count + 1) : (nh_exprs){0};
    if (!cases.items)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        nh_exprs pair = NH_EXPRS(left.items[i], right.items[i]);
        cases.items[2 * i] = nh_py_apply(py, "ne", pair);
        cases.items[2 * i + 1] = symbol[0] == '=' ? nh_py_bool(py, false) : nh_py_apply(py, python_name(symbol), pair);
    }
    cases.items[2 * count] = NH_FN(py, symbol, nh_py_int(py, (int64_t)left.count), nh_py_int(py, (int64_t)right.count));
    return count > 0 ? nh_py_function(py, "case", cases) : cases.items[0];
}

static unsigned family_of(const nh_expr *value) {
    return nh_py_is(value, NUMBER) ? NUMBER : nh_py_is(value, ANY_TUPLE) ? ANY_TUPLE : nh_py_classify(value->type);
}

static const nh_expr *compare(nh_py *py, const char *symbol, const nh_expr *a, const nh_expr *b) {
    if (family_of(a) != family_of(b))
        return nh_py_refuse_call(py, python_name(symbol), NH_EXPRS(a, b));
    if (nh_py_is(a, NUMBER))
        return compare_numbers(py, symbol, a, b);
    if (nh_py_is(a, NH_PY_VARTUPLE) != nh_py_is(b, NH_PY_VARTUPLE)) {
        const nh_expr *items = nh_py_items(py, a);
        return items ? NH_PY(py, python_name(symbol), items, nh_py_items(py, b)) : NULL;
    }
    const nh_type *common;
    if (nh_py_common_type(py, a->type, b->type, &common) != NH_OK)
        return NULL;
    bool are_written_out = nh_expr_is_call(a, "named_struct") && nh_expr_is_call(b, "named_struct");
    if (nh_py_is(a, NH_PY_TUPLE | NH_PY_ROW) && (!common || are_written_out))
        return compare_fields(py, symbol, a, b);
    if (!common && !nh_py_is(a, NH_PY_DATETIME))
        return nh_py_refuse(py, "it compares %ss of different shapes", nh_py_type_name(a->type));
    unsigned oddities = NH_PY_ODD_NAN | (symbol[0] == '=' ? 0 : NH_PY_ODD_NONE);
    a = nh_py_comparable(py, common ? nh_py_cast(py, a, common) : a, oddities);
    return NH_FN(py, symbol, a, nh_py_comparable(py, common ? nh_py_cast(py, b, common) : b, oddities));
}

static const nh_expr *order(nh_py *py, const nh_py_call *call) {
    return compare(py, call->rule->function, call->args[0], call->args[1]);
}

static const nh_expr *equal(nh_py *py, const nh_py_call *call) {
    const nh_expr *a = call->args[0], *b = call->args[1];
    if (nh_py_is(a, NH_PY_NONE) || nh_py_is(b, NH_PY_NONE))
        return NH_PY(py, "is_none", nh_py_is(a, NH_PY_NONE) ? b : a);
    const nh_expr *both_none = may_be_none(py, a) && may_be_none(py, b)
                                   ? NH_FN(py, "and", NH_FN(py, "isnull", a), NH_FN(py, "isnull", b))
                                   : nh_py_bool(py, false);
    if (family_of(a) != family_of(b) && nh_py_is(a, COMPARABLE) && nh_py_is(b, COMPARABLE))
        return both_none;
    const nh_expr *test = compare(py, "=", a, b);
    return may_be_none(py, a) && may_be_none(py, b) ? NH_FN(py, "coalesce", test, both_none) : nh_py_or_false(py, test);
}

static const nh_expr *unequal(nh_py *py, const nh_py_call *call) { return negate(py, equal(py, call)); }

/* The engine's choice, like Python's, is the first of equal values. */
static const nh_expr *choose_among(nh_py *py, const char *name, nh_exprs given) {
    bool is_min = strcmp(name, "min") == 0;
    nh_exprs values = given.items ? nh_py_room(py, given.count) : (nh_exprs){0};
    for (size_t i = 0; i < values.count; i++)
        values.items[i] = nh_py_present(py, given.items[i]);
    if (!values.items || !nh_py_unify(py, values, is_min ? "the arguments of min()" : "the arguments of max()"))
        return NULL;
    const nh_expr *best = values.items[0];
    if (values.count == 1 || nh_py_is(best, NH_PY_FLOAT)) {
        for (size_t i = 1; i < values.count; i++)
            best = NH_FN(py, is_min ? "py_min" : "py_max", best, values.items[i]);
        return best;
    }
    for (size_t i = 0; i < values.count; i++)
        values.items[i] = nh_py_comparable(py, values.items[i], NH_PY_ODD_NONE | NH_PY_ODD_NAN);
    return nh_py_function(py, is_min ? "least" : "greatest", values);
}

static const nh_expr *choose_argument(nh_py *py, const nh_py_call *call) {
    const nh_expr *first = call->args[0], *second = call->args[1];
    if (call->count == 2 && (nh_py_classify(first->type) | nh_py_classify(second->type)) == (NH_PY_INT | NH_PY_FLOAT))
        return nh_py_branch(py, NH_PY(py, strcmp(call->name, "min") == 0 ? "lt" : "gt", second, first), second, first);
    return choose_among(py, call->name, nh_py_arguments(call));
}

static const nh_expr *choose_field(nh_py *py, const nh_py_call *call) {
    if (call->args[0]->type->field_count == 0)
        return nh_py_refuse(py, "it takes %s() of an empty tuple", call->name);
    return choose_among(py, call->name, nh_py_fields(py, call->args[0]));
}

static const nh_expr *choose_element(nh_py *py, const nh_py_call *call) {
    const nh_expr *list = nh_py_comparable(py, call->args[0], NH_PY_ODD_NONE | NH_PY_ODD_NAN);
    return nh_py_present(py, NH_FN(py, call->rule->function, list));
}

static const nh_py_rule rules[] = {
    {"is_none", "any", .lower = is_none},
    {"truth bool", "any", .lower = truth},
    {"not", "any", .lower = untruth},
    {"eq", "any any", .lower = equal},
    {"ne", "any any", .lower = unequal},
    {"lt", "some some", "<", order},
    {"le", "some some", "<=", order},
    {"gt", "some some", ">", order},
    {"ge", "some some", ">=", order},
    {"min max", "some some some*", .lower = choose_argument},
    {"min max", "tuple|row", .lower = choose_field},
    {"min", "iterable", "array_min", choose_element},
    {"max", "iterable", "array_max", choose_element},
};
NH_PY_RULES(nh_py_comparison_rules, rules);
