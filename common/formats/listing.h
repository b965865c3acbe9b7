/* listing.h: turns the paths that a user gave into files. */
#pragma once
#include "base/file.h"
#include <time.h>

/* The paths keep their order; the files of a folder or glob come in name order, without hidden ones. */
NH_MUST_USE nh_status nh_list_files(nh_arena *arena, const char *const *paths, size_t path_count, const nh_file **files,
                                    size_t *file_count, nh_error *err);

/* A time of a file, as nh_file holds it. */
static inline int64_t nh_timespec_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}
