/* time_clocks.c: the present, the time in other zones, and counts since 1970. */
#include "functions/cast.h"
#include "functions/datetime.h"
#include <math.h>

static nh_status present(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    int64_t now = call->settings->now, local = nh_wall_time(call->settings->zone, now);
    out->encoding = NH_CONSTANT;
    if (out->type->kind == NH_DATE)
        return nh_put_int32(out, 0, nh_days_from_micros(local));
    return NH_PUT(int64_t, out, 0, out->type->kind == NH_TIMESTAMP ? now : local);
}

static nh_status zone_name(nh_call *call, nh_vector *out, nh_error *err) {
    out->encoding = NH_CONSTANT;
    return nh_put_text(call, out, 0, nh_slice_of(nh_zone_name(call->settings->zone)), err);
}

static inline nh_status from_utc_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    return NH_PUT(int64_t, out, row, nh_wall_time(nh_row_meaning(call, row), NH_ARG(int64_t, call, 0, row)));
}
static inline nh_status to_utc_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    return NH_PUT(int64_t, out, row, nh_instant(nh_row_meaning(call, row), NH_ARG(int64_t, call, 0, row)));
}
NH_KERNEL(from_utc, nh_each_row_reading(call, out, err, 1, nh_read_zone, from_utc_row))
NH_KERNEL(to_utc, nh_each_row_reading(call, out, err, 1, nh_read_zone, to_utc_row))
NH_BIND_RULE(bind_zone, nh_bind_meaning(arena, binding, 1, nh_read_zone, NH_MAY_FAIL, err))

static nh_status convert_zone(nh_call *call, nh_vector *out, nh_error *err) {
    size_t time_arg = call->binding->arg_count - 1;
    const void **sources, **targets;
    NH_TRY(nh_read_meanings(call, 0, nh_read_zone, out, &sources, err));
    NH_TRY(nh_read_meanings(call, time_arg - 1, nh_read_zone, out, &targets, err));
    for (size_t row = 0; row < call->count; row++) {
        const nh_zone *source = time_arg == 2 ? sources[row] : call->settings->zone;
        ((int64_t *)out->values)[row] =
            nh_wall_time(targets[row], nh_instant(source, NH_ARG(int64_t, call, time_arg, row)));
    }
    return NH_OK;
}

static nh_status bind_convert_zone(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    size_t time_arg = binding->arg_count - 1;
    NH_TRY(nh_want_type(binding, time_arg - 1, nh_type_of(NH_STRING), err));
    return nh_want_type(binding, time_arg, nh_type_of(NH_TIMESTAMP_NTZ), err);
}

/* Spark casts nothing but NULL for these. */
static nh_status require_kinds(nh_binding *binding, nh_kind first, nh_kind last, nh_error *err) {
    nh_kind kind = binding->arg_types[0]->kind;
    if (kind == NH_NULL)
        binding->arg_types[0] = nh_type_of(first);
    else if (kind < first || kind > last)
        return nh_fail_arg_type(binding, 0,
                                first == last      ? nh_type_label(nh_type_of(first)).text
                                : last == NH_INT64 ? "an integer"
                                                   : "a number",
                                err);
    return NH_OK;
}
NH_BIND_RULE(bind_date, require_kinds(binding, NH_DATE, NH_DATE, err))
NH_BIND_RULE(bind_timestamp, require_kinds(binding, NH_TIMESTAMP, NH_TIMESTAMP, err))

NH_UNARY_KERNEL(to_seconds, int64_t, int64_t, nh_floor_div(a, NH_MICROS_PER_SECOND))
NH_UNARY_KERNEL(to_millis, int64_t, int64_t, nh_floor_div(a, 1000))

static NH_ALWAYS_INLINE nh_status put_scaled(int64_t factor, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return __builtin_mul_overflow(NH_ARG(int64_t, call, 0, row), factor, (int64_t *)out->values + row)
               ? nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err)
               : NH_OK;
}
static inline nh_status millis_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_scaled(1000, call, row, out, err);
}
static inline nh_status seconds_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_scaled(NH_MICROS_PER_SECOND, call, row, out, err);
}
NH_ROW_KERNEL(from_millis, millis_row)
NH_ROW_KERNEL(from_seconds, seconds_row)

static inline nh_status decimal_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_int128 micros, rest;
    bool fits = nh_decimal_divide_whole(nh_arg_exact(call, 0, row), NH_MICROS_SCALE,
                                        nh_powers_of_ten[call->args[0].type->scale], 0, &micros, &rest);
    return fits && rest == 0 && micros == (int64_t)micros
               ? nh_put_exact(out, row, micros)
               : nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
}
NH_ROW_KERNEL(from_decimal, decimal_row)

/* As in Spark, seconds that are too many give the last or first timestamp. */
static inline nh_status floating_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    double seconds = nh_arg_floating(call, 0, row), micros = seconds * (double)NH_MICROS_PER_SECOND;
    if (!isfinite(seconds))
        return nh_put_null(call, out, row, err);
    return NH_PUT(int64_t, out, row, fabs(micros) < 0x1p63 ? (int64_t)micros : micros > 0 ? INT64_MAX : INT64_MIN);
}
NH_ROW_KERNEL(from_floating, floating_row)

static nh_status bind_count(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_kinds(binding, NH_INT8, NH_INT64, err));
    binding->arg_types[0] = nh_type_of(NH_INT64);
    return NH_OK;
}

static nh_status bind_seconds(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_kinds(binding, NH_INT8, NH_DECIMAL, err));
    const nh_type *type = binding->arg_types[0];
    binding->kernel = nh_type_is_integer(type) ? from_seconds : nh_type_is_float(type) ? from_floating : from_decimal;
    if (nh_type_is_float(type))
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return nh_type_is_integer(type) ? bind_count(arena, binding, err) : NH_OK;
}

enum { STRICT = NH_KEEPS_NULLS | NH_MAY_FAIL };
#define IN_ZONE "timestamp timestamp, 'tz string -> timestamp"
#define COUNTS(counting_kernel) .flags = NH_KEEPS_NULLS, .kernel = counting_kernel

static const nh_function functions[] = {
    {"current_date", "curdate", "-> date", "The date when the action started.", .kernel = present},
    {"current_timestamp", "now", "-> timestamp", "When the action started.", .kernel = present},
    {"localtimestamp", NULL, "-> timestamp_ntz", "The same on the session's clock.", .kernel = present},
    {"current_timezone", NULL, "-> string", "The name of the session's zone.", .kernel = zone_name},
    {"from_utc_timestamp", NULL, IN_ZONE, "What clocks in the zone show at that time in UTC.", .flags = STRICT,
     .kernel = from_utc, .bind = bind_zone},
    {"to_utc_timestamp", NULL, IN_ZONE, "The time in UTC when clocks in the zone show that time.", .flags = STRICT,
     .kernel = to_utc, .bind = bind_zone},
    {"convert_timezone", NULL, "sourceTz string, targetTz any, sourceTs any? -> timestamp_ntz",
     "A time in one zone as a time in another. With two arguments, the source is the session's zone.", .flags = STRICT,
     .kernel = convert_zone, .bind = bind_convert_zone},
    {"unix_date", NULL, "col any -> int", "A date as days since 1970.", COUNTS(nh_relabel_kernel), .bind = bind_date},
    {"unix_seconds", NULL, "col any -> bigint", "A timestamp as seconds since 1970.", COUNTS(to_seconds),
     .bind = bind_timestamp},
    {"unix_millis", NULL, "col any -> bigint", "A timestamp as milliseconds since 1970.", COUNTS(to_millis),
     .bind = bind_timestamp},
    {"unix_micros", NULL, "col any -> bigint", "A timestamp as microseconds since 1970.", COUNTS(nh_relabel_kernel),
     .bind = bind_timestamp},
    {"date_from_unix_date", NULL, "days int -> date", "The date so many days after 1970 began.",
     COUNTS(nh_relabel_kernel)},
    {"timestamp_seconds", NULL, "col any -> timestamp", "The timestamp so many seconds after 1970 began.",
     .flags = STRICT, .bind = bind_seconds},
    {"timestamp_millis", NULL, "col any -> timestamp", "The same from milliseconds.", .flags = STRICT,
     .kernel = from_millis, .bind = bind_count},
    {"timestamp_micros", NULL, "col any -> timestamp", "The same from microseconds.", COUNTS(nh_relabel_kernel),
     .bind = bind_count},
};
NH_FAMILY(nh_time_clock_functions, "Clocks and zones", functions);
