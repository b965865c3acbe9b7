/* prune.h: applies what a filter will require to the statistics of a chunk, and to rows. */
#pragma once
#include "formats/format.h"
#include "formats/parquet/read/column.h"

/* False only if no row of the chunk can pass. Statistics that are in any doubt are not used. */
bool nh_pq_chunk_may_pass(const nh_pq_column_reader *column, const nh_pq_stored_chunk *chunk,
                          const nh_column_test *test, nh_arena *scratch);

/* The tests of one column that are cheap enough to apply to its rows. */
typedef struct {
    nh_column_test *tests;
    size_t test_count;
    uint8_t *verdicts; /* For each slot of the column's dictionary. Set it to NULL for a new chunk. */
} nh_pq_sieve;

bool nh_pq_is_cheap(const nh_column_test *test);
/* Clears the byte of each row that fails. The values are those that the column has just given. */
NH_MUST_USE nh_status nh_pq_sieve_apply(nh_pq_sieve *sieve, nh_pq_column_reader *column, const nh_vector *values,
                                        uint8_t *passes, nh_error *err);
