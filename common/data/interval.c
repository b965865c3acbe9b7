#include "data/interval.h"

bool nh_interval_multiply(nh_interval interval, int64_t factor, nh_interval *out) {
    return !__builtin_mul_overflow(interval.months, factor, &out->months) &&
           !__builtin_mul_overflow(interval.days, factor, &out->days) &&
           !__builtin_mul_overflow(interval.micros, factor, &out->micros);
}

bool nh_date_add(int32_t days, nh_interval interval, int32_t *out) {
    return !__builtin_add_overflow(interval.months ? nh_add_months(days, interval.months) : days, interval.days, out);
}

int64_t nh_zone_to_instant_near(const nh_zone *zone, int64_t local, int64_t near) {
    int64_t instant;
    if (!__builtin_sub_overflow(local, nh_zone_to_local(zone, near) - near, &instant) &&
        nh_zone_to_local(zone, instant) == local)
        return instant;
    return nh_zone_to_instant(zone, local);
}

static bool move_wall_clock(const nh_zone *zone, int32_t months, int32_t days, int64_t *instant) {
    int64_t local = zone ? nh_zone_to_local(zone, *instant) : *instant;
    int32_t day = nh_days_from_micros(local);
    if (!nh_micros_from_days((months ? nh_add_months(day, months) : day) + days, nh_floor_mod(local, NH_MICROS_PER_DAY),
                             &local))
        return false;
    *instant = zone ? nh_zone_to_instant_near(zone, local, *instant) : local;
    return true;
}

bool nh_timestamp_add(const nh_zone *zone, int64_t instant, nh_interval interval, int64_t *out) {
    return (interval.months == 0 || move_wall_clock(zone, interval.months, 0, &instant)) &&
           (interval.days == 0 || move_wall_clock(zone, 0, interval.days, &instant)) &&
           !__builtin_add_overflow(instant, interval.micros, out);
}
