/* index.h: finds the rows of a join's build side by their keys. The first row that has a key is that key's leader. */
#pragma once
#include "plan/plan.h"
#include "worker/aggregate/packed_key.h"

enum { NH_MOST_INDEXED_ROWS = 1 << 29 };

/* How both sides of a join turn their keys into words. */
typedef struct {
    const nh_join_key *keys;
    nh_key_layout layout;
    bool plain_integers; /* No null can match, so each column takes one word with no pattern set aside. */
} nh_join_keying;

NH_MUST_USE nh_status nh_join_keying_make(nh_arena *arena, const nh_plan *join, nh_join_keying *out, nh_error *err);
/* Gives a bit for each row, set unless a null in its key keeps it from matching; or NULL if all would be set. */
NH_MUST_USE nh_status nh_join_matchable(const nh_join_keying *keying, nh_arena *arena, const nh_batch *keys,
                                        const uint64_t **out, nh_error *err);

typedef struct {
    const nh_join_keying *keying;
    nh_arena *arena;
    size_t row_count, key_count;
    uint32_t *leaders; /* Of each row; NH_NO_ROW if it cannot match. */
    bool has_repeats;
    /* Once grouped: for each leader, where the rows with its key are in `members`, in order. */
    nh_span *groups;
    uint32_t *members;

    const uint64_t *words;
    uint64_t least, range; /* Of a single integer key; otherwise the range is zero. */
    uint32_t *direct;      /* If the range is dense: the leader of each value in it, then NH_NO_ROW. */
    /* Otherwise: zero if free. The bits under `mask` hold a leader, the others are those of its hash. */
    uint32_t *slots, mask;
    /* Turns most absent keys away from the slots. It is made and used only while few rows match. */
    uint64_t *filter;
    size_t filter_words;
    bool filter_is_exact, few_match;
} nh_join_index;

/* About the most that an index takes for each row, nested keys apart. */
size_t nh_join_index_row_bytes(const nh_join_keying *keying);
/* The index lives in the arena, and points into the keys. */
NH_MUST_USE nh_status nh_join_index_make(const nh_join_keying *keying, nh_arena *arena, const nh_batch *keys,
                                         nh_join_index *out, nh_error *err);
NH_MUST_USE nh_status nh_join_index_group(nh_join_index *index, nh_error *err);
/* Lists the rows whose key is in the index, in order, and the leader for each. Both arrays have room for every row. */
NH_MUST_USE nh_status nh_join_index_find(nh_join_index *index, nh_arena *scratch, const nh_batch *keys, uint32_t *rows,
                                         uint32_t *leaders, size_t *count, nh_error *err);
