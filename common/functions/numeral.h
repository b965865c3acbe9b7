/* numeral.h: a finite number as decimal digits, to be rounded and laid out as Java does. */
#pragma once
#include "data/print.h"
#include "functions/draft.h"

/* The number is 0.DIGITS * 10^point. Neither the first digit nor the last is 0, so zero has none. */
typedef struct {
    char digits[NH_PRINT_BYTES];
    int64_t count, point;
    bool negative;
} nh_numeral;

/* Zeros stand on both sides of the digits. */
static NH_ALWAYS_INLINE char nh_numeral_digit(const nh_numeral *number, int64_t index) {
    return (char)(index >= 0 && index < number->count ? number->digits[index] : '0');
}

/* A double has the fewest digits that read back as itself. */
void nh_numeral_of_double(double value, nh_numeral *out);
void nh_numeral_of_exact(nh_int128 unscaled, int scale, nh_numeral *out);
/* A numeric argument; gives false, and only the sign, for NaN or an infinity. */
bool nh_numeral_of_arg(const nh_call *call, size_t arg, size_t row, nh_numeral *out);

/* Keeps so many digits after the point. */
void nh_numeral_round_half_up(nh_numeral *number, int64_t decimals);
/* `source` is the double that the digits stand for, which decides what only looks like a tie; or zero. */
void nh_numeral_round_half_even(nh_numeral *number, int64_t decimals, double source);

/* The digits before the point, at least so many, with a comma between groups unless `group_size` is zero. */
void nh_draft_add_whole(nh_draft *draft, const nh_numeral *number, int64_t least_digits, int64_t group_size);
/* The first so many digits after the point. */
void nh_draft_add_fraction(nh_draft *draft, const nh_numeral *number, int64_t decimals);
