/* listing.h: turns the paths that a user gave into files. */
#pragma once
#include "formats/format.h"
#include <time.h>

/* The paths keep their order; the files of a folder or glob come in name order, without hidden ones. */
NH_MUST_USE nh_status nh_list_files(nh_arena *arena, const char *const *paths, size_t path_count, const nh_file **files,
                                    size_t *file_count, nh_error *err);
/* The same for a table: it enters `key=value` folders, and takes from the options those of file_choice.h. Fills in the
 * dataset's files and keys. */
NH_MUST_USE nh_status nh_list_dataset(nh_arena *arena, const char *const *paths, size_t path_count, nh_options *options,
                                      nh_dataset *dataset, nh_error *err);
/* Leaves in a given schema only what is to be read from the files. The format and its options are known by now. */
NH_MUST_USE nh_status nh_separate_keys_from_schema(nh_arena *arena, nh_dataset *dataset, nh_error *err);

/* A time of a file, as nh_file holds it. */
static inline int64_t nh_timespec_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}
