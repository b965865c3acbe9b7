/* buffer.h: the rows of one sorted run, while they are in memory. With a limit, it keeps little more than that many
 * rows, and turns away those that can no longer be among the first. */
#pragma once
#include "data/builder.h"
#include "worker/pipeline.h"
#include "worker/sort/radix.h"

/* What a sort or a merge is given, and how it orders that. */
typedef struct {
    nh_columns columns;
    nh_ordering ordering;
    uint64_t limit; /* No more rows than this are wanted. */
} nh_sort_spec;

/* Finds the keys among the columns. */
NH_MUST_USE nh_status nh_sort_spec_make(nh_task *task, nh_columns columns, const nh_sort_key *keys, size_t key_count,
                                        uint64_t limit, nh_sort_spec *out, nh_error *err);

typedef struct {
    nh_task *task;
    nh_sort_spec spec;
    const nh_type *const *types;
    nh_builder *rows;
    nh_radix keys;
    /* Once `limit` rows are known that sort no later than some row: its key and rank. */
    bool has_cutoff;
    nh_bytes cutoff;
    uint64_t cutoff_rank;
} nh_sort_buffer;

/* The limit is at least one. Free the buffer even if this fails. */
NH_MUST_USE nh_status nh_sort_buffer_open(nh_task *task, const nh_sort_spec *spec, nh_sort_buffer *out, nh_error *err);
void nh_sort_buffer_free(nh_sort_buffer *buffer); /* Accepts one that is all zero, or freed already. */

NH_MUST_USE nh_status nh_sort_buffer_add(nh_sort_buffer *buffer, const nh_batch *batch, nh_error *err);
static inline size_t nh_sort_buffer_count(const nh_sort_buffer *buffer) { return buffer->keys.count; }
/* The most memory that its rows can take, while they are sorted too. This depends on nothing but the rows. */
size_t nh_sort_buffer_bytes(const nh_sort_buffer *buffer);
/* Pushes the rows in order, and leaves the buffer empty. */
NH_MUST_USE nh_status nh_sort_buffer_drain(nh_sort_buffer *buffer, nh_consumer *out, nh_error *err);
