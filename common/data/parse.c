/* parse.c: numbers, booleans, dates and timestamps from text. */
#include "data/parse.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/float_text.h"
#include <math.h>
#include <strings.h>

typedef struct {
    const char *at, *end;
} cursor;

static cursor cursor_over(nh_slice text) {
    return (cursor){text.data, text.size > 0 ? text.data + text.size : text.data};
}
static nh_slice rest_of(cursor in) { return (nh_slice){in.at, (size_t)(in.end - in.at)}; }
static bool at_digit(const cursor *in) { return in->at != in->end && (unsigned char)(*in->at - '0') < 10; }

static bool skip(cursor *in, char wanted) {
    bool found = in->at != in->end && *in->at == wanted;
    if (found)
        in->at++;
    return found;
}

/* Whether it was a minus. */
static bool skip_sign(cursor *in) { return !skip(in, '+') && skip(in, '-'); }

/* Appends the digits at the cursor to *value, which wraps, and gives them. */
static NH_ALWAYS_INLINE nh_slice read_digits(cursor *in, uint64_t *value) {
    const char *start = in->at;
    for (; at_digit(in); in->at++)
        *value = *value * 10 + (uint64_t)(*in->at - '0');
    return (nh_slice){start, (size_t)(in->at - start)};
}

static size_t significant_digits(nh_slice digits) {
    size_t zeros = 0;
    while (zeros < digits.size && digits.data[zeros] == '0')
        zeros++;
    return digits.size - zeros;
}

static bool is_word(nh_slice text, const char *word) {
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

bool nh_parse_int64(nh_slice text, int64_t *out) {
    cursor in = cursor_over(text);
    bool negative = skip_sign(&in);
    uint64_t value = 0;
    nh_slice digits = read_digits(&in, &value);
    if (digits.size == 0 || in.at != in.end)
        return false;
    if (digits.size > 18 && (significant_digits(digits) > 19 || value > (uint64_t)INT64_MAX + negative))
        return false;
    *out = (int64_t)(negative ? 0 - value : value);
    return true;
}

/* Gives what follows the sign. */
static NH_ALWAYS_INLINE bool starts_as_number(nh_slice text, nh_slice *rest, bool *negative) {
    cursor in = cursor_over(text);
    *negative = skip_sign(&in);
    *rest = rest_of(in);
    return at_digit(&in) || skip(&in, '.');
}

static bool parse_special(nh_slice word, bool negative, double *out) {
    *out = is_word(word, "nan") ? NAN : negative ? -INFINITY : INFINITY;
    return isnan(*out) || is_word(word, "inf") || is_word(word, "infinity");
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
    cursor in = cursor_over(text);
    bool negative = skip_sign(&in);
    uint64_t small = 0;
    nh_slice whole = read_digits(&in, &small);
    nh_slice fraction = skip(&in, '.') ? read_digits(&in, &small) : (nh_slice){0};
    int64_t exponent = 0;
    if (whole.size + fraction.size == 0)
        return false;
    if (in.at != in.end && !((skip(&in, 'e') || skip(&in, 'E')) && nh_parse_int64(rest_of(in), &exponent) &&
                             exponent == (int32_t)exponent))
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
        if (is_word(text, words[i])) {
            *out = i % 2 == 0;
            return true;
        }
    return false;
}

static NH_ALWAYS_INLINE bool read_field(cursor *in, size_t least_digits, size_t most_digits, int32_t *out) {
    uint64_t value = 0;
    size_t count = read_digits(in, &value).size;
    *out = (int32_t)value;
    return count >= least_digits && count <= most_digits;
}

/* Reads [+-]yyyy[-m[-d]], and the space or T after a whole date, if more follows; *has_more says so. */
static NH_ALWAYS_INLINE bool read_date(cursor *in, int64_t *days, bool *has_more) {
    nh_civil date = {.month = 1, .day = 1};
    bool negative = skip_sign(in);
    *has_more = false;
    if (!read_field(in, 4, 7, &date.year) || (skip(in, '-') && !read_field(in, 1, 2, &date.month)))
        return false;
    if (skip(in, '-')) {
        if (!read_field(in, 1, 2, &date.day))
            return false;
        *has_more = skip(in, ' ') || skip(in, 'T');
    }
    date.year = negative ? -date.year : date.year;
    if (!nh_civil_is_valid(date))
        return false;
    *days = nh_days_from_civil(date);
    return *has_more || in->at == in->end;
}

bool nh_parse_date(nh_slice text, int32_t *days) {
    cursor in = cursor_over(text);
    int64_t wide;
    bool has_more;
    if (!read_date(&in, &wide, &has_more))
        return false;
    *days = (int32_t)wide;
    return *days == wide;
}

/* Digits past the sixth are dropped. */
static int64_t read_fraction(cursor *in) {
    int64_t micros = 0;
    int count = 0;
    for (; at_digit(in); in->at++)
        if (count < 6) {
            micros = micros * 10 + (*in->at - '0');
            count++;
        }
    return micros * (int64_t)nh_powers_of_ten[6 - count];
}

/* Reads h[:m[:s[.fraction]]]. Only a time with seconds may be followed by more. */
static bool read_time(cursor *in, int64_t *micros) {
    int32_t hour, minute = 0, second = 0;
    if (!read_field(in, 1, 2, &hour) || (skip(in, ':') && !read_field(in, 1, 2, &minute)))
        return false;
    if (in->at != in->end && !(skip(in, ':') && read_field(in, 1, 2, &second)))
        return false;
    if (hour > 23 || minute > 59 || second > 59)
        return false;
    *micros = (hour * 3600 + minute * 60 + second) * NH_MICROS_PER_SECOND + (skip(in, '.') ? read_fraction(in) : 0);
    return true;
}

/* Gives the time on the wall, and the instant that this is in the zone which the text names, or else in `zone`. */
static bool parse_both_times(nh_slice text, const nh_zone *zone, int64_t *local, int64_t *instant) {
    cursor in = cursor_over(text);
    int64_t days, micros = 0;
    bool has_time;
    if (!read_date(&in, &days, &has_time) || (has_time && !read_time(&in, &micros)) ||
        !nh_micros_from_days(days, micros, local))
        return false;
    if (in.at != in.end) {
        while (skip(&in, ' '))
            continue;
        int32_t offset_seconds;
        if (nh_zone_parse_offset(rest_of(in), &offset_seconds))
            return !__builtin_sub_overflow(*local, offset_seconds * NH_MICROS_PER_SECOND, instant);
        char name[NH_MAX_ZONE_NAME + 1] = "";
        nh_slice rest = rest_of(in);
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
