/* time_pattern_print.c: a time as the text that a pattern describes. */
#include "data/calendar.h"
#include "data/digits.h"
#include "data/time_pattern.h"

typedef struct {
    const nh_zone *zone;
    int32_t offset; /* In seconds. */
    int32_t days;
    nh_civil date;
    uint32_t hour, minute, second, micros;
} moment;

static char *put_name(char *out, const char *name, bool is_short) {
    size_t size = is_short ? 3 : strlen(name);
    return mempcpy(out, name, size);
}

/* For values below 100 and counts of 1 or 2. */
static NH_ALWAYS_INLINE char *put_small(char *out, uint32_t value, size_t count) {
    return count == 2 || value >= 10 ? nh_put_digits(out, value, 2) : nh_put_digits(out, value, 1);
}

static NH_ALWAYS_INLINE char *put_year(char *out, int32_t year, size_t count) {
    uint32_t magnitude = (uint32_t)nh_magnitude(year);
    if (count == 4 && year >= 0 && year <= 9999)
        return nh_put_digits(out, magnitude, 4);
    if (count == 2)
        return nh_put_digits(out, magnitude % 100, 2);
    if (year < 0 || (count >= 4 && year >= nh_powers_of_ten[count]))
        *out++ = year < 0 ? '-' : '+';
    return nh_put_number(out, magnitude, count);
}

static char *put_quarter(char *out, int32_t month, size_t count) {
    static const char *const names[] = {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"};
    uint32_t quarter = (uint32_t)(month + 2) / 3;
    if (count == 4)
        return put_name(out, names[quarter - 1], false);
    if (count == 3)
        *out++ = 'Q';
    return put_small(out, quarter, count);
}

static char *put_fraction(char *out, uint32_t micros, size_t count) {
    nh_put_digits(out, micros * UINT64_C(1000), 9);
    return out + count;
}

/* `style` is the count of X: +HH[mm], +HHmm, +HH:mm, +HHmm[ss] or +HH:mm[:ss]; 0 is +H[:mm[:ss]]. */
static char *put_offset(char *out, int32_t offset, size_t style) {
    uint32_t seconds = (uint32_t)nh_magnitude(offset);
    const uint32_t fields[] = {seconds / 60 % 60, seconds % 60};
    bool has_colons = style == 0 || style == 3 || style == 5;
    size_t count = (style == 0 || style >= 4) && fields[1] > 0 ? 2 : style >= 2 || fields[0] > 0;
    *out++ = offset < 0 ? '-' : '+';
    out = put_small(out, seconds / 3600, style == 0 ? 1 : 2);
    for (size_t i = 0; i < count; i++) {
        *out = ':';
        out = put_small(out + has_colons, fields[i], 2);
    }
    return out;
}

static char *put_zone(char *out, const nh_time_pattern_part *part, const moment *time) {
    size_t count = part->count;
    if (part->letter == 'V' || part->letter == 'z') {
        bool is_long = part->letter == 'z' && count == 4 && !time->zone;
        return put_name(out, is_long ? "Coordinated Universal Time" : nh_zone_name(time->zone), false);
    }
    if (part->letter == 'O' || (part->letter == 'Z' && count == 4)) {
        out = put_name(out, "GMT", false);
        return time->offset == 0 ? out : put_offset(out, time->offset, count == 4 ? 5 : 0);
    }
    if (part->letter == 'Z' && count < 4)
        return put_offset(out, time->offset, 2);
    return time->offset == 0 && part->letter != 'x' ? put_name(out, "Z", false) : put_offset(out, time->offset, count);
}

static NH_ALWAYS_INLINE char *put_part(char *out, const nh_time_pattern_part *part, const moment *time,
                                       const nh_time_pattern *pattern) {
    static const char *const eras[] = {"BC", "AD", "Before Christ", "Anno Domini"};
    size_t count = part->count;
    nh_civil date = time->date;
    switch (part->letter) {
    case '[':
    case ']':
    case '\'':
        for (size_t i = 0; i < part->text.size; i++)
            out[i] = part->text.data[i];
        return out + part->text.size;
    case 'G': return put_name(out, eras[(date.year > 0) + 2 * (count == 4)], false);
    case 'y': return put_year(out, pattern->has_era && date.year <= 0 ? 1 - date.year : date.year, count);
    case 'Q':
    case 'q': return put_quarter(out, date.month, count);
    case 'M':
    case 'L':
        return count <= 2 ? put_small(out, (uint32_t)date.month, count)
                          : put_name(out, nh_month_names[date.month - 1], count == 3);
    case 'D': return nh_put_number(out, (uint64_t)nh_day_of_year(date), count);
    case 'd': return put_small(out, (uint32_t)date.day, count);
    case 'E': return put_name(out, nh_day_names[nh_days_since_monday(time->days)], count < 4);
    case 'F': return put_small(out, (uint32_t)(date.day - 1) % 7 + 1, 1);
    case 'a': return put_name(out, time->hour < 12 ? "AM" : "PM", false);
    case 'H': return put_small(out, time->hour, count);
    case 'k': return put_small(out, (time->hour + 23) % 24 + 1, count);
    case 'K': return put_small(out, time->hour % 12, count);
    case 'h': return put_small(out, (time->hour + 11) % 12 + 1, count);
    case 'm': return put_small(out, time->minute, count);
    case 's': return put_small(out, time->second, count);
    case 'S': return put_fraction(out, time->micros, pattern->keeps_micros && time->micros % 1000 ? 6 : count);
    default: return put_zone(out, part, time);
    }
}

nh_status nh_time_pattern_check_zone(const nh_time_pattern *pattern, const nh_zone *zone, nh_error *err) {
    int32_t offset;
    if (!pattern->has_zone_name || nh_zone_parse_offset(nh_slice_of(nh_zone_name(zone)), &offset))
        return NH_OK;
    return nh_fail(err, "UNSUPPORTED_FEATURE", "the pattern letter z cannot name the zone %s; use VV or XXX",
                   nh_zone_name(zone));
}

size_t nh_time_pattern_print(const nh_time_pattern *pattern, const nh_zone *zone, int64_t instant, char *out) {
    int64_t local = zone ? nh_zone_to_local(zone, instant) : instant;
    uint64_t micros = (uint64_t)nh_floor_mod(local, NH_MICROS_PER_DAY);
    uint32_t seconds = (uint32_t)(micros / NH_MICROS_PER_SECOND);
    int32_t days = nh_days_from_micros(local);
    moment time = {.zone = zone,
                   .offset = (int32_t)((local - instant) / NH_MICROS_PER_SECOND),
                   .days = days,
                   .date = nh_civil_from_days(days),
                   .hour = seconds / 3600,
                   .minute = seconds / 60 % 60,
                   .second = seconds % 60,
                   .micros = (uint32_t)(micros % NH_MICROS_PER_SECOND)};
    char *end = out;
    for (size_t i = 0, count = pattern->count; i < count; i++)
        end = put_part(end, &pattern->parts[i], &time, pattern);
    return (size_t)(end - out);
}
