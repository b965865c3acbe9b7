/* time_text.c: dates and timestamps to and from text, by datetime patterns. */
#include "data/time_pattern.h"
#include "functions/cast.h"
#include "functions/datetime.h"

static const char usual_pattern[] = "yyyy-MM-dd HH:mm:ss";

static nh_status read_pattern(nh_arena *arena, nh_slice text, nh_time_pattern_use use, const void **meaning,
                              nh_error *err) {
    const nh_time_pattern *pattern;
    NH_TRY(nh_time_pattern_compile(arena, text, use, &pattern, err));
    *meaning = pattern;
    return NH_OK;
}
static nh_status read_for_printing(nh_arena *arena, nh_slice text, const void **meaning, nh_error *err) {
    return read_pattern(arena, text, NH_FOR_PRINTING, meaning, err);
}
static nh_status read_for_parsing(nh_arena *arena, nh_slice text, const void **meaning, nh_error *err) {
    return read_pattern(arena, text, NH_FOR_PARSING, meaning, err);
}

static nh_status bind_pattern(nh_arena *arena, nh_binding *binding, nh_name_reader reader, nh_error *err) {
    if (binding->arg_count < 2)
        return reader(arena, nh_slice_of(usual_pattern), &binding->data, err);
    return nh_bind_meaning(arena, binding, 1, reader, 0, err);
}

/* The text goes straight into blocks of the arena. As in print.c, views are made afterwards. */
static nh_status print_times(nh_call *call, nh_vector *out, nh_error *err) {
    enum { BLOCK_BYTES = 16 << 10 };
    const nh_zone *zone = call->settings->zone;
    int64_t factor = call->args[0].type->kind == NH_INT64 ? NH_MICROS_PER_SECOND : 1, instant;
    const void **patterns;
    nh_string *strings = out->values;
    char *next = NULL;
    size_t room = 0;
    NH_TRY(nh_read_meanings(call, 1, read_for_printing, out, &patterns, err));
    for (size_t row = 0; row < call->count; row++) {
        const nh_time_pattern *pattern = patterns[row];
        strings[row] = (nh_string){0};
        if (!nh_valid(out->validity, row))
            continue;
        if (__builtin_mul_overflow(NH_ARG(int64_t, call, 0, row), factor, &instant))
            return nh_fail(err, "ARITHMETIC_OVERFLOW", "no timestamp is %s seconds from 1970",
                           nh_arg_label(call, 0, row).text);
        if (NH_UNLIKELY(pattern->has_zone_name))
            NH_TRY(nh_time_pattern_check_zone(pattern, zone, err));
        if (room <= pattern->longest_text) {
            NH_TRY(nh_check_string_size(pattern->longest_text, err));
            room = pattern->longest_text + (row + 1 < call->count ? BLOCK_BYTES : 0);
            NH_TAKE(call->scratch, next, room, err);
        }
        size_t length = nh_time_pattern_print(pattern, zone, instant, next);
        strings[row] = (nh_string){.words = {length, (uintptr_t)next}};
        next += length;
        room -= length;
    }
    for (size_t row = 0; row < call->count; row++)
        if (strings[row].pointer)
            strings[row] = nh_string_view(strings[row].pointer, strings[row].length);
    return NH_OK;
}

static nh_status bind_print(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(bind_pattern(arena, binding, read_for_printing, err));
    const nh_time_pattern *pattern = binding->data;
    if (pattern && !pattern->has_zone_name && binding->arg_types[0]->kind == NH_TIMESTAMP)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return NH_OK;
}

static inline nh_status parse_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_zone *zone = call->settings->zone;
    int64_t local, instant;
    if (!nh_time_pattern_parse(nh_row_meaning(call, row), nh_arg_text(call, 0, row), zone, &local, &instant))
        return nh_fail_row(call, out, row, err, "CANNOT_PARSE_TIMESTAMP",
                           "cannot read %s by the pattern %s; try_to_timestamp gives null instead",
                           nh_arg_label(call, 0, row).text,
                           call->binding->arg_count > 1 ? nh_arg_label(call, 1, row).text : usual_pattern);
    switch (out->type->kind) {
    case NH_DATE: return nh_put_int32(out, row, nh_days_from_micros(nh_wall_time(zone, instant)));
    case NH_TIMESTAMP_NTZ: return NH_PUT(int64_t, out, row, local);
    case NH_TIMESTAMP: return NH_PUT(int64_t, out, row, instant);
    default: return NH_PUT(int64_t, out, row, instant / NH_MICROS_PER_SECOND);
    }
}
NH_KERNEL(parse_times, nh_each_row_reading(call, out, err, 1, read_for_parsing, parse_row))

static nh_status bind_parse(nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->kernel = parse_times;
    NH_TRY(nh_want_type(binding, 0, nh_type_of(NH_STRING), err));
    NH_TRY(bind_pattern(arena, binding, read_for_parsing, err));
    if (binding->data && binding->flags & NH_LENIENT)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return NH_OK;
}

NH_KERNEL(cast_first, nh_run_unary(call, call->binding->data, &call->args[0], out, err))

/* Without a pattern, or from a date or timestamp, it is a cast. */
static nh_status bind_conversion(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *from = binding->arg_types[0];
    if (binding->arg_count > 1 && !nh_type_is_datetime(from))
        return bind_parse(arena, binding, err);
    if (!nh_type_is_datetime(from) && !(nh_type_is_numeric(from) && binding->result->kind == NH_TIMESTAMP))
        NH_TRY(nh_want_type(binding, 0, nh_type_of(NH_STRING), err));
    nh_binding *cast;
    NH_TAKE(arena, cast, 1, err);
    NH_TRY(nh_bind_cast(arena, binding->flags & NH_LENIENT ? &nh_try_cast_function : &nh_cast_function,
                        binding->arg_types[0], binding->result, cast, err));
    binding->flags = cast->flags;
    binding->data = cast;
    binding->kernel = cast_first;
    if (binding->arg_count > 1)
        binding->flags &= ~(unsigned)NH_KEEPS_NULLS;
    return NH_OK;
}

/* Unlike unix_seconds, these round towards zero. */
NH_UNARY_KERNEL(whole_seconds, int64_t, int64_t, a / NH_MICROS_PER_SECOND)
NH_KERNEL(seconds_now,
          (out->encoding = NH_CONSTANT, NH_PUT(int64_t, out, 0, call->settings->now / NH_MICROS_PER_SECOND)))

static nh_status bind_seconds(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *from = binding->arg_count > 0 ? binding->arg_types[0] : NULL;
    if (from && (from->kind == NH_STRING || from->kind == NH_NULL))
        return bind_parse(arena, binding, err);
    binding->flags &= ~(unsigned)NH_MAY_FAIL;
    binding->kernel = from ? whole_seconds : seconds_now;
    return from ? nh_want_timestamp(binding, 0, err) : NH_OK;
}

enum { STRICT = NH_KEEPS_NULLS | NH_MAY_FAIL, TRYING = STRICT | NH_LENIENT };
#define CONVERTS(converting_flags) .flags = converting_flags, .bind = bind_conversion

static const nh_function functions[] = {
    {"date_format", NULL, "date timestamp, 'format string -> string", "The time as text, by a datetime pattern.",
     .flags = STRICT, .kernel = print_times, .bind = bind_print},
    {"from_unixtime", NULL, "timestamp bigint, 'format string? -> string",
     "Seconds since 1970 as text, by a pattern or as yyyy-MM-dd HH:mm:ss.", .flags = STRICT, .kernel = print_times,
     .bind = bind_print},
    {"to_date", NULL, "col any, 'format string? -> date", "The date, read by a pattern or else as a cast reads it.",
     CONVERTS(STRICT)},
    {"to_timestamp", NULL, "col any, 'format string? -> timestamp",
     "The timestamp, read by a pattern or else as a cast reads it.", CONVERTS(STRICT)},
    {"to_timestamp_ltz", NULL, "timestamp any, format string? -> timestamp", "The same.", CONVERTS(STRICT)},
    {"to_timestamp_ntz", NULL, "timestamp any, format string? -> timestamp_ntz", "The same without a zone.",
     CONVERTS(STRICT)},
    {"try_to_date", NULL, "col any, 'format string? -> date", "The date, or null if it cannot be read.",
     CONVERTS(TRYING)},
    {"try_to_timestamp", NULL, "col any, format string? -> timestamp", "The timestamp, or null if it cannot be read.",
     CONVERTS(TRYING)},
    {"unix_timestamp", NULL, "timestamp any?, 'format string? -> bigint",
     "Seconds since 1970: now, at a time, or at text read by a pattern or as yyyy-MM-dd HH:mm:ss.", .flags = STRICT,
     .bind = bind_seconds},
    {"to_unix_timestamp", NULL, "timestamp any, format string? -> bigint", "The same, for a time that is given.",
     .flags = STRICT, .bind = bind_seconds},
};
NH_FAMILY(nh_time_text_functions, "Dates and times as text", functions);
