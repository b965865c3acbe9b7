/* arithmetic_decimal.c: the operators on decimals, and Spark's types for their results. Where no digit is dropped, a
 * loop works in 64 or 128 bits; the row functions handle all else. */
#include "functions/arithmetic.h"

typedef struct {
    nh_int128 a, b;
    int a_scale, b_scale;
    int a_shift, b_shift; /* To the larger scale. */
} operands;

static NH_ALWAYS_INLINE operands operands_at(const nh_call *call, size_t row) {
    int a_scale = call->args[0].type->scale, b_scale = call->args[1].type->scale;
    int scale = a_scale > b_scale ? a_scale : b_scale;
    return (operands){
        nh_arg_exact(call, 0, row), nh_arg_exact(call, 1, row), a_scale, b_scale, scale - a_scale, scale - b_scale};
}

static NH_ALWAYS_INLINE nh_status put_if(bool fits, nh_int128 value, nh_call *call, size_t row, nh_vector *out,
                                         nh_error *err) {
    return fits ? nh_put_exact(out, row, value)
                : nh_fail_overflow("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", call, out, row, err);
}

static NH_ALWAYS_INLINE nh_status any_row(nh_operator operation, nh_call *call, size_t row, nh_vector *out,
                                          nh_error *err) {
    operands in = operands_at(call, row);
    int precision = out->type->precision, scale = out->type->scale;
    nh_int128 value, quotient;
    bool fits;
    if (operation >= NH_DIVIDE && in.b == 0)
        return nh_fail_zero_divisor(operation, call, out, row, err);
    switch (operation) {
    case NH_ADD:
    case NH_SUBTRACT:
        fits = nh_decimal_add(in.a, in.a_shift, operation == NH_ADD ? in.b : -in.b, in.b_shift,
                              in.a_scale + in.a_shift - scale, precision, &value);
        break;
    case NH_MULTIPLY: fits = nh_decimal_multiply(in.a, in.b, in.a_scale + in.b_scale - scale, precision, &value); break;
    case NH_DIVIDE: fits = nh_decimal_divide(in.a, scale - in.a_scale + in.b_scale, in.b, precision, &value); break;
    case NH_DIV:
        fits = nh_decimal_divide_whole(in.a, in.a_shift, in.b, in.b_shift, &quotient, &value);
        if (fits && quotient != (int64_t)quotient)
            return nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
        return put_if(fits, quotient, call, row, out, err);
    default:
        nh_decimal_divide_whole(in.a, in.a_shift, in.b, in.b_shift, &quotient, &value);
        fits = operation == NH_REMAINDER || value >= 0 || in.b < 0 ||
               nh_decimal_add(value, 0, in.b, in.b_shift, 0, precision, &value);
    }
    return put_if(fits, value, call, row, out, err);
}

#define ROW_KERNEL(name, operation)                                                                                    \
    static nh_status name##_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {                            \
        return any_row(operation, call, row, out, err);                                                                \
    }                                                                                                                  \
    NH_KERNEL(name##_slowly, nh_redo_rows(call, out, err, name##_row))
ROW_KERNEL(add, NH_ADD)
ROW_KERNEL(subtract, NH_SUBTRACT)
ROW_KERNEL(multiply, NH_MULTIPLY)
ROW_KERNEL(divide, NH_DIVIDE)
ROW_KERNEL(div, NH_DIV)
ROW_KERNEL(remainder, NH_REMAINDER)
ROW_KERNEL(pmod, NH_PMOD)

/* A result of up to 18 digits always fits. */
NH_BINARY_KERNEL(add_short, uint64_t, uint64_t, uint64_t, a + b)
NH_BINARY_KERNEL(subtract_short, uint64_t, uint64_t, uint64_t, a - b)
NH_BINARY_KERNEL(multiply_short, uint64_t, uint64_t, uint64_t, (a * b))

enum { A_IS_LONG = 1, B_IS_LONG = 2, SUBTRACTS = 4 };

static int long_operands(const nh_call *call) {
    return (call->args[0].type->layout == NH_LAYOUT_I128 ? A_IS_LONG : 0) |
           (call->args[1].type->layout == NH_LAYOUT_I128 ? B_IS_LONG : 0);
}

static NH_ALWAYS_INLINE nh_int128 load(bool is_long, const void *values, size_t slot) {
    return nh_decimal_load(is_long ? NH_LAYOUT_I128 : NH_LAYOUT_I64, values, slot);
}

/* A sum within 2^126 of zero has not wrapped, and has at most 38 digits. */
static NH_ALWAYS_INLINE uint64_t add_long_step(int how, const void *as, size_t i, const void *bs, size_t j,
                                               void *target, size_t row) {
    nh_uint128 a = (nh_uint128)load(how & A_IS_LONG, as, i), b = (nh_uint128)load(how & B_IS_LONG, bs, j);
    nh_uint128 sum = how & SUBTRACTS ? a - b : a + b;
    ((nh_uint128 *)target)[row] = sum;
    return (uint64_t)(sum >> 64) + (1ULL << 62);
}

/* So has the product of two 64-bit values. */
static NH_ALWAYS_INLINE uint64_t multiply_long_step(int how, const void *as, size_t i, const void *bs, size_t j,
                                                    void *target, size_t row) {
    nh_int128 a = load(how & A_IS_LONG, as, i), b = load(how & B_IS_LONG, bs, j);
    ((nh_int128 *)target)[row] = (nh_int128)(int64_t)a * (int64_t)b;
    return nh_trouble_if((a != (int64_t)a) | (b != (int64_t)b));
}

NH_KERNEL(add_long, nh_binary_loop(call, out, add_long_step, long_operands(call)) ? add_slowly(call, out, err) : NH_OK)
NH_KERNEL(subtract_long, nh_binary_loop(call, out, add_long_step, long_operands(call) | SUBTRACTS)
                             ? subtract_slowly(call, out, err)
                             : NH_OK)
NH_KERNEL(multiply_long,
          nh_binary_loop(call, out, multiply_long_step, long_operands(call)) ? multiply_slowly(call, out, err) : NH_OK)

typedef struct {
    int whole, scale;
} digit_counts;

static digit_counts digits_of(const nh_type *type) {
    return (digit_counts){type->precision - type->scale, type->scale};
}
static int larger(int a, int b) { return a > b ? a : b; }

/* What the result would have if there were no limit. */
static digit_counts result_digits(nh_operator operation, digit_counts a, digit_counts b) {
    switch (operation) {
    case NH_ADD:
    case NH_SUBTRACT: return (digit_counts){larger(a.whole, b.whole) + 1, larger(a.scale, b.scale)};
    case NH_MULTIPLY: return (digit_counts){a.whole + b.whole + 1, a.scale + b.scale};
    case NH_DIVIDE: return (digit_counts){a.whole + b.scale, larger(6, a.scale + b.whole + b.scale + 1)};
    default: return (digit_counts){a.whole < b.whole ? a.whole : b.whole, larger(a.scale, b.scale)};
    }
}

/* Brings both sides of a sum to its scale, which leaves the type of the sum as it is. False if one would not fit. */
static bool align_scales(nh_binding *binding, digit_counts sum) {
    if (sum.whole - 1 + sum.scale > NH_MAX_PRECISION)
        return false;
    for (size_t arg = 0; arg < 2; arg++)
        binding->arg_types[arg] = nh_type_decimal(digits_of(binding->arg_types[arg]).whole + sum.scale, sum.scale);
    return true;
}

void nh_bind_decimal_operator(nh_operator operation, nh_binding *binding, bool divisor_is_safe) {
    static const nh_kernel slow_kernels[] = {add_slowly, subtract_slowly,  multiply_slowly, divide_slowly,
                                             div_slowly, remainder_slowly, pmod_slowly};
    static const nh_kernel short_kernels[] = {add_short, subtract_short, multiply_short};
    static const nh_kernel long_kernels[] = {add_long, subtract_long, multiply_long};
    digit_counts wanted = result_digits(operation, digits_of(binding->arg_types[0]), digits_of(binding->arg_types[1]));
    const nh_type *result = nh_decimal_type_adjusted(wanted.whole + wanted.scale, wanted.scale);
    binding->result = operation == NH_DIV ? nh_type_of(NH_INT64) : result;
    binding->kernel = slow_kernels[operation];
    if (operation <= NH_MULTIPLY && result->scale == wanted.scale &&
        (operation == NH_MULTIPLY || align_scales(binding, wanted)))
        binding->kernel = (result->layout == NH_LAYOUT_I64 ? short_kernels : long_kernels)[operation];
    bool divides_safely = divisor_is_safe && (operation == NH_DIVIDE || operation == NH_REMAINDER);
    if (wanted.whole + wanted.scale <= NH_MAX_PRECISION && (operation <= NH_MULTIPLY || divides_safely))
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
}
