/* file_choice.h: Spark's options that choose files, whatever their format. */
#pragma once
#include "formats/format.h"

typedef struct {
    const char *base_path;    /* Where keys start; NULL for at each path that is read. */
    const char *name_pattern; /* NULL for any name. */
    bool is_recursive;        /* Then any folder is entered, and there are no keys. */
    int64_t after, before;    /* Bounds on the time of modification, in microseconds. */
} nh_file_choice;

#define NH_ANY_FILES ((nh_file_choice){.after = INT64_MIN, .before = INT64_MAX})

/* Removes them from the options. A time that names no zone is in UTC. */
NH_MUST_USE nh_status nh_take_file_choice(nh_arena *arena, nh_options *options, nh_file_choice *out, nh_error *err);
/* Restates in UTC the times among them, which are in this zone unless they or the option `timeZone` name another. */
NH_MUST_USE nh_status nh_settle_file_times(nh_arena *arena, const nh_zone *zone, nh_options *options, nh_error *err);

bool nh_chooses_name(const nh_file_choice *choice, const char *name);
bool nh_chooses_time(const nh_file_choice *choice, int64_t modified_ns);
/* Each group of alternatives in a glob multiplies the patterns to try, so there is a limit. */
NH_MUST_USE nh_status nh_check_glob(const char *pattern, nh_error *err);
/* For fnmatch with FNM_EXTMATCH, which spells {a,b} as @(a|b). */
NH_MUST_USE nh_status nh_translate_glob(nh_arena *arena, const char *glob, const char **out, nh_error *err);
