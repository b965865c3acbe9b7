/* math.c: functions of real numbers. The C library computes them; what is added here is where Spark differs. */
#include "functions/coerce.h"
#include "functions/kernel.h"
#include <math.h>

/* glibc's misses exact roots, such as that of 27; one step of Newton's method with more bits finds them. */
static inline double cube_root(double value) {
    long double root = cbrt(value);
    return value == 0 || !isfinite(value) ? value : (double)(root - (root - value / (root * root)) / 3);
}

#define REAL_KERNEL(name, ...) NH_UNARY_KERNEL(name, double, double, __VA_ARGS__)
REAL_KERNEL(sqrt_kernel, sqrt(a))
REAL_KERNEL(cbrt_kernel, cube_root(a))
REAL_KERNEL(exp_kernel, exp(a))
REAL_KERNEL(expm1_kernel, expm1(a))
REAL_KERNEL(sin_kernel, sin(a))
REAL_KERNEL(cos_kernel, cos(a))
REAL_KERNEL(tan_kernel, tan(a))
REAL_KERNEL(cot_kernel, 1 / tan(a))
REAL_KERNEL(sec_kernel, 1 / cos(a))
REAL_KERNEL(csc_kernel, 1 / sin(a))
REAL_KERNEL(asin_kernel, asin(a))
REAL_KERNEL(acos_kernel, acos(a))
REAL_KERNEL(atan_kernel, atan(a))
REAL_KERNEL(sinh_kernel, sinh(a))
REAL_KERNEL(cosh_kernel, cosh(a))
REAL_KERNEL(tanh_kernel, tanh(a))
REAL_KERNEL(asinh_kernel, asinh(a))
REAL_KERNEL(acosh_kernel, acosh(a))
REAL_KERNEL(atanh_kernel, atanh(a))
REAL_KERNEL(degrees_kernel, (180 / M_PI) * a)
REAL_KERNEL(radians_kernel, (M_PI / 180) * a)
REAL_KERNEL(rint_kernel, rint(a))
REAL_KERNEL(signum_kernel, a > 0 ? 1 : a < 0 ? -1 : a)

/* In Java, 1 and -1 have no power that is not finite. A square is exact either way, and much the commonest. */
NH_BINARY_KERNEL(pow_kernel, double, double, double, b == 2 ? a * a : fabs(a) == 1 && !isfinite(b) ? NAN : pow(a, b))
/* The sums turn negative zeros into plain ones. */
NH_BINARY_KERNEL(atan2_kernel, double, double, double, atan2(a + 0.0, b + 0.0))
NH_BINARY_KERNEL(hypot_kernel, double, double, double, hypot(a, b))

static nh_status constant_kernel(double value, nh_vector *out) {
    out->encoding = NH_CONSTANT;
    return NH_PUT(double, out, 0, value);
}
NH_KERNEL(pi_kernel, constant_kernel(M_PI, out))
NH_KERNEL(e_kernel, constant_kernel(M_E, out))

/* Logarithms, which are null outside their domain. */

static NH_ALWAYS_INLINE nh_status put_logarithm(double (*logarithm)(double), double bound, nh_call *call, size_t row,
                                                nh_vector *out, nh_error *err) {
    double value = NH_ARG(double, call, 0, row);
    return value <= bound ? nh_put_null(call, out, row, err) : NH_PUT(double, out, row, logarithm(value));
}
/* Spark's, which is not always exact for a power of two. */
static double log_by_two(double value) { return log(value) / M_LN2; }

static inline nh_status ln_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_logarithm(log, 0, call, row, out, err);
}
static inline nh_status log2_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_logarithm(log_by_two, 0, call, row, out, err);
}
static inline nh_status log10_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_logarithm(log10, 0, call, row, out, err);
}
static inline nh_status log1p_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_logarithm(log1p, -1, call, row, out, err);
}
static inline nh_status log_base_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    double base = NH_ARG(double, call, 0, row), value = NH_ARG(double, call, 1, row);
    return base <= 0 || value <= 0 ? nh_put_null(call, out, row, err)
                                   : NH_PUT(double, out, row, log(value) / log(base));
}
NH_ROW_KERNEL(ln_kernel, ln_row)
NH_ROW_KERNEL(log2_kernel, log2_row)
NH_ROW_KERNEL(log10_kernel, log10_row)
NH_ROW_KERNEL(log1p_kernel, log1p_row)
NH_ROW_KERNEL(log_base_kernel, log_base_row)
NH_KERNEL(log_kernel, (call->binding->arg_count == 1 ? ln_kernel : log_base_kernel)(call, out, err))

/* The rest. */

static inline nh_status factorial_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    enum { LARGEST = 20 };
    int32_t count = NH_ARG(int32_t, call, 0, row);
    if (count < 0 || count > LARGEST)
        return nh_put_null(call, out, row, err);
    int64_t product = 1;
    for (int32_t factor = 2; factor <= count; factor++)
        product *= factor;
    return NH_PUT(int64_t, out, row, product);
}
NH_ROW_KERNEL(factorial_kernel, factorial_row)

static inline nh_status width_bucket_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    double value = NH_ARG(double, call, 0, row), first = NH_ARG(double, call, 1, row),
           last = NH_ARG(double, call, 2, row);
    int64_t count = NH_ARG(int64_t, call, 3, row);
    if (count <= 0 || count == INT64_MAX || isnan(value) || first == last || !isfinite(first) || !isfinite(last))
        return nh_put_null(call, out, row, err);
    if (first < last ? value < first : value > first)
        return NH_PUT(int64_t, out, row, 0);
    if (first < last ? value >= last : value <= last)
        return NH_PUT(int64_t, out, row, count + 1);
    double before = (double)count * (value - first) / (last - first);
    return NH_PUT(int64_t, out, row, (before < 0x1p63 ? (int64_t)before : isnan(before) ? 0 : count) + 1);
}
NH_ROW_KERNEL(width_bucket_kernel, width_bucket_row)

static inline nh_status nanvl_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    size_t arg = !nh_arg_is_null(call, 0, row) && isnan(nh_arg_floating(call, 0, row));
    return nh_arg_is_null(call, arg, row) ? nh_put_null(call, out, row, err)
                                          : nh_put_floating(out, row, nh_arg_floating(call, arg, row));
}
NH_ROW_KERNEL(nanvl_kernel, nanvl_row)

static nh_status bind_nanvl(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type **types = binding->arg_types;
    for (size_t arg = 0; arg < 2; arg++)
        if (!nh_casts_implicitly(types[arg], nh_type_of(NH_DOUBLE)))
            return nh_fail_arg_type(binding, arg, "a number", err);
    bool is_single = types[0]->kind == NH_FLOAT && (types[1]->kind == NH_FLOAT || types[1]->kind == NH_NULL);
    binding->result = types[0] = types[1] = nh_type_of(is_single ? NH_FLOAT : NH_DOUBLE);
    return NH_OK;
}

#define OF_ONE "col double -> double"
#define OF_TWO "col1 double, col2 double -> double"
#define BY(real_kernel) .flags = NH_KEEPS_NULLS, .kernel = real_kernel

static const nh_function functions[] = {
    {"sqrt", NULL, OF_ONE, "The square root.", BY(sqrt_kernel)},
    {"cbrt", NULL, OF_ONE, "The cube root.", BY(cbrt_kernel)},
    {"pow", "power", OF_TWO, "The first number to the power of the second.", BY(pow_kernel)},
    {"exp", NULL, OF_ONE, "e to the power of the number.", BY(exp_kernel)},
    {"expm1", NULL, OF_ONE, "exp less one, precise near zero.", BY(expm1_kernel)},
    {"ln", NULL, OF_ONE, "The natural logarithm; null unless the number is positive.", BY(ln_kernel)},
    {"log", NULL, "arg1 double, arg2 double? -> double", "log(x) is ln(x), and log(base, x) has that base.",
     BY(log_kernel)},
    {"log2", NULL, OF_ONE, "The logarithm to base 2.", BY(log2_kernel)},
    {"log10", NULL, OF_ONE, "The logarithm to base 10.", BY(log10_kernel)},
    {"log1p", NULL, OF_ONE, "ln of one more than the number, precise near zero.", BY(log1p_kernel)},
    {"sin", NULL, OF_ONE, "The sine of an angle in radians.", BY(sin_kernel)},
    {"cos", NULL, OF_ONE, "The cosine.", BY(cos_kernel)},
    {"tan", NULL, OF_ONE, "The tangent.", BY(tan_kernel)},
    {"cot", NULL, OF_ONE, "The cotangent.", BY(cot_kernel)},
    {"sec", NULL, OF_ONE, "The secant.", BY(sec_kernel)},
    {"csc", NULL, OF_ONE, "The cosecant.", BY(csc_kernel)},
    {"asin", NULL, OF_ONE, "The angle that has this sine.", BY(asin_kernel)},
    {"acos", NULL, OF_ONE, "The angle that has this cosine.", BY(acos_kernel)},
    {"atan", NULL, OF_ONE, "The angle that has this tangent.", BY(atan_kernel)},
    {"atan2", NULL, OF_TWO, "atan2(y, x) is the angle of the point (x, y).", BY(atan2_kernel)},
    {"sinh", NULL, OF_ONE, "The hyperbolic sine.", BY(sinh_kernel)},
    {"cosh", NULL, OF_ONE, "The hyperbolic cosine.", BY(cosh_kernel)},
    {"tanh", NULL, OF_ONE, "The hyperbolic tangent.", BY(tanh_kernel)},
    {"asinh", NULL, OF_ONE, "The inverse of sinh.", BY(asinh_kernel)},
    {"acosh", NULL, OF_ONE, "The inverse of cosh.", BY(acosh_kernel)},
    {"atanh", NULL, OF_ONE, "The inverse of tanh.", BY(atanh_kernel)},
    {"hypot", NULL, OF_TWO, "The square root of the sum of the squares.", BY(hypot_kernel)},
    {"degrees", NULL, OF_ONE, "An angle in radians as degrees.", BY(degrees_kernel)},
    {"radians", NULL, OF_ONE, "An angle in degrees as radians.", BY(radians_kernel)},
    {"signum", "sign", OF_ONE, "-1, 0 or 1, by the sign of the number.", BY(signum_kernel)},
    {"rint", NULL, OF_ONE, "The nearest whole number; a tie goes to the even one.", BY(rint_kernel)},
    {"pi", NULL, "-> double", "The ratio of a circle's circumference to its diameter.", .kernel = pi_kernel},
    {"e", NULL, "-> double", "The base of natural logarithms.", .kernel = e_kernel},
    {"factorial", NULL, "col int -> bigint", "The factorial of 0 to 20, or else null.", BY(factorial_kernel)},
    {"width_bucket", NULL, "v double, min double, max double, numBucket bigint -> bigint",
     "Which of so many equal buckets, from one, holds the value.", BY(width_bucket_kernel)},
    {"nanvl", NULL, "col1 any, col2 any -> numeric", "The first number, or the second if that is NaN.",
     .kernel = nanvl_kernel, .bind = bind_nanvl},
};
NH_FAMILY(nh_math_functions, "Mathematics", functions);
