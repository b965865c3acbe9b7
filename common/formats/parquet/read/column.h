/* column.h: reads one stored column, so many rows at a time, across the pages of a chunk. */
#pragma once
#include "formats/parquet/read/convert.h"
#include "formats/parquet/read/decoder.h"
#include "formats/parquet/read/pages.h"

/* The levels of the rows last read. */
typedef struct {
    size_t count;
    const uint32_t *repetitions; /* NULL outside lists. */
    const uint32_t *definitions; /* Outside lists, NULL if no value is null. */
} nh_pq_entries;

enum { NH_PQ_LEVELS_AHEAD = 512 };

typedef struct {
    nh_pq_conversion conversion;
    nh_pq_entries entries;
    nh_vector dictionary;  /* With one slot more than its count, which is null; `values` is NULL if there is none. */
    uint64_t rows_to_skip; /* Add to it. The pages that they fill are not even read. */
    size_t step_rows;      /* How many of the chunk's rows take a few megabytes at most, on average. */

    nh_pq_pages pages;
    uint64_t rows_left, entries_left; /* Of the chunk. */
    size_t page_left;
    bool has_indices;
    nh_pq_runs repetition_runs, definition_runs, index_runs;
    nh_pq_decoder decoder;
    uint32_t *ahead; /* Repetition levels that were decoded to find where a row ends. */
    size_t ahead_at, ahead_count;
    nh_bytes page, dictionary_page, repetitions, definitions;
    nh_arena dictionary_arena;
} nh_pq_column_reader;

/* It lasts as long as the arena. */
NH_MUST_USE nh_status nh_pq_column_open(nh_arena *arena, nh_source *source, const nh_pq_footer *footer,
                                        nh_pq_conversion conversion, nh_pq_column_reader **out, nh_error *err);
NH_MUST_USE nh_status nh_pq_column_start(nh_pq_column_reader *column, const nh_pq_stored_chunk *chunk,
                                         uint64_t row_count, nh_error *err);
/* Gives a slot for each row, or inside a list for each element. The vector is flat or of the column's dictionary. It
 * lasts until the next call. */
NH_MUST_USE nh_status nh_pq_column_read(nh_pq_column_reader *column, nh_arena *scratch, size_t row_count,
                                        nh_vector *out, nh_error *err);
/* Counts the slots of a node at or above the column, and finds their nulls. */
NH_MUST_USE nh_status nh_pq_find_slots(nh_arena *scratch, nh_pq_entries entries, nh_pq_levels levels, nh_vector *out,
                                       nh_error *err);
