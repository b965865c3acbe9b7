/* digits.h: whole numbers as decimal digits. */
#pragma once
#include "data/decimal.h"

/* Writes exactly `count` digits, and returns their end. */
static NH_ALWAYS_INLINE char *nh_put_digits(char *out, uint64_t value, size_t count) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    size_t left = count;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(out + left - 2, pairs + value % 100 * 2, 2);
    if (left > 0)
        out[0] = (char)('0' + value);
    return out + count;
}

enum { NH_DIGIT_GROUP = 100000000 };

/* The eight digits of a value below NH_DIGIT_GROUP, one in each byte, the first in the lowest. Each step halves every
 * lane. */
static NH_ALWAYS_INLINE uint64_t nh_spread_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (twos - tens * 10) << 8;
}

/* Writes the last `count` of the digits, from one to eight, and may write up to eight bytes. */
static NH_ALWAYS_INLINE char *nh_put_group(char *out, uint64_t value, size_t count) {
    uint64_t text = (nh_spread_digits(value) | 0x3030303030303030U) >> (64 - 8 * count);
    memcpy(out, &text, sizeof text);
    return out + count;
}

/* Pads with zeros to `least_digits`, and may write up to seven bytes past the end. */
static NH_ALWAYS_INLINE char *nh_put_number(char *out, uint64_t value, size_t least_digits) {
    /* 1233 / 4096 is just under log10(2), so this is the number of digits or one less. */
    size_t count = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    count = nh_max(least_digits, count + (value >= (uint64_t)nh_powers_of_ten[count]));
    if (count - 1 < 8)
        return nh_put_group(out, value, count);
    if (count - 1 < 16)
        return nh_put_group(nh_put_group(out, value / NH_DIGIT_GROUP, count - 8), value % NH_DIGIT_GROUP, 8);
    return nh_put_digits(out, value, count);
}
