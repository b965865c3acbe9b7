/* bloom.h: the split-block Bloom filter of a column chunk, by which readers skip row groups that lack a value. */
#pragma once
#include "formats/format.h"
#include "formats/parquet/write/schema.h"
#include "formats/parquet/write/values.h"

typedef struct {
    bool is_enabled;
    size_t most_values, most_bytes;
    double false_share;
    nh_bytes hashes; /* They wait for the end of the chunk, when their number gives the size. */
} nh_pqw_bloom;

/* Makes an empty filter for each leaf, and replaces *options with those that are not about filters. */
NH_MUST_USE nh_status nh_pqw_bloom_plan(nh_arena *arena, nh_options *options, const nh_pqw_leaf *leaves, size_t count,
                                        nh_pqw_bloom **out, nh_error *err);
/* Does nothing if it is not enabled. */
NH_MUST_USE nh_status nh_pqw_bloom_add(nh_pqw_bloom *self, const nh_pqw_values *values, nh_error *err);
/* Appends the header and the bits, unless it has no values, and empties it. */
NH_MUST_USE nh_status nh_pqw_bloom_put(nh_pqw_bloom *self, nh_arena *scratch, nh_bytes *out, nh_error *err);
