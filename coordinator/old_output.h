/* old_output.h: an existing output that a job overwrites or appends to. Either way a whole new folder takes its place,
 * so readers see the old rows or the new ones, and a failed job changes nothing. */
#pragma once
#include "base/error.h"

/* Fails with PATH_ALREADY_EXISTS unless the path is a folder that holds only what our jobs or Spark's write. */
NH_MUST_USE nh_status nh_old_output_check(const char *path, nh_error *err);
/* Links its parts into the open folder, and gives the first part number that comes after them. */
NH_MUST_USE nh_status nh_old_output_keep(const char *path, int folder, size_t *next_part, nh_error *err);
/* Exchanges it with another folder. On failure, errno says why. */
bool nh_old_output_swap(const char *path, const char *other);
