/* parallel.h: a loop shared among this machine's cores, for work that is done outside of any job. */
#pragma once
#include "base/arena.h"

/* `scratch` is empty, and lasts until it returns. */
typedef nh_status nh_loop_body(void *context, size_t index, nh_arena *scratch, nh_error *err);

/* Runs the body for each index below `count`, on at most `most_threads` threads, this one included. A failure stops the
 * loop, and the error is that of the lowest index that fails. */
NH_MUST_USE nh_status nh_loop_in_parallel(size_t count, size_t most_threads, nh_loop_body *body, void *context,
                                          nh_error *err);
