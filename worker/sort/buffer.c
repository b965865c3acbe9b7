/* buffer.c: rows stay where they arrived while their keys are sorted, and are gathered once, on the way out. */
#include "worker/sort/buffer.h"
#include "data/gather.h"

nh_status nh_sort_spec_make(nh_task *task, nh_columns columns, const nh_sort_key *keys, size_t key_count,
                            uint64_t limit, nh_sort_spec *out, nh_error *err) {
    nh_ordered_column *ordered;
    NH_TAKE(task->eval.arena, ordered, key_count, err);
    for (size_t i = 0; i < key_count; i++)
        ordered[i] =
            (nh_ordered_column){nh_columns_find(columns, keys[i].column), keys[i].descending, keys[i].nulls_first};
    *out = (nh_sort_spec){columns, {ordered, key_count}, limit};
    return NH_OK;
}

nh_status nh_sort_buffer_open(nh_task *task, const nh_sort_spec *spec, nh_sort_buffer *out, nh_error *err) {
    assert(spec->limit > 0);
    nh_budget *budget = task->host->task_budget;
    *out = (nh_sort_buffer){.task = task, .spec = *spec, .keys.budget = budget, .cutoff.budget = budget};
    NH_TRY(nh_column_types(task, spec->columns, &out->types, err));
    return nh_builder_new(budget, out->types, spec->columns.count, &out->rows, err);
}

void nh_sort_buffer_free(nh_sort_buffer *buffer) {
    nh_builder_free(buffer->rows);
    buffer->rows = NULL;
    nh_radix_free(&buffer->keys);
    nh_bytes_free(&buffer->cutoff);
}

size_t nh_sort_buffer_bytes(const nh_sort_buffer *buffer) {
    return 2 * nh_builder_bytes(buffer->rows) + nh_radix_peak_bytes(&buffer->keys);
}

static nh_status add_all(nh_sort_buffer *buffer, const nh_batch *batch, nh_error *err) {
    nh_slice *keys;
    NH_TRY(nh_sort_keys(&buffer->task->scratch, buffer->spec.ordering, batch, 0, batch->row_count, &keys, err));
    NH_TRY(nh_radix_add(&buffer->keys, keys, batch->row_count, err));
    return nh_builder_append(buffer->rows, batch, NULL, batch->row_count, err);
}

static nh_status rank_rows(const nh_sort_buffer *buffer, const nh_batch *batch, uint64_t **ranks, nh_error *err) {
    NH_TAKE(&buffer->task->scratch, *ranks, batch->row_count, err);
    if (buffer->spec.ordering.count > 0)
        nh_sort_ranks(buffer->spec.ordering.columns[0], batch, *ranks);
    else
        memset(*ranks, 0, batch->row_count * sizeof **ranks);
    return NH_OK;
}

/* Ranks turn most rows away, and keys decide on the rest. A row that ties with the cut-off came later, so it loses. */
static nh_status add_before_cutoff(nh_sort_buffer *buffer, const nh_batch *batch, nh_error *err) {
    nh_arena *scratch = &buffer->task->scratch;
    uint64_t *ranks, cutoff_rank = buffer->cutoff_rank;
    uint32_t *rows;
    NH_TRY(rank_rows(buffer, batch, &ranks, err));
    NH_TAKE(scratch, rows, batch->row_count, err);
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < batch->row_count; i++) {
        rows[count] = (uint32_t)i;
        count += ranks[i] <= cutoff_rank;
    }
    if (count == 0)
        return NH_OK;

    nh_batch candidates;
    nh_slice *keys, cutoff = {buffer->cutoff.data, buffer->cutoff.size};
    NH_TRY(nh_batch_gather(scratch, batch, rows, count, &candidates, err));
    NH_TRY(nh_sort_keys(scratch, buffer->spec.ordering, &candidates, 0, count, &keys, err));
    for (size_t i = 0; i < count; i++) {
        keys[kept] = keys[i];
        rows[kept] = (uint32_t)i;
        kept += nh_slice_compare(keys[i], cutoff) < 0;
    }
    NH_TRY(nh_radix_add(&buffer->keys, keys, kept, err));
    return nh_builder_append(buffer->rows, &candidates, rows, kept, err);
}

static nh_status gather_sorted(const nh_sort_buffer *buffer, size_t first, size_t count, nh_batch *out, nh_error *err) {
    nh_arena *scratch = &buffer->task->scratch;
    const nh_radix_entry *entries = buffer->keys.entries + first;
    uint32_t *rows;
    NH_TAKE(scratch, rows, count, err);
    for (size_t i = 0; i < count; i++)
        rows[i] = entries[i].row;
    return nh_batch_gather(scratch, nh_builder_batch(buffer->rows), rows, count, out, err);
}

static nh_status set_cutoff(nh_sort_buffer *buffer, nh_error *err) {
    nh_batch last;
    nh_slice *key;
    uint64_t *rank;
    NH_TRY(gather_sorted(buffer, buffer->spec.limit - 1, 1, &last, err));
    NH_TRY(nh_sort_keys(&buffer->task->scratch, buffer->spec.ordering, &last, 0, 1, &key, err));
    NH_TRY(rank_rows(buffer, &last, &rank, err));
    buffer->has_cutoff = true;
    buffer->cutoff_rank = *rank;
    buffer->cutoff.size = 0;
    nh_bytes_append(&buffer->cutoff, key->data, key->size);
    return nh_bytes_check(&buffer->cutoff, err);
}

nh_status nh_sort_buffer_drain(nh_sort_buffer *buffer, nh_consumer *out, nh_error *err) {
    nh_task *task = buffer->task;
    nh_arena_mark mark = nh_arena_here(&task->scratch);
    size_t count = nh_min(buffer->keys.count, buffer->spec.limit), step = task->spec->batch_rows;
    NH_TRY(nh_radix_sort(&buffer->keys, err));
    if (count == buffer->spec.limit)
        NH_TRY(set_cutoff(buffer, err));
    for (size_t first = 0; first < count && !out->satisfied; first += step) {
        nh_batch batch;
        NH_TRY(gather_sorted(buffer, first, nh_min(step, count - first), &batch, err));
        NH_TRY(nh_push(task, out, &batch, err));
        nh_arena_rewind(&task->scratch, mark);
    }
    nh_radix_clear(&buffer->keys);
    nh_builder_clear(buffer->rows);
    return NH_OK;
}

typedef struct {
    nh_consumer consumer;
    nh_sort_buffer buffer;
} refill;

static nh_status refill_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    return add_all(&((refill *)consumer)->buffer, batch, err);
}

/* Drops all but the first `limit` rows, by draining those into another buffer and taking that one's. */
static nh_status trim(nh_sort_buffer *buffer, nh_error *err) {
    refill next = {{.push = refill_push},
                   {.task = buffer->task, .spec = buffer->spec, .keys.budget = buffer->keys.budget}};
    NH_TRY(nh_builder_new(buffer->keys.budget, buffer->types, buffer->spec.columns.count, &next.buffer.rows, err));
    nh_status status = nh_sort_buffer_drain(buffer, &next.consumer, err);
    nh_builder_free(buffer->rows);
    nh_radix_free(&buffer->keys);
    buffer->rows = next.buffer.rows;
    buffer->keys = next.buffer.keys;
    return status;
}

nh_status nh_sort_buffer_add(nh_sort_buffer *buffer, const nh_batch *batch, nh_error *err) {
    NH_TRY(buffer->has_cutoff ? add_before_cutoff(buffer, batch, err) : add_all(buffer, batch, err));
    /* Waiting for twice the limit keeps the cost of trimming in step with the rows added. */
    return buffer->keys.count / 2 >= buffer->spec.limit ? trim(buffer, err) : NH_OK;
}
