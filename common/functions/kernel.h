/* kernel.h: what kernels and bind rules are written with. The shortest function is a row function and an entry:
 *
 *     static inline nh_status length_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
 *         return nh_put_int32(out, row, nh_arg_string(call, 0, row)->length);
 *     }
 *     NH_ROW_KERNEL(length_kernel, length_row)
 *     ... {"octet_length", .signature = "str binary -> int", .flags = NH_KEEPS_NULLS, .kernel = length_kernel}
 *
 * Signatures (function.h) spell types as Spark does: boolean, tinyint, smallint, int, bigint, float, double, string,
 * binary, date, timestamp, timestamp_ntz, and array<int> and the like. These stand for several types, and leave such
 * an argument as it is:
 *     any, orderable, array, map, struct
 *     function   a lambda; see lambda.h
 *     integral   NULL becomes an int, and a string a bigint
 *     numeric    NULL and a string become a double
 *     signed     numeric, or an interval
 * The arguments of all parameters marked "same", as in "a same any, b same any", are first widened to their common
 * type. The result is a type, or the name of a parameter whose type it takes, or else is left to `bind`.
 * "a any..." is one or more arguments, and "a any?..." any number.
 *
 * Python's F.name is generated from the entry, so parameters have PySpark's names. There a str is a column's name,
 * except for a parameter with a quote before its name, as in "date timestamp, 'format string -> string". */
#pragma once
#include "base/cpu.h"
#include "data/decimal.h"
#include "functions/function.h"

/* Defines `name`, the family that catalog.c lists, from an array of entries. */
#define NH_FAMILY(name, title, entries) const nh_function_family name = {title, entries, NH_COUNT_OF(entries)}

/* Arguments, flat or constant. */

static NH_ALWAYS_INLINE size_t nh_arg_slot(const nh_call *call, size_t arg, size_t row) {
    return row & nh_vector_mask(&call->args[arg]);
}
#define NH_ARG(type, call, arg, row) (((const type *)(call)->args[arg].values)[nh_arg_slot(call, arg, row)])
static NH_ALWAYS_INLINE const nh_string *nh_arg_string(const nh_call *call, size_t arg, size_t row) {
    return &NH_ARG(nh_string, call, arg, row);
}
static NH_ALWAYS_INLINE nh_slice nh_arg_text(const nh_call *call, size_t arg, size_t row) {
    return nh_string_slice(nh_arg_string(call, arg, row));
}
static NH_ALWAYS_INLINE bool nh_arg_is_null(const nh_call *call, size_t arg, size_t row) {
    return !nh_valid(call->args[arg].validity, nh_arg_slot(call, arg, row));
}
/* Any integer or unscaled decimal. It switches on the layout; NH_ARG does not. */
static NH_ALWAYS_INLINE nh_int128 nh_arg_exact(const nh_call *call, size_t arg, size_t row) {
    return nh_decimal_load(call->args[arg].type->layout, call->args[arg].values, nh_arg_slot(call, arg, row));
}
/* A float or a double. */
static NH_ALWAYS_INLINE double nh_arg_floating(const nh_call *call, size_t arg, size_t row) {
    return call->args[arg].type->kind == NH_FLOAT ? NH_ARG(float, call, arg, row) : NH_ARG(double, call, arg, row);
}
/* For the layouts I8 to I64. */
static NH_ALWAYS_INLINE int64_t nh_int_max(nh_layout layout) { return INT64_MAX >> (64 - (8 << layout)); }

/* Results. All of these give a status, so that a row function can end with one. */

#define NH_PUT(type, out, row, value) (((type *)(out)->values)[row] = (value), NH_OK)
static NH_ALWAYS_INLINE nh_status nh_put_int32(nh_vector *out, size_t row, int32_t value) {
    return NH_PUT(int32_t, out, row, value);
}
static NH_ALWAYS_INLINE nh_status nh_put_exact(nh_vector *out, size_t row, nh_int128 value) {
    nh_decimal_store(out->type->layout, out->values, row, value);
    return NH_OK;
}
static NH_ALWAYS_INLINE nh_status nh_put_floating(nh_vector *out, size_t row, double value) {
    return out->type->kind == NH_FLOAT ? NH_PUT(float, out, row, (float)value) : NH_PUT(double, out, row, value);
}
/* Copies the bytes. */
static inline nh_status nh_put_text(nh_call *call, nh_vector *out, size_t row, nh_slice text, nh_error *err) {
    return nh_string_copy(call->scratch, text.data, text.size, (nh_string *)out->values + row, err);
}
/* Zeroes the slot and makes it null, first giving `out` a bitmap of its own if it has none or an argument's. */
NH_MUST_USE nh_status nh_put_null(nh_call *call, nh_vector *out, size_t row, nh_error *err);

/* Failing. */

/* Call with *err filled. Under NH_LENIENT makes the row null and gives NH_OK, unless memory ran out. */
NH_MUST_USE nh_status nh_row_failed(nh_call *call, nh_vector *out, size_t row, nh_error *err);
/* Fails as nh_fail does, or makes the row null if it is null already or the call is lenient. */
#define nh_fail_row(call, out, row, err, ...)                                                                          \
    ((call)->binding->flags & NH_LENIENT || !nh_valid((out)->validity, row) ? nh_put_null(call, out, row, err)         \
                                                                            : nh_fail(err, __VA_ARGS__))
/* Fails if the arrays or maps of one batch would have more elements than spans can count. */
NH_MUST_USE nh_status nh_check_element_count(size_t count, nh_error *err);
/* An argument's value, cut to fit, for messages; it lives until the end of the statement. */
nh_label nh_arg_label(const nh_call *call, size_t arg, size_t row);

/* Loops. Each takes a static inline function, which the compiler puts into the loop. */

typedef nh_status (*nh_row_function)(nh_call *call, size_t row, nh_vector *out, nh_error *err);

/* Runs `function` on the rows of `out` that are not null yet, and zeroes the others. It may simply fail: NH_LENIENT
 * is seen to here. The result is not a struct. */
static NH_ALWAYS_INLINE nh_status nh_each_row(nh_call *call, nh_vector *out, nh_error *err, nh_row_function function) {
    const uint64_t *present = out->validity;
    if (present)
        memset(out->values, 0, call->count * out->type->width);
    for (size_t row = 0, count = call->count; row < count; row++)
        if (nh_valid(present, row) && NH_UNLIKELY(function(call, row, out, err) != NH_OK))
            NH_TRY(nh_row_failed(call, out, row, err));
    return NH_OK;
}

/* Runs `step` on every row, null ones too, without a branch, so that the loop can be vectorised: it reads slot i of
 * `a` and slot j of `b`, writes `row` of `target`, and returns a word whose top bit is set if the row needs a second
 * look. `how` is passed on: a constant, such as a layout. Gives whether any row needs that look. */
typedef uint64_t (*nh_step)(int how, const void *a, size_t i, const void *b, size_t j, void *target, size_t row);

static NH_ALWAYS_INLINE bool nh_step_rows(nh_step step, int how, const void *restrict a, size_t a_mask,
                                          const void *restrict b, size_t b_mask, void *restrict target, size_t count) {
    uint64_t trouble = 0;
    for (size_t row = 0; row < count; row++)
        trouble |= step(how, a, row & a_mask, b, row & b_mask, target, row);
    return trouble >> 63;
}
/* Over the only argument; `b` is the binding's data. A constant argument gives a constant result. */
static NH_ALWAYS_INLINE bool nh_unary_loop(const nh_call *call, nh_vector *out, nh_step step, int how) {
    out->encoding = call->args[0].encoding;
    size_t count = out->encoding == NH_CONSTANT ? 1 : call->count;
    return nh_step_rows(step, how, call->args[0].values, SIZE_MAX, call->binding->data, 0, out->values, count);
}
/* Over both arguments, with a loop for each that may be constant. Two constants give a constant result. */
static NH_ALWAYS_INLINE bool nh_binary_loop(const nh_call *call, nh_vector *out, nh_step step, int how) {
    const nh_vector *a = &call->args[0], *b = &call->args[1];
    if (a->encoding == NH_FLAT && b->encoding == NH_CONSTANT)
        return nh_step_rows(step, how, a->values, SIZE_MAX, b->values, 0, out->values, call->count);
    if (a->encoding == NH_CONSTANT && b->encoding == NH_FLAT)
        return nh_step_rows(step, how, a->values, 0, b->values, SIZE_MAX, out->values, call->count);
    out->encoding = a->encoding;
    size_t count = out->encoding == NH_CONSTANT ? 1 : call->count;
    return nh_step_rows(step, how, a->values, SIZE_MAX, b->values, SIZE_MAX, out->values, count);
}

/* The word that a step returns. */
static NH_ALWAYS_INLINE uint64_t nh_trouble_if(bool condition) { return (uint64_t)condition << 63; }
/* The second look: discards what a loop wrote and does as nh_each_row. */
NH_MUST_USE nh_status nh_redo_rows(nh_call *call, nh_vector *out, nh_error *err, nh_row_function careful);

/* NH_KERNEL(name, status) defines a kernel from an expression over `call`, `out` and `err`. */
#define NH_KERNEL(name, ...)                                                                                           \
    static nh_status name(NH_UNUSED nh_call *call, NH_UNUSED nh_vector *out, NH_UNUSED nh_error *err) {                \
        return __VA_ARGS__;                                                                                            \
    }
/* The same, compiled a second time for AVX2. */
#if NH_X86
#define NH_SIMD_KERNEL(name, ...)                                                                                      \
    NH_AVX2 NH_KERNEL(name##_avx2, __VA_ARGS__)                                                                        \
        NH_KERNEL(name, nh_cpu_has_avx2() ? name##_avx2(call, out, err) : (__VA_ARGS__))
#else
#define NH_SIMD_KERNEL NH_KERNEL
#endif
#define NH_ROW_KERNEL(name, row_function) NH_KERNEL(name, nh_each_row(call, out, err, row_function))

/* A whole kernel from an expression over the C values `a`, or `a` and `b`, that is safe for any value:
 * NH_UNARY_KERNEL(sqrt_kernel, double, double, sqrt(a)). */
#define NH_UNARY_KERNEL(name, a_type, result_type, ...)                                                                \
    static inline uint64_t name##_step(NH_UNUSED int how, const void *as, size_t i, NH_UNUSED const void *bs,          \
                                       NH_UNUSED size_t j, void *target, size_t row) {                                 \
        a_type a = ((const a_type *)as)[i];                                                                            \
        ((result_type *)target)[row] = (__VA_ARGS__);                                                                  \
        return 0;                                                                                                      \
    }                                                                                                                  \
    NH_KERNEL(name, (nh_unary_loop(call, out, name##_step, 0), NH_OK))
#define NH_BINARY_KERNEL(name, a_type, b_type, result_type, ...)                                                       \
    static inline uint64_t name##_step(NH_UNUSED int how, const void *as, size_t i, const void *bs, size_t j,          \
                                       void *target, size_t row) {                                                     \
        a_type a = ((const a_type *)as)[i];                                                                            \
        b_type b = ((const b_type *)bs)[j];                                                                            \
        ((result_type *)target)[row] = (__VA_ARGS__);                                                                  \
        return 0;                                                                                                      \
    }                                                                                                                  \
    NH_KERNEL(name, (nh_binary_loop(call, out, name##_step, 0), NH_OK))

/* Runs a function that a bind rule bound for its own use, on a flat or constant argument. It keeps nulls. */
NH_MUST_USE nh_status nh_run_unary(const nh_call *call, const nh_binding *binding, const nh_vector *arg, nh_vector *out,
                                   nh_error *err);

/* Bind rules. A call whose arguments had to be cast is bound again, and then sees its literals in their new types. */

/* Defines one from an expression over `arena`, `binding` and `err`. */
#define NH_BIND_RULE(name, ...)                                                                                        \
    static nh_status name(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {                   \
        return __VA_ARGS__;                                                                                            \
    }

/* Fails with DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE; `wanted` is like "a string or an array". */
NH_MUST_USE nh_status nh_fail_arg_type(const nh_binding *binding, size_t arg, const char *wanted, nh_error *err);
/* Fails with the condition, and a message that shows the call with its argument types and then the reason. */
NH_MUST_USE NH_PRINTF(4, 5) nh_status
    nh_fail_binding(const nh_binding *binding, nh_error *err, const char *condition, const char *format, ...);
/* Fails with DATATYPE_MISMATCH.INVALID_ORDERING_TYPE. */
NH_MUST_USE nh_status nh_require_orderable(const nh_binding *binding, const nh_type *type, nh_error *err);
/* Asks that the arguments first, first + step, ... be cast to their common type. Fails with
 * DATATYPE_MISMATCH.DATA_DIFF_TYPES. */
NH_MUST_USE nh_status nh_unify_args(nh_binding *binding, size_t first, size_t step, nh_error *err);
/* The argument's value, if it is a literal of the type wanted for it and not null; else NULL. A literal that has yet
 * to be cast does not count. */
const nh_vector *nh_constant_arg(const nh_binding *binding, size_t arg);
/* Fails with DATATYPE_MISMATCH.NON_FOLDABLE_INPUT. A null is a literal too. */
NH_MUST_USE nh_status nh_require_literal(const nh_binding *binding, size_t arg, nh_error *err);
/* Whether the argument is a literal of an integer type, and not null. */
bool nh_constant_int(const nh_binding *binding, size_t arg, int64_t *value);
