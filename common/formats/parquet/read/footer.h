/* footer.h: a file's metadata. It lives in the arena that it is read into. */
#pragma once
#include "base/file.h"
#include "formats/parquet/read/schema.h"

typedef struct {
    uint64_t row_count;
    nh_pq_input chunks; /* Left unread, since a task wants few of the groups. */
} nh_pq_row_group;

typedef struct {
    nh_pq_schema schema;
    nh_pq_row_group *groups;
    size_t group_count;
    uint64_t row_count;
    bool *has_order; /* For each leaf, whether its bounds are in the order of its type. */
    nh_slice created_by;
    /* What Spark says of its calendar; `data` is NULL for a key that is absent. */
    nh_slice spark_version, spark_zone, legacy_dates, legacy_int96;
    nh_slice metadata; /* As it is stored. */
    uint64_t offset;   /* Where the pages end. */
    nh_slice whole;    /* The bytes of a file so small that one read took it all; else empty. */
} nh_pq_footer;

/* Bounds are plain values; `data` is NULL for one that is absent. */
typedef struct {
    nh_slice min, max, signed_min, signed_max;
    int64_t null_count; /* Negative if unknown. */
} nh_pq_statistics;

/* One column of one row group. */
typedef struct {
    const char *unsupported; /* What about it cannot be read, or NULL. */
    nh_pq_physical physical;
    nh_pq_codec codec;
    uint64_t entry_count, offset, stored_bytes, plain_bytes;
    nh_pq_statistics statistics;
} nh_pq_stored_chunk;

/* Messages do not name the file. */
NH_MUST_USE nh_status nh_pq_footer_read(nh_arena *arena, nh_source *source, nh_pq_footer *out, nh_error *err);
/* Fills in a chunk for each leaf. */
NH_MUST_USE nh_status nh_pq_chunks_read(const nh_pq_footer *footer, const nh_pq_row_group *group,
                                        nh_pq_stored_chunk *chunks, nh_error *err);
NH_MUST_USE nh_status nh_pq_check_size(uint64_t size, nh_error *err);
