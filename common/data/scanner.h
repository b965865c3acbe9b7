/* scanner.h: the small steps of the parsers of values. */
#pragma once
#include "data/decimal.h"
#include <strings.h>

typedef struct {
    const char *at, *end;
} nh_scanner;

static inline nh_scanner nh_scanner_over(nh_slice text) {
    return (nh_scanner){text.data, text.size > 0 ? text.data + text.size : text.data};
}
static inline nh_slice nh_scan_rest(nh_scanner in) { return (nh_slice){in.at, (size_t)(in.end - in.at)}; }
static inline bool nh_scan_at_digit(const nh_scanner *in) {
    return in->at != in->end && (unsigned char)(*in->at - '0') < 10;
}

static inline bool nh_scan_byte(nh_scanner *in, char wanted) {
    bool found = in->at != in->end && *in->at == wanted;
    if (found)
        in->at++;
    return found;
}

/* Whether it was a minus. */
static inline bool nh_scan_sign(nh_scanner *in) { return !nh_scan_byte(in, '+') && nh_scan_byte(in, '-'); }

/* Appends the digits that come next to *value, which wraps, and gives them. */
static NH_ALWAYS_INLINE nh_slice nh_scan_digits(nh_scanner *in, uint64_t *value) {
    const char *start = in->at;
    for (; nh_scan_at_digit(in); in->at++)
        *value = *value * 10 + (uint64_t)(*in->at - '0');
    return (nh_slice){start, (size_t)(in->at - start)};
}

/* Ignoring case. */
static inline bool nh_is_word(nh_slice text, const char *word) {
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static NH_ALWAYS_INLINE bool nh_scan_field(nh_scanner *in, size_t least_digits, size_t most_digits, int32_t *out) {
    uint64_t value = 0;
    size_t count = nh_scan_digits(in, &value).size;
    *out = (int32_t)value;
    return count >= least_digits && count <= most_digits;
}

/* The digits after a point, as microseconds. Those past the sixth are dropped. */
static inline int64_t nh_scan_micros(nh_scanner *in) {
    int64_t micros = 0;
    int count = 0;
    for (; nh_scan_at_digit(in); in->at++)
        if (count < 6) {
            micros = micros * 10 + (*in->at - '0');
            count++;
        }
    return micros * (int64_t)nh_powers_of_ten[6 - count];
}

/* Takes the text if it comes next, in any case. */
static inline bool nh_scan_text(nh_scanner *in, nh_slice text) {
    bool found =
        nh_scan_rest(*in).size >= text.size && (text.size == 0 || strncasecmp(in->at, text.data, text.size) == 0);
    if (found && text.size > 0)
        in->at += text.size;
    return found;
}

/* The position of the word among `choices`, which are separated by spaces, ignoring case; or -1. */
static inline int nh_word_position(nh_slice word, const char *choices) {
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, " ");
        if (length == word.size && strncasecmp(choices, word.data, length) == 0)
            return position;
        choices += length + (choices[length] == ' ');
    }
    return -1;
}
