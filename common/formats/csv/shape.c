/* shape.c: the shape of one value; see infer.h. */
#include "data/parse.h"
#include "formats/csv/field.h"
#include "formats/csv/quick.h"
#include "formats/csv/spelling.h"
#include <math.h>
#include <strings.h>

static nh_shapes integer_shape(int64_t value) {
    const int64_t exact_in_double = INT64_C(1) << 53;
    if (value == (int32_t)value)
        return NH_SHAPE_INT;
    return value >= -exact_in_double && value <= exact_in_double ? NH_SHAPE_BIGINT : NH_SHAPE_LONG_BIGINT;
}

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static nh_shapes number_shape(nh_slice text) {
    size_t sign = text.data[0] == '-' || text.data[0] == '+', end = sign;
    while (end < text.size && is_digit(text.data[end]))
        end++;
    size_t digits = end - sign;
    if (nh_has_leading_zero(text.data + sign, digits))
        return NH_SHAPE_STRING;
    int64_t integer;
    if (digits > 0 && end == text.size) {
        if (nh_parse_int64(text, &integer))
            return integer_shape(integer);
        return digits <= NH_MAX_PRECISION ? NH_SHAPE_DECIMAL : NH_SHAPE_STRING;
    }
    /* A hexadecimal code such as 12e4567 would become infinity. */
    double real;
    return nh_parse_double(text, &real) && isfinite(real) ? NH_SHAPE_DOUBLE : NH_SHAPE_STRING;
}

static nh_shapes word_shape(nh_slice text) {
    static const char *const doubles[] = {"NaN", "Inf", "-Inf", "Infinity", "-Infinity", "+Infinity"};
    if ((text.size == 4 && strncasecmp(text.data, "true", 4) == 0) ||
        (text.size == 5 && strncasecmp(text.data, "false", 5) == 0))
        return NH_SHAPE_BOOLEAN;
    for (size_t i = 0; i < NH_COUNT_OF(doubles); i++)
        if (nh_slice_compare(text, nh_slice_of(doubles[i])) == 0)
            return NH_SHAPE_NOT_FINITE;
    return NH_SHAPE_STRING;
}

/* For text that starts with a date. Casts take more, such as an hour alone, which would misread "2020-01-01 7". */
static nh_shapes time_shape(const nh_text_style *patterns, nh_slice text) {
    int64_t instant;
    if (text.size == NH_DATE_BYTES && !patterns->date)
        return NH_SHAPE_DATE;
    if (patterns->timestamp)
        return NH_SHAPE_STRING;
    if (text.size == NH_DATE_BYTES || nh_quick_date_time(text, &instant) ||
        (memchr(text.data, ':', text.size) && nh_parse_timestamp(text, NULL, &instant)))
        return NH_SHAPE_TIMESTAMP;
    return NH_SHAPE_STRING;
}

bool nh_csv_parse_special(const nh_csv_options *options, nh_slice text, double *out) {
    const char *const spellings[] = {options->nan, options->infinity, options->minus_infinity};
    static const double values[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < NH_COUNT_OF(values); i++) {
        if (spellings[i] && nh_slice_compare(text, nh_slice_of(spellings[i])) == 0) {
            *out = values[i];
            return true;
        }
    }
    return false;
}

/* A locale leaves no doubt about 1,234 or 1.234. */
static nh_shapes comma_shape(const nh_csv_options *options, nh_slice text) {
    nh_csv_number number;
    nh_shapes shape = nh_csv_respell_number(text, &number);
    return options->decimal_mark && (shape & (NH_SHAPE_COMMA_GROUP | NH_SHAPE_POINT_GROUP)) ? NH_SHAPE_COMMA : shape;
}

static bool fits_pattern(const nh_time_pattern *pattern, nh_slice text) {
    int64_t local, instant;
    return pattern && nh_time_pattern_parse(pattern, text, NULL, &local, &instant);
}

/* For text that is no plain integer or double. */
static nh_shapes other_shape(const nh_csv_options *options, nh_slice text) {
    double real;
    int32_t days;
    int64_t local;
    if (nh_csv_parse_special(options, text, &real))
        return NH_SHAPE_NOT_FINITE;
    if (fits_pattern(options->times.date, text))
        return NH_SHAPE_DATE;
    if (fits_pattern(options->times.timestamp, text))
        return NH_SHAPE_TIMESTAMP;
    nh_shapes shape;
    if (text.size >= NH_DATE_BYTES && nh_quick_date(text.data, &days)) {
        shape = time_shape(&options->times, text);
    } else {
        char last = text.data[text.size - 1];
        shape = is_digit(last) || last == '.' ? number_shape(text) : word_shape(text);
    }
    nh_shapes spelt =
        shape == NH_SHAPE_STRING && options->reads_dates ? nh_csv_parse_spelt_date(text, true, &local) : 0;
    return spelt ? spelt : shape;
}

nh_shapes nh_csv_shape(const nh_csv_options *options, nh_slice field) {
    nh_slice text;
    int64_t integer;
    double real;
    if (!nh_csv_value_text(options, field, &text))
        return 0;
    if (nh_quick_integer(text, &integer))
        return integer_shape(integer);
    nh_shapes shape = options->reads_commas ? comma_shape(options, text) : 0;
    if (shape)
        return shape;
    return nh_quick_double(text, '.', &real) ? NH_SHAPE_DOUBLE : other_shape(options, text);
}
