/* positions.h: runs the functions of kind NH_WINDOW, which give a row's position or the value at another one. */
#pragma once
#include "functions/window.h"
#include "worker/window/frames.h"

/* Counts the values that are not null as it moves forward. */
typedef struct {
    nh_row_view *view;
    int64_t row, count; /* The count is of those before the row. */
} nh_value_counter;

typedef struct {
    nh_arena *scratch;
    const nh_window_call *call;
    const nh_type *result;
    nh_row_view *values, *defaults;  /* NULL if there are none. */
    nh_value_counter origin, target; /* If nulls are ignored. */
    int64_t dense_rank;
} nh_position_function;

/* `args` has a view of each argument. */
NH_MUST_USE nh_status nh_position_function_open(nh_row_store *store, const nh_expr *expr, nh_row_view *const *args,
                                                nh_position_function *out, nh_error *err);
/* Call for every row, in order. Only nth_value reads the frames. */
NH_MUST_USE nh_status nh_position_function_run(nh_position_function *function, const nh_window_rows *rows,
                                               nh_row_ranges frames, nh_vector *out, nh_error *err);
