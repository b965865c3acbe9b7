/* send.c: the root of a stage whose rows go on to other tasks. It routes them into the partitions of a spool, which
 * the task's host keeps, and reports what each partition holds. */
#include "base/hash.h"
#include "data/compare.h"
#include "plan/volatility.h"
#include "worker/sort/sorter.h"

static nh_status new_partition_reports(nh_task *task, size_t count, nh_partition_report **out, nh_error *err) {
    NH_NEW(task->report_arena, *out, count, err);
    task->report->partitions = *out;
    task->report->partition_count = count;
    return NH_OK;
}

static nh_status finish_writers(nh_task *task, nh_chunk_writer *writers, size_t count, nh_error *err) {
    nh_partition_report *reports;
    NH_TRY(new_partition_reports(task, count, &reports, err));
    for (size_t i = 0; i < count; i++) {
        NH_TRY(nh_chunk_writer_flush(&writers[i], err));
        nh_chunk_writer_free(&writers[i]);
        reports[i] = writers[i].written;
    }
    return NH_OK;
}

/* Whether the coordinator will need to know that a second attempt has sent the same rows. */
static bool needs_digest(const nh_task *task, const nh_plan *sender) {
    return !task->host->cannot_be_lost && nh_sender_may_vary(sender);
}

static nh_status hash_whole_rows(nh_task *task, const nh_batch *rows, uint64_t **out, nh_error *err) {
    NH_TAKE(&task->scratch, *out, rows->row_count, err);
    if (rows->column_count > 0)
        nh_hash_rows(rows->columns, rows->column_count, *out);
    else
        memset(*out, 0, rows->row_count * sizeof **out);
    return NH_OK;
}

/* Gathered rows may be results, whose delivery can resume after a rerun only if that gave the same chunks. */
static nh_status digest_chunk(void *observer, NH_UNUSED size_t partition, const nh_batch *rows, NH_UNUSED size_t bytes,
                              nh_error *err) {
    nh_chunk_writer *writer = observer;
    nh_arena_mark mark = nh_arena_here(&writer->task->scratch);
    uint64_t *hashes;
    NH_TRY(hash_whole_rows(writer->task, rows, &hashes, err));
    uint64_t content = nh_hash_bytes(hashes, rows->row_count * sizeof *hashes);
    writer->written.digest = nh_hash_pair(writer->written.digest, content);
    nh_arena_rewind(&writer->task->scratch, mark);
    return NH_OK;
}

static nh_status send_gathered(nh_task *task, const nh_plan *node, nh_error *err) {
    nh_chunk_sink sink;
    NH_TRY(nh_chunk_sink_open(task, node->input->columns, task->output, &sink, err));
    sink.writer.observe = task->host->cannot_be_lost ? NULL : digest_chunk;
    sink.writer.observer = &sink.writer;
    nh_status status = nh_run_node(task, node->input, &sink.consumer, err);
    if (status == NH_OK)
        status = finish_writers(task, &sink.writer, 1, err);
    nh_chunk_writer_free(&sink.writer);
    return status;
}

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_ordering keys;
    nh_chunk_writer *writers;
    size_t partition_count;
    size_t next_partition; /* With no keys, rows are dealt out in turn. */
    bool needs_digest;
    /* With many partitions, batches are first joined here, since adding a few rows to a writer costs as much as many.
     */
    nh_builder *staged;
} hash_sender;

enum { LEAST_STAGED_PARTITIONS = 64, STAGED_ROWS_PER_PARTITION = 64, MOST_STAGED_BYTES = 512 << 10 };

static nh_status route_by_keys(const hash_sender *self, const nh_batch *batch, uint64_t *routes, nh_error *err) {
    nh_vector *keys;
    NH_TAKE(&self->task->scratch, keys, self->keys.count, err);
    for (size_t i = 0; i < self->keys.count; i++)
        keys[i] = batch->columns[self->keys.columns[i].position];
    nh_hash_rows(keys, self->keys.count, routes);
    for (size_t i = 0, count = batch->row_count, partitions = self->partition_count; i < count; i++)
        routes[i] = (routes[i] >> 32) * partitions >> 32;
    return NH_OK;
}

static void deal_rows(hash_sender *self, size_t count, uint64_t *routes) {
    for (size_t i = 0; i < count; i++) {
        routes[i] = self->next_partition++;
        self->next_partition = self->next_partition < self->partition_count ? self->next_partition : 0;
    }
}

static nh_status digest_routes(hash_sender *self, const nh_batch *batch, const uint64_t *routes, nh_error *err) {
    uint64_t *hashes;
    NH_TRY(hash_whole_rows(self->task, batch, &hashes, err));
    for (size_t i = 0; i < batch->row_count; i++)
        self->writers[routes[i]].written.digest += nh_hash_pair(routes[i], hashes[i]);
    return NH_OK;
}

static nh_status scatter(hash_sender *self, const nh_batch *batch, nh_error *err) {
    uint64_t *routes;
    NH_TAKE(&self->task->scratch, routes, batch->row_count, err);
    if (self->keys.count > 0)
        NH_TRY(route_by_keys(self, batch, routes, err));
    else
        deal_rows(self, batch->row_count, routes);
    if (self->needs_digest)
        NH_TRY(digest_routes(self, batch, routes, err));
    return nh_chunk_writers_scatter(self->writers, self->partition_count, batch, routes, err);
}

static nh_status hash_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    hash_sender *self = (hash_sender *)consumer;
    if (!self->staged)
        return scatter(self, batch, err);
    NH_TRY(nh_builder_append(self->staged, batch, NULL, batch->row_count, err));
    const nh_batch *rows = nh_builder_batch(self->staged);
    if (rows->row_count >= STAGED_ROWS_PER_PARTITION * self->partition_count ||
        nh_builder_bytes(self->staged) >= nh_min(MOST_STAGED_BYTES, self->task->state_limit / 16)) {
        NH_TRY(scatter(self, rows, err));
        nh_builder_clear(self->staged);
    }
    return NH_OK;
}

static nh_status route_input(hash_sender *self, const nh_plan *input, nh_error *err) {
    nh_task *task = self->task;
    NH_TRY(nh_chunk_writers_new(task, input->columns, task->output, self->partition_count, &self->writers, err));
    if (self->partition_count >= LEAST_STAGED_PARTITIONS)
        NH_TRY(nh_builder_new(task->host->task_budget, self->writers->types, input->columns.count, &self->staged, err));
    NH_TRY(nh_run_node(task, input, &self->consumer, err));
    if (self->staged)
        NH_TRY(scatter(self, nh_builder_batch(self->staged), err));
    return finish_writers(task, self->writers, self->partition_count, err);
}

static nh_status send_hashed(nh_task *task, const nh_plan *node, const nh_sort_spec *spec, nh_error *err) {
    size_t count = node->exchange.partition_count;
    hash_sender self = {{.push = hash_push},
                        task,
                        spec->ordering,
                        .partition_count = count,
                        .next_partition = task->spec->partition % count,
                        .needs_digest = needs_digest(task, node)};
    nh_status status = route_input(&self, node->input, err);
    nh_builder_free(self.staged);
    nh_chunk_writers_free(self.writers, count);
    return status;
}

/* Receivers merge in any case. Short runs stay in cache and reuse their pages, which saves more than the wider merge
 * costs. */
enum { FIRST_RUN_BYTES = 8 << 20 };

typedef struct {
    nh_sorter sorter;
    nh_partition_report *runs;
    size_t run_count;
    nh_slice *first_keys; /* Of the last run. */
    bool needs_digest;
} range_sender;

static nh_status note_range_chunk(void *observer, size_t run, const nh_batch *rows, size_t bytes, nh_error *err) {
    range_sender *self = observer;
    nh_task *task = self->sorter.buffer.task;
    if (run == self->run_count) {
        NH_PUSH(task->report_arena, self->runs, self->run_count, (nh_partition_report){0}, err);
        self->first_keys = NULL;
    }
    nh_slice *key;
    NH_TRY(nh_sort_keys(&task->scratch, self->sorter.buffer.spec.ordering, rows, 0, 1, &key, err));
    nh_slice bound = {.size = nh_min(key->size, NH_MAX_BOUND_BYTES)};
    bound.data = nh_arena_copy(task->report_arena, key->data, bound.size);
    NH_TRY(nh_check_allocated(bound.data, err));

    nh_partition_report *report = &self->runs[run];
    NH_PUSH(task->report_arena, self->first_keys, report->chunk_count, bound, err);
    report->first_keys = self->first_keys;
    report->rows += rows->row_count;
    report->bytes += bytes;
    if (!self->needs_digest)
        return NH_OK;
    nh_arena_mark mark = nh_arena_here(&task->scratch);
    uint64_t *hashes;
    NH_TRY(hash_whole_rows(task, rows, &hashes, err));
    for (size_t i = 0; i < rows->row_count; i++)
        report->digest += nh_hash_word(hashes[i]);
    nh_arena_rewind(&task->scratch, mark);
    return NH_OK;
}

static nh_status sort_into_runs(nh_task *task, const nh_plan *node, const nh_sort_spec *spec, range_sender *self,
                                nh_error *err) {
    NH_TRY(nh_sorter_open(task, spec, task->output, &self->sorter, err));
    self->sorter.run_bytes = nh_min(self->sorter.run_bytes, FIRST_RUN_BYTES);
    self->sorter.runs.writer.observe = note_range_chunk;
    self->sorter.runs.writer.observer = self;
    NH_TRY(nh_run_node(task, node->input, &self->sorter.consumer, err));
    NH_TRY(nh_sorter_end_run(&self->sorter, err));
    task->report->partitions = self->runs;
    task->report->partition_count = self->run_count;
    return NH_OK;
}

static nh_status send_sorted(nh_task *task, const nh_plan *node, const nh_sort_spec *spec, nh_error *err) {
    range_sender self = {.needs_digest = needs_digest(task, node)};
    nh_status status = sort_into_runs(task, node, spec, &self, err);
    nh_sorter_free(&self.sorter);
    return status;
}

nh_status nh_run_send(nh_task *task, const nh_plan *node, NH_UNUSED nh_consumer *out, nh_error *err) {
    const nh_exchange *exchange = &node->exchange;
    nh_sort_spec spec;
    NH_TRY(nh_sort_spec_make(task, node->input->columns, exchange->keys, exchange->key_count, NH_NO_LIMIT, &spec, err));
    NH_TRY(nh_spool_new(task->host->store_budget, &task->output, err));
    nh_spool_divert(task->output, task->host->outlet);
    if (exchange->route == NH_ROUTE_RANGE)
        NH_TRY(send_sorted(task, node, &spec, err));
    else if (exchange->route == NH_ROUTE_HASH && exchange->partition_count > 1)
        NH_TRY(send_hashed(task, node, &spec, err));
    else
        NH_TRY(send_gathered(task, node, err));

    nh_task_report *report = task->report;
    for (size_t i = 0; i < report->partition_count; i++)
        report->counters.output_rows += report->partitions[i].rows;
    report->counters.spilled_bytes += nh_spool_spilled_bytes(task->output);
    return NH_OK;
}
