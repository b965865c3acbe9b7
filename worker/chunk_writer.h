/* chunk_writer.h: cuts a stream of rows into chunks of about one size, joining small batches and splitting large
 * ones. Where it cuts depends only on the rows and how they were batched, so a task that runs again cuts alike. */
#pragma once
#include "data/builder.h"
#include "worker/pipeline.h"

/* The size of chunk that suits the task's budget. */
size_t nh_task_chunk_bytes(const nh_task *task);

typedef struct {
    nh_task *task;
    const nh_type *const *types;
    size_t chunk_bytes;
    nh_spool *spool;
    size_t partition; /* May be changed after a flush. */
    /* May be NULL. Sees the rows of each chunk as it is written. */
    nh_status (*observe)(void *observer, size_t partition, const nh_batch *rows, size_t bytes, nh_error *err);
    void *observer;

    nh_builder *pending;
    nh_partition_report written;
} nh_chunk_writer;

/* Starts at partition 0. Its chunks are small enough for `writer_count` copies of it to share the task's state_limit.
 */
NH_MUST_USE nh_status nh_chunk_writer_open(nh_task *task, nh_columns columns, nh_spool *spool, size_t writer_count,
                                           nh_chunk_writer *out, nh_error *err);
/* Takes the listed rows of the batch, or all `count` of its rows if `rows` is NULL. */
NH_MUST_USE nh_status nh_chunk_writer_add(nh_chunk_writer *writer, const nh_batch *batch, const uint32_t *rows,
                                          size_t count, nh_error *err);
NH_MUST_USE nh_status nh_chunk_writer_flush(nh_chunk_writer *writer, nh_error *err);
/* Drops what was not flushed, and leaves the writer usable. */
void nh_chunk_writer_free(nh_chunk_writer *writer);

/* A writer for each of the first `count` partitions, in the task's arena. */
NH_MUST_USE nh_status nh_chunk_writers_new(nh_task *task, nh_columns columns, nh_spool *spool, size_t count,
                                           nh_chunk_writer **out, nh_error *err);
/* Lists the rows of each route in turn, in their order, and where each route's rows end. */
NH_MUST_USE nh_status nh_rows_by_route(nh_arena *arena, const uint64_t *routes, size_t row_count, size_t route_count,
                                       uint32_t **out_rows, uint32_t **out_ends, nh_error *err);
/* Adds each row to the writer that `routes` gives for it. */
NH_MUST_USE nh_status nh_chunk_writers_scatter(nh_chunk_writer *writers, size_t count, const nh_batch *batch,
                                               const uint64_t *routes, nh_error *err);
void nh_chunk_writers_free(nh_chunk_writer *writers, size_t count); /* Accepts NULL. */

/* A consumer that adds every batch to its writer. */
typedef struct {
    nh_consumer consumer;
    nh_chunk_writer writer;
} nh_chunk_sink;
/* The caller frees the writer. */
NH_MUST_USE nh_status nh_chunk_sink_open(nh_task *task, nh_columns columns, nh_spool *spool, nh_chunk_sink *out,
                                         nh_error *err);
