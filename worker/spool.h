/* spool.h: numbered partitions of chunks, kept in memory while the budget allows and otherwise compressed with zstd
 * in one nameless scratch file. It holds both shuffle output and spilled state. One thread appends; once that is
 * over, any number may read. */
#pragma once
#include "data/chunk.h"

typedef struct nh_spool nh_spool;

/* With a NULL budget, everything goes to disk. */
NH_MUST_USE nh_status nh_spool_new(nh_budget *budget, nh_spool **out, nh_error *err);
void nh_spool_free(nh_spool *spool); /* Accepts NULL. */

/* Where a spool's chunks go if another process keeps them. */
typedef nh_status nh_spool_outlet(size_t partition, nh_chunk *chunk, nh_error *err);
/* From now on it passes on what is appended, and so stays empty. NULL changes nothing. */
void nh_spool_divert(nh_spool *spool, nh_spool_outlet *outlet);

/* The chunk must be charged to no budget that ends before the spool. */
NH_MUST_USE nh_status nh_spool_append_chunk(nh_spool *spool, size_t partition, nh_chunk *chunk, nh_error *err);
/* Copies the batch as the partition's next chunk. */
NH_MUST_USE nh_status nh_spool_append(nh_spool *spool, size_t partition, const nh_batch *batch, nh_error *err);
/* Zero for a partition that was never appended to. */
size_t nh_spool_chunk_count(const nh_spool *spool, size_t partition);
/* The caller owns a reference to *out, which is charged to `budget` if it had to be read from disk. */
NH_MUST_USE nh_status nh_spool_read(const nh_spool *spool, size_t partition, size_t index, nh_budget *budget,
                                    nh_chunk **out, nh_error *err);
uint64_t nh_spool_spilled_bytes(const nh_spool *spool);
