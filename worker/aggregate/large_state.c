/* large_state.c: puts the entries of saved states through the external sort. */
#include "worker/aggregate/large_state.h"
#include "data/gather.h"

nh_status nh_check_state_fits(const nh_task *task, const nh_call *call, const nh_arena *heap, nh_error *err) {
    size_t most = task->host->most_group_bytes;
    if (most == 0 || heap->held_bytes <= most)
        return NH_OK;
    return nh_fail(err, "GROUP_TOO_LARGE",
                   "%s keeps more than %zu MB for one group or window frame, which does not fit in a worker's memory; "
                   "raise --memory, or filter out or divide the largest group",
                   call->binding->function ? call->binding->function->name : "an aggregate", heap->held_bytes >> 20);
}

static const nh_tallied *form_of(const nh_large_state *self) {
    return nh_tallied_form(&self->call->binding->aggregator);
}

static nh_status open_sorter(nh_large_state *self, const nh_vector entries[2], nh_error *err) {
    static const nh_ordered_column by_value = {0};
    nh_column *columns;
    self->reading.heap = nh_arena_empty(self->task->host->task_budget);
    NH_NEW(self->task->eval.arena, columns, 2, err);
    for (size_t i = 0; i < 2; i++)
        columns[i].type = entries[i].type;
    NH_TRY(nh_spool_new(NULL, &self->spool, err));
    nh_sort_spec spec = {{columns, 2}, {&by_value, 1}, NH_NO_LIMIT};
    return nh_sorter_open(self->task, &spec, self->spool, &self->sorter, err);
}

static nh_status add_elements(nh_large_state *self, const nh_vector *elements, nh_error *err) {
    nh_vector entries[2];
    NH_TRY(form_of(self)->list(self->call, elements, entries, err));
    if (!self->spool)
        NH_TRY(open_sorter(self, entries, err));
    const int64_t *tallies = entries[1].values;
    for (size_t i = 0; i < entries->count; i++)
        if (__builtin_add_overflow(self->reading.total, tallies[i], &self->reading.total))
            return nh_fail(err, "ARITHMETIC_OVERFLOW", "the frequencies of a percentile overflow bigint");
    return nh_push_sliced(self->task, &self->sorter.consumer, &(nh_batch){entries->count, 2, entries}, err);
}

nh_status nh_large_state_add(nh_large_state *state, const nh_vector *saved_states, nh_error *err) {
    nh_arena *scratch = &state->task->scratch;
    for (size_t row = 0; row < saved_states->count; row++) {
        nh_span span = ((const nh_span *)saved_states->values)[nh_vector_slot(saved_states, row)];
        for (size_t first = 0; first < span.length; first += NH_BATCH_ROWS) {
            nh_arena_mark mark = nh_arena_here(scratch);
            nh_vector elements;
            NH_TRY(nh_vector_slice(scratch, saved_states->children, span.offset + first,
                                   nh_min(NH_BATCH_ROWS, span.length - first), &elements, err));
            NH_TRY(add_elements(state, &elements, err));
            nh_arena_rewind(scratch, mark);
        }
    }
    return NH_OK;
}

static nh_status read_sorted(nh_consumer *consumer, const nh_batch *entries, nh_error *err) {
    nh_large_state *self = (nh_large_state *)consumer;
    return form_of(self)->read(self->call, &self->reading, entries->columns, err);
}

nh_status nh_large_state_finish(nh_large_state *state, nh_vector *out, nh_error *err) {
    nh_arena *scratch = &state->task->scratch;
    nh_call *call = state->call;
    if (!state->spool)
        return nh_vector_nulls(scratch, call->binding->result, 1, out, err);
    state->consumer.push = read_sorted;
    NH_TRY(nh_sorter_finish(&state->sorter, &state->consumer, err));
    call->count = 1;
    call->args = NULL;
    NH_TRY(nh_vector_new(scratch, call->binding->result, 1, out, err));
    NH_TRY(form_of(state)->finish(call, &state->reading, out, err));
    return nh_vector_copy(scratch, out, out, err);
}

void nh_large_state_free(nh_large_state *state) {
    if (state->spool)
        state->task->report->counters.spilled_bytes += nh_spool_spilled_bytes(state->spool);
    nh_sorter_free(&state->sorter);
    nh_spool_free(state->spool);
    nh_arena_free(&state->reading.heap);
}
