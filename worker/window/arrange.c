/* arrange.c: a sort is several times faster while its rows stay in cache, and partitions may come in any order. So rows
 * are dealt into buckets by the hash of their partition, and each bucket is sorted by itself. Input that is small is
 * one bucket, and input that outgrows memory goes to the external sort after all. */
#include "worker/window/arrange.h"
#include "data/compare.h"
#include "worker/sort/sorter.h"

enum {
    BUCKETS = 16,
    SMALL_INPUT_BYTES = 1 << 20,
    MOST_HELD_BYTES = 1 << 28,
    SORT_BYTES_PER_ROW = sizeof(nh_radix_entry),
};

typedef enum { GATHERING, DEALING, SORTING } arranging_phase;

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    size_t partition_key_count;
    arranging_phase phase;
    nh_builder *first_rows, *buckets[BUCKETS];
    size_t held_bytes;
    nh_sorter sorter;
} arranger;

/* Frees the rows once they are pushed. Accepts NULL. */
static nh_status hand_over(nh_task *task, nh_builder **rows, nh_consumer *out, nh_error *err) {
    if (*rows)
        NH_TRY(nh_push_sliced(task, out, nh_builder_batch(*rows), err));
    nh_builder_free(*rows);
    *rows = NULL;
    return NH_OK;
}

static nh_status hold_rows(arranger *self, nh_builder **into, const nh_batch *batch, const uint32_t *rows, size_t count,
                           nh_error *err) {
    if (!*into)
        NH_TRY(
            nh_builder_new(self->task->host->task_budget, self->sorter.buffer.types, batch->column_count, into, err));
    size_t before = nh_builder_bytes(*into);
    NH_TRY(nh_builder_append(*into, batch, rows, count, err));
    self->held_bytes += nh_builder_bytes(*into) - before + count * SORT_BYTES_PER_ROW;
    return NH_OK;
}

/* A shuffle has used the high bits of the hash. */
static nh_status deal_rows(arranger *self, const nh_batch *batch, nh_error *err) {
    nh_arena *scratch = &self->task->scratch;
    size_t count = batch->row_count;
    nh_vector *keys;
    uint64_t *hashes;
    uint32_t *rows, *ends;
    NH_TAKE(scratch, keys, self->partition_key_count, err);
    NH_TAKE(scratch, hashes, count, err);
    for (size_t i = 0; i < self->partition_key_count; i++)
        keys[i] = batch->columns[self->sorter.buffer.spec.ordering.columns[i].position];
    nh_hash_rows(keys, self->partition_key_count, hashes);
    for (size_t i = 0; i < count; i++)
        hashes[i] %= BUCKETS;
    NH_TRY(nh_rows_by_route(scratch, hashes, count, BUCKETS, &rows, &ends, err));
    for (size_t i = 0, first = 0; i < BUCKETS; first = ends[i++])
        if (ends[i] > first)
            NH_TRY(hold_rows(self, &self->buckets[i], batch, rows + first, ends[i] - first, err));
    return NH_OK;
}

/* The rows of one partition keep their order, so the sort is still stable. */
static nh_status turn_to_sorting(arranger *self, nh_error *err) {
    self->phase = SORTING;
    for (size_t i = 0; i < BUCKETS; i++)
        NH_TRY(hand_over(self->task, &self->buckets[i], &self->sorter.consumer, err));
    return NH_OK;
}

static nh_status take_rows(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    arranger *self = (arranger *)consumer;
    /* Leaves the sorter room for all the rows, should they be in one bucket. */
    size_t limit = nh_min(self->task->state_limit / 6, MOST_HELD_BYTES);
    if (self->phase == SORTING)
        return nh_push(self->task, &self->sorter.consumer, batch, err);
    if (self->phase == DEALING) {
        NH_TRY(deal_rows(self, batch, err));
        return self->held_bytes > limit ? turn_to_sorting(self, err) : NH_OK;
    }
    NH_TRY(hold_rows(self, &self->first_rows, batch, NULL, batch->row_count, err));
    if (self->held_bytes <= nh_min(SMALL_INPUT_BYTES, limit / 2))
        return NH_OK;
    self->phase = DEALING;
    self->held_bytes = 0;
    return hand_over(self->task, &self->first_rows, consumer, err);
}

static nh_status add_to_buffer(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    return nh_sort_buffer_add(&((arranger *)consumer)->sorter.buffer, batch, err);
}

static nh_status arrange(arranger *self, const nh_plan *input, const nh_sort_spec *spec, nh_spool *spool,
                         nh_consumer *out, nh_error *err) {
    NH_TRY(nh_sorter_open(self->task, spec, spool, &self->sorter, err));
    NH_TRY(nh_run_node(self->task, input, &self->consumer, err));
    if (self->phase != DEALING) {
        NH_TRY(hand_over(self->task, &self->first_rows, &self->sorter.consumer, err));
        return nh_sorter_finish(&self->sorter, out, err);
    }
    self->consumer.push = add_to_buffer;
    for (size_t i = 0; i < BUCKETS && !out->satisfied; i++) {
        NH_TRY(hand_over(self->task, &self->buckets[i], &self->consumer, err));
        NH_TRY(nh_sort_buffer_drain(&self->sorter.buffer, out, err));
    }
    return NH_OK;
}

nh_status nh_arrange_partitions(nh_task *task, const nh_plan *input, const nh_sort_spec *spec,
                                size_t partition_key_count, nh_consumer *out, nh_error *err) {
    if (spec->ordering.count == 0)
        return nh_run_node(task, input, out, err);
    nh_spool *spool;
    NH_TRY(nh_spool_new(NULL, &spool, err));
    arranger self = {
        {.push = take_rows}, task, partition_key_count, .phase = partition_key_count > 0 ? GATHERING : SORTING};
    nh_status status = arrange(&self, input, spec, spool, out, err);
    task->report->counters.spilled_bytes += nh_spool_spilled_bytes(spool);
    nh_builder_free(self.first_rows);
    for (size_t i = 0; i < BUCKETS; i++)
        nh_builder_free(self.buckets[i]);
    nh_sorter_free(&self.sorter);
    nh_spool_free(spool);
    return status;
}
