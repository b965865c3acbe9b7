/* time_arithmetic.c: functions that move dates and timestamps, or measure between them. */
#include "data/scanner.h"
#include "data/time_pattern.h"
#include "functions/datetime.h"
#include <math.h>

static nh_status bind_days(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_types[1]->kind == NH_STRING)
        binding->arg_types[1] = nh_type_of(NH_INT32);
    return nh_want_days(binding, 1, err);
}

static inline nh_status add_months_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int64_t days = nh_add_months(NH_ARG(int32_t, call, 0, row), NH_ARG(int32_t, call, 1, row));
    return days == (int32_t)days ? nh_put_int32(out, row, (int32_t)days)
                                 : nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
}
NH_ROW_KERNEL(add_months, add_months_row)

static NH_ALWAYS_INLINE int64_t month_number(nh_civil date) { return (int64_t)date.year * 12 + date.month; }

/* The same day of two months, or the last of both, are whole months apart; otherwise a month has 31 days. */
static inline nh_status months_between_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    const nh_zone *zone = call->settings->zone;
    nh_civil dates[2];
    int64_t seconds[2];
    bool both_last = true;
    for (size_t arg = 0; arg < 2; arg++) {
        int64_t instant = NH_ARG(int64_t, call, arg, row), local = nh_wall_time(zone, instant), midnight;
        int32_t days = nh_days_from_micros(local);
        int64_t micros = zone && nh_micros_from_days(days, 0, &midnight) ? instant - nh_zone_to_instant(zone, midnight)
                                                                         : nh_floor_mod(local, NH_MICROS_PER_DAY);
        dates[arg] = nh_civil_from_days(days);
        seconds[arg] = dates[arg].day * NH_SECONDS_PER_DAY + micros / NH_MICROS_PER_SECOND;
        both_last &= dates[arg].day == nh_days_in_month(dates[arg].year, dates[arg].month);
    }
    double months = (double)(month_number(dates[0]) - month_number(dates[1]));
    if (dates[0].day == dates[1].day || both_last)
        return NH_PUT(double, out, row, months);
    months += (double)(seconds[0] - seconds[1]) / (double)(31 * NH_SECONDS_PER_DAY);
    bool rounds = call->binding->arg_count < 3 || NH_ARG(bool, call, 2, row);
    return NH_PUT(double, out, row, rounds ? floor(months * 1e8 + 0.5) / 1e8 : months);
}
NH_ROW_KERNEL(months_between, months_between_row)

/* The meaning is a place in nh_day_names. */
static nh_status read_day(NH_UNUSED nh_arena *arena, nh_slice name, const void **meaning, nh_error *err) {
    for (size_t day = 0; day < NH_COUNT_OF(nh_day_names); day++) {
        bool is_short = name.size == 2 || name.size == 3;
        *meaning = (const void *)&nh_day_names[day];
        if (is_short ? strncasecmp(name.data, nh_day_names[day], name.size) == 0 : nh_is_word(name, nh_day_names[day]))
            return NH_OK;
    }
    return nh_fail(err, "ILLEGAL_DAY_OF_WEEK", "'%.*s' is not a day of the week", (int)name.size, name.data);
}

static inline nh_status next_day_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    int32_t days = NH_ARG(int32_t, call, 0, row);
    int32_t wanted = (int32_t)((const char *const *)nh_row_meaning(call, row) - nh_day_names);
    return NH_PUT(uint32_t, out, row, (uint32_t)days + 1 + (uint32_t)(wanted + 6 - nh_days_since_monday(days)) % 7);
}
NH_KERNEL(next_day, nh_each_row_reading(call, out, err, 1, read_day, next_day_row))
NH_BIND_RULE(bind_next_day, nh_bind_meaning(arena, binding, 1, read_day, NH_MAY_FAIL, err))

/* timestampadd and timestampdiff. */

static const nh_interval units[] = {{.months = 12},   {.months = 3},          {.months = 1},        {.days = 7},
                                    {.days = 1},      {.micros = 3600000000}, {.micros = 60000000}, {.micros = 1000000},
                                    {.micros = 1000}, {.micros = 1},          {.days = 1}};

static nh_status bind_unit(nh_binding *binding, size_t unit_count, nh_error *err) {
    static const char names[] = "year quarter month week day hour minute second millisecond microsecond dayofyear";
    const nh_vector *name = nh_constant_arg(binding, 0);
    int unit = name ? nh_word_position(nh_string_slice(name->values), names) : -1;
    if (unit < 0 || (size_t)unit >= unit_count)
        return nh_fail_binding(
            binding, err, "INVALID_PARAMETER_VALUE.DATETIME_UNIT",
            "the unit is one of year, quarter, month, week, day, hour, minute, second, millisecond and microsecond");
    binding->data = &units[unit];
    return NH_OK;
}

static inline nh_status timestamp_add_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_interval step;
    if (nh_interval_multiply(*(const nh_interval *)call->binding->data, NH_ARG(int64_t, call, 1, row), &step) &&
        nh_timestamp_add(nh_zone_for(call, out->type), NH_ARG(int64_t, call, 2, row), step,
                         (int64_t *)out->values + row))
        return NH_OK;
    return nh_fail(err, "DATETIME_OVERFLOW", "cannot add %s of the unit %s to %s", nh_arg_label(call, 1, row).text,
                   nh_arg_label(call, 0, row).text, nh_arg_label(call, 2, row).text);
}
NH_ROW_KERNEL(timestamp_add, timestamp_add_row)

static nh_status bind_timestamp_add(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_want_timestamp(binding, 2, err));
    binding->result = binding->arg_types[2];
    return bind_unit(binding, NH_COUNT_OF(units), err);
}

static NH_ALWAYS_INLINE int64_t whole_months(int64_t start, int64_t end) {
    int32_t first = nh_days_from_micros(start), last = nh_days_from_micros(end);
    int64_t later_in_day = nh_floor_mod(end, NH_MICROS_PER_DAY) - nh_floor_mod(start, NH_MICROS_PER_DAY);
    last += (last < first && later_in_day > 0) - (last > first && later_in_day < 0);
    nh_civil from = nh_civil_from_days(first), to = nh_civil_from_days(last);
    return ((month_number(to) - month_number(from)) * 32 + to.day - from.day) / 32;
}

static inline nh_status timestamp_diff_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_interval *unit = call->binding->data;
    const nh_zone *zone = call->settings->zone;
    int64_t start = nh_wall_time(zone, NH_ARG(int64_t, call, 1, row));
    int64_t end = nh_wall_time(zone, NH_ARG(int64_t, call, 2, row)), micros;
    if (unit->months > 0)
        return NH_PUT(int64_t, out, row, (int32_t)whole_months(start, end) / unit->months);
    int64_t size = unit->days * NH_MICROS_PER_DAY + unit->micros;
    if (NH_UNLIKELY(__builtin_sub_overflow(end, start, &micros)))
        return nh_put_interval(call, out, row, ((nh_int128)end - start) / size, err);
    return NH_PUT(int64_t, out, row, micros / size);
}
NH_ROW_KERNEL(timestamp_diff, timestamp_diff_row)

static nh_status bind_timestamp_diff(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(bind_unit(binding, NH_COUNT_OF(units) - 1, err));
    if (((const nh_interval *)binding->data)->micros != 1)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return NH_OK;
}

enum { STRICT = NH_KEEPS_NULLS | NH_MAY_FAIL };

static const nh_function functions[] = {
    {"date_add", "dateadd", "start date, days any -> date", "The date so many days later.", .flags = NH_KEEPS_NULLS,
     .kernel = nh_add_days_kernel, .bind = bind_days},
    {"date_sub", NULL, "start date, days any -> date", "The date so many days earlier.", .flags = NH_KEEPS_NULLS,
     .kernel = nh_subtract_days_kernel, .bind = bind_days},
    {"datediff", "date_diff", "end date, start date -> int", "The number of days from start to end.",
     .flags = NH_KEEPS_NULLS, .kernel = nh_count_days_kernel},
    {"add_months", NULL, "start date, months int -> date", "The same day so many months later, or that month's last.",
     .flags = STRICT, .kernel = add_months},
    {"months_between", NULL, "date1 timestamp, date2 timestamp, roundOff boolean? -> double",
     "The months from date2 to date1, to eight places unless roundOff is false.", .flags = NH_KEEPS_NULLS,
     .kernel = months_between},
    {"next_day", NULL, "date date, 'dayOfWeek string -> date", "The first later date that is that day of the week.",
     .flags = STRICT, .kernel = next_day, .bind = bind_next_day},
    {"timestampadd", "timestamp_add", "'unit string, quantity bigint, ts any -> any",
     "The timestamp so many units later.", .flags = STRICT, .kernel = timestamp_add, .bind = bind_timestamp_add},
    {"timestampdiff", "timestamp_diff", "'unit string, start timestamp, end timestamp -> bigint",
     "The number of whole units from start to end.", .flags = STRICT, .kernel = timestamp_diff,
     .bind = bind_timestamp_diff},
};
NH_FAMILY(nh_time_arithmetic_functions, "Arithmetic on dates and times", functions);
