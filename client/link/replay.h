/* replay.h: lets a job that runs again go on where its reader stopped. The rows that were handed over are skipped, but
 * only if the new run begins with just those rows, which a digest shows. It takes constant memory. */
#pragma once
#include "data/chunk.h"

typedef struct {
    uint64_t rows, digest;
} nh_tally;

/* Start as {0}. For each new run, clear `seen`. */
typedef struct {
    nh_tally given; /* By all runs. */
    nh_tally seen;  /* In this one. */
} nh_replay;

/* Gives a reference to what is new in the run's next chunk, or NULL. This and the next fail with RESULT_CHANGED. */
NH_MUST_USE nh_status nh_replay_filter(nh_replay *replay, nh_chunk *chunk, nh_chunk **out, nh_error *err);
/* For the end of the run. */
NH_MUST_USE nh_status nh_replay_finish(const nh_replay *replay, nh_error *err);
