/* sort_key.h: turns rows into bytes whose memcmp order is that of compare.h, with each column's direction and place
 * for nulls. Keys are short, so that their first eight bytes usually decide. No key is a proper prefix of another of
 * the same ordering. They are equal in every process of one version, and never stored. */
#pragma once
#include "data/vector.h"

typedef struct {
    size_t position; /* Of a column of an orderable type. */
    bool descending, nulls_first;
} nh_ordered_column;

typedef struct {
    const nh_ordered_column *columns;
    size_t count;
} nh_ordering;

/* The keys of rows [first, first + count), in the arena. Eight zero bytes follow each. Any encoding will do. */
NH_MUST_USE nh_status nh_sort_keys(nh_arena *arena, nh_ordering ordering, const nh_batch *batch, size_t first,
                                   size_t count, nh_slice **out, nh_error *err);

/* The first eight bytes of a key, as a number that orders as they do. */
static NH_ALWAYS_INLINE uint64_t nh_sort_key_word(nh_slice key) { return __builtin_bswap64(nh_load64(key.data)); }

/* A number for each row that is far cheaper than its key: a row with a lower rank sorts first, and equal ranks tell
 * nothing. */
void nh_sort_ranks(nh_ordered_column order, const nh_batch *batch, uint64_t *ranks);
