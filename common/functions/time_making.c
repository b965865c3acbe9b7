/* time_making.c: dates, timestamps and intervals from their fields. */
#include "functions/datetime.h"

/* Fields that are not given are zero. */
static NH_ALWAYS_INLINE int64_t int_arg(const nh_call *call, size_t arg, size_t row) {
    return arg < call->binding->arg_count ? NH_ARG(int32_t, call, arg, row) : 0;
}

/* From hours, minutes and seconds, which start at `first`. */
static NH_ALWAYS_INLINE nh_int128 micros_of_args(const nh_call *call, size_t first, size_t row) {
    int64_t minutes = int_arg(call, first, row) * 60 + int_arg(call, first + 1, row);
    return (nh_int128)minutes * nh_time_field_size(NH_MINUTE) +
           (first + 2 < call->binding->arg_count ? NH_ARG(int64_t, call, first + 2, row) : 0);
}

static nh_status want_seconds(nh_binding *binding, size_t arg, nh_error *err) {
    const nh_type *seconds = nh_type_decimal(NH_MAX_PRECISION_64, NH_MICROS_SCALE);
    return arg < binding->arg_count ? nh_want_type(binding, arg, seconds, err) : NH_OK;
}
NH_BIND_RULE(bind_dt_interval, (binding->result = nh_type_of(NH_DAY_TIME), want_seconds(binding, 3, err)))
NH_BIND_RULE(bind_ym_interval, (binding->result = nh_type_of(NH_YEAR_MONTH), NH_OK))
NH_BIND_RULE(bind_interval, (binding->result = nh_type_of(NH_INTERVAL), want_seconds(binding, 6, err)))

static nh_status bind_timestamp(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(want_seconds(binding, 5, err));
    return binding->arg_count > 6 ? nh_bind_meaning(arena, binding, 6, nh_read_zone, 0, err) : NH_OK;
}

static const char out_of_bounds[] = "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION";

static NH_ALWAYS_INLINE nh_status days_of_args(const nh_call *call, size_t row, int64_t *days, nh_error *err) {
    nh_civil date = {NH_ARG(int32_t, call, 0, row), NH_ARG(int32_t, call, 1, row), NH_ARG(int32_t, call, 2, row)};
    if (!nh_civil_is_valid(date))
        return nh_fail(err, out_of_bounds, "there is no day %d of month %d in the year %d", date.day, date.month,
                       date.year);
    *days = nh_days_from_civil(date);
    return NH_OK;
}

static inline nh_status date_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int64_t days;
    NH_TRY(days_of_args(call, row, &days, err));
    return days == (int32_t)days ? nh_put_int32(out, row, (int32_t)days)
                                 : nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
}
NH_ROW_KERNEL(make_date, date_row)

/* 60 seconds are the start of the next minute. */
static NH_ALWAYS_INLINE nh_status put_timestamp(const nh_zone *zone, nh_call *call, size_t row, nh_vector *out,
                                                nh_error *err) {
    int64_t days, local, hour = int_arg(call, 3, row), minute = int_arg(call, 4, row);
    int64_t micros = NH_ARG(int64_t, call, 5, row);
    NH_TRY(days_of_args(call, row, &days, err));
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 || micros > nh_time_field_size(NH_MINUTE))
        return nh_fail(err,
                       micros / NH_MICROS_PER_SECOND == 60 && micros % NH_MICROS_PER_SECOND > 0
                           ? "INVALID_FRACTION_OF_SECOND"
                           : out_of_bounds,
                       "there is no time %d:%d:%s", (int)hour, (int)minute, nh_arg_label(call, 5, row).text);
    if (!nh_micros_from_days(days, (int64_t)micros_of_args(call, 3, row), &local))
        return nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
    return NH_PUT(int64_t, out, row, nh_instant(zone, local));
}
static inline nh_status timestamp_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_timestamp(nh_zone_for(call, out->type), call, row, out, err);
}
static inline nh_status zoned_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_timestamp(nh_row_meaning(call, row), call, row, out, err);
}
NH_KERNEL(make_timestamp, call->binding->arg_count > 6 ? nh_each_row_reading(call, out, err, 6, nh_read_zone, zoned_row)
                                                       : nh_each_row(call, out, err, timestamp_row))

static inline nh_status interval_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_interval *made = (nh_interval *)out->values + row;
    bool overflows = __builtin_add_overflow(int_arg(call, 0, row) * 12, int_arg(call, 1, row), &made->months) ||
                     __builtin_add_overflow(int_arg(call, 2, row) * 7, int_arg(call, 3, row), &made->days) ||
                     __builtin_add_overflow(micros_of_args(call, 4, row), 0, &made->micros);
    return overflows ? nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err) : NH_OK;
}
NH_ROW_KERNEL(make_interval, interval_row)

static inline nh_status dt_interval_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_int128 micros = (nh_int128)int_arg(call, 0, row) * NH_MICROS_PER_DAY + micros_of_args(call, 1, row);
    return nh_put_interval(call, out, row, micros, err);
}
NH_ROW_KERNEL(make_dt_interval, dt_interval_row)

static inline nh_status ym_interval_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return nh_put_interval(call, out, row, int_arg(call, 0, row) * 12 + int_arg(call, 1, row), err);
}
NH_ROW_KERNEL(make_ym_interval, ym_interval_row)

enum { STRICT = NH_KEEPS_NULLS | NH_MAY_FAIL, TRYING = NH_KEEPS_NULLS | NH_LENIENT };
#define FIELDS "years int, months int, days int, hours int, mins int, secs any"
#define TIMESTAMP_MAKER(made_flags) .flags = made_flags, .kernel = make_timestamp, .bind = bind_timestamp
#define UNITS "years int?, months int?, weeks int?, days int?, hours int?, mins int?, secs any? -> any"

static const nh_function functions[] = {
    {"make_date", NULL, "year int, month int, day int -> date", "The date.", .flags = STRICT, .kernel = make_date},
    {"make_timestamp", "make_timestamp_ltz", FIELDS ", timezone string? -> timestamp",
     "The timestamp, in that zone or the session's.", TIMESTAMP_MAKER(STRICT)},
    {"make_timestamp_ntz", NULL, FIELDS " -> timestamp_ntz", "The timestamp without a zone.", TIMESTAMP_MAKER(STRICT)},
    {"try_make_timestamp", "try_make_timestamp_ltz", FIELDS ", timezone string? -> timestamp",
     "The timestamp, or null if there is none.", TIMESTAMP_MAKER(TRYING | NH_MAY_FAIL)},
    {"try_make_timestamp_ntz", NULL, FIELDS " -> timestamp_ntz",
     "The timestamp without a zone, or null if there is none.", TIMESTAMP_MAKER(TRYING)},
    {"make_interval", NULL, UNITS, "An interval of months, days and microseconds.", .flags = STRICT,
     .kernel = make_interval, .bind = bind_interval},
    {"try_make_interval", NULL, UNITS, "The same, or null on overflow.", .flags = TRYING, .kernel = make_interval,
     .bind = bind_interval},
    {"make_dt_interval", NULL, "days int?, hours int?, mins int?, secs any? -> any", "A day-time interval.",
     .flags = STRICT, .kernel = make_dt_interval, .bind = bind_dt_interval},
    {"make_ym_interval", NULL, "years int?, months int? -> any", "A year-month interval.", .flags = STRICT,
     .kernel = make_ym_interval, .bind = bind_ym_interval},
};
NH_FAMILY(nh_time_making_functions, "Making dates, times and intervals", functions);
