/* unicode.h: what Python's str knows about a character. Its Unicode version may be older or newer than utf8proc's and
 * PCRE2's, so a kernel first asks whether all versions agree on the character, and otherwise leaves it to CPython. */
#pragma once
#include "functions/characters.h"

static NH_ALWAYS_INLINE bool nh_py_is_space(int32_t character) {
    if (NH_LIKELY(character < 0x80))
        return character == ' ' || (character >= '\t' && character <= '\r') || (character >= 0x1c && character <= 0x1f);
    return character == 0x85 || character == 0xa0 || character == 0x1680 ||
           (character >= 0x2000 && character <= 0x200a) || character == 0x2028 || character == 0x2029 ||
           character == 0x202f || character == 0x205f || character == 0x3000;
}
static NH_ALWAYS_INLINE bool nh_py_is_byte_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* Whether its case, and whether it is a letter or a digit, are the same from Unicode 14 on. */
bool nh_py_is_settled(int32_t character);
/* Whether its category is too. A new emoji is settled, but only a later version calls it printable. */
bool nh_py_is_known(int32_t character);
/* Raises unless every character is settled. */
NH_MUST_USE nh_status nh_py_require_settled(const nh_call *call, nh_slice text, nh_error *err);

/* These take settled characters. */
bool nh_py_is_lower(int32_t character);
bool nh_py_is_upper(int32_t character);
bool nh_py_is_digit(int32_t character);
int nh_py_decimal_value(int32_t character); /* Or -1. */
/* This takes a known one. */
bool nh_py_is_printable(int32_t character);
