/* arithmetic_kernels.c: the operators on integers and floating point. A loop only notes that some slot went wrong;
 * since that slot may be null, a second look decides. */
#include "functions/arithmetic.h"
#include <math.h>

static NH_ALWAYS_INLINE uint64_t add_step(int layout, const void *as, size_t i, const void *bs, size_t j, void *target,
                                          size_t row) {
    int64_t a = nh_int_load(layout, as, i), b = nh_int_load(layout, bs, j);
    nh_int_store(layout, target, row, (int64_t)((uint64_t)a + (uint64_t)b));
    int64_t sum = nh_int_load(layout, target, row);
    return (uint64_t)((a ^ sum) & (b ^ sum));
}

static NH_ALWAYS_INLINE uint64_t subtract_step(int layout, const void *as, size_t i, const void *bs, size_t j,
                                               void *target, size_t row) {
    int64_t a = nh_int_load(layout, as, i), b = nh_int_load(layout, bs, j);
    nh_int_store(layout, target, row, (int64_t)((uint64_t)a - (uint64_t)b));
    return (uint64_t)((a ^ b) & (a ^ nh_int_load(layout, target, row)));
}

static NH_ALWAYS_INLINE uint64_t multiply_step(int layout, const void *as, size_t i, const void *bs, size_t j,
                                               void *target, size_t row) {
    int64_t a = nh_int_load(layout, as, i), b = nh_int_load(layout, bs, j);
    if (layout == NH_LAYOUT_I64)
        return nh_trouble_if(__builtin_mul_overflow(a, b, (int64_t *)target + row));
    int64_t product = a * b, most = nh_int_max(layout);
    nh_int_store(layout, target, row, product);
    return (uint64_t)((most - product) | (product + most + 1));
}

/* Many processors divide 32 bits several times as fast as 64. */
static NH_ALWAYS_INLINE int64_t remainder_of(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return 0;
    return (uint64_t)(a | b) >> 32 == 0 ? (uint32_t)a % (uint32_t)b : a % b;
}

static NH_ALWAYS_INLINE uint64_t remainder_step(int layout, const void *as, size_t i, const void *bs, size_t j,
                                                void *target, size_t row) {
    int64_t b = nh_int_load(layout, bs, j);
    nh_int_store(layout, target, row, remainder_of(nh_int_load(layout, as, i), b));
    return nh_trouble_if(b == 0);
}

static NH_ALWAYS_INLINE uint64_t pmod_step(int layout, const void *as, size_t i, const void *bs, size_t j, void *target,
                                           size_t row) {
    int64_t b = nh_int_load(layout, bs, j), rest = remainder_of(nh_int_load(layout, as, i), b);
    nh_int_store(layout, target, row, rest < 0 && b > 0 ? rest + b : rest);
    return nh_trouble_if(b == 0);
}

static NH_ALWAYS_INLINE uint64_t div_step(NH_UNUSED int layout, const void *as, size_t i, const void *bs, size_t j,
                                          void *target, size_t row) {
    int64_t a = ((const int64_t *)as)[i], b = ((const int64_t *)bs)[j];
    bool fails = b == 0 || (b == -1 && a == INT64_MIN);
    ((int64_t *)target)[row] = fails ? 0 : a / b;
    return nh_trouble_if(fails);
}

static NH_ALWAYS_INLINE uint64_t divide_step(NH_UNUSED int layout, const void *as, size_t i, const void *bs, size_t j,
                                             void *target, size_t row) {
    double b = ((const double *)bs)[j];
    ((double *)target)[row] = ((const double *)as)[i] / b;
    /* Without its sign, only zero borrows. */
    return (nh_load64((const double *)bs + j) & INT64_MAX) - 1;
}

static nh_status fail_row(nh_operator operation, nh_call *call, nh_vector *out, size_t row, nh_error *err) {
    if (operation == NH_DIVIDE || (operation > NH_DIVIDE && nh_arg_exact(call, 1, row) == 0))
        return nh_fail_zero_divisor(operation, call, out, row, err);
    const char *condition = out->type->kind < NH_INT32 ? "BINARY_ARITHMETIC_OVERFLOW" : "ARITHMETIC_OVERFLOW";
    return nh_fail_overflow(condition, call, out, row, err);
}

static NH_ALWAYS_INLINE nh_status checked(nh_operator operation, nh_step step, nh_layout layout, nh_call *call,
                                          nh_vector *out, nh_error *err) {
    if (NH_LIKELY(!nh_binary_loop(call, out, step, layout)))
        return NH_OK;
    const void *a = call->args[0].values, *b = call->args[1].values;
    size_t count = out->encoding == NH_CONSTANT ? 1 : call->count;
    for (size_t row = 0; row < count; row++)
        if (step(layout, a, nh_arg_slot(call, 0, row), b, nh_arg_slot(call, 1, row), out->values, row) >> 63 &&
            nh_valid(out->validity, row))
            NH_TRY(fail_row(operation, call, out, row, err));
    return NH_OK;
}

/* Tinyints and smallints are rare, and share a loop that asks for the layout. */
#define INTEGER_KERNELS(KERNEL, name, operation)                                                                       \
    NH_KERNEL(name##_small, checked(operation, name##_step, out->type->layout, call, out, err))                        \
    KERNEL(name##_int32, checked(operation, name##_step, NH_LAYOUT_I32, call, out, err))                               \
    KERNEL(name##_int64, checked(operation, name##_step, NH_LAYOUT_I64, call, out, err))
INTEGER_KERNELS(NH_SIMD_KERNEL, add, NH_ADD)
INTEGER_KERNELS(NH_SIMD_KERNEL, subtract, NH_SUBTRACT)
INTEGER_KERNELS(NH_SIMD_KERNEL, multiply, NH_MULTIPLY)
INTEGER_KERNELS(NH_KERNEL, remainder, NH_REMAINDER)
INTEGER_KERNELS(NH_KERNEL, pmod, NH_PMOD)
NH_KERNEL(div_int64, checked(NH_DIV, div_step, NH_LAYOUT_I64, call, out, err))
NH_SIMD_KERNEL(divide_double, checked(NH_DIVIDE, divide_step, NH_LAYOUT_F64, call, out, err))

NH_BINARY_KERNEL(add_float, float, float, float, a + b)
NH_BINARY_KERNEL(add_double, double, double, double, a + b)
NH_BINARY_KERNEL(subtract_float, float, float, float, a - b)
NH_BINARY_KERNEL(subtract_double, double, double, double, a - b)
NH_BINARY_KERNEL(multiply_float, float, float, float, (a * b))
NH_BINARY_KERNEL(multiply_double, double, double, double, (a * b))

static nh_status floating_remainder(nh_operator operation, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    double b = nh_arg_floating(call, 1, row);
    if (b == 0)
        return nh_fail_zero_divisor(operation, call, out, row, err);
    double rest = fmod(nh_arg_floating(call, 0, row), b);
    if (operation == NH_PMOD && rest < 0)
        rest = fmod(out->type->kind == NH_FLOAT ? (float)rest + (float)b : rest + b, b);
    return nh_put_floating(out, row, rest);
}
static inline nh_status remainder_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return floating_remainder(NH_REMAINDER, call, row, out, err);
}
static inline nh_status pmod_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return floating_remainder(NH_PMOD, call, row, out, err);
}
NH_ROW_KERNEL(remainder_floating, remainder_row)
NH_ROW_KERNEL(pmod_floating, pmod_row)

nh_kernel nh_operator_kernel(nh_operator operation, nh_layout layout) {
    static const nh_kernel kernels[][NH_LAYOUT_F64 + 1] = {
        [NH_ADD] = {add_small, add_small, add_int32, add_int64, NULL, add_float, add_double},
        [NH_SUBTRACT] = {subtract_small, subtract_small, subtract_int32, subtract_int64, NULL, subtract_float,
                         subtract_double},
        [NH_MULTIPLY] = {multiply_small, multiply_small, multiply_int32, multiply_int64, NULL, multiply_float,
                         multiply_double},
        [NH_DIVIDE] = {[NH_LAYOUT_F64] = divide_double},
        [NH_DIV] = {[NH_LAYOUT_I64] = div_int64},
        [NH_REMAINDER] = {remainder_small, remainder_small, remainder_int32, remainder_int64, NULL, remainder_floating,
                          remainder_floating},
        [NH_PMOD] = {pmod_small, pmod_small, pmod_int32, pmod_int64, NULL, pmod_floating, pmod_floating},
    };
    return kernels[operation][layout];
}
