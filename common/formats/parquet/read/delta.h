/* delta.h: DELTA_BINARY_PACKED. Blocks of packed differences, each block in miniblocks with widths of their own. */
#pragma once
#include "formats/parquet/read/input.h"

typedef struct {
    nh_pq_input in;
    size_t miniblocks, miniblock_length; /* Of each block. */
    uint64_t left;                       /* Values in all. */
    uint64_t last, least_delta;
    bool has_started;
    nh_slice widths; /* Of the block's miniblocks to come. */
    const char *packed;
    size_t index, packed_left;
    unsigned width;
} nh_pq_deltas;

nh_pq_deltas nh_pq_deltas_of(nh_slice bytes);
/* The bytes after a stream that has not been read yet. */
nh_slice nh_pq_deltas_rest(nh_pq_deltas deltas);
/* Gives numbers of 4 or 8 bytes. */
NH_MUST_USE nh_status nh_pq_deltas_take(nh_pq_deltas *deltas, size_t count, size_t width, void *out, nh_error *err);
