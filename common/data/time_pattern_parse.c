/* time_pattern_parse.c: reads a time by a pattern, as strictly as Java does. The parts fill in fields, which must agree
 * where they overlap. */
#include "data/calendar.h"
#include "data/scanner.h"
#include "data/time_pattern.h"
#include <ctype.h>

typedef enum {
    ERA,
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HALF_DAY,
    HOUR_OF_HALF,
    HOUR,
    MINUTE,
    SECOND,
    MICROS,
    OFFSET,
    FIELD_COUNT
} field;

typedef struct {
    nh_scanner in;
    int32_t values[FIELD_COUNT];
    unsigned seen; /* A bit for each field. */
    const nh_zone *zone;
} reading;

static NH_ALWAYS_INLINE bool has(const reading *r, field which) { return r->seen >> which & 1; }

static NH_ALWAYS_INLINE bool set(reading *r, field which, int32_t value) {
    bool agrees = !has(r, which) || r->values[which] == value;
    r->values[which] = value;
    r->seen |= 1U << which;
    return agrees;
}

static NH_ALWAYS_INLINE size_t count_digits(nh_scanner in, size_t most) {
    size_t count = 0;
    for (; count < most && nh_scan_at_digit(&in); in.at++)
        count++;
    return count;
}

/* Takes exactly so many. */
static NH_ALWAYS_INLINE bool take_digits(nh_scanner *in, size_t count, int32_t *out) {
    if (nh_scan_rest(*in).size < count)
        return false;
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned digit = (unsigned char)(in->at[i] - '0');
        value = value * 10 + digit;
        if (digit > 9 || value > INT32_MAX)
            return false;
    }
    in->at += count;
    *out = (int32_t)value;
    return true;
}

/* How many digits a number of no fixed width takes. */
static NH_ALWAYS_INLINE size_t free_width(const reading *r, const nh_time_pattern_part *part, size_t most) {
    size_t count = count_digits(r->in, most + part->reserved);
    return count > (size_t)part->count + part->reserved ? count - part->reserved : part->count;
}

enum { MOST_DIGITS = 19 };

/* A value of `wrap` means zero. */
static NH_ALWAYS_INLINE bool read_number(reading *r, const nh_time_pattern_part *part, field which, int32_t least,
                                         int32_t most, int32_t wrap) {
    int32_t value;
    bool found = part->count == 2 && which != DAY_OF_YEAR
                     ? take_digits(&r->in, 2, &value)
                     : take_digits(&r->in, free_width(r, part, part->count == 1 ? MOST_DIGITS : 3), &value);
    return found && value >= least && value <= most && set(r, which, value == wrap ? 0 : value);
}

/* From four letters on, a year with more digits than letters has a sign. */
static NH_ALWAYS_INLINE bool read_year(reading *r, const nh_time_pattern_part *part) {
    int32_t year;
    if (part->count == 2)
        return take_digits(&r->in, 2, &year) && set(r, YEAR, 2000 + year);
    bool plus = nh_scan_byte(&r->in, '+'), minus = !plus && nh_scan_byte(&r->in, '-');
    size_t width = free_width(r, part, MOST_DIGITS);
    if (!take_digits(&r->in, width, &year) || (minus ? year == 0 : plus != (part->count >= 4 && width > part->count)))
        return false;
    return set(r, YEAR, minus ? -year : year);
}

static bool read_fraction(reading *r, size_t most) {
    nh_scanner digits = {r->in.at, r->in.at + count_digits(r->in, most)};
    r->in.at = digits.end;
    return digits.at != digits.end && set(r, MICROS, (int32_t)nh_scan_micros(&digits));
}

/* The field's value is the name's position, from 1. */
static bool read_name(reading *r, field which, const char *const *names, int32_t count, size_t most_letters) {
    for (int32_t i = 0; i < count; i++)
        if (nh_scan_text(&r->in, (nh_slice){names[i], strnlen(names[i], most_letters)}))
            return set(r, which, i + 1);
    return false;
}

static bool take_sixtieths(nh_scanner *in, bool has_colon, int32_t *out) {
    nh_scanner next = *in;
    int32_t value;
    if ((has_colon && !nh_scan_byte(&next, ':')) || !take_digits(&next, 2, &value) || value > 59)
        return false;
    *in = next;
    *out = value;
    return true;
}

/* `style` is the count of X: +HH[mm], +HHmm, +HH:mm, +HHmm[ss] or +HH:mm[:ss]; 0 is +H[:mm[:ss]]. */
static bool read_offset(reading *r, size_t style) {
    bool west = nh_scan_byte(&r->in, '-'), has_colons = style == 0 || style == 3 || style == 5;
    int32_t hours, minutes = 0, seconds = 0;
    if ((!west && !nh_scan_byte(&r->in, '+')) ||
        !take_digits(&r->in, style == 0 ? nh_max(1, count_digits(r->in, 2)) : 2, &hours))
        return false;
    bool has_minutes = take_sixtieths(&r->in, has_colons, &minutes);
    if (has_minutes && (style == 0 || style >= 4))
        take_sixtieths(&r->in, has_colons, &seconds);
    int32_t offset = hours * 3600 + minutes * 60 + seconds;
    return (has_minutes || style <= 1) && offset <= 18 * 3600 && set(r, OFFSET, west ? -offset : offset);
}

static bool at_sign(nh_scanner in) { return nh_scan_byte(&in, '+') || nh_scan_byte(&in, '-'); }
static bool read_any_offset(reading *r, size_t style) {
    return at_sign(r->in) ? read_offset(r, style) : set(r, OFFSET, 0);
}

/* As in Java, an abbreviation means its region, whether or not the clocks there were on summer time. */
static const char *region_of(const char *name) {
    static const char *const regions[][2] = {
        {"EST EDT", "America/New_York"},    {"CST CDT", "America/Chicago"},     {"MST MDT", "America/Denver"},
        {"PST PDT", "America/Los_Angeles"}, {"AKST AKDT", "America/Anchorage"}, {"AST ADT", "America/Halifax"},
        {"BST", "Europe/London"},           {"CET CEST", "Europe/Paris"},       {"EET EEST", "Europe/Bucharest"},
        {"WET WEST", "Europe/Lisbon"},      {"AEST AEDT", "Australia/Sydney"},  {"NZST NZDT", "Pacific/Auckland"}};
    for (size_t i = 0; i < NH_COUNT_OF(regions); i++)
        if (nh_word_position(nh_slice_of(name), regions[i][0]) >= 0)
            return regions[i][1];
    return name;
}

static bool read_zone(reading *r, bool takes_abbreviations) {
    if (at_sign(r->in))
        return read_offset(r, 5);
    if (nh_scan_text(&r->in, nh_slice_of("UTC")) || nh_scan_text(&r->in, nh_slice_of("GMT")))
        return read_any_offset(r, 5);
    char name[NH_MAX_ZONE_NAME + 1] = "";
    for (size_t size = 0; size < NH_MAX_ZONE_NAME && r->in.at != r->in.end; size++) {
        char next = *r->in.at;
        if (!isalpha((unsigned char)next) && next != '/' &&
            (!strchr(name, '/') || !next || !strchr("0123456789_+-", next)))
            break;
        name[size] = *r->in.at++;
    }
    nh_error ignored;
    return nh_zone_find(takes_abbreviations ? region_of(name) : name, &r->zone, &ignored) == NH_OK;
}

static bool read_zone_part(reading *r, const nh_time_pattern_part *part) {
    size_t count = part->count;
    if (part->letter == 'V' || part->letter == 'z')
        return read_zone(r, part->letter == 'z');
    if (part->letter == 'O' || (part->letter == 'Z' && count == 4))
        return nh_scan_text(&r->in, nh_slice_of("GMT")) && read_any_offset(r, count == 4 ? 5 : 0);
    if (part->letter == 'Z' && count < 4)
        return read_offset(r, 2);
    return part->letter != 'x' && nh_scan_text(&r->in, nh_slice_of("Z")) ? set(r, OFFSET, 0) : read_offset(r, count);
}

static NH_ALWAYS_INLINE bool read_part(reading *r, const nh_time_pattern_part *part) {
    static const char *const eras[] = {"BC", "AD", "Before Christ", "Anno Domini"}, *const halves[] = {"AM", "PM"};
    switch (part->letter) {
    case '\'':
        return (part->text.size == 1 && nh_scan_byte(&r->in, part->text.data[0])) || nh_scan_text(&r->in, part->text);
    case 'G': return read_name(r, ERA, part->count == 4 ? eras + 2 : eras, 2, SIZE_MAX >> 1);
    case 'y': return read_year(r, part);
    case 'M':
    case 'L':
        return part->count <= 2 ? read_number(r, part, MONTH, 1, 12, 0)
                                : read_name(r, MONTH, nh_month_names, 12, part->count == 3 ? 3 : SIZE_MAX >> 1);
    case 'D': return read_number(r, part, DAY_OF_YEAR, 1, 366, 0);
    case 'd': return read_number(r, part, DAY, 1, 31, 0);
    case 'a': return read_name(r, HALF_DAY, halves, 2, 2);
    case 'H': return read_number(r, part, HOUR, 0, 23, 0);
    case 'k': return read_number(r, part, HOUR, 1, 24, 24);
    case 'K': return read_number(r, part, HOUR_OF_HALF, 0, 11, 0);
    case 'h': return read_number(r, part, HOUR_OF_HALF, 1, 12, 12);
    case 'm': return read_number(r, part, MINUTE, 0, 59, 0);
    case 's': return read_number(r, part, SECOND, 0, 59, 0);
    case 'S': return read_fraction(r, part->count);
    default: return read_zone_part(r, part);
    }
}

/* Reads from part *next to the end of its section or of the pattern, and leaves *next there. */
static bool read_section(reading *r, const nh_time_pattern *pattern, size_t *next) {
    bool matches = true;
    size_t at = *next;
    for (; at < pattern->count && pattern->parts[at].letter != ']'; at++) {
        if (pattern->parts[at].letter != '[') {
            matches = matches && read_part(r, &pattern->parts[at]);
            continue;
        }
        reading attempt = *r;
        *next = at + 1;
        if (read_section(&attempt, pattern, next))
            *r = attempt;
        at = *next;
    }
    *next = at;
    return matches;
}

static bool resolve_date(reading *r, int64_t *days) {
    const int32_t *values = r->values;
    if (has(r, ERA) && values[YEAR] < 1)
        return false;
    nh_civil date = {values[ERA] == 1 ? 1 - values[YEAR] : values[YEAR], values[MONTH], values[DAY]};
    if (!has(r, DAY_OF_YEAR)) {
        *days = nh_days_from_civil(date);
        return nh_civil_is_valid(date);
    }
    *days = nh_days_from_civil((nh_civil){date.year, 1, 1}) + values[DAY_OF_YEAR] - 1;
    nh_civil found = nh_civil_from_days((int32_t)*days);
    return found.year == date.year && set(r, MONTH, found.month) && set(r, DAY, found.day);
}

static bool resolve_hour(reading *r) {
    int32_t hour = r->values[HOUR];
    if (has(r, HOUR))
        return set(r, HALF_DAY, hour / 12 + 1) && set(r, HOUR_OF_HALF, hour % 12);
    return set(r, HOUR, r->values[HOUR_OF_HALF] + (r->values[HALF_DAY] == 2 ? 12 : 0));
}

bool nh_time_pattern_parse(const nh_time_pattern *pattern, nh_slice text, const nh_zone *zone, int64_t *local,
                           int64_t *instant) {
    reading r = {nh_scanner_over(text), {[YEAR] = 1970, [MONTH] = 1, [DAY] = 1}, .zone = zone};
    int64_t days;
    if (!read_section(&r, pattern, &(size_t){0}) || r.in.at != r.in.end || !resolve_date(&r, &days) ||
        !resolve_hour(&r))
        return false;
    int64_t seconds = r.values[HOUR] * 3600 + r.values[MINUTE] * 60 + r.values[SECOND];
    if (!nh_micros_from_days(days, seconds * NH_MICROS_PER_SECOND + r.values[MICROS], local))
        return false;
    if (has(&r, OFFSET) || !r.zone)
        return !__builtin_sub_overflow(*local, r.values[OFFSET] * NH_MICROS_PER_SECOND, instant);
    *instant = nh_zone_to_instant(r.zone, *local);
    return true;
}
