/* time_pattern.h: Spark's datetime patterns, such as yyyy-MM-dd'T'HH:mm:ss[.SSS], for functions and file formats alike.
 * Names are in US English. A compiled pattern is read-only, so threads share it. */
#pragma once
#include "data/zone.h"

/* A run of one letter, or what stands between such runs. */
typedef struct {
    char letter;      /* A quote for text; [ and ] for an optional section. */
    uint8_t count;    /* Of the letter. */
    uint8_t reserved; /* Digits that a number of no fixed width leaves to the numbers that follow it at once. */
    nh_slice text;
} nh_time_pattern_part;

typedef struct {
    nh_time_pattern_part *parts;
    size_t count;
    size_t longest_text; /* In bytes, of what it can print. */
    bool has_era;
    bool has_zone_name;
    bool keeps_micros; /* A shorter fraction is printed with six digits where it would lose some. */
} nh_time_pattern;

typedef enum { NH_FOR_PRINTING, NH_FOR_PARSING } nh_time_pattern_use;

/* Fails with INVALID_DATETIME_PATTERN, or with INCONSISTENT_BEHAVIOR_CROSS_VERSION for what only Spark 2 took. */
NH_MUST_USE nh_status nh_time_pattern_compile(nh_arena *arena, nh_slice text, nh_time_pattern_use use,
                                              const nh_time_pattern **out, nh_error *err);

/* Fails if the pattern asks for a name of the zone that we do not have. */
NH_MUST_USE nh_status nh_time_pattern_check_zone(const nh_time_pattern *pattern, const nh_zone *zone, nh_error *err);
/* Writes at most pattern->longest_text bytes, and gives their number. */
size_t nh_time_pattern_print(const nh_time_pattern *pattern, const nh_zone *zone, int64_t instant, char *out);

/* Takes the whole text, strictly. Gives the time on the wall, and the instant that this is in the zone which the text
 * names, or else in `zone`. Fields that the pattern lacks are those of 1970-01-01 00:00. */
bool nh_time_pattern_parse(const nh_time_pattern *pattern, nh_slice text, const nh_zone *zone, int64_t *local,
                           int64_t *instant);

/* The first three letters are the short name. */
extern const char *const nh_month_names[12];
extern const char *const nh_day_names[7]; /* From Monday. */
