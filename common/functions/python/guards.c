/* guards.c: functions that pass a value on, and fail where Python would raise or go another way. */
#include "functions/python/guards.h"
#include <math.h>

nh_status nh_py_leave(const nh_call *call, nh_error *err) {
    return nh_fail(err, "PYTHON_FALLBACK", "\"%s\" met a value that it leaves to CPython",
                   call->binding->function->name);
}

static nh_status pass_on(const nh_call *call, size_t arg, nh_vector *out) {
    *out = call->args[arg];
    return NH_OK;
}

static nh_status present_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    if (nh_vector_has_nulls(call->args))
        return nh_py_leave(call, err);
    *out = call->args[0];
    out->validity = NULL;
    return NH_OK;
}

static NH_ALWAYS_INLINE bool is_minus_zero(double value) { return nh_load64(&value) == UINT64_C(1) << 63; }

static NH_ALWAYS_INLINE bool is_odd(double value, unsigned oddities) {
    return ((value != value) & !!(oddities & NH_PY_ODD_NAN)) |
           (is_minus_zero(value) & !!(oddities & NH_PY_ODD_MINUS_ZERO));
}

static bool has_odd_double(const nh_vector *vector, size_t first, size_t end, unsigned oddities) {
    const double *values = vector->values;
    bool found = false;
    for (size_t i = first; i < end; i++)
        found |= is_odd(values[i], oddities);
    if (!found || !vector->validity)
        return found;
    for (size_t i = first; i < end; i++)
        if (nh_bit(vector->validity, i) && is_odd(values[i], oddities))
            return true;
    return false;
}

/* Whether no slot can be odd, as far as types and bitmaps tell. */
static bool is_plain(const nh_vector *vector, unsigned oddities) {
    if ((oddities & NH_PY_ODD_NONE && vector->validity) ||
        (oddities & ~(unsigned)NH_PY_ODD_NONE && vector->type->kind == NH_DOUBLE))
        return false;
    for (size_t i = 0; i < vector->type->field_count; i++)
        if (!is_plain(&vector->children[i], oddities))
            return false;
    return true;
}

static bool has_odd(const nh_vector *vector, size_t first, size_t end, unsigned oddities) {
    if (is_plain(vector, oddities))
        return false;
    for (size_t i = first; oddities & NH_PY_ODD_NONE && vector->validity && i < end; i++)
        if (!nh_bit(vector->validity, i))
            return true;
    if (vector->type->kind == NH_DOUBLE)
        return has_odd_double(vector, first, end, oddities);
    const nh_span *spans = vector->type->layout == NH_LAYOUT_SPAN ? vector->values : NULL;
    for (size_t field = 0; field < vector->type->field_count; field++) {
        const nh_vector *child = &vector->children[field];
        if (!spans && has_odd(child, first, end, oddities))
            return true;
        for (size_t i = first; spans && i < end; i++)
            if (nh_valid(vector->validity, i) &&
                has_odd(child, spans[i].offset, spans[i].offset + spans[i].length, oddities))
                return true;
    }
    return false;
}

static nh_status without_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t slots = call->args->encoding == NH_CONSTANT ? 1 : call->count;
    return has_odd(call->args, 0, slots, (unsigned)NH_ARG(int64_t, call, 1, 0)) ? nh_py_leave(call, err)
                                                                                : pass_on(call, 0, out);
}

static nh_status unless_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t slots = call->args->encoding == NH_CONSTANT ? 1 : call->count;
    const int8_t *holds = call->args->values;
    for (size_t i = memchr(holds, 1, slots) ? 0 : slots; i < slots; i++)
        if (holds[i] && nh_valid(call->args->validity, i))
            return nh_py_leave(call, err);
    return pass_on(call, 1, out);
}

NH_KERNEL(first_kernel, pass_on(call, 0, out))
NH_KERNEL(second_kernel, pass_on(call, 1, out))
NH_KERNEL(raise_kernel, nh_py_leave(call, err))
NH_UNARY_KERNEL(minus_zero_kernel, double, int8_t, (int8_t)is_minus_zero(a))
NH_UNARY_KERNEL(zero_kernel, double, int64_t, a != 0 ? 0 : is_minus_zero(a) ? NH_PY_MINUS_ZERO : NH_PY_PLUS_ZERO)

static const nh_function functions[] = {
    {"py_present", NULL, "value any -> value", "Fails on null.", .flags = NH_MAY_FAIL, .kernel = present_kernel},
    {"py_without", NULL, "value any, oddities bigint -> value", "Fails if it is or holds one of the oddities.",
     .flags = NH_MAY_FAIL, .kernel = without_kernel},
    {"py_unless", NULL, "condition boolean, value any -> value", "Fails where the condition is true.",
     .flags = NH_MAY_FAIL, .kernel = unless_kernel},
    {"py_then", NULL, "effect any, value any -> value", "Evaluates both.", .kernel = second_kernel},
    {"py_keep", NULL, "condition boolean, effects any?... -> boolean",
     "The condition, which no rewrite moves or drops.", .flags = NH_VOLATILE, .kernel = first_kernel},
    {"py_raise", NULL, "like any -> like", "Fails.", .flags = NH_MAY_FAIL, .kernel = raise_kernel},
    {"py_is_minus_zero", NULL, "value double -> boolean", "Whether it is -0.0.", .flags = NH_PY_TOTAL,
     .kernel = minus_zero_kernel},
    {"py_kind_of_zero", NULL, "value double -> bigint", "Which zero it is, or 0.", .flags = NH_PY_TOTAL,
     .kernel = zero_kernel},
};
NH_FAMILY(nh_py_guard_functions, "Python's guards", functions);
