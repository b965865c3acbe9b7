/* aggregates.h: runs any aggregate over each row's frame. Rows with the same frame get the very same result. */
#pragma once
#include "worker/window/sliding.h"

typedef struct {
    nh_folder folder;
    nh_arena heap; /* For the states in use. */
    nh_state_tree tree;
    bool is_running; /* Its frames start with the partition. */
    /* For an aggregate that grows: the state of rows [start, end), to which those from `origin` on have been added. */
    struct {
        nh_state_array state;
        int64_t origin, start, end;
    } moving;
    nh_builder *results; /* One for each frame of the last rows. */
    int64_t last_start, last_end;
} nh_window_aggregate;

/* Start as {0}, and free it even if this fails. It must stay where it is. `args` has a view of each argument. */
NH_MUST_USE nh_status nh_window_aggregate_open(nh_row_store *store, const nh_expr *expr, nh_window_frame frame,
                                               nh_row_view *const *args, nh_window_aggregate *out, nh_error *err);
void nh_window_aggregate_free(nh_window_aggregate *aggregate);
/* Call for every row, in order, at most a batch at a time. *out lasts until the next call. */
NH_MUST_USE nh_status nh_window_aggregate_run(nh_window_aggregate *aggregate, nh_row_ranges frames, size_t count,
                                              nh_vector *out, nh_error *err);
