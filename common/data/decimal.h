/* decimal.h: exact arithmetic on unscaled decimals of up to 38 digits. Whatever drops digits rounds half up, away from
 * zero. A function that returns bool says whether the result fits the precision, and writes *out either way. */
#pragma once
#include "data/vector.h"

extern const nh_int128 nh_powers_of_ten[NH_MAX_PRECISION + 1];

/* For the layouts I8 to I128, so integers too. */
static NH_ALWAYS_INLINE nh_int128 nh_decimal_load(nh_layout layout, const void *values, size_t slot) {
    return layout == NH_LAYOUT_I128 ? ((const nh_int128 *)values)[slot] : nh_int_load(layout, values, slot);
}
static NH_ALWAYS_INLINE void nh_decimal_store(nh_layout layout, void *values, size_t slot, nh_int128 value) {
    if (layout == NH_LAYOUT_I128)
        ((nh_int128 *)values)[slot] = value;
    else
        nh_int_store(layout, values, slot, (int64_t)value);
}

static NH_ALWAYS_INLINE nh_uint128 nh_magnitude(nh_int128 value) {
    return value < 0 ? 0 - (nh_uint128)value : (nh_uint128)value;
}
static NH_ALWAYS_INLINE bool nh_decimal_fits(nh_int128 value, int precision) {
    return nh_magnitude(value) < (nh_uint128)nh_powers_of_ten[precision];
}
/* How many digits the value has; zero has one. */
int nh_decimal_digits(nh_int128 value);

/* value * 10^shift, for a shift of any size and sign. */
bool nh_decimal_shift(nh_int128 value, int shift, int precision, nh_int128 *out);
/* (a * 10^a_shift + b * 10^b_shift) / 10^drop. One shift is zero; all three are from 0 to 38. */
bool nh_decimal_add(nh_int128 a, int a_shift, nh_int128 b, int b_shift, int drop, int precision, nh_int128 *out);
/* a * b / 10^drop, for a drop from 0 to 76. */
bool nh_decimal_multiply(nh_int128 a, nh_int128 b, int drop, int precision, nh_int128 *out);
/* a * 10^shift / b, for a shift from 0 to 76 and a divisor that is not zero. */
bool nh_decimal_divide(nh_int128 a, int shift, nh_int128 b, int precision, nh_int128 *out);
/* Divides a * 10^a_shift by b * 10^b_shift towards zero, with shifts as for nh_decimal_add and a divisor that is not
 * zero. The remainder has the sign of `a`; the result says whether the quotient fits 38 digits. */
bool nh_decimal_divide_whole(nh_int128 a, int a_shift, nh_int128 b, int b_shift, nh_int128 *quotient,
                             nh_int128 *remainder);

/* Correctly rounded. These two take a scale of any size and sign. */
double nh_decimal_to_double(nh_int128 value, int scale);
/* Goes by the digits that the double prints as, so 0.1 is exactly 0.1. NaN and the infinities do not fit. */
bool nh_decimal_from_double(double value, int precision, int scale, nh_int128 *out);

/* The decimal type that holds every value of an integer or decimal type. */
const nh_type *nh_decimal_type_for(const nh_type *type);
/* Spark's rule for a result that wants more than 38 digits: give up scale, but keep six digits of it. */
const nh_type *nh_decimal_type_adjusted(int precision, int scale);
