/* frames.h: finds each row's partition, peers and frame. All are ranges of stored rows whose two ends never move back
 * from one row to the next, so whatever follows them needs only cursors. */
#pragma once
#include "worker/window/row_store.h"

/* What a row is the first of; the store has a tinyint column of these. */
typedef enum { NH_STARTS_NOTHING, NH_STARTS_PEERS, NH_STARTS_PARTITION } nh_row_mark;

/* Raises to `mark` each row that differs in the key from the one before; `previous` is the row before the first. */
NH_MUST_USE nh_status nh_mark_changes(nh_arena *scratch, const nh_vector *key, const nh_vector *previous,
                                      nh_row_mark mark, uint8_t *marks, nh_error *err);

/* For each of some rows, [starts[i], ends[i]). */
typedef struct {
    int64_t *starts, *ends;
} nh_row_ranges;

/* Consecutive rows to be given their results. */
typedef struct {
    int64_t first;
    size_t count;
    nh_row_ranges partitions, peers; /* Peers only if some function asks for them. */
} nh_window_rows;

/* Follows the runs of rows that start at a mark of at least `level`. */
typedef struct {
    nh_row_mark level;
    nh_row_view *marks;
    int64_t start, end; /* Of the last row's run. */
} nh_run_finder;

/* Call for every stored row, in order. The ranges are in the task's scratch arena. */
NH_MUST_USE nh_status nh_find_runs(nh_run_finder *finder, int64_t first, size_t count, nh_row_ranges *out,
                                   nh_error *err);

/* One end of a frame. The rest is for an offset by range. */
typedef struct {
    nh_bound bound;
    nh_row_view *keys, *limits;
    int64_t cursor;
} nh_frame_edge;

typedef struct {
    nh_arena *scratch;
    bool by_range;
    nh_sort_key order;
    nh_frame_edge start, end;
} nh_frame_finder;

/* The store's first columns are those of the node's input. */
NH_MUST_USE nh_status nh_frame_finder_open(nh_row_store *store, const nh_plan *node, nh_window_frame frame,
                                           nh_frame_finder *out, nh_error *err);
/* Call in the order of the rows. An empty frame ends where it starts. */
NH_MUST_USE nh_status nh_find_frames(nh_frame_finder *finder, const nh_window_rows *rows, nh_row_ranges *out,
                                     nh_error *err);
