/* new_output.h: makes the folder that a write publishes, from the files of its accepted attempts. */
#pragma once
#include "wire/job.h"

/* Moves the parts into the open, empty folder under their final names, adds the old ones that stay if the output
 * `exists`, and marks it with _SUCCESS. All of that is durable when it returns. If all that changes lies in one folder
 * of keys, only that is filled, and is to be published; *scope is its path in the output, and otherwise empty. */
NH_MUST_USE nh_status nh_new_output_fill(nh_arena *arena, const nh_plan *write, bool exists, nh_written_parts attempts,
                                         int folder, const char **scope, nh_error *err);
