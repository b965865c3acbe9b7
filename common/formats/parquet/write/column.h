/* column.h: builds one column chunk after another for a leaf. Values are encoded and compressed a page at a time, while
 * they are still in cache; the pages wait in memory for the end of their row group. */
#pragma once
#include "formats/parquet/write/bloom.h"
#include "formats/parquet/write/bounds.h"
#include "formats/parquet/write/dictionary.h"
#include "formats/parquet/write/schema.h"
#include "formats/parquet/write/settings.h"

/* What the columns of one file share. */
typedef struct {
    nh_pqw_settings settings;
    bool has_compact_dictionaries;
    nh_arena pages;          /* Of the row group. */
    nh_bytes header, stored; /* Of the page being made. */
} nh_pqw_shared;

typedef struct nh_pqw_page {
    struct nh_pqw_page *next;
    size_t size;
    char bytes[]; /* With its header. */
} nh_pqw_page;

typedef struct {
    nh_pqw_page *first_page, *last_page;
    size_t level_count, null_count, plain_bytes, stored_bytes;
    size_t dictionary_bytes; /* Of the first page, if that is a dictionary. */
    unsigned encodings;      /* A bit for each that its pages use. */
    nh_pqw_bounds bounds;
    uint64_t offset, bloom_offset, bloom_bytes; /* Set by whoever puts it in the file. */
    bool left_dictionary, chose_encoding;
    double first_ratio;             /* Of stored to plain bytes, in the first page without the dictionary. */
    bool began_to_repeat;           /* Since that page, so that a new chunk may well get a dictionary. */
    nh_pq_encoding direct_encoding; /* For values that are not in the dictionary. */
} nh_pqw_chunk;

typedef struct {
    nh_pqw_leaf leaf;
    nh_pqw_shared *shared;
    nh_pqw_chunk chunk;
    nh_pqw_dictionary dictionary;
    nh_pqw_bloom bloom;
    /* The page being filled has either indices or values. */
    nh_bytes repetitions, definitions, indices;
    nh_pqw_values values;
} nh_pqw_column;

/* Whole rows, as levels and the values of those that are not null. */
typedef struct {
    size_t level_count, value_count;
    const uint8_t *repetitions; /* NULL outside lists and maps. */
    const uint8_t *definitions; /* NULL if every level has a value. */
    const void *values;         /* In the layout of the column's `values`. */
} nh_pqw_entries;

/* Allocates nothing. */
nh_pqw_column nh_pqw_column_empty(nh_pqw_leaf leaf, nh_pqw_bloom bloom, nh_pqw_shared *shared);
void nh_pqw_column_free(nh_pqw_column *self); /* Leaves it usable, if it is between chunks. */
NH_MUST_USE nh_status nh_pqw_column_append(nh_pqw_column *self, nh_arena *scratch, const nh_pqw_entries *entries,
                                           nh_error *err);
/* The memory that the chunk fills so far. */
size_t nh_pqw_column_bytes(const nh_pqw_column *self);
/* Makes its last pages, after which `chunk` is whole. */
NH_MUST_USE nh_status nh_pqw_column_end_chunk(nh_pqw_column *self, nh_arena *scratch, nh_error *err);
/* Writes the ColumnChunk, and starts the next chunk. */
void nh_pqw_column_put_chunk(nh_pqw_column *self, nh_bytes *out);
