/* quick.h: parsers for the plainest spellings, eight bytes at a time. They read past the text, into its padding. A
 * false only means that data/parse.h must decide; what they accept, inference gives the same type. */
#pragma once
#include "base/bytes.h"
#include "data/calendar.h"

#define NH_EVERY_BYTE(byte) (0x0101010101010101U * (byte))

/* For bytes that had '0' taken away by XOR: the top bit of the first that is no digit is set, and none below it. */
static NH_ALWAYS_INLINE uint64_t nh_non_digits(uint64_t digits) {
    return ((digits + NH_EVERY_BYTE(0x76)) | digits) & NH_EVERY_BYTE(0x80);
}

static NH_ALWAYS_INLINE uint64_t nh_load_digits(const char *text) { return nh_load64(text) ^ NH_EVERY_BYTE('0'); }

/* Joins eight digits into pairs, then fours, then one number. */
static NH_ALWAYS_INLINE uint64_t nh_join_digits(uint64_t digits) {
    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffU;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffU;
    return digits * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* From 1 to 16 digits. */
static NH_ALWAYS_INLINE bool nh_quick_digits(const char *text, size_t count, uint64_t *out) {
    uint64_t first = nh_load_digits(text) << (-count * 8 & 63);
    if (NH_LIKELY(count - 1 < 8)) {
        *out = nh_join_digits(first);
        return !nh_non_digits(first);
    }
    if (count - 1 >= 16)
        return false;
    uint64_t last = nh_load_digits(text + count - 8);
    *out = nh_join_digits(first) * 100000000 + nh_join_digits(last);
    return !(nh_non_digits(first) | nh_non_digits(last));
}

/* Codes such as 00123 are not numbers to inference. */
static NH_ALWAYS_INLINE bool nh_has_leading_zero(const char *digits, size_t count) {
    return (digits[0] == '0') & (count > 1);
}

static NH_ALWAYS_INLINE bool nh_quick_integer(nh_slice text, int64_t *out) {
    uint64_t negative = text.data[0] == '-', magnitude = 0;
    const char *digits = text.data + negative;
    size_t count = text.size - negative;
    bool parsed = nh_quick_digits(digits, count, &magnitude);
    *out = (int64_t)((magnitude ^ -negative) + negative);
    return parsed & !nh_has_leading_zero(digits, count);
}

/* A double holds every number of 15 digits and every such power of ten, so one division rounds correctly. */
enum { NH_QUICK_DOUBLE_DIGITS = 15 };

/* Digits with at most one point, which has a digit on each side and is among the first eight. */
static NH_ALWAYS_INLINE bool nh_quick_double(nh_slice text, char decimal_mark, double *out) {
    static const int64_t powers[NH_QUICK_DOUBLE_DIGITS] = {
        1,         10,         100,         1000,         10000,         100000,         1000000,        10000000,
        100000000, 1000000000, 10000000000, 100000000000, 1000000000000, 10000000000000, 100000000000000};
    static const int64_t signs[] = {1, -1};
    size_t negative = text.data[0] == '-', size = text.size - negative;
    const char *digits = text.data + negative;
    uint64_t head = nh_load_digits(digits), whole = 0, fraction = 0;
    size_t point = (size_t)__builtin_ctzll(nh_non_digits(head) | UINT64_C(1) << 63) / 8, scale = 0;
    if (size > NH_QUICK_DOUBLE_DIGITS)
        return false;
    if (NH_LIKELY((digits[point] == decimal_mark) & (point > 0) & (point < size))) {
        scale = size - point - 1;
        whole = nh_join_digits(head << (64 - 8 * point));
        if (!nh_quick_digits(digits + point + 1, scale, &fraction) || nh_has_leading_zero(digits, point))
            return false;
    } else if (!nh_quick_digits(digits, size, &whole) || nh_has_leading_zero(digits, size)) {
        return false;
    }
    *out = (double)((int64_t)whole * powers[scale] + (int64_t)fraction) / (double)(powers[scale] * signs[negative]);
    return true;
}

/* Eight bytes shaped as `pattern`, whose zeros stand for digits; `punctuation` masks the rest. Byte i of *pairs
 * becomes the number that digits i and i + 1 make. */
static NH_ALWAYS_INLINE bool nh_quick_pairs(const char *text, const char *pattern, uint64_t punctuation,
                                            uint64_t *pairs) {
    uint64_t digits = nh_load64(text) ^ nh_load64(pattern);
    *pairs = digits * 10 + (digits >> 8);
    return !(nh_non_digits(digits) | (digits & punctuation));
}

enum { NH_DATE_BYTES = 10, NH_DATE_TIME_BYTES = 19 };
#define NH_PUNCTUATED_PAIRS 0x0000ff0000ff0000U

/* The first ten bytes, as yyyy-MM-dd. */
static NH_ALWAYS_INLINE bool nh_quick_date(const char *text, int32_t *days) {
    uint64_t century, rest;
    if (!nh_quick_pairs(text, "0000-00-", 0, &century) ||
        !nh_quick_pairs(text + 2, "00-00-00", NH_PUNCTUATED_PAIRS, &rest))
        return false;
    nh_civil date = {(uint8_t)century * 100 + (uint8_t)rest, (uint8_t)(rest >> 24), (uint8_t)(rest >> 48)};
    *days = (int32_t)nh_days_from_civil(date);
    return nh_civil_is_valid(date);
}

/* A date, a space or T, and HH:mm:ss. */
static NH_ALWAYS_INLINE bool nh_quick_date_time(nh_slice text, int64_t *local) {
    int32_t days;
    uint64_t time;
    if (text.size != NH_DATE_TIME_BYTES || !nh_quick_date(text.data, &days) ||
        !nh_quick_pairs(text.data + NH_DATE_BYTES + 1, "00:00:00", NH_PUNCTUATED_PAIRS, &time))
        return false;
    int hour = (uint8_t)time, minute = (uint8_t)(time >> 24), second = (uint8_t)(time >> 48);
    *local = days * NH_MICROS_PER_DAY + (hour * 3600 + minute * 60 + second) * NH_MICROS_PER_SECOND;
    char between = text.data[NH_DATE_BYTES];
    return (between == ' ' || between == 'T') && hour < 24 && minute < 60 && second < 60;
}
