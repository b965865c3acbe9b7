/* numbers.c: Python's arithmetic, comparison and rounding, where they are not Spark's. */
#include "data/float_text.h"
#include "functions/python/guards.h"
#include <math.h>
#include <stdio.h>

#define INT(arg) NH_ARG(int64_t, call, arg, row)
#define REAL(arg) NH_ARG(double, call, arg, row)

/* Defines a kernel from a function that gives false where it has no answer, and else fills its last argument. */
#define PARTIAL_KERNEL(function, result_type, ...)                                                                     \
    static inline nh_status function##_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {                 \
        return function(__VA_ARGS__, (result_type *)out->values + row) ? NH_OK : nh_py_leave(call, err);               \
    }                                                                                                                  \
    NH_ROW_KERNEL(function##_kernel, function##_row)

static inline bool floor_divide(int64_t a, int64_t b, int64_t *out) {
    if (b == 0 || (b == -1 && a == INT64_MIN))
        return false;
    *out = a / b - (a % b != 0 && (a ^ b) < 0);
    return true;
}
PARTIAL_KERNEL(floor_divide, int64_t, INT(0), INT(1))

static inline bool modulo(int64_t a, int64_t b, int64_t *out) {
    if (b == 0)
        return false;
    int64_t rest = b == -1 ? 0 : a % b;
    *out = rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
    return true;
}
PARTIAL_KERNEL(modulo, int64_t, INT(0), INT(1))

static inline bool real_modulo(double a, double b, double *out) {
    double rest = fmod(a, b);
    *out = rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    return b != 0;
}
PARTIAL_KERNEL(real_modulo, double, REAL(0), REAL(1))

/* The quotient of what fmod leaves is within a rounding error of a whole number. */
static inline bool real_floor_divide(double a, double b, double *out) {
    double rest = fmod(a, b), quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    double whole = floor(quotient);
    *out = quotient == 0 ? copysign(0, a / b) : quotient - whole > 0.5 ? whole + 1 : whole;
    return b != 0;
}
PARTIAL_KERNEL(real_floor_divide, double, REAL(0), REAL(1))

/* Past 2^53 the quotient is taken to at least 63 bits, the last of which tells of a remainder, so it rounds once. */
static inline bool divide(int64_t a, int64_t b, double *out) {
    uint64_t top = (uint64_t)nh_magnitude(a), bottom = (uint64_t)nh_magnitude(b);
    *out = (double)a / (double)b;
    if (NH_UNLIKELY((top | bottom) >> 53) && a != 0 && b != 0) {
        int shift = 64 + __builtin_clzll(top);
        nh_uint128 scaled = (nh_uint128)top << shift;
        *out = copysign(ldexp((double)(scaled / bottom | (scaled % bottom != 0)), -shift), *out);
    }
    return b != 0;
}
PARTIAL_KERNEL(divide, double, INT(0), INT(1))

static inline bool power(int64_t base, int64_t exponent, int64_t *out) {
    *out = 1;
    for (int64_t left = exponent; left > 0; left >>= 1)
        if ((left & 1 && __builtin_mul_overflow(*out, base, out)) ||
            (left > 1 && __builtin_mul_overflow(base, base, &base)))
            return false;
    return exponent >= 0;
}
PARTIAL_KERNEL(power, int64_t, INT(0), INT(1))

static inline bool real_power(double base, double exponent, double *out) {
    *out = pow(base, exponent);
    return isfinite(*out) || !isfinite(base) || !isfinite(exponent);
}
PARTIAL_KERNEL(real_power, double, REAL(0), REAL(1))

static inline bool shift_left(int64_t a, int64_t bits, int64_t *out) {
    *out = (int64_t)((uint64_t)a << (bits & 63));
    return bits >= 0 && (a == 0 || (bits < 64 && *out >> bits == a));
}
PARTIAL_KERNEL(shift_left, int64_t, INT(0), INT(1))

static inline bool shift_right(int64_t a, int64_t bits, int64_t *out) {
    *out = a >> (bits > 63 ? 63 : bits & 63);
    return bits >= 0;
}
PARTIAL_KERNEL(shift_right, int64_t, INT(0), INT(1))

static inline bool to_int(double whole, int64_t *out) {
    bool fits = whole >= -0x1p63 && whole < 0x1p63;
    *out = fits ? (int64_t)whole : 0;
    return fits;
}
static inline bool floor_to_int(double value, int64_t *out) { return to_int(floor(value), out); }
static inline bool ceil_to_int(double value, int64_t *out) { return to_int(ceil(value), out); }
static inline bool round_to_int(double value, int64_t *out) { return to_int(rint(value), out); }
PARTIAL_KERNEL(to_int, int64_t, REAL(0))
PARTIAL_KERNEL(floor_to_int, int64_t, REAL(0))
PARTIAL_KERNEL(ceil_to_int, int64_t, REAL(0))
PARTIAL_KERNEL(round_to_int, int64_t, REAL(0))

static inline bool round_int(int64_t value, int64_t digits, int64_t *out) {
    *out = digits >= 0 ? value : 0;
    if (digits >= 0 || digits < -NH_MAX_PRECISION)
        return digits > -1000;
    nh_int128 unit = nh_powers_of_ten[-digits], size = (nh_int128)nh_magnitude(value), units = size / unit;
    nh_int128 excess = 2 * (size % unit) - unit;
    units += excess > 0 || (excess == 0 && units % 2 == 1);
    return !__builtin_mul_overflow(value < 0 ? -units : units, unit, out);
}
PARTIAL_KERNEL(round_int, int64_t, INT(0), INT(1))

enum { MOST_EXACT_DIGITS = 22, MOST_DIGITS = 323 };

/* The C library prints the exact value, rounded half to even. */
static NH_NOINLINE bool round_as_text(double value, int digits, double *out) {
    char text[2 * MOST_DIGITS];
    int length = snprintf(text, sizeof text, "%.*f", digits, value);
    return nh_double_from_chars(text, (size_t)length, out);
}

static bool round_to_tens(double value, int64_t digits, double *out) {
    if (digits < -MOST_EXACT_DIGITS || fabs(value) >= 0x1p53)
        return false;
    double unit = (double)nh_powers_of_ten[-digits], rest = fmod(fabs(value), unit), below = fabs(value) - rest;
    bool goes_up = rest > unit / 2 || (rest == unit / 2 && fmod(below / unit, 2) == 1);
    *out = copysign(goes_up ? below + unit : below, value);
    return true;
}

/* A product that looks like a tie may have been rounded to one; fma tells which way. */
static inline bool round_real(double value, int64_t digits, double *out) {
    *out = value;
    if (!(fabs(value) < INFINITY) || digits > MOST_DIGITS)
        return true;
    if (digits < 0)
        return round_to_tens(value, digits, out);
    double unit = digits <= NH_MAX_PRECISION_64 ? (double)(int64_t)nh_powers_of_ten[digits] : NAN;
    double scaled = value * unit, whole = rint(scaled);
    if (!(fabs(scaled) < 0x1p52))
        return round_as_text(value, (int)digits, out);
    double error = fabs(scaled - whole) == 0.5 ? fma(value, unit, -scaled) : 0;
    *out = copysign((error == 0 ? whole : scaled + copysign(0.5, error)) / unit, value);
    return true;
}
PARTIAL_KERNEL(round_real, double, REAL(0), INT(1))

/* Where the int as a float equals the float, that is a whole number, and they are compared as ints. */
static inline double difference(int64_t a, double b) {
    return (double)a != b ? (double)a - b : b == 0x1p63 ? -1 : (double)(a - (int64_t)b);
}
NH_BINARY_KERNEL(difference_kernel, int64_t, double, double, difference(a, b))
NH_BINARY_KERNEL(equal_kernel, double, double, int8_t, (int8_t)(a == b))
NH_BINARY_KERNEL(less_kernel, double, double, int8_t, (int8_t)(a < b))
NH_BINARY_KERNEL(at_most_kernel, double, double, int8_t, (int8_t)(a <= b))
NH_BINARY_KERNEL(min_kernel, double, double, double, b < a ? b : a)
NH_BINARY_KERNEL(max_kernel, double, double, double, b > a ? b : a)

/* The module math. A NaN from a number is outside the domain, and an infinity from a finite one out of range. */

// clang-format off
#define MATH_FUNCTIONS(X)                                                                                              \
    X(sqrt)                                                                                                            \
    X(cbrt)                                                                                                            \
    X(exp)                                                                                                             \
    X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh)     \
    X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
// clang-format on

static inline bool is_answer(double given, double result, double *out) {
    *out = result;
    return isfinite(result) || isnan(given) || (isinf(given) && isinf(result));
}
#define MATH_KERNEL(name)                                                                                              \
    static inline bool math_##name(double value, double *out) { return is_answer(value, name(value), out); }           \
    PARTIAL_KERNEL(math_##name, double, REAL(0))
MATH_FUNCTIONS(MATH_KERNEL)

static inline bool math_fmod(double a, double b, double *out) {
    *out = fmod(a, b);
    return !isnan(*out) || isnan(a) || isnan(b);
}
PARTIAL_KERNEL(math_fmod, double, REAL(0), REAL(1))

/* The sign of a NaN is not kept. */
static inline bool math_copysign(double a, double b, double *out) {
    *out = copysign(a, b);
    return !isnan(b);
}
PARTIAL_KERNEL(math_copysign, double, REAL(0), REAL(1))
NH_BINARY_KERNEL(atan2_kernel, double, double, double, atan2(a, b))

static inline bool math_gcd(int64_t a, int64_t b, int64_t *out) {
    uint64_t kept = (uint64_t)nh_magnitude(a);
    for (uint64_t other = (uint64_t)nh_magnitude(b), rest; other != 0; kept = other, other = rest)
        rest = kept % other;
    *out = (int64_t)kept;
    return *out >= 0;
}
PARTIAL_KERNEL(math_gcd, int64_t, INT(0), INT(1))

static inline bool math_isqrt(int64_t value, int64_t *out) {
    uint64_t root = (uint64_t)sqrt(fabs((double)value));
    *out = (int64_t)(root - (root * root > (uint64_t)value));
    return value >= 0;
}
PARTIAL_KERNEL(math_isqrt, int64_t, INT(0))

/* It cannot fail if its second argument is a positive literal. */
static nh_status bind_by_literal(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    const nh_vector *literal = nh_constant_arg(binding, 1);
    if (literal && (nh_type_is_float(literal->type) ? *(double *)literal->values > 0 : *(int64_t *)literal->values > 0))
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return NH_OK;
}

#define INTS "a bigint, b bigint -> bigint"
#define REALS "a double, b double -> double"
#define TESTS "a double, b double -> boolean"
#define WHOLE "a double -> bigint"
#define PARTIAL(name) .flags = NH_PY_PARTIAL, .kernel = name##_kernel
#define TOTAL(name) .flags = NH_PY_TOTAL, .kernel = name##_kernel
#define MATH_ENTRY(name) {"py_math_" #name, .signature = "a double -> double", PARTIAL(math_##name)},

static const nh_function functions[] = {
    {"py_floor_divide", .signature = INTS, PARTIAL(floor_divide), .bind = bind_by_literal},
    {"py_modulo", .signature = INTS, PARTIAL(modulo), .bind = bind_by_literal},
    {"py_real_floor_divide", .signature = REALS, PARTIAL(real_floor_divide), .bind = bind_by_literal},
    {"py_real_modulo", .signature = REALS, PARTIAL(real_modulo), .bind = bind_by_literal},
    {"py_divide", .signature = "a bigint, b bigint -> double", PARTIAL(divide), .bind = bind_by_literal},
    {"py_power", .signature = INTS, PARTIAL(power)},
    {"py_real_power", .signature = REALS, PARTIAL(real_power)},
    {"py_shift_left", .signature = INTS, PARTIAL(shift_left)},
    {"py_shift_right", .signature = INTS, PARTIAL(shift_right), .bind = bind_by_literal},
    {"py_truncate", .signature = WHOLE, PARTIAL(to_int)},
    {"py_floor", .signature = WHOLE, PARTIAL(floor_to_int)},
    {"py_ceil", .signature = WHOLE, PARTIAL(ceil_to_int)},
    {"py_round", .signature = WHOLE, PARTIAL(round_to_int)},
    {"py_round_int", .signature = INTS, PARTIAL(round_int), .bind = bind_by_literal},
    {"py_round_real", .signature = "a double, digits bigint -> double", PARTIAL(round_real)},
    {"py_difference", NULL, "a bigint, b double -> double", "Has the sign of a - b.", TOTAL(difference)},
    {"py_equal", .signature = TESTS, TOTAL(equal)},
    {"py_less", .signature = TESTS, TOTAL(less)},
    {"py_at_most", .signature = TESTS, TOTAL(at_most)},
    {"py_min", .signature = REALS, TOTAL(min)},
    {"py_max", .signature = REALS, TOTAL(max)},
    {"py_math_fmod", .signature = REALS, PARTIAL(math_fmod)},
    {"py_math_copysign", .signature = REALS, PARTIAL(math_copysign)},
    {"py_math_atan2", .signature = REALS, TOTAL(atan2)},
    {"py_math_gcd", .signature = INTS, PARTIAL(math_gcd)},
    {"py_math_isqrt", .signature = "a bigint -> bigint", PARTIAL(math_isqrt)},
    MATH_FUNCTIONS(MATH_ENTRY)};
NH_FAMILY(nh_py_number_functions, "Python's numbers", functions);
