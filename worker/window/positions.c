/* positions.c: see positions.h. */
#include "worker/window/positions.h"
#include "data/gather.h"

nh_status nh_position_function_open(nh_row_store *store, const nh_expr *expr, nh_row_view *const *args,
                                    nh_position_function *out, nh_error *err) {
    const nh_window_call *call = expr->binding.data;
    *out = (nh_position_function){.scratch = &store->task->scratch, .call = call, .result = expr->type};
    if (call->kind != NH_WINDOW_SHIFT && call->kind != NH_WINDOW_NTH_VALUE)
        return NH_OK;
    out->values = args[0];
    if (call->kind == NH_WINDOW_SHIFT && expr->arg_count > 2 &&
        !(args[2]->literal && nh_vector_is_null(args[2]->literal, 0)))
        out->defaults = args[2];
    NH_TRY(nh_row_view_open(store, args[0]->column, args[0]->literal, &out->origin.view, err));
    return nh_row_view_open(store, args[0]->column, args[0]->literal, &out->target.view, err);
}

/* Ranks. */

/* The first `size % tiles` tiles have one row more than the others. */
static int64_t tile_of(int64_t index, int64_t size, int64_t tiles) {
    int64_t small = size / tiles, large_count = size % tiles, in_large = large_count * (small + 1);
    return 1 + (index < in_large ? index / (small + 1) : large_count + (index - in_large) / small);
}

static NH_ALWAYS_INLINE nh_status rank_rows(nh_window_kind kind, nh_position_function *function,
                                            const nh_window_rows *all_rows, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_new(function->scratch, function->result, all_rows->count, out, err));
    const nh_window_rows rows = *all_rows;
    int32_t *ranks = out->values;
    double *shares = out->values;
    int64_t rank = function->dense_rank, tiles = function->call->number, all_bits = 0;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t row = rows.first + (int64_t)i, start = rows.partitions.starts[i];
        int64_t size = rows.partitions.ends[i] - start;
        switch (kind) {
        case NH_WINDOW_ROW_NUMBER: rank = row - start + 1; break;
        case NH_WINDOW_RANK: rank = rows.peers.starts[i] - start + 1; break;
        case NH_WINDOW_DENSE_RANK: rank = row == start ? 1 : rank + (row == rows.peers.starts[i]); break;
        case NH_WINDOW_NTILE: rank = tile_of(row - start, size, tiles); break;
        case NH_WINDOW_PERCENT_RANK:
            shares[i] = size > 1 ? (double)(rows.peers.starts[i] - start) / (double)(size - 1) : 0;
            continue;
        default: shares[i] = (double)(rows.peers.ends[i] - start) / (double)size; continue;
        }
        ranks[i] = (int32_t)rank;
        all_bits |= rank;
    }
    function->dense_rank = rank;
    if (all_bits > INT32_MAX)
        return nh_fail(err, "ARITHMETIC_OVERFLOW", "a window's partition has more rows than an int can number");
    return NH_OK;
}

/* Values of other rows. */

static NH_ALWAYS_INLINE nh_status is_present(nh_value_counter *counter, bool *out, nh_error *err) {
    nh_row_view *view = counter->view;
    NH_TRY(nh_row_view_seek(view, counter->row, err));
    *out = !nh_vector_is_null(view->values, (size_t)(counter->row - view->first));
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status count_up_to(nh_value_counter *counter, int64_t row, nh_error *err) {
    for (bool present; counter->row < row; counter->row++) {
        NH_TRY(is_present(counter, &present, err));
        counter->count += present;
    }
    return NH_OK;
}

/* Finds the value that has `count` others before it, if that is within [start, end). */
static NH_ALWAYS_INLINE nh_status find_value(nh_value_counter *counter, int64_t count, int64_t start, int64_t end,
                                             int64_t *out, nh_error *err) {
    *out = NH_NO_STORED_ROW;
    for (bool present; counter->row < end && counter->count <= count; counter->row++) {
        NH_TRY(is_present(counter, &present, err));
        if (present && counter->count == count) {
            *out = counter->row >= start ? counter->row : NH_NO_STORED_ROW;
            break;
        }
        counter->count += present;
    }
    return NH_OK;
}

/* For each row, goes `distance` values on from the first value at or after its origin. */
static nh_status skip_values(nh_position_function *function, size_t count, nh_row_ranges within, int64_t distance,
                             int64_t *origins, nh_error *err) {
    for (size_t i = 0; i < count; i++) {
        NH_TRY(count_up_to(&function->origin, origins[i], err));
        NH_TRY(find_value(&function->target, function->origin.count + distance, within.starts[i], within.ends[i],
                          &origins[i], err));
    }
    return NH_OK;
}

static void skip_rows(size_t count, nh_row_ranges within, int64_t distance, int64_t *restrict origins) {
    for (size_t i = 0; i < count; i++) {
        int64_t row = origins[i] + distance;
        origins[i] = row >= within.starts[i] && row < within.ends[i] ? row : NH_NO_STORED_ROW;
    }
}

static nh_status fill_defaults(const nh_position_function *function, const nh_window_rows *rows, const int64_t *found,
                               nh_vector *values, nh_error *err) {
    nh_vector sources[2] = {*values};
    nh_pick *picks;
    NH_TRY(nh_row_view_read(function->defaults, rows->first, rows->count, &sources[1], err));
    NH_TAKE(function->scratch, picks, rows->count, err);
    for (size_t i = 0; i < rows->count; i++)
        picks[i] = (nh_pick){found[i] == NH_NO_STORED_ROW, (uint32_t)i};
    return nh_vector_interleave(function->scratch, sources, 2, picks, rows->count, values, err);
}

static nh_status look_up(nh_position_function *function, const nh_window_rows *rows, nh_row_ranges frames,
                         nh_vector *out, nh_error *err) {
    const nh_window_call *call = function->call;
    bool shifts = call->kind == NH_WINDOW_SHIFT, forward = call->number > 0;
    nh_row_ranges within = shifts ? rows->partitions : frames;
    int64_t *found, distance = call->number - forward, first = rows->first + forward;
    NH_TAKE(function->scratch, found, rows->count, err);
    for (size_t i = 0, count = rows->count; i < count; i++)
        found[i] = shifts ? first + (int64_t)i : frames.starts[i];
    if (rows->first == function->values->store->first) {
        function->origin = (nh_value_counter){function->origin.view, rows->first, 0};
        function->target = (nh_value_counter){function->target.view, rows->first, 0};
    }
    if (call->ignore_nulls && call->number != 0)
        NH_TRY(skip_values(function, rows->count, within, distance, found, err));
    else
        skip_rows(rows->count, within, distance, found);
    NH_TRY(nh_row_view_fetch(function->values, found, rows->count, out, err));
    return function->defaults ? fill_defaults(function, rows, found, out, err) : NH_OK;
}

nh_status nh_position_function_run(nh_position_function *function, const nh_window_rows *rows, nh_row_ranges frames,
                                   nh_vector *out, nh_error *err) {
    switch (function->call->kind) {
    case NH_WINDOW_ROW_NUMBER: return rank_rows(NH_WINDOW_ROW_NUMBER, function, rows, out, err);
    case NH_WINDOW_RANK: return rank_rows(NH_WINDOW_RANK, function, rows, out, err);
    case NH_WINDOW_DENSE_RANK: return rank_rows(NH_WINDOW_DENSE_RANK, function, rows, out, err);
    case NH_WINDOW_PERCENT_RANK: return rank_rows(NH_WINDOW_PERCENT_RANK, function, rows, out, err);
    case NH_WINDOW_CUME_DIST: return rank_rows(NH_WINDOW_CUME_DIST, function, rows, out, err);
    case NH_WINDOW_NTILE: return rank_rows(NH_WINDOW_NTILE, function, rows, out, err);
    default: return look_up(function, rows, frames, out, err);
    }
}
