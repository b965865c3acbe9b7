/* encodings.h: digits of other bases than ten, for the functions that read or write them. */
#pragma once
#include "functions/kernel.h"

#define NH_LOWER_HEX "0123456789abcdef"
#define NH_UPPER_HEX "0123456789ABCDEF"

enum { NH_MOST_BASE = 36 };

/* NH_MOST_BASE for what is neither a digit nor a letter. */
static NH_ALWAYS_INLINE unsigned nh_digit_value(char character) {
    unsigned digit = (uint8_t)character - '0', letter = ((uint8_t)character | 0x20) - 'a';
    return digit < 10 ? digit : letter < 26 ? letter + 10 : NH_MOST_BASE;
}

/* Two of the sixteen digits for each byte. */
NH_MUST_USE nh_status nh_put_hex(nh_call *call, nh_vector *out, size_t row, nh_slice bytes, const char *digits,
                                 nh_error *err);
