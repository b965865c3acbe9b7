/* spool.h: numbered partitions of chunks, kept in memory while the budget allows and otherwise compressed with zstd
 * in one nameless scratch file. It holds both shuffle output and spilled state. One thread appends; once that is
 * over, any number may read. */
#pragma once
#include "data/chunk.h"

typedef struct nh_spool nh_spool;

/* With a NULL budget, everything goes to disk. */
NH_MUST_USE nh_status nh_spool_new(nh_budget *budget, nh_spool **out, nh_error *err);
void nh_spool_free(nh_spool *spool); /* Accepts NULL. */

/* Copies the batch as the partition's next chunk. */
NH_MUST_USE nh_status nh_spool_append(nh_spool *spool, size_t partition, const nh_batch *batch, nh_error *err);
/* Zero for a partition that was never appended to. */
size_t nh_spool_chunk_count(const nh_spool *spool, size_t partition);
/* The caller owns a reference to *out, which is charged to `budget` if it had to be read from disk. */
NH_MUST_USE nh_status nh_spool_read(const nh_spool *spool, size_t partition, size_t index, nh_budget *budget,
                                    nh_chunk **out, nh_error *err);
uint64_t nh_spool_spilled_bytes(const nh_spool *spool);
