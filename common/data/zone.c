/* zone.c: finds zones by name, reading each from tzdata when it is first named. */
#include "data/zone.h"
#include "base/file.h"
#include "data/calendar.h"
#include "data/tzif.h"
#include <stdio.h>
#include <stdlib.h>

/* Time is cut into slices of about 49 days, for over a thousand years from 1833, so that a look-up needs no search. */
enum { SLICE_BITS = 22, SLICE_COUNT = 8192 };
static const int64_t FIRST_SLICE_START = -(INT64_C(1) << 32);

struct nh_zone {
    const nh_zone *next;
    nh_arena arena; /* Holds the zone. */
    nh_zone_history history;
    const uint32_t *slice_periods; /* For each slice, a period that starts before it in UTC and on the wall. */
    char name[NH_MAX_ZONE_NAME + 1];
};

/* Only grows, so readers need no lock. Two threads may both add a zone, which does no harm. */
static _Atomic(const nh_zone *) known_zones;

static bool skip_prefix(nh_slice *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (text->size < length || memcmp(text->data, prefix, length) != 0)
        return false;
    *text = (nh_slice){text->data + length, text->size - length};
    return true;
}

/* Takes one digit, or two if there are. */
static bool take_field(nh_slice *text, int32_t *out) {
    size_t count = 0;
    for (*out = 0; count < 2 && count < text->size && (unsigned char)(text->data[count] - '0') < 10; count++)
        *out = *out * 10 + text->data[count] - '0';
    *text = (nh_slice){text->data + count, text->size - count};
    return count > 0 && *out < 60;
}

bool nh_zone_parse_offset(nh_slice text, int32_t *seconds) {
    *seconds = 0;
    if (skip_prefix(&text, "Z"))
        return text.size == 0;
    if ((skip_prefix(&text, "UTC") || skip_prefix(&text, "GMT") || skip_prefix(&text, "UT")) && text.size == 0)
        return true;
    bool west = skip_prefix(&text, "-");
    if (!west && !skip_prefix(&text, "+"))
        return false;
    bool has_colons = memchr(text.data, ':', text.size) != NULL;
    if (text.size == 0 || (!has_colons && text.size > 2 && text.size % 2 == 1))
        return false;
    for (int32_t unit = 3600, field; unit > 0 && text.size > 0; unit /= 60) {
        if ((has_colons && unit < 3600 && !skip_prefix(&text, ":")) || !take_field(&text, &field))
            return false;
        *seconds += field * unit;
    }
    bool valid = text.size == 0 && *seconds <= 18 * 3600;
    *seconds = west ? -*seconds : *seconds;
    return valid;
}

static const char *expand_short_name(const char *name) {
    static const char names[][36] = {
        "ACT Australia/Darwin",
        "AET Australia/Sydney",
        "AGT America/Argentina/Buenos_Aires",
        "ART Africa/Cairo",
        "AST America/Anchorage",
        "BET America/Sao_Paulo",
        "BST Asia/Dhaka",
        "CAT Africa/Harare",
        "CNT America/St_Johns",
        "CST America/Chicago",
        "CTT Asia/Shanghai",
        "EAT Africa/Addis_Ababa",
        "ECT Europe/Paris",
        "EST -05:00",
        "HST -10:00",
        "IET America/Indiana/Indianapolis",
        "IST Asia/Kolkata",
        "JST Asia/Tokyo",
        "MIT Pacific/Apia",
        "MST -07:00",
        "NET Asia/Yerevan",
        "NST Pacific/Auckland",
        "PLT Asia/Karachi",
        "PNT America/Phoenix",
        "PRT America/Puerto_Rico",
        "PST America/Los_Angeles",
        "SST Pacific/Guadalcanal",
        "VST Asia/Ho_Chi_Minh",
    };
    for (size_t i = 0; strlen(name) == 3 && i < NH_COUNT_OF(names); i++)
        if (memcmp(names[i], name, 3) == 0)
            return names[i] + 4;
    return name;
}

/* Regions start with a capital and have no dots, which keeps out other files of tzdata and all outside it. */
static bool is_region_name(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-";
    return name[0] >= 'A' && name[0] <= 'Z' && name[strspn(name, allowed)] == '\0';
}

static nh_status fail_unknown(const char *name, nh_error *err) {
    return nh_fail(
        err, "INVALID_TIMEZONE",
        "unknown time zone \"%s\"; name a region of tzdata, such as Europe/Paris, or an offset, such as +01:00", name);
}

static nh_status read_region(nh_arena *arena, const char *region, nh_zone_history *out, nh_error *err) {
    const char *folder = getenv("TZDIR");
    const char *path = nh_arena_printf(arena, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", region);
    NH_TRY(nh_check_allocated(path, err));
    nh_bytes file = {0};
    nh_status status = nh_read_file(path, &file, err);
    if (status == NH_OK)
        status = nh_tzif_read(arena, (nh_slice){file.data, file.size}, out, err);
    nh_bytes_free(&file);
    return status == NH_OK || nh_error_is(err, "OUT_OF_MEMORY") ? status : fail_unknown(region, err);
}

static nh_status index_periods(nh_arena *arena, nh_zone *zone, nh_error *err) {
    const nh_zone_period *periods = zone->history.periods;
    uint32_t *slice_periods, period = 0;
    NH_TAKE(arena, slice_periods, SLICE_COUNT, err);
    for (int64_t slice = 0; slice < SLICE_COUNT; slice++) {
        int64_t start = FIRST_SLICE_START + (slice << SLICE_BITS);
        while (period + 1 < zone->history.count && periods[period + 1].start <= start &&
               periods[period + 1].local_start <= start)
            period++;
        slice_periods[slice] = period;
    }
    zone->slice_periods = slice_periods;
    return NH_OK;
}

static nh_status load_zone(nh_arena *arena, const char *name, nh_zone **out, nh_error *err) {
    const char *region = expand_short_name(name);
    NH_NEW(arena, *out, 1, err);
    nh_zone_history *history = &(*out)->history;
    snprintf((*out)->name, sizeof(*out)->name, "%s", name);
    nh_zone_period always = {INT64_MIN, INT64_MIN, 0};
    if (!nh_zone_parse_offset(nh_slice_of(region), &always.offset))
        return is_region_name(region) ? read_region(arena, region, history, err) : fail_unknown(name, err);
    history->cycle_start = INT64_MAX;
    NH_PUSH(arena, history->periods, history->count, always, err);
    return NH_OK;
}

nh_status nh_zone_find(const char *name, const nh_zone **out, nh_error *err) {
    *out = NULL;
    if (strcmp(name, "UTC") == 0)
        return NH_OK;
    if (strlen(name) > NH_MAX_ZONE_NAME)
        return fail_unknown(name, err);
    for (*out = atomic_load(&known_zones); *out; *out = (*out)->next)
        if (strcmp((*out)->name, name) == 0)
            return NH_OK;
    nh_arena arena = nh_arena_empty(NULL);
    nh_zone *zone;
    if (load_zone(&arena, name, &zone, err) != NH_OK ||
        (zone->history.count > 1 && index_periods(&arena, zone, err) != NH_OK)) {
        nh_arena_free(&arena);
        return NH_FAILED;
    }
    zone->arena = arena;
    while (!atomic_compare_exchange_weak(&known_zones, &zone->next, zone))
        continue;
    *out = zone;
    return NH_OK;
}

const char *nh_zone_name(const nh_zone *zone) { return zone ? zone->name : "UTC"; }

static NH_ALWAYS_INLINE int64_t offset_micros_at(const nh_zone *zone, int64_t micros, bool is_local) {
    const nh_zone_history *history = &zone->history;
    int64_t time = nh_floor_div(micros, NH_MICROS_PER_SECOND);
    if (time > history->cycle_start)
        time = history->cycle_start + (time - history->cycle_start) % (NH_DAYS_PER_400_YEARS * NH_SECONDS_PER_DAY);
    const nh_zone_period *period = history->periods, *last = period + history->count - 1;
    if (period != last && time > FIRST_SLICE_START)
        period += zone->slice_periods[nh_min((size_t)(time - FIRST_SLICE_START) >> SLICE_BITS, SLICE_COUNT - 1)];
    while (period != last && (is_local ? period[1].local_start : period[1].start) <= time)
        period++;
    return period->offset * NH_MICROS_PER_SECOND;
}

static int64_t add_saturating(int64_t micros, int64_t offset) {
    int64_t sum;
    if (nh_is_infinite_time(micros))
        return micros;
    return !__builtin_add_overflow(micros, offset, &sum) ? sum : offset > 0 ? INT64_MAX : INT64_MIN;
}

int64_t nh_zone_to_local(const nh_zone *zone, int64_t instant) {
    return zone ? add_saturating(instant, offset_micros_at(zone, instant, false)) : instant;
}

int64_t nh_zone_to_instant(const nh_zone *zone, int64_t local) {
    return zone ? add_saturating(local, -offset_micros_at(zone, local, true)) : local;
}
