/* parts.h: how the tasks of a write divide their rows among files, and how the commit learns of those.
 *
 * A task of a plain write makes one file, at its output path. If the write has keys or a limit on the rows of a file,
 * that file is a list instead: for each part, a line with the folder where it belongs, such as "a=1/b=2/" or "". The
 * parts lie beside the list, numbered from zero. So a task makes no folders. */
#pragma once
#include "formats/format.h"

typedef struct {
    uint64_t most_rows; /* Of one part; UINT64_MAX if there is no limit. */
    bool are_listed;
    nh_options options; /* The rest, which are the format's. */
} nh_parts;

NH_MUST_USE nh_status nh_parts_of(nh_arena *arena, nh_options options, size_t key_count, nh_parts *out, nh_error *err);
NH_MUST_USE nh_status nh_listed_part_path(nh_arena *arena, const char *list, size_t number, const char **out,
                                          nh_error *err);
