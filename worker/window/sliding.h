/* sliding.h: an aggregate over frames that overlap, in a time that hardly depends on their width. States are only ever
 * joined, in the order of their rows: nothing is subtracted. */
#pragma once
#include "worker/window/folder.h"

/* The states of whole stretches of the stored rows, as a binary tree whose nodes are computed when first needed. */
typedef struct {
    nh_arena heap;
    int64_t first; /* Of the rows that it was made for. */
    nh_state_array nodes;
    bool *known; /* NULL until it is made. */
} nh_state_tree;

/* Appends the result of each frame. It resets `heap` as it goes. */
NH_MUST_USE nh_status nh_slide(nh_folder *folder, nh_state_tree *tree, nh_arena *heap, nh_row_ranges frames,
                               size_t count, nh_builder *results, nh_error *err);
