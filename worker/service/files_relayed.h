/* files_relayed.h: sources and sinks on the submitter's files, made of errands that the coordinator relays. Several are
 * under way at once, so that a task works while its bytes travel. One thread at a time uses those of one channel. */
#pragma once
#include "wire/client.h"
#include "wire/errand.h"

/* How many errands a source or sink may have under way. */
enum { NH_ERRAND_WINDOW = 4 };

/* One task's way to its submitter. It outlives its sources and sinks. */
typedef struct {
    nh_client *coordinator;
    nh_job_id job;
    nh_waiter waiter;
    nh_budget *budget;
    size_t block_bytes; /* The most in one errand. */
    nh_block_codec codec;
} nh_errand_channel;

/* Asks at once for the first of the bytes [start, end), which are likely to be read in order; they may be none. */
NH_MUST_USE nh_status nh_relayed_source_open(nh_errand_channel *channel, const nh_file *file, uint64_t start,
                                             uint64_t end, nh_source **out, nh_error *err);
NH_MUST_USE nh_status nh_relayed_sink_create(nh_errand_channel *channel, const char *path, nh_sink **out,
                                             nh_error *err);
