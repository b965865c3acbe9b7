/* interval.h: intervals of every type in one form, and dates and timestamps moved by them as Java moves them. */
#pragma once
#include "data/calendar.h"
#include "data/type.h"
#include "data/zone.h"

/* Also how a value of NH_INTERVAL is stored. */
typedef struct {
    int64_t micros;
    int32_t days, months;
} nh_interval;

/* The whole days of a day-time interval are days of the calendar, which need not last 24 hours. */
static NH_ALWAYS_INLINE nh_interval nh_interval_load(nh_kind kind, const void *values, size_t slot) {
    if (kind == NH_YEAR_MONTH)
        return (nh_interval){.months = ((const int32_t *)values)[slot]};
    if (kind == NH_INTERVAL)
        return ((const nh_interval *)values)[slot];
    int64_t micros = ((const int64_t *)values)[slot];
    return (nh_interval){.micros = micros % NH_MICROS_PER_DAY, .days = (int32_t)(micros / NH_MICROS_PER_DAY)};
}

/* How many months, or else microseconds, one of the field is. */
static inline int64_t nh_time_field_size(nh_time_field field) {
    static const int64_t sizes[] = {
        12, 1, NH_MICROS_PER_DAY, 3600 * NH_MICROS_PER_SECOND, 60 * NH_MICROS_PER_SECOND, NH_MICROS_PER_SECOND};
    return sizes[field];
}

/* Days since 1970, which may be too many for a date. A day that the month lacks becomes its last. */
static inline int64_t nh_add_months(int32_t days, int32_t months) {
    nh_civil date = nh_civil_from_days(days);
    int64_t month = (int64_t)date.year * 12 + date.month - 1 + months;
    date.year = (int32_t)nh_floor_div(month, 12);
    date.month = (int32_t)nh_floor_mod(month, 12) + 1;
    int32_t last_day = nh_days_in_month(date.year, date.month);
    date.day = date.day < last_day ? date.day : last_day;
    return nh_days_from_civil(date);
}

/* The rest say whether the result fits its type. */

NH_MUST_USE bool nh_interval_multiply(nh_interval interval, int64_t factor, nh_interval *out);
/* By the months and then the days; the microseconds play no part. */
NH_MUST_USE bool nh_date_add(int32_t days, nh_interval interval, int32_t *out);
/* By the months and then the days on the wall clock, and then by the microseconds. NULL is the zone for
 * timestamp_ntz. */
NH_MUST_USE bool nh_timestamp_add(const nh_zone *zone, int64_t instant, nh_interval interval, int64_t *out);

/* As nh_zone_to_instant, but a time that the clocks repeated is read with the offset of `near` if it can be. */
int64_t nh_zone_to_instant_near(const nh_zone *zone, int64_t local, int64_t near);
