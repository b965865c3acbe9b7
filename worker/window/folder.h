/* folder.h: folds stored rows into the states of one aggregate call, and joins such states. */
#pragma once
#include "worker/window/frames.h"

/* States side by side, and the arena for what they point at. */
typedef struct {
    char *states;
    nh_arena *heap;
} nh_state_array;

typedef struct {
    nh_task *task;
    nh_row_store *store;
    nh_call call;
    const nh_aggregator *aggregator;
    size_t state_bytes;
    bool removes; /* To fold a row is to take it out of its state. */
    nh_row_view *const *args;
    const uint32_t *numbers; /* 0, 1, 2 and so on, for a batch. */
} nh_folder;

NH_MUST_USE nh_status nh_folder_open(nh_row_store *store, const nh_expr *expr, nh_row_view *const *args, nh_folder *out,
                                     nh_error *err);
/* The same call in the aggregator's sliding form, if it has one. */
nh_folder nh_sliding_folder(const nh_folder *folder, bool removes);
/* Room for `capacity` states in the heap, of which the first `empty_count` are made empty. */
NH_MUST_USE nh_status nh_folder_new_states(const nh_folder *folder, nh_arena *heap, size_t capacity, size_t empty_count,
                                           nh_state_array *out, nh_error *err);
static inline nh_state_array nh_states_from(const nh_folder *folder, nh_state_array array, size_t first) {
    return (nh_state_array){array.states + first * folder->state_bytes, array.heap};
}

/* Adds to state i the rows of range i. */
NH_MUST_USE nh_status nh_fold_ranges(nh_folder *folder, nh_row_ranges ranges, size_t count, nh_state_array into,
                                     nh_error *err);
/* Adds to state i the row first + i. */
NH_MUST_USE nh_status nh_fold_each_row(nh_folder *folder, int64_t first, size_t count, nh_state_array into,
                                       nh_error *err);
/* Adds to the first state of `into` a copy of each of the listed states, at most two. */
NH_MUST_USE nh_status nh_fold_states(nh_folder *folder, nh_state_array from, const uint32_t *listed, size_t count,
                                     nh_state_array into, nh_error *err);
/* As the aggregator's `combine`, whether or not it has one. */
NH_MUST_USE nh_status nh_combine_states(nh_folder *folder, nh_state_array array, size_t first,
                                        const nh_state_pair *pairs, size_t count, nh_error *err);
/* Appends the results of the listed states. */
NH_MUST_USE nh_status nh_append_results(nh_folder *folder, nh_state_array from, const uint32_t *listed, size_t count,
                                        nh_builder *results, nh_error *err);
/* Gives the listed states as values, in the task's scratch arena. */
NH_MUST_USE nh_status nh_save_states(nh_folder *folder, nh_state_array from, const uint32_t *listed, size_t count,
                                     nh_vector *out, nh_error *err);
