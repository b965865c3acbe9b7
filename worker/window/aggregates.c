/* aggregates.c: computes each distinct frame once, in the cheapest of three ways. */
#include "worker/window/aggregates.h"
#include "data/gather.h"
#include "worker/aggregate/large_state.h"

enum {
    NARROW_ROWS = 4,          /* To fold this many rows costs about as much as to slide by one. */
    NARROW_GROWING_ROWS = 24, /* Or to move a state that grows. */
    ROWS_AT_ONCE = 1 << 16,   /* Bounds the states that keep their rows. */
};

nh_status nh_window_aggregate_open(nh_row_store *store, const nh_expr *expr, nh_window_frame frame,
                                   nh_row_view *const *args, nh_window_aggregate *out, nh_error *err) {
    nh_budget *budget = store->task->host->task_budget;
    out->heap = out->tree.heap = nh_arena_empty(budget);
    out->is_running = frame.start.kind == NH_UNBOUNDED;
    out->last_start = out->last_end = NH_NO_STORED_ROW;
    NH_TRY(nh_folder_open(store, expr, args, &out->folder, err));
    return nh_builder_new(budget, &expr->type, 1, &out->results, err);
}

void nh_window_aggregate_free(nh_window_aggregate *aggregate) {
    nh_arena_free(&aggregate->heap);
    nh_arena_free(&aggregate->tree.heap);
    nh_builder_free(aggregate->results);
}

static nh_status move_to_sort(nh_window_aggregate *self, nh_state_array *state, nh_large_state *large, nh_error *err) {
    nh_folder *folder = &self->folder;
    nh_arena_mark mark = nh_arena_here(&folder->task->scratch);
    nh_vector saved;
    NH_TRY(nh_save_states(folder, *state, folder->numbers, 1, &saved, err));
    NH_TRY(nh_large_state_add(large, &saved, err));
    nh_arena_rewind(&folder->task->scratch, mark);
    nh_arena_free(&self->heap);
    return nh_folder_new_states(folder, &self->heap, 1, 1, state, err);
}

static nh_status fold_in_parts(nh_window_aggregate *self, int64_t start, int64_t end, nh_large_state *large,
                               nh_error *err) {
    nh_folder *folder = &self->folder;
    nh_state_array state;
    nh_arena_free(&self->heap);
    NH_TRY(nh_folder_new_states(folder, &self->heap, 1, 1, &state, err));
    for (int64_t stop; start < end; start = stop) {
        stop = start + (int64_t)nh_min(nh_row_store_step(folder->store), (size_t)(end - start));
        NH_TRY(nh_fold_ranges(folder, (nh_row_ranges){&start, &stop}, 1, state, err));
        if (self->heap.held_bytes > folder->task->state_limit / 2)
            NH_TRY(move_to_sort(self, &state, large, err));
    }
    if (!large->spool)
        return nh_append_results(folder, state, folder->numbers, 1, self->results, err);
    nh_vector result;
    NH_TRY(move_to_sort(self, &state, large, err));
    NH_TRY(nh_large_state_finish(large, &result, err));
    return nh_builder_append(self->results, &(nh_batch){1, 1, &result}, NULL, 1, err);
}

/* For a frame whose values may not fit in memory. */
static nh_status fold_long_frame(nh_window_aggregate *self, int64_t start, int64_t end, nh_error *err) {
    nh_large_state large = {.task = self->folder.task, .call = &self->folder.call};
    nh_status status = fold_in_parts(self, start, end, &large, err);
    nh_large_state_free(&large);
    return status;
}

static bool is_long_frame(const nh_folder *folder, nh_row_ranges frames, size_t frame) {
    return folder->store->pages && nh_tallied_form(folder->aggregator) &&
           (size_t)(frames.ends[frame] - frames.starts[frame]) > nh_row_store_step(folder->store);
}

/* Folds each frame's rows from left to right, as Spark does. */
static nh_status fold_directly(nh_window_aggregate *self, nh_row_ranges frames, size_t count, nh_error *err) {
    nh_folder *folder = &self->folder;
    self->moving.end = 0; /* Its state goes with the heap. */
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (is_long_frame(folder, frames, first)) {
            NH_TRY(fold_long_frame(self, frames.starts[first], frames.ends[first], err));
            end++;
            continue;
        }
        for (int64_t rows = 0; end < count && rows < ROWS_AT_ONCE && !is_long_frame(folder, frames, end); end++)
            rows += frames.ends[end] - frames.starts[end];
        nh_row_ranges some = {frames.starts + first, frames.ends + first};
        nh_state_array states;
        nh_arena_reset(&self->heap);
        NH_TRY(nh_folder_new_states(folder, &self->heap, end - first, end - first, &states, err));
        NH_TRY(nh_fold_ranges(folder, some, end - first, states, err));
        NH_TRY(nh_append_results(folder, states, folder->numbers, end - first, self->results, err));
    }
    return NH_OK;
}

/* Moves one state from frame to frame. It starts afresh once more rows have left than remain, since they leave traces.
 */
static nh_status move_state(nh_window_aggregate *self, nh_row_ranges frames, size_t count, nh_error *err) {
    nh_folder adder = nh_sliding_folder(&self->folder, false), remover = nh_sliding_folder(&self->folder, true);
    for (size_t i = 0; i < count; i++) {
        int64_t start = frames.starts[i], end = frames.ends[i];
        if (start >= self->moving.end || start - self->moving.origin > end - start) {
            self->moving.origin = self->moving.start = self->moving.end = start;
            nh_arena_reset(&self->heap);
            NH_TRY(nh_folder_new_states(&adder, &self->heap, 1, 1, &self->moving.state, err));
        }
        if (start > self->moving.start)
            NH_TRY(nh_fold_ranges(&remover, (nh_row_ranges){&self->moving.start, &start}, 1, self->moving.state, err));
        NH_TRY(nh_fold_ranges(&adder, (nh_row_ranges){&self->moving.end, &end}, 1, self->moving.state, err));
        NH_TRY(nh_append_results(&adder, self->moving.state, adder.numbers, 1, self->results, err));
        self->moving.start = start;
        self->moving.end = end;
    }
    return NH_OK;
}

/* Whether to fold every frame by itself costs little more than to read the rows that no earlier frame had. */
static bool hardly_overlap(const nh_window_aggregate *self, nh_row_ranges frames, size_t count) {
    int64_t rows = 0, new_rows = frames.ends[count - 1] - (self->last_end < 0 ? frames.starts[0] : self->last_end);
    for (size_t i = 0; i < count; i++)
        rows += frames.ends[i] - frames.starts[i];
    size_t narrow = self->folder.aggregator->grows ? NARROW_GROWING_ROWS : NARROW_ROWS;
    return rows <= new_rows + (int64_t)(narrow * count + self->folder.task->spec->batch_rows);
}

static nh_status append_results(nh_window_aggregate *self, nh_row_ranges frames, size_t count, nh_error *err) {
    const nh_aggregator *aggregator = self->folder.aggregator;
    if (hardly_overlap(self, frames, count))
        return fold_directly(self, frames, count, err);
    if (aggregator->grows)
        return (aggregator->sliding || self->is_running ? move_state : fold_directly)(self, frames, count, err);
    return nh_slide(&self->folder, &self->tree, &self->heap, frames, count, self->results, err);
}

static nh_status drop_results(nh_window_aggregate *self, bool keep_last, nh_error *err) {
    nh_arena *scratch = &self->folder.task->scratch;
    const nh_batch *results = nh_builder_batch(self->results);
    nh_vector last;
    if (keep_last) {
        NH_TRY(nh_vector_slice(scratch, results->columns, results->row_count - 1, 1, &last, err));
        NH_TRY(nh_vector_copy(scratch, &last, &last, err));
    }
    nh_builder_clear(self->results);
    return keep_last ? nh_builder_append(self->results, &(nh_batch){1, 1, &last}, NULL, 1, err) : NH_OK;
}

nh_status nh_window_aggregate_run(nh_window_aggregate *aggregate, nh_row_ranges frames, size_t count, nh_vector *out,
                                  nh_error *err) {
    nh_arena *scratch = &aggregate->folder.task->scratch;
    nh_row_ranges fresh;
    uint32_t *picks, fresh_count = 0;
    NH_TAKE(scratch, fresh.starts, count, err);
    NH_TAKE(scratch, fresh.ends, count, err);
    NH_TAKE(scratch, picks, count, err);
    int64_t start = aggregate->last_start, end = aggregate->last_end;
    for (size_t i = 0; i < count; i++) {
        bool is_fresh = (frames.starts[i] != start) | (frames.ends[i] != end);
        fresh.starts[fresh_count] = start = frames.starts[i];
        fresh.ends[fresh_count] = end = frames.ends[i];
        picks[i] = fresh_count += is_fresh;
    }
    if (fresh_count > 0) {
        NH_TRY(drop_results(aggregate, picks[0] == 0, err));
        NH_TRY(append_results(aggregate, fresh, fresh_count, err));
    }
    aggregate->last_start = start;
    aggregate->last_end = end;

    *out = *nh_builder_batch(aggregate->results)->columns;
    if (fresh_count == count)
        return NH_OK;
    uint32_t shift = (uint32_t)out->count - 1 - fresh_count; /* The last row has the last result. */
    for (size_t i = 0; i < count; i++)
        picks[i] += shift;
    return nh_vector_gather(scratch, out, picks, count, out, err);
}
