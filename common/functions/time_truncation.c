/* time_truncation.c: dates and timestamps cut back to the start of a unit. */
#include "data/scanner.h"
#include "functions/datetime.h"

typedef enum { YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND, NO_UNIT } unit;

static const char *const unit_names[] = {"year yyyy yy", "quarter", "month mm mon", "week",        "day dd", "hour",
                                         "minute",       "second",  "millisecond",  "microsecond", ""};

/* The meaning is a place in unit_names. */
static nh_status read_unit(NH_UNUSED nh_arena *arena, nh_slice name, const void **meaning, NH_UNUSED nh_error *err) {
    size_t found = 0;
    while (found < NO_UNIT && nh_word_position(name, unit_names[found]) < 0)
        found++;
    *meaning = (const void *)&unit_names[found];
    return NH_OK;
}
static NH_ALWAYS_INLINE unit unit_of(const void *meaning) { return (unit)((const char *const *)meaning - unit_names); }
static unit literal_unit(const nh_call *call) { return call->binding->data ? unit_of(call->binding->data) : NO_UNIT; }

/* For the units of a week and more. */
static NH_ALWAYS_INLINE int32_t days_into(unit size, int32_t days) {
    nh_civil date = nh_civil_from_days(days);
    switch (size) {
    case YEAR: return nh_day_of_year(date) - 1;
    case QUARTER: return nh_day_of_year(date) - nh_day_of_year((nh_civil){date.year, (date.month - 1) / 3 * 3 + 1, 1});
    case MONTH: return date.day - 1;
    default: return nh_days_since_monday(days);
    }
}

static NH_ALWAYS_INLINE int64_t micros_into(unit size, int64_t local) {
    switch (size) {
    case MICROSECOND: return 0;
    case MILLISECOND: return nh_floor_mod(local, 1000);
    case SECOND: return nh_floor_mod(local, NH_MICROS_PER_SECOND);
    case MINUTE: return nh_floor_mod(local, nh_time_field_size(NH_MINUTE));
    case HOUR: return nh_floor_mod(local, nh_time_field_size(NH_HOUR));
    case DAY: return nh_floor_mod(local, NH_MICROS_PER_DAY);
    default:
        return nh_floor_mod(local, NH_MICROS_PER_DAY) + days_into(size, nh_days_from_micros(local)) * NH_MICROS_PER_DAY;
    }
}

static NH_ALWAYS_INLINE uint64_t date_step(int size, const void *dates, size_t i, NH_UNUSED const void *b,
                                           NH_UNUSED size_t j, void *target, size_t row) {
    int32_t days = ((const int32_t *)dates)[i];
    ((uint32_t *)target)[row] = (uint32_t)days - (uint32_t)days_into(size, days);
    return 0;
}

static inline nh_status date_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    unit size = unit_of(nh_row_meaning(call, row));
    if (size > WEEK)
        return nh_put_null(call, out, row, err);
    date_step((int)size, call->args[0].values, nh_arg_slot(call, 0, row), NULL, 0, out->values, row);
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status truncate_dates(nh_call *call, nh_vector *out, nh_error *err) {
    switch (literal_unit(call)) {
    case YEAR: nh_unary_loop(call, out, date_step, YEAR); return NH_OK;
    case QUARTER: nh_unary_loop(call, out, date_step, QUARTER); return NH_OK;
    case MONTH: nh_unary_loop(call, out, date_step, MONTH); return NH_OK;
    case WEEK: nh_unary_loop(call, out, date_step, WEEK); return NH_OK;
    default: return nh_each_row_reading(call, out, err, 1, read_unit, date_row);
    }
}
NH_SIMD_KERNEL(date_kernel, truncate_dates(call, out, err))

static NH_ALWAYS_INLINE uint64_t utc_step(int size, const void *times, size_t i, NH_UNUSED const void *b,
                                          NH_UNUSED size_t j, void *target, size_t row) {
    int64_t time = ((const int64_t *)times)[i];
    return nh_trouble_if(__builtin_sub_overflow(time, micros_into(size, time), (int64_t *)target + row));
}

/* Whether a loop for one unit gave every row. */
static NH_ALWAYS_INLINE bool truncate_in_utc(unit size, const nh_call *times, nh_vector *out) {
    switch (size) {
    case YEAR: return !nh_unary_loop(times, out, utc_step, YEAR);
    case QUARTER: return !nh_unary_loop(times, out, utc_step, QUARTER);
    case MONTH: return !nh_unary_loop(times, out, utc_step, MONTH);
    case WEEK: return !nh_unary_loop(times, out, utc_step, WEEK);
    case DAY: return !nh_unary_loop(times, out, utc_step, DAY);
    case HOUR: return !nh_unary_loop(times, out, utc_step, HOUR);
    case MINUTE: return !nh_unary_loop(times, out, utc_step, MINUTE);
    case SECOND: return !nh_unary_loop(times, out, utc_step, SECOND);
    default: return false;
    }
}

/* A start that comes before every timestamp is null. */
static inline nh_status timestamp_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_zone *zone = call->settings->zone;
    unit size = unit_of(nh_row_meaning(call, row));
    int64_t instant = NH_ARG(int64_t, call, 1, row), local = nh_wall_time(zone, instant);
    if (size == NO_UNIT || __builtin_sub_overflow(local, micros_into(size, local), &local))
        return nh_put_null(call, out, row, err);
    return NH_PUT(int64_t, out, row,
                  size < DAY ? nh_instant(zone, local) : nh_zone_to_instant_near(zone, local, instant));
}

static nh_status timestamp_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_call times = {.binding = call->binding, .count = call->count, .args = &call->args[1]};
    if (!call->settings->zone && truncate_in_utc(literal_unit(call), &times, out))
        return NH_OK;
    out->encoding = NH_FLAT;
    return nh_each_row_reading(call, out, err, 0, read_unit, timestamp_row);
}

NH_BIND_RULE(bind_date, nh_bind_meaning(arena, binding, 1, read_unit, 0, err))
NH_BIND_RULE(bind_timestamp, nh_bind_meaning(arena, binding, 0, read_unit, 0, err))

static const nh_function functions[] = {
    {"trunc", NULL, "date date, 'format string -> date",
     "The first day of the year, quarter, month or week; null for another unit.", .flags = NH_KEEPS_NULLS,
     .kernel = date_kernel, .bind = bind_date},
    {"date_trunc", NULL, "'format string, timestamp timestamp -> timestamp",
     "The start of the unit, from year to microsecond; null for another unit.", .flags = NH_KEEPS_NULLS,
     .kernel = timestamp_kernel, .bind = bind_timestamp},
};
NH_FAMILY(nh_time_truncation_functions, "Truncating dates and times", functions);
