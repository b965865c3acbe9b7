/* text_style.c: see text_style.h. */
#include "data/text_style.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/parse.h"
#include "data/print.h"
#include <strings.h>

static const nh_time_pattern *pattern_for(const nh_text_style *style, nh_kind kind) {
    return kind == NH_DATE            ? style->date
           : kind == NH_TIMESTAMP     ? style->timestamp
           : kind == NH_TIMESTAMP_NTZ ? style->timestamp_ntz
                                      : NULL;
}

nh_status nh_print_styled(nh_arena *arena, const nh_text_style *style, const nh_vector *values, nh_vector *out,
                          nh_error *err) {
    const nh_type *type = values->type;
    const nh_time_pattern *pattern = pattern_for(style, type->kind);
    if (!pattern)
        return nh_print_vector(arena, values, style->zone, out, err);
    const nh_zone *zone = type->kind == NH_TIMESTAMP ? style->zone : NULL;
    nh_vector printed;
    char *text;
    NH_TRY(nh_time_pattern_check_zone(pattern, zone, err));
    NH_TRY(nh_vector_nulls(arena, nh_type_of(NH_STRING), values->count, &printed, err));
    NH_TAKE(arena, text, nh_max(pattern->longest_text, NH_PRINT_BYTES), err);
    for (size_t row = 0; row < values->count; row++) {
        if (nh_vector_is_null(values, row))
            continue;
        int64_t time = nh_int_load(type->layout, values->values, nh_vector_slot(values, row));
        int64_t instant = time;
        /* A pattern cannot print a date that is beyond all timestamps. */
        size_t size = type->kind == NH_DATE && !nh_micros_from_days(time, 0, &instant)
                          ? nh_print_date((int32_t)time, text)
                          : nh_time_pattern_print(pattern, zone, instant, text);
        NH_TRY(nh_string_copy(arena, text, size, (nh_string *)printed.values + row, err));
        nh_bit_set(printed.validity, row);
    }
    *out = printed;
    return NH_OK;
}

bool nh_is_parsable(const nh_type *type) { return type->kind <= NH_TIMESTAMP_NTZ; }

/* A cast to timestamp_ntz drops a zone that follows the time, but a format refuses it. */
static bool names_zone(nh_slice text) {
    const char *at = memchr(text.data, ':', text.size), *end = text.data + text.size;
    while (at && at < end && strchr("0123456789:. ", *at))
        at++;
    return at && at < end;
}

static bool parse_time(const nh_text_style *style, nh_kind kind, nh_slice text, void *values, size_t row) {
    const nh_time_pattern *pattern = pattern_for(style, kind);
    if (!pattern)
        return kind == NH_DATE        ? nh_parse_date(text, (int32_t *)values + row)
               : kind == NH_TIMESTAMP ? nh_parse_timestamp(text, style->zone, (int64_t *)values + row)
                                      : !names_zone(text) && nh_parse_timestamp_ntz(text, (int64_t *)values + row);
    int64_t local, instant;
    if (!nh_time_pattern_parse(pattern, text, style->zone, &local, &instant))
        return false;
    if (kind == NH_DATE)
        ((int32_t *)values)[row] = nh_days_from_micros(local);
    else
        ((int64_t *)values)[row] = kind == NH_TIMESTAMP ? instant : local;
    return true;
}

/* NH_INT64 stands for every integer, and NH_DATE for every time. */
static NH_ALWAYS_INLINE bool parse_value(nh_kind kind, const nh_text_style *style, nh_slice text, nh_vector *out,
                                         size_t row) {
    const nh_type *type = out->type;
    int64_t integer = 0;
    nh_int128 unscaled = 0;
    bool parsed;
    switch (kind) {
    case NH_BOOLEAN:
        ((bool *)out->values)[row] = text.size == 4;
        return (text.size == 4 || text.size == 5) &&
               !strncasecmp(text.data, text.size == 4 ? "true" : "false", text.size);
    case NH_INT64:
        parsed = nh_parse_int64(text, &integer);
        nh_int_store(type->layout, out->values, row, integer);
        return parsed && nh_int_load(type->layout, out->values, row) == integer;
    case NH_FLOAT: return nh_parse_float(text, (float *)out->values + row);
    case NH_DOUBLE: return nh_parse_double(text, (double *)out->values + row);
    case NH_DECIMAL:
        parsed = nh_parse_decimal(text, type->precision, type->scale, &unscaled);
        nh_decimal_store(type->layout, out->values, row, parsed ? unscaled : 0);
        return parsed;
    case NH_STRING: ((nh_string *)out->values)[row] = nh_string_view(text.data, text.size); return true;
    default: return parse_time(style, type->kind, nh_trim_space(text, true, true), out->values, row);
    }
}

static NH_ALWAYS_INLINE void parse_values(nh_kind kind, const nh_text_style *style, const nh_slice *texts,
                                          nh_vector *out) {
    for (size_t row = 0; row < out->count; row++)
        if (texts[row].data && parse_value(kind, style, texts[row], out, row))
            nh_bit_set(out->validity, row);
}

nh_status nh_parse_styled(nh_arena *arena, const nh_text_style *style, const nh_slice *texts, size_t count,
                          const nh_type *type, nh_vector *out, nh_error *err) {
    assert(nh_is_parsable(type));
    NH_TRY(nh_vector_nulls(arena, type, count, out, err));
    switch (nh_type_is_integer(type) ? NH_INT64 : type->kind) {
    case NH_NULL: break;
    case NH_BOOLEAN: parse_values(NH_BOOLEAN, style, texts, out); break;
    case NH_INT64: parse_values(NH_INT64, style, texts, out); break;
    case NH_FLOAT: parse_values(NH_FLOAT, style, texts, out); break;
    case NH_DOUBLE: parse_values(NH_DOUBLE, style, texts, out); break;
    case NH_DECIMAL: parse_values(NH_DECIMAL, style, texts, out); break;
    case NH_STRING:
    case NH_BINARY: parse_values(NH_STRING, style, texts, out); break;
    default: parse_values(NH_DATE, style, texts, out);
    }
    return NH_OK;
}
