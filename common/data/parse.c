/* parse.c: numbers, booleans, dates and timestamps from text. */
#include "data/parse.h"
#include "data/calendar.h"
#include "data/float_text.h"
#include "data/scanner.h"
#include <math.h>

static size_t significant_digits(nh_slice digits) {
    size_t zeros = 0;
    while (zeros < digits.size && digits.data[zeros] == '0')
        zeros++;
    return digits.size - zeros;
}

bool nh_parse_int64(nh_slice text, int64_t *out) {
    nh_scanner in = nh_scanner_over(text);
    bool negative = nh_scan_sign(&in);
    uint64_t value = 0;
    nh_slice digits = nh_scan_digits(&in, &value);
    if (digits.size == 0 || in.at != in.end)
        return false;
    if (digits.size > 18 && (significant_digits(digits) > 19 || value > (uint64_t)INT64_MAX + negative))
        return false;
    *out = (int64_t)(negative ? 0 - value : value);
    return true;
}

/* Gives what follows the sign. */
static NH_ALWAYS_INLINE bool starts_as_number(nh_slice text, nh_slice *rest, bool *negative) {
    nh_scanner in = nh_scanner_over(text);
    *negative = nh_scan_sign(&in);
    *rest = nh_scan_rest(in);
    return nh_scan_at_digit(&in) || nh_scan_byte(&in, '.');
}

static bool parse_special(nh_slice word, bool negative, double *out) {
    *out = nh_is_word(word, "nan") ? NAN : negative ? -INFINITY : INFINITY;
    return isnan(*out) || nh_is_word(word, "inf") || nh_is_word(word, "infinity");
}

bool nh_parse_double(nh_slice text, double *out) {
    bool negative;
    if (!starts_as_number(text, &text, &negative))
        return parse_special(text, negative, out);
    if (!nh_double_from_chars(text.data, text.size, out))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

bool nh_parse_float(nh_slice text, float *out) {
    bool negative;
    if (!starts_as_number(text, &text, &negative)) {
        double special;
        bool found = parse_special(text, negative, &special);
        *out = (float)special;
        return found;
    }
    if (!nh_float_from_chars(text.data, text.size, out))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

/* The number that the first `keep` digits of whole and fraction make, rounded by the next and padded with zeros. */
static bool round_digits(nh_slice whole, nh_slice fraction, int64_t keep, int precision, nh_int128 *out) {
    int64_t count = (int64_t)(whole.size + fraction.size);
    nh_int128 value = 0;
    for (int64_t i = 0; i <= keep && i < count; i++) {
        int digit = ((size_t)i < whole.size ? whole.data[i] : fraction.data[(size_t)i - whole.size]) - '0';
        if (i < keep && value >= nh_powers_of_ten[precision - 1])
            return false;
        value = i < keep ? value * 10 + digit : value + (digit >= 5);
    }
    int padding = keep > count ? (int)nh_min((size_t)(keep - count), NH_MAX_PRECISION) : 0;
    return nh_decimal_shift(value, padding, precision, out);
}

bool nh_parse_decimal(nh_slice text, int precision, int scale, nh_int128 *out) {
    nh_scanner in = nh_scanner_over(text);
    bool negative = nh_scan_sign(&in);
    uint64_t small = 0;
    nh_slice whole = nh_scan_digits(&in, &small);
    nh_slice fraction = nh_scan_byte(&in, '.') ? nh_scan_digits(&in, &small) : (nh_slice){0};
    int64_t exponent = 0;
    if (whole.size + fraction.size == 0)
        return false;
    if (in.at != in.end && !((nh_scan_byte(&in, 'e') || nh_scan_byte(&in, 'E')) &&
                             nh_parse_int64(nh_scan_rest(in), &exponent) && exponent == (int32_t)exponent))
        return false;
    int64_t keep = (int64_t)whole.size + exponent + scale, padding = keep - (int64_t)(whole.size + fraction.size);
    if (padding >= 0 && keep <= precision && keep <= NH_MAX_PRECISION_64)
        *out = small * (uint64_t)nh_powers_of_ten[padding];
    else if (!round_digits(whole, fraction, keep, precision, out))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

bool nh_parse_boolean(nh_slice text, bool *out) {
    static const char *const words[] = {"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"};
    for (size_t i = 0; i < NH_COUNT_OF(words); i++)
        if (nh_is_word(text, words[i])) {
            *out = i % 2 == 0;
            return true;
        }
    return false;
}

/* Reads [+-]yyyy[-m[-d]], and the space or T after a whole date, if more follows; *has_more says so. */
static NH_ALWAYS_INLINE bool read_date(nh_scanner *in, int64_t *days, bool *has_more) {
    nh_civil date = {.month = 1, .day = 1};
    bool negative = nh_scan_sign(in);
    *has_more = false;
    if (!nh_scan_field(in, 4, 7, &date.year) || (nh_scan_byte(in, '-') && !nh_scan_field(in, 1, 2, &date.month)))
        return false;
    if (nh_scan_byte(in, '-')) {
        if (!nh_scan_field(in, 1, 2, &date.day))
            return false;
        *has_more = nh_scan_byte(in, ' ') || nh_scan_byte(in, 'T');
    }
    date.year = negative ? -date.year : date.year;
    if (!nh_civil_is_valid(date))
        return false;
    *days = nh_days_from_civil(date);
    return *has_more || in->at == in->end;
}

bool nh_parse_date(nh_slice text, int32_t *days) {
    nh_scanner in = nh_scanner_over(text);
    int64_t wide;
    bool has_more;
    if (!read_date(&in, &wide, &has_more))
        return false;
    *days = (int32_t)wide;
    return *days == wide;
}

/* Reads h[:m[:s[.fraction]]]. Only a time with seconds may be followed by more. */
static bool read_time(nh_scanner *in, int64_t *micros) {
    int32_t hour, minute = 0, second = 0;
    if (!nh_scan_field(in, 1, 2, &hour) || (nh_scan_byte(in, ':') && !nh_scan_field(in, 1, 2, &minute)))
        return false;
    if (in->at != in->end && !(nh_scan_byte(in, ':') && nh_scan_field(in, 1, 2, &second)))
        return false;
    if (hour > 23 || minute > 59 || second > 59)
        return false;
    *micros =
        (hour * 3600 + minute * 60 + second) * NH_MICROS_PER_SECOND + (nh_scan_byte(in, '.') ? nh_scan_micros(in) : 0);
    return true;
}

/* Gives the time on the wall, and the instant that this is in the zone which the text names, or else in `zone`. */
static bool parse_both_times(nh_slice text, const nh_zone *zone, int64_t *local, int64_t *instant) {
    nh_scanner in = nh_scanner_over(text);
    int64_t days, micros = 0;
    bool has_time;
    if (!read_date(&in, &days, &has_time) || (has_time && !read_time(&in, &micros)) ||
        !nh_micros_from_days(days, micros, local))
        return false;
    if (in.at != in.end) {
        while (nh_scan_byte(&in, ' '))
            continue;
        int32_t offset_seconds;
        if (nh_zone_parse_offset(nh_scan_rest(in), &offset_seconds))
            return !__builtin_sub_overflow(*local, offset_seconds * NH_MICROS_PER_SECOND, instant);
        char name[NH_MAX_ZONE_NAME + 1] = "";
        nh_slice rest = nh_scan_rest(in);
        nh_error ignored;
        nh_copy(name, rest.data, nh_min(rest.size, NH_MAX_ZONE_NAME));
        if (strlen(name) != rest.size || nh_zone_find(name, &zone, &ignored) != NH_OK)
            return false;
    }
    *instant = zone ? nh_zone_to_instant(zone, *local) : *local;
    return true;
}

bool nh_parse_timestamp(nh_slice text, const nh_zone *zone, int64_t *instant) {
    int64_t local;
    return parse_both_times(text, zone, &local, instant);
}

bool nh_parse_timestamp_ntz(nh_slice text, int64_t *local) {
    int64_t instant;
    return parse_both_times(text, NULL, local, &instant);
}
