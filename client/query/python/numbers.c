/* numbers.c: arithmetic on bools, ints, floats and Decimals, and the module math. */
#include "query/python/lower.h"
#include <math.h>

bool nh_py_fits_float(const nh_expr *value) {
    int64_t constant;
    if (nh_py_constant_int(value, &constant))
        return constant >= -(INT64_C(1) << 53) && constant <= INT64_C(1) << 53;
    if (nh_expr_is_call(value, "py_present"))
        return nh_py_fits_float(value->args[0]);
    return nh_expr_is_call(value, "cast") && value->args[0]->type->kind <= NH_INT32;
}

static const nh_expr *as_real(nh_py *py, const nh_expr *value) { return nh_py_as(py, value, NH_DOUBLE); }

static const nh_expr *divide_ints(nh_py *py, const nh_py_call *call) {
    const nh_expr *a = call->args[0], *b = call->args[1];
    return nh_py_fits_float(a) && nh_py_fits_float(b) ? NH_FN(py, "/", as_real(py, a), as_real(py, b))
                                                      : NH_FN(py, "py_divide", a, b);
}

static const nh_expr *modulo_ints(nh_py *py, const nh_py_call *call) {
    int64_t divisor;
    bool is_positive = nh_py_constant_int(call->args[1], &divisor) && divisor > 0;
    return NH_FN(py, is_positive ? "pmod" : "py_modulo", call->args[0], call->args[1]);
}

static const nh_expr *raise_ints(nh_py *py, const nh_py_call *call) {
    const nh_expr *base = call->args[0];
    int64_t exponent = 0;
    (void)nh_py_constant_int(call->args[1], &exponent);
    if (exponent < 0)
        return NH_FN(py, "py_real_power", as_real(py, base), as_real(py, call->args[1]));
    return exponent == 2 && base->size < 8 ? NH_FN(py, "*", base, base) : NH_FN(py, "py_power", base, call->args[1]);
}

static const nh_expr *divide_with_rest(nh_py *py, const nh_py_call *call) {
    const nh_expr *quotient = NH_PY(py, "floordiv", call->args[0], call->args[1]);
    return nh_py_tuple(py, NH_EXPRS(quotient, NH_PY(py, "mod", call->args[0], call->args[1])));
}

static const nh_expr *both(nh_py *py, const nh_py_call *call) {
    return nh_py_branch(py, call->args[0], call->args[1], nh_py_bool(py, false));
}

static const nh_expr *either(nh_py *py, const nh_py_call *call) {
    return nh_py_branch(py, call->args[0], nh_py_bool(py, true), call->args[1]);
}

static const nh_expr *round_to_whole(nh_py *py, const nh_py_call *call) { return NH_PY(py, "round", call->args[0]); }
static const nh_expr *to_float(nh_py *py, const nh_py_call *call) { return as_real(py, call->args[0]); }
static const nh_expr *to_int(nh_py *py, const nh_py_call *call) { return nh_py_as(py, call->args[0], NH_INT64); }

/* `x += y` changes a list in place, and is `x + y` for all else. */
static const nh_expr *in_place(nh_py *py, const nh_py_call *call) {
    if (nh_py_is(call->args[0], NH_PY_LIST))
        return nh_py_refuse(py, "it changes a list in place");
    return NH_PY(py, call->name + 1, call->args[0], call->args[1]);
}

/* Decimals. The default context keeps 28 digits, so what has no more is exact. */

enum { CONTEXT_DIGITS = 28 };

const nh_expr *nh_py_narrow_decimal(nh_py *py, const nh_expr *value, int digits) {
    if (!value)
        return NULL;
    const nh_type *type = value->type;
    if (type->scale > digits)
        return nh_py_refuse(py, "a Decimal has more than %d places", digits);
    bool fits = type->kind == NH_DECIMAL && type->precision <= digits;
    return fits ? value : nh_py_cast(py, value, nh_type_decimal(digits, type->scale));
}

static const nh_expr *is_negative(nh_py *py, const nh_expr *value) { return NH_FN(py, "<", value, nh_py_int(py, 0)); }

/* Operands of 18 digits keep the engine from rounding. Python's product may be a zero with a sign. */
static const nh_expr *operate_on_decimals(nh_py *py, const nh_py_call *call) {
    const nh_expr *a = nh_py_narrow_decimal(py, call->args[0], NH_MAX_PRECISION_64);
    const nh_expr *b = a ? nh_py_narrow_decimal(py, call->args[1], NH_MAX_PRECISION_64) : NULL;
    const nh_expr *result = nh_py_narrow_decimal(py, NH_FN(py, call->rule->function, a, b), CONTEXT_DIGITS);
    if (call->rule->function[0] != '*')
        return result;
    const nh_expr *has_sign = NH_FN(py, "or", is_negative(py, a), is_negative(py, b));
    return nh_py_unless(py, NH_FN(py, "and", NH_FN(py, "=", result, nh_py_int(py, 0)), has_sign), result);
}

static const nh_expr *change_decimal_sign(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, call->rule->function, nh_py_narrow_decimal(py, call->args[0], CONTEXT_DIGITS));
}

/* The module math. */

static const nh_expr *call_math(nh_py *py, const nh_py_call *call) {
    const char *name = nh_arena_printf(&py->b->scratch, "py_math_%s", call->name + strlen("math."));
    if (nh_check_allocated(name, py->b->err) != NH_OK)
        return NULL;
    return nh_py_function(py, name, nh_py_arguments(call));
}

static const nh_expr *log_with_base(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "/", NH_FN(py, "py_math_log", call->args[0]), NH_FN(py, "py_math_log", call->args[1]));
}

/* To the engine, NaN lies beyond infinity. */
static const nh_expr *compare_with_infinity(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, call->rule->function, NH_FN(py, "abs", call->args[0]), nh_py_float(py, INFINITY));
}

static const nh_expr *factorial(nh_py *py, const nh_py_call *call) {
    return nh_py_present(py, NH_FN(py, "factorial", nh_py_as(py, call->args[0], NH_INT32)));
}

#define EXACT "decimal|int decimal|int"

static const nh_py_rule rules[] = {
    {"add", "index index", .function = "+"},
    {"sub", "index index", .function = "-"},
    {"mul", "index index", .function = "*"},
    {"add", "real real", .function = "+"},
    {"sub", "real real", .function = "-"},
    {"mul", "real real", .function = "*"},
    {"add", EXACT, "+", operate_on_decimals},
    {"sub", EXACT, "-", operate_on_decimals},
    {"mul", EXACT, "*", operate_on_decimals},
    {"iadd imul", "some some", .lower = in_place},
    {"truediv", "index index", .lower = divide_ints},
    {"truediv", "real real", .function = "/"},
    {"floordiv", "index index", .function = "py_floor_divide"},
    {"floordiv", "real real", .function = "py_real_floor_divide"},
    {"mod", "index index", .lower = modulo_ints},
    {"mod", "real real", .function = "py_real_modulo"},
    {"divmod", "bool|int|float bool|int|float", .lower = divide_with_rest},
    {"pow", "index index", .lower = raise_ints},
    {"pow math.pow", "real real", .function = "py_real_power"},
    {"neg", "index|float", .function = "negative"},
    {"neg", "decimal", "negative", change_decimal_sign},
    {"abs", "index|float", .function = "abs"},
    {"abs", "decimal", "abs", change_decimal_sign},
    {"pos", "index|float", .lower = nh_py_first_argument},

    {"invert", "index", .function = "~"},
    {"bitand", "bool bool", .lower = both},
    {"bitor", "bool bool", .lower = either},
    {"bitxor", "bool bool", .function = "!="},
    {"bitand", "index index", .function = "&"},
    {"bitor", "index index", .function = "|"},
    {"bitxor", "index index", .function = "^"},
    {"lshift", "index index", .function = "py_shift_left"},
    {"rshift", "index index", .function = "py_shift_right"},

    {"int round math.floor math.ceil math.trunc", "index", .lower = nh_py_first_argument},
    {"int math.trunc", "float", .function = "py_truncate"},
    {"int math.trunc", "decimal", .lower = to_int},
    {"math.floor", "float", .function = "py_floor"},
    {"math.ceil", "float", .function = "py_ceil"},
    {"round", "float", .function = "py_round"},
    {"round", "bool|int|float none", .lower = round_to_whole},
    {"round", "index index", .function = "py_round_int"},
    {"round", "float index", .function = "py_round_real"},
    {"float", "real|decimal", .lower = to_float},

    {"math.sqrt math.cbrt math.exp math.exp2 math.expm1 math.log math.log2 math.log10 math.log1p math.sin math.cos "
     "math.tan math.asin math.acos math.atan math.sinh math.cosh math.tanh math.asinh math.acosh math.atanh math.erf "
     "math.erfc",
     "real", .lower = call_math},
    {"math.fmod math.copysign math.atan2", "real real", .lower = call_math},
    {"math.gcd", "index index", .lower = call_math},
    {"math.isqrt", "index", .lower = call_math},
    {"math.log", "real real", .lower = log_with_base},
    {"math.factorial", "index", .lower = factorial},
    {"math.fabs", "real", .function = "abs"},
    {"math.degrees", "real", .function = "degrees"},
    {"math.radians", "real", .function = "radians"},
    {"math.isnan", "real", .function = "isnan"},
    {"math.isinf", "real", "=", compare_with_infinity},
    {"math.isfinite", "real", "<", compare_with_infinity},
};
NH_PY_RULES(nh_py_number_rules, rules);
