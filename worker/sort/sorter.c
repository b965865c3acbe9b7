/* sorter.c: the external sort, and the operator that is nothing more. */
#include "worker/sort/sorter.h"
#include "worker/sort/merge.h"

/* Keeps a run's offsets within 32 bits, and its sort short enough not to delay cancelling. */
enum { MAX_RUN_BYTES = 1 << 29 };

static size_t longest_run_bytes(const nh_task *task) { return nh_min(task->state_limit, MAX_RUN_BYTES); }

nh_status nh_sorter_end_run(nh_sorter *sorter, nh_error *err) {
    if (nh_sort_buffer_count(&sorter->buffer) == 0)
        return NH_OK;
    NH_TRY(nh_sort_buffer_drain(&sorter->buffer, &sorter->runs.consumer, err));
    NH_TRY(nh_chunk_writer_flush(&sorter->runs.writer, err));
    sorter->runs.writer.partition++;
    sorter->run_bytes = nh_min(sorter->run_bytes + sorter->run_bytes / 2, longest_run_bytes(sorter->buffer.task));
    return NH_OK;
}

static nh_status sorter_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    nh_sorter *sorter = (nh_sorter *)consumer;
    NH_TRY(nh_sort_buffer_add(&sorter->buffer, batch, err));
    return nh_sort_buffer_bytes(&sorter->buffer) >= sorter->run_bytes ? nh_sorter_end_run(sorter, err) : NH_OK;
}

nh_status nh_sorter_open(nh_task *task, const nh_sort_spec *spec, nh_spool *spool, nh_sorter *out, nh_error *err) {
    out->consumer = (nh_consumer){.push = sorter_push};
    out->run_bytes = longest_run_bytes(task);
    NH_TRY(nh_sort_buffer_open(task, spec, &out->buffer, err));
    return nh_chunk_sink_open(task, spec->columns, spool, &out->runs, err);
}

void nh_sorter_free(nh_sorter *sorter) {
    nh_sort_buffer_free(&sorter->buffer);
    nh_chunk_writer_free(&sorter->runs.writer);
}

nh_status nh_sorter_finish(nh_sorter *sorter, nh_consumer *out, nh_error *err) {
    const nh_chunk_writer *writer = &sorter->runs.writer;
    if (writer->partition == 0)
        return nh_sort_buffer_drain(&sorter->buffer, out, err);
    NH_TRY(nh_sorter_end_run(sorter, err));
    nh_sorter_free(sorter); /* The merge needs its memory. */
    nh_runs runs = nh_spooled_runs(writer->spool, writer->partition);
    return nh_merge_runs(writer->task, &sorter->buffer.spec, &runs, out, err);
}

static nh_status sort_input(nh_task *task, const nh_plan *node, nh_spool *spool, nh_sorter *sorter, nh_consumer *out,
                            nh_error *err) {
    nh_sort_spec spec;
    NH_TRY(nh_sort_spec_make(task, node->columns, node->sort.keys, node->sort.key_count, node->sort.limit, &spec, err));
    NH_TRY(nh_sorter_open(task, &spec, spool, sorter, err));
    NH_TRY(nh_run_node(task, node->input, &sorter->consumer, err));
    return nh_sorter_finish(sorter, out, err);
}

nh_status nh_run_sort(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    if (node->sort.limit == 0)
        return NH_OK;
    nh_spool *spool;
    NH_TRY(nh_spool_new(NULL, &spool, err));
    nh_sorter sorter = {0};
    nh_status status = sort_input(task, node, spool, &sorter, out, err);
    task->report->counters.spilled_bytes += nh_spool_spilled_bytes(spool);
    nh_sorter_free(&sorter);
    nh_spool_free(spool);
    return status;
}
