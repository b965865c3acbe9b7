/* cast_text.c: casts from strings. */
#include "data/calendar.h"
#include "data/parse.h"
#include "data/print.h"
#include "functions/cast.h"
#include <math.h>

static bool is_blank(char byte) { return (unsigned char)byte <= ' ' || byte == 0x7f; }

static NH_ALWAYS_INLINE nh_slice trimmed_arg(const nh_call *call, size_t row) {
    nh_slice text = nh_arg_text(call, 0, row);
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && is_blank(text.data[0]))
        text = (nh_slice){text.data + 1, text.size - 1};
    return text;
}

/* Java reads 1.5f and 1.5d as numbers. */
static NH_ALWAYS_INLINE nh_slice without_suffix(nh_slice text) {
    if (text.size < 2)
        return text;
    char last = (char)(text.data[text.size - 1] | 0x20), before = text.data[text.size - 2];
    text.size -= (last == 'd' || last == 'f') && before <= '9';
    return text;
}

static NH_ALWAYS_INLINE bool parse_into(nh_kind kind, nh_slice text, const nh_zone *zone, nh_vector *out, size_t row) {
    int64_t integer = 0;
    bool truth = false, parsed;
    switch (kind) {
    case NH_FLOAT: return nh_parse_float(without_suffix(text), (float *)out->values + row);
    case NH_DOUBLE: return nh_parse_double(without_suffix(text), (double *)out->values + row);
    case NH_DATE: return nh_parse_date(text, (int32_t *)out->values + row);
    case NH_TIMESTAMP: return nh_parse_timestamp(text, zone, (int64_t *)out->values + row);
    case NH_TIMESTAMP_NTZ: return nh_parse_timestamp_ntz(text, (int64_t *)out->values + row);
    case NH_BOOLEAN:
        parsed = nh_parse_boolean(text, &truth);
        ((int8_t *)out->values)[row] = (int8_t)truth;
        return parsed;
    default:
        parsed = nh_parse_int64(text, &integer);
        nh_int_store(out->type->layout, out->values, row, integer);
        return parsed && nh_int_load(out->type->layout, out->values, row) == integer;
    }
}

/* A time of day alone, such as 10:30 or T10, is today's. */
static NH_NOINLINE bool parse_time_today(nh_slice text, const nh_settings *settings, int64_t *instant) {
    enum { LONGEST_TIME = 100 };
    char whole[NH_PRINT_BYTES + LONGEST_TIME];
    bool is_marked = text.size > 0 && text.data[0] == 'T';
    if (text.size > LONGEST_TIME || (!is_marked && !memchr(text.data, ':', nh_min(text.size, 3))))
        return false;
    size_t size = nh_print_date(nh_days_from_micros(nh_zone_to_local(settings->zone, settings->now)), whole);
    whole[size] = 'T';
    size += !is_marked;
    memcpy(whole + size, text.data, text.size);
    return nh_parse_timestamp((nh_slice){whole, size + text.size}, settings->zone, instant);
}

/* Beside the parsing, a switch that always goes the same way costs nothing. */
static inline nh_status parse_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    bool parsed = parse_into(out->type->kind, trimmed_arg(call, row), call->settings->zone, out, row);
    if (!parsed && out->type->kind == NH_TIMESTAMP)
        parsed = parse_time_today(trimmed_arg(call, row), call->settings, (int64_t *)out->values + row);
    return parsed ? NH_OK : nh_fail_cast_input(call, out, row, err);
}
NH_ROW_KERNEL(parse_kernel, parse_row)

static inline nh_status decimal_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = trimmed_arg(call, row);
    nh_int128 value;
    if (nh_parse_decimal(text, out->type->precision, out->type->scale, &value))
        return nh_put_exact(out, row, value);
    double number;
    /* NaN and Infinity end in letters. */
    if (!nh_parse_double(text, &number) || text.data[text.size - 1] > '9')
        return nh_fail_cast_input(call, out, row, err);
    if (fabs(number) > 1e38)
        return nh_fail_row(call, out, row, err, "NUMERIC_OUT_OF_SUPPORTED_RANGE", "%s has more than 38 digits",
                           nh_arg_label(call, 0, row).text);
    return nh_fail_cast_overflow(call, out, row, err);
}
NH_ROW_KERNEL(decimal_kernel, decimal_row)

nh_kernel nh_text_cast_kernel(nh_kind to) {
    if (to == NH_NULL || to > NH_TIMESTAMP_NTZ)
        return NULL;
    return to == NH_DECIMAL ? decimal_kernel : parse_kernel;
}
