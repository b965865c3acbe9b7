/* failures.c: tests for `try` statements. Each is true only where CPython is sure to raise the exception that it is
 * named for. Where it is false the operation itself is evaluated, and may still raise. */
#include "query/python/lower.h"

static const nh_expr *never(nh_py *py, NH_UNUSED const nh_py_call *call) { return nh_py_bool(py, false); }

static const nh_expr *is_outside(nh_py *py, const nh_py_call *call) {
    const nh_expr *length = NH_PY(py, "len", call->args[0]), *index = call->args[1];
    const nh_expr *is_past_end = NH_FN(py, "<=", length, index);
    int64_t constant;
    if (nh_py_constant_int(index, &constant) && constant >= 0)
        return is_past_end;
    return NH_FN(py, "or", is_past_end, NH_FN(py, "<", length, NH_FN(py, "negative", index)));
}

static const nh_expr *has_other_length(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "!=", NH_PY(py, "len", call->args[0]), call->args[1]);
}

static const nh_expr *is_zero(nh_py *py, const nh_py_call *call) { return NH_PY(py, "not", call->args[1]); }

static const nh_py_rule rules[] = {
    {"fails.int", "str", .function = "py_is_no_int"},
    {"fails.float", "str", .function = "py_is_no_float"},
    {"fails.getitem", "str|bytes|list|vartuple index", .lower = is_outside},
    {"fails.unpack", "str|bytes|list|vartuple int", .lower = has_other_length},
    {"fails.divide", "bool|int|float bool|int|float", .lower = is_zero},
    {"fails.int fails.float fails.getitem fails.unpack fails.divide", "any*", .lower = never},
};
NH_PY_RULES(nh_py_failure_rules, rules);
