/* tzif.c: a TZif file lists past changes of offset, and ends in a POSIX rule for the future, which is unrolled here. */
#include "data/tzif.h"
#include "data/calendar.h"
#include <stdlib.h>

enum { HEADER_BYTES = 44, TYPE_BYTES = 6, MAX_RULE_BYTES = 128, MAX_RULE_HOURS = 167 };

typedef struct {
    size_t change_count, type_count;
    const char *times, *type_indices, *types;
} block;

/* When in a year the offset changes: on a weekday of a month ('M'), or on a day of the year that counts from 1 and
 * skips 29 February ('J') or counts from 0. */
typedef struct {
    char form;
    int32_t month, week, day, seconds;
} yearly_change;

typedef struct {
    int32_t standard_offset, summer_offset;
    yearly_change summer_start, summer_end;
} yearly_rule;

static nh_status fail_malformed(nh_error *err) {
    return nh_fail(err, "INVALID_TIMEZONE", "its rules are not TZif data");
}

static uint32_t load_big32(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap32(word);
}

/* Takes a header and its data from the front of the file. */
static bool take_block(nh_slice *file, size_t time_bytes, block *out) {
    if (file->size < HEADER_BYTES || memcmp(file->data, "TZif", 4) != 0)
        return false;
    const char *counts = file->data + 20;
    size_t flag_bytes = (size_t)load_big32(counts) + load_big32(counts + 4), leap_count = load_big32(counts + 8);
    out->change_count = load_big32(counts + 12);
    out->type_count = load_big32(counts + 16);
    size_t size = HEADER_BYTES + out->change_count * (time_bytes + 1) + out->type_count * TYPE_BYTES +
                  load_big32(counts + 20) + flag_bytes;
    /* Timestamps know no leap seconds. */
    if (size > file->size || out->type_count == 0 || leap_count > 0)
        return false;
    out->times = file->data + HEADER_BYTES;
    out->type_indices = out->times + out->change_count * time_bytes;
    out->types = out->type_indices + out->change_count;
    *file = (nh_slice){file->data + size, file->size - size};
    return true;
}

static bool skip(const char **text, char wanted) {
    bool found = **text == wanted;
    *text += found;
    return found;
}

static bool read_number(const char **text, int32_t least, int32_t most, int32_t *out) {
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    long value = strtol(*text, &end, 10);
    *text = end;
    *out = (int32_t)value;
    return value >= least && value <= most;
}

static bool read_seconds(const char **text, int32_t *out) {
    bool negative = !skip(text, '+') && skip(text, '-');
    int32_t hours, minutes = 0, seconds = 0;
    if (!read_number(text, 0, MAX_RULE_HOURS, &hours) || (skip(text, ':') && !read_number(text, 0, 59, &minutes)) ||
        (skip(text, ':') && !read_number(text, 0, 59, &seconds)))
        return false;
    *out = (negative ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

static void skip_abbreviation(const char **text) {
    *text += strcspn(*text, **text == '<' ? ">" : "+-,0123456789");
    skip(text, '>');
}

static bool read_change(const char **text, yearly_change *out) {
    if (!skip(text, ','))
        return false;
    *out = (yearly_change){.form = **text, .seconds = 2 * 3600};
    bool has_day = skip(text, 'M') ? read_number(text, 1, 12, &out->month) && skip(text, '.') &&
                                         read_number(text, 1, 5, &out->week) && skip(text, '.') &&
                                         read_number(text, 0, 6, &out->day)
                                   : read_number(text, skip(text, 'J'), 365, &out->day);
    return has_day && (!skip(text, '/') || read_seconds(text, &out->seconds));
}

/* Reads a rule like CET-1CEST,M3.5.0,M10.5.0/3, whose offsets count westwards. */
static bool read_rule(const char *text, yearly_rule *out) {
    int32_t west;
    skip_abbreviation(&text);
    if (!read_seconds(&text, &west))
        return false;
    out->standard_offset = -west;
    west -= 3600;
    skip_abbreviation(&text);
    if (*text != ',' && !read_seconds(&text, &west))
        return false;
    out->summer_offset = -west;
    return read_change(&text, &out->summer_start) && read_change(&text, &out->summer_end) && *text == '\0';
}

static int64_t local_time_of(yearly_change change, int32_t year) {
    int64_t days = nh_days_from_civil((nh_civil){year, change.form == 'M' ? change.month : 1, 1});
    if (change.form == 'M') {
        int32_t day = (change.day - nh_weekday(days) + 7) % 7 + (change.week - 1) * 7;
        days += day < nh_days_in_month(year, change.month) ? day : day - 7;
    } else {
        days += change.day - (change.form == 'J' && !(nh_is_leap_year(year) && change.day >= 60));
    }
    return days * NH_SECONDS_PER_DAY + change.seconds;
}

/* Ignores a period that would start before the last one. */
static nh_status add_period(nh_arena *arena, nh_zone_history *history, int64_t start, int32_t offset, nh_error *err) {
    nh_zone_period last = history->periods[history->count - 1];
    nh_zone_period next = {start, start + (offset > last.offset ? offset : last.offset), offset};
    if (start >= last.start)
        NH_PUSH(arena, history->periods, history->count, next, err);
    return NH_OK;
}

static nh_status unroll_rule(nh_arena *arena, const yearly_rule *rule, nh_zone_history *history, nh_error *err) {
    int64_t last_start = history->count > 1 ? history->periods[history->count - 1].start : 0;
    int32_t first_year = nh_civil_from_days((int32_t)nh_floor_div(last_start, NH_SECONDS_PER_DAY)).year;
    history->cycle_start = nh_days_from_civil((nh_civil){first_year + 2, 1, 1}) * NH_SECONDS_PER_DAY;
    for (int32_t year = first_year; year <= first_year + 402; year++) {
        int64_t start = local_time_of(rule->summer_start, year) - rule->standard_offset;
        int64_t end = local_time_of(rule->summer_end, year) - rule->summer_offset;
        if (start < end)
            NH_TRY(add_period(arena, history, start, rule->summer_offset, err));
        NH_TRY(add_period(arena, history, end, rule->standard_offset, err));
        if (start >= end)
            NH_TRY(add_period(arena, history, start, rule->summer_offset, err));
    }
    return NH_OK;
}

static nh_status read_changes(nh_arena *arena, const block *data, nh_zone_history *out, nh_error *err) {
    nh_zone_period first = {INT64_MIN, INT64_MIN, (int32_t)load_big32(data->types)};
    NH_PUSH(arena, out->periods, out->count, first, err);
    for (size_t i = 0; i < data->change_count; i++) {
        size_t type = (unsigned char)data->type_indices[i];
        int64_t start = (int64_t)__builtin_bswap64(nh_load64(data->times + 8 * i));
        if (type >= data->type_count || start < INT64_MIN / 2 || start > INT64_MAX / 2)
            return fail_malformed(err);
        NH_TRY(add_period(arena, out, start, (int32_t)load_big32(data->types + type * TYPE_BYTES), err));
    }
    return NH_OK;
}

nh_status nh_tzif_read(nh_arena *arena, nh_slice file, nh_zone_history *out, nh_error *err) {
    block data;
    /* The first block has 32-bit times, for old readers. The rule stands between two line breaks. */
    if (!take_block(&file, 4, &data) || !take_block(&file, 8, &data) || file.size < 2 || file.size > MAX_RULE_BYTES)
        return fail_malformed(err);
    *out = (nh_zone_history){.cycle_start = INT64_MAX};
    NH_TRY(read_changes(arena, &data, out, err));
    char text[MAX_RULE_BYTES] = "";
    memcpy(text, file.data + 1, file.size - 2);
    if (!strchr(text, ','))
        return NH_OK;
    yearly_rule rule;
    return read_rule(text, &rule) ? unroll_rule(arena, &rule, out, err) : fail_malformed(err);
}
