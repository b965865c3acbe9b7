/* merge.h: merges sorted runs of chunks within the task's state_limit, in several passes over the disk if there are
 * too many to hold a chunk of each. Rows that tie come in the order of their runs. */
#pragma once
#include "worker/sort/buffer.h"

typedef struct nh_runs {
    size_t count;
    size_t (*chunk_count)(const struct nh_runs *runs, size_t run);
    /* The caller owns a reference to *out. */
    nh_status (*read)(const struct nh_runs *runs, nh_task *task, size_t run, size_t index, nh_chunk **out,
                      nh_error *err);
    const void *source;
    /* Only rows with lower <= sort key < upper are merged. NULL data means no bound. */
    nh_slice lower, upper;
} nh_runs;

/* The first `count` partitions of a spool. */
nh_runs nh_spooled_runs(const nh_spool *spool, size_t count);

NH_MUST_USE nh_status nh_merge_runs(nh_task *task, const nh_sort_spec *spec, const nh_runs *runs, nh_consumer *out,
                                    nh_error *err);
