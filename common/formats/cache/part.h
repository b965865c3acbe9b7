/* part.h: one file of a cache's rows, as README.md lays it out. */
#pragma once
#include "formats/format.h"

/* One column of one block. */
typedef struct {
    uint64_t offset, size, checksum;
} nh_part_column;

typedef struct {
    uint64_t offset;
    size_t row_count;
    const nh_part_column *columns;
} nh_part_block;

typedef struct {
    const nh_type *schema;
    const nh_part_block *blocks;
    size_t block_count;
    uint64_t checksum; /* Of the index, and so of the whole part. */
} nh_part_index;

/* These fail with CACHE_DAMAGED. What they read lives in the arena. */
NH_MUST_USE nh_status nh_part_read_index(nh_source *source, nh_arena *arena, nh_part_index *out, nh_error *err);
NH_MUST_USE nh_status nh_part_read_column(nh_source *source, nh_part_column column, nh_arena *arena, nh_slice *out,
                                          nh_error *err);

NH_MUST_USE nh_status nh_part_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err);
NH_MUST_USE nh_status nh_part_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err);
