#include "host.h"
#include "data/builder.h"
#include "data/gather.h"
#include "support/test.h"

static nh_status fetch(nh_task_host *base, const nh_segment *segment, size_t skip, size_t max_bytes, nh_budget *budget,
                       nh_chunk_list *out, nh_error *err) {
    if (segment->worker != TEST_WORKER)
        return nh_fail(err, "WORKER_LOST", "the worker does not answer");
    const nh_spool *spool = ((test_host *)base)->outputs[segment->attempt - 1];
    size_t bytes = 0;
    do {
        nh_chunk *chunk;
        NH_TRY(nh_spool_read(spool, segment->partition, segment->first_chunk + skip, budget, &chunk, err));
        bytes += nh_chunk_bytes(chunk);
        nh_status status = nh_chunk_list_add(out, chunk, err);
        nh_chunk_release(chunk);
        NH_TRY(status);
    } while (++skip < segment->chunk_count && bytes < max_bytes);
    return NH_OK;
}

static nh_status open_source(NH_UNUSED nh_task_host *base, const nh_file *file, nh_source **out, nh_error *err) {
    return nh_source_open_file(file, out, err);
}

static nh_status create_sink(NH_UNUSED nh_task_host *base, const char *path, const char *name, nh_sink **out,
                             nh_error *err) {
    return nh_sink_create_file(path, name, out, err);
}

void test_host_open(test_host *host, size_t task_bytes, size_t store_bytes) {
    *host = (test_host){.base = {.fetch = fetch,
                                 .open_source = open_source,
                                 .create_sink = create_sink,
                                 .task_budget = &host->task_budget,
                                 .store_budget = &host->store_budget},
                        .planner.arena = &host->arena};
    nh_budget_init(&host->task_budget, NULL, task_bytes);
    nh_budget_init(&host->store_budget, NULL, store_bytes);
}

void test_host_close(test_host *host) {
    for (size_t i = 0; i < host->attempt_count; i++)
        nh_spool_free(host->outputs[i]);
    nh_arena_free(&host->arena);
    assert_int_equal(host->task_budget.used, 0);
    assert_int_equal(host->store_budget.used, 0);
}

static void *take(test_host *host, size_t count, size_t item_size) {
    void *items = nh_arena_take_array(&host->arena, count, item_size, true);
    assert_non_null(items);
    return items;
}

const nh_plan *test_plan(test_host *host, nh_plan draft) {
    const nh_plan *node;
    assert_ok(nh_plan_make(&host->planner, &draft, &node, &test_error));
    return node;
}

const nh_expr *test_column(test_host *host, const nh_plan *node, size_t position) {
    const nh_expr *expr;
    assert_ok(nh_expr_column(&host->planner, node->columns.items[position], &expr, &test_error));
    return expr;
}

const nh_plan *test_values(test_host *host, const nh_batch *rows, size_t chunk_rows) {
    nh_field *fields = take(host, rows->column_count, sizeof *fields);
    for (size_t i = 0; i < rows->column_count; i++)
        fields[i] = (nh_field){nh_arena_printf(&host->arena, "c%zu", i), rows->columns[i].type};
    nh_plan draft = {.kind = NH_PLAN_VALUES};
    assert_ok(nh_type_struct(fields, rows->column_count, &draft.values.schema, &test_error));

    nh_chunk **chunks = take(host, rows->row_count / chunk_rows + 1, sizeof *chunks);
    for (size_t first = 0; first < rows->row_count; first += chunk_rows) {
        nh_batch piece;
        size_t count = nh_min(chunk_rows, rows->row_count - first);
        assert_ok(nh_batch_slice(&host->arena, rows, first, count, &piece, &test_error));
        assert_ok(nh_chunk_new(NULL, &piece, &chunks[draft.values.chunk_count++], &test_error));
    }
    draft.values.chunks = chunks;
    const nh_plan *node = test_plan(host, draft);
    for (size_t i = 0; i < draft.values.chunk_count; i++)
        nh_chunk_release(chunks[i]);
    return node;
}

const nh_plan *test_send(test_host *host, const nh_plan *input, nh_exchange exchange) {
    return test_plan(host, (nh_plan){.kind = NH_PLAN_SEND, .input = input, .exchange = exchange});
}

const nh_plan *test_receive(test_host *host, const nh_plan *sender) {
    nh_plan draft = {.kind = NH_PLAN_RECEIVE, .exchange = sender->exchange};
    draft.exchange.partition_count = 0;
    draft.exchange.columns = sender->input->columns;
    return test_plan(host, draft);
}

static void add_attempt(test_host *host, nh_task_spec *spec) {
    assert_ok(nh_arena_grow(&host->arena, &host->outputs, host->attempt_count, sizeof *host->outputs, &test_error));
    spec->attempt = ++host->attempt_count;
    spec->end = spec->end ? spec->end : UINT64_MAX;
    spec->batch_rows = spec->batch_rows ? spec->batch_rows : host->batch_rows;
}

static nh_status run_attempt(test_host *host, const nh_task_spec *spec) {
    nh_task_run(spec, &host->base, &host->arena, &host->report, &host->outputs[spec->attempt - 1]);
    test_error = host->report.error;
    return host->report.outcome == NH_TASK_DONE ? NH_OK : NH_FAILED;
}

nh_status test_run(test_host *host, nh_task_spec spec) {
    add_attempt(host, &spec);
    return run_attempt(host, &spec);
}

size_t test_run_with_faults(test_host *host, nh_task_spec spec, bool (*arm)(size_t nth), const char *condition) {
    for (size_t failures = 0;; failures++) {
        add_attempt(host, &spec);
        arm(failures + 1);
        nh_status status = run_attempt(host, &spec);
        if (!arm(0)) {
            assert_ok(status);
            return failures;
        }
        assert_fails(status, condition);
        assert_null(host->outputs[spec.attempt - 1]);
        assert_int_equal(host->task_budget.used, 0);
    }
}

nh_segment test_segment(const test_host *host, nh_attempt_id attempt, size_t partition) {
    return (nh_segment){TEST_WORKER, attempt, partition, 0,
                        nh_spool_chunk_count(host->outputs[attempt - 1], partition)};
}

static void free_builder(void *builder) { nh_builder_free(builder); }

nh_batch test_segment_rows(test_host *host, nh_columns columns, nh_segment segment) {
    const nh_type **types = take(host, columns.count, sizeof *types);
    for (size_t i = 0; i < columns.count; i++)
        types[i] = columns.items[i].type;
    nh_builder *builder;
    assert_ok(nh_builder_new(NULL, types, columns.count, &builder, &test_error));
    assert_ok(nh_arena_defer(&host->arena, free_builder, builder, &test_error));

    nh_chunk_list chunks = {0};
    if (segment.chunk_count > 0)
        assert_ok(fetch(&host->base, &segment, 0, SIZE_MAX, NULL, &chunks, &test_error));
    for (size_t i = 0; i < chunks.count; i++) {
        const nh_batch *batch = nh_chunk_batch(chunks.items[i]);
        assert_ok(nh_builder_append(builder, batch, NULL, batch->row_count, &test_error));
    }
    nh_chunk_list_free(&chunks);
    return *nh_builder_batch(builder);
}

nh_batch test_collect(test_host *host, nh_task_spec spec) {
    nh_columns columns = spec.plan->columns;
    spec.plan = test_send(host, spec.plan, (nh_exchange){.route = NH_ROUTE_GATHER});
    assert_ok(test_run(host, spec));
    return test_segment_rows(host, columns, test_segment(host, host->report.attempt, 0));
}

const nh_sort_key *test_sort_keys(test_host *host, const nh_plan *node, nh_ordering ordering) {
    nh_sort_key *keys = take(host, ordering.count, sizeof *keys);
    for (size_t i = 0; i < ordering.count; i++) {
        nh_ordered_column order = ordering.columns[i];
        keys[i] = (nh_sort_key){node->columns.items[order.position].id, order.descending, order.nulls_first};
    }
    return keys;
}
