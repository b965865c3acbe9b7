/* group_memo.h: direct indexing in front of a group table. When every key is an integer of a small range, a
 * dictionary entry or a constant, a row's keys make one small code, and an array remembers the group of each code.
 * The table is then asked once for each code, not once for each row. */
#pragma once
#include "worker/aggregate/group_table.h"

/* The values that one integer key has a code for: `size` of them from `low` on, and then null. */
typedef struct {
    int64_t low;
    uint64_t size;
} nh_key_window;

/* Start with the table and a zeroed window for each key. The memo is charged to the table's budget. */
typedef struct {
    nh_group_table *table;
    nh_key_window *windows;
    uint32_t *entries; /* A group plus one, or zero. */
    size_t capacity;
    bool current;       /* The entries hold for the windows, whatever the batch. */
    unsigned rest_left; /* Batches to go before codes are tried again. */
} nh_group_memo;

/* As nh_group_table_add. */
NH_MUST_USE nh_status nh_group_memo_add(nh_group_memo *memo, nh_arena *scratch, const nh_vector *keys, uint32_t *groups,
                                        nh_error *err);
/* Call when the table is cleared or freed. Leaves the memo usable. */
void nh_group_memo_free(nh_group_memo *memo);
