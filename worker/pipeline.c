/* pipeline.c: finds each node's operator, and reads batches for it. */
#include "worker/pipeline.h"

static nh_operator *const operators[NH_PLAN_KIND_COUNT] = {
    [NH_PLAN_SCAN] = nh_run_scan,           [NH_PLAN_VALUES] = nh_run_values,
    [NH_PLAN_RANGE] = nh_run_range,         [NH_PLAN_FILTER] = nh_run_filter,
    [NH_PLAN_PROJECT] = nh_run_project,     [NH_PLAN_GENERATE] = nh_run_generate,
    [NH_PLAN_AGGREGATE] = nh_run_aggregate, [NH_PLAN_SORT] = nh_run_sort,
    [NH_PLAN_LIMIT] = nh_run_limit,         [NH_PLAN_JOIN] = nh_run_join,
    [NH_PLAN_UNION] = nh_run_union,         [NH_PLAN_WINDOW] = nh_run_window,
    [NH_PLAN_WRITE] = nh_run_write,         [NH_PLAN_SEND] = nh_run_send,
    [NH_PLAN_RECEIVE] = nh_run_receive,     [NH_PLAN_QUERY] = nh_run_query,
    [NH_PLAN_TRANSFORM] = nh_run_transform,
};

nh_status nh_run_node(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    bool is_sink = node->kind == NH_PLAN_SEND || node->kind == NH_PLAN_WRITE;
    if (is_sink != (out == NULL))
        return nh_fail(err, "CORRUPT_DATA", "a stage must have a sender or a write at its root and nowhere else");
    if (!operators[node->kind])
        return nh_fail(err, "CORRUPT_DATA", "a stage holds a step that only the coordinator can take");
    return operators[node->kind](task, node, out, err);
}

static nh_status discard(NH_UNUSED nh_consumer *consumer, NH_UNUSED const nh_batch *batch, NH_UNUSED nh_error *err) {
    return NH_OK;
}

bool nh_must_read_all(const nh_plan *node) {
    bool must =
        node->kind == NH_PLAN_SCAN && (node->scan.dataset.provisional || node->scan.dataset.format->guesses_start);
    for (size_t i = 0; !must && i < node->input_count; i++)
        must = nh_must_read_all(node->inputs[i]);
    return must;
}

nh_status nh_skip_node(nh_task *task, const nh_plan *node, nh_error *err) {
    if (node->input_count == 0 && nh_must_read_all(node))
        return nh_run_node(task, node, &(nh_consumer){.push = discard}, err);
    for (size_t i = 0; i < node->input_count; i++)
        NH_TRY(nh_skip_node(task, node->inputs[i], err));
    return NH_OK;
}

nh_status nh_check_cancelled(const nh_task *task, nh_error *err) {
    if (atomic_load_explicit(&task->host->cancelled, memory_order_relaxed))
        return nh_fail(err, "CANCELLED", "the task was cancelled");
    return NH_OK;
}

nh_status nh_read_batch(nh_task *task, nh_reader *reader, uint64_t *counted, nh_batch *out, nh_error *err) {
    NH_TRY(reader->next(reader, &task->scratch, out, err));
    atomic_fetch_add(&task->host->input_bytes, reader->bytes_read - *counted);
    *counted = reader->bytes_read;
    return NH_OK;
}

nh_status nh_push_spooled(nh_task *task, const nh_spool *spool, size_t partition, nh_consumer *out, nh_error *err) {
    for (size_t i = 0; i < nh_spool_chunk_count(spool, partition) && !out->satisfied; i++) {
        nh_chunk *chunk;
        NH_TRY(nh_spool_read(spool, partition, i, task->host->task_budget, &chunk, err));
        nh_status status = nh_push_sliced(task, out, nh_chunk_batch(chunk), err);
        nh_chunk_release(chunk);
        NH_TRY(status);
    }
    return NH_OK;
}

nh_status nh_column_types(nh_task *task, nh_columns columns, const nh_type *const **out, nh_error *err) {
    const nh_type **types;
    NH_TAKE(task->eval.arena, types, columns.count, err);
    for (size_t i = 0; i < columns.count; i++)
        types[i] = columns.items[i].type;
    *out = types;
    return NH_OK;
}
