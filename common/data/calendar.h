/* calendar.h: the proleptic Gregorian calendar, with a year 0, on days and microseconds since 1970. */
#pragma once
#include "base/compiler.h"

#define NH_MICROS_PER_SECOND INT64_C(1000000)
#define NH_SECONDS_PER_DAY INT64_C(86400)
#define NH_MICROS_PER_DAY (NH_SECONDS_PER_DAY * NH_MICROS_PER_SECOND)

typedef struct {
    int32_t year, month, day; /* Months and days count from 1. */
} nh_civil;

/* The divisor is positive. */
static inline int64_t nh_floor_div(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0); }
static inline int64_t nh_floor_mod(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline bool nh_is_leap_year(int32_t year) { return (year & (year % 100 == 0 ? 15 : 3)) == 0; }
static inline int32_t nh_days_in_month(int32_t year, int32_t month) {
    return month == 2 ? 28 + nh_is_leap_year(year) : 30 + ((month + month / 8) & 1);
}
static inline bool nh_civil_is_valid(nh_civil date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= nh_days_in_month(date.year, date.month);
}

/* The conversions let years start in March, which puts the leap day last and makes five months 153 days. */
enum { NH_DAYS_PER_400_YEARS = 146097, NH_DAYS_PER_4_YEARS = 1461, NH_DAYS_FROM_MARCH_0_TO_1970 = 719468 };

static inline int64_t nh_days_from_civil(nh_civil date) {
    int64_t year = (int64_t)date.year - (date.month <= 2);
    int32_t month = date.month > 2 ? date.month - 3 : date.month + 9;
    int64_t leap_days = nh_floor_div(year, 4) - nh_floor_div(year, 100) + nh_floor_div(year, 400);
    return year * 365 + leap_days + (153 * month + 2) / 5 + date.day - 1 - NH_DAYS_FROM_MARCH_0_TO_1970;
}

/* This and the next two keep to 32 bits and have no branch, so that loops over them can be vectorised. */
static NH_ALWAYS_INLINE nh_civil nh_civil_from_days(int32_t days) {
    /* The smallest date is so many days into the 400 years that start in March of FIRST_YEAR. */
    enum { FIRST_YEAR = -5878000, FIRST_DAY = 131235 };
    uint32_t elapsed = (uint32_t)days - (uint32_t)INT32_MIN;
    uint32_t quarter_days = 4 * (elapsed % NH_DAYS_PER_400_YEARS + FIRST_DAY) + 3;
    uint32_t century = elapsed / NH_DAYS_PER_400_YEARS * 4 + quarter_days / NH_DAYS_PER_400_YEARS;
    uint32_t in_century = quarter_days % NH_DAYS_PER_400_YEARS | 3;
    int32_t year = (int32_t)(century * 100 + in_century / NH_DAYS_PER_4_YEARS) + FIRST_YEAR;
    int32_t day = (int32_t)(in_century % NH_DAYS_PER_4_YEARS / 4);
    int32_t month = (5 * day + 2) / 153;
    return (nh_civil){year + (month >= 10), month < 10 ? month + 3 : month - 9, day - (153 * month + 2) / 5 + 1};
}

/* From 1. */
static NH_ALWAYS_INLINE int32_t nh_day_of_year(nh_civil date) {
    return (367 * date.month - 362) / 12 + date.day - (date.month > 2) * (2 - nh_is_leap_year(date.year));
}

/* 0 is Monday. */
static NH_ALWAYS_INLINE int32_t nh_days_since_monday(int32_t days) {
    return (int32_t)((((uint32_t)days - (uint32_t)INT32_MIN) % 7 + 1) % 7);
}

/* 0 is Sunday. */
static inline int32_t nh_weekday(int64_t days) { return (int32_t)nh_floor_mod(days + 4, 7); }
static inline int32_t nh_days_from_micros(int64_t local) { return (int32_t)nh_floor_div(local, NH_MICROS_PER_DAY); }

/* The largest and smallest values stand for the infinities that a warehouse may hold. */
static inline bool nh_is_infinite_date(int32_t days) { return days == INT32_MAX || days == INT32_MIN; }
static inline bool nh_is_infinite_time(int64_t micros) { return micros == INT64_MAX || micros == INT64_MIN; }

/* The time so many microseconds into a day. False if no timestamp can hold it. */
static inline bool nh_micros_from_days(int64_t days, int64_t micros, int64_t *local) {
    return !__builtin_add_overflow((nh_int128)days * NH_MICROS_PER_DAY, micros, local);
}
