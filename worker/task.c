/* task.c: shares out a task's memory, runs its plan and reports how that went. */
#include "worker/guest_calls.h"

static bool keeps_state(const nh_plan *node) {
    switch (node->kind) {
    case NH_PLAN_AGGREGATE:
    case NH_PLAN_JOIN:
    case NH_PLAN_SORT: return true;
    case NH_PLAN_SEND: return node->exchange.route != NH_ROUTE_GATHER;
    case NH_PLAN_RECEIVE: return node->exchange.route == NH_ROUTE_RANGE;
    default: return false;
    }
}

/* The branches of a union run one after another. */
static size_t count_stateful(const nh_plan *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        size_t below = count_stateful(node->inputs[i]);
        count = node->kind == NH_PLAN_UNION ? nh_max(count, below) : count + below;
    }
    /* A window sorts, and then holds a partition. */
    return count + (node->kind == NH_PLAN_WINDOW ? 2 : keeps_state(node));
}

/* A quarter of the budget is left for the batches in flight and the buffers of scans, writers and fetches. */
static size_t state_limit(const nh_plan *plan, const nh_budget *budget) {
    size_t limit = budget ? budget->limit : SIZE_MAX;
    return limit / 4 * 3 / nh_max(count_stateful(plan), 1);
}

typedef struct {
    size_t vectors, bytes;
} row_shape;

static void add_to_shape(row_shape *shape, const nh_type *type) {
    shape->vectors++;
    shape->bytes += type->width;
    for (size_t i = 0; i < type->field_count; i++)
        add_to_shape(shape, type->fields[i].type);
}

static row_shape widest_row(const nh_plan *node) {
    row_shape widest = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        add_to_shape(&widest, node->columns.items[i].type);
    for (size_t i = 0; i < node->input_count; i++) {
        row_shape below = widest_row(node->inputs[i]);
        widest = (row_shape){nh_max(widest.vectors, below.vectors), nh_max(widest.bytes, below.bytes)};
    }
    return widest;
}

/* Several batches are in flight at once. However short memory is, each is worth the work of describing its vectors. */
static size_t batch_bytes(row_shape widest, const nh_budget *budget) {
    enum { BATCHES_IN_BUDGET = 16, LEAST_BYTES = 256 << 10, LEAST_BYTES_PER_VECTOR = 512, MOST_BYTES = 256 << 20 };
    size_t share = budget ? nh_min(budget->limit / BATCHES_IN_BUDGET, MOST_BYTES) : MOST_BYTES;
    return nh_max(share, LEAST_BYTES + LEAST_BYTES_PER_VECTOR * widest.vectors);
}

void nh_task_run(const nh_task_spec *spec, nh_task_host *host, nh_arena *arena, nh_task_report *report,
                 nh_spool **output) {
    nh_task_spec settled = *spec;
    row_shape widest = widest_row(spec->plan);
    size_t most_bytes = batch_bytes(widest, host->task_budget);
    settled.batch_rows = nh_min(spec->batch_rows ? spec->batch_rows : NH_BATCH_ROWS, most_bytes / (widest.bytes + 1));
    nh_arena task_arena = nh_arena_empty(host->task_budget);
    nh_task task = {
        .spec = &settled,
        .host = host,
        .eval = {.arena = &task_arena,
                 .settings = &settled.settings,
                 .user_code = &task.code,
                 .partition = spec->partition},
        .scratch = nh_arena_empty(host->task_budget),
        .state_limit = state_limit(spec->plan, host->task_budget),
        .batch_bytes = most_bytes,
        .report = report,
        .report_arena = arena,
        .code = {.bind = nh_bind_in_task},
    };
    /* A receiver that loses its input changes the outcome. */
    *report = (nh_task_report){
        .attempt = spec->attempt, .outcome = NH_TASK_FAILED, .seam = {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET}};

    if (nh_run_node(&task, spec->plan, NULL, &report->error) == NH_OK) {
        report->outcome = NH_TASK_DONE;
        *output = task.output;
    } else {
        nh_spool_free(task.output);
        *output = NULL;
    }
    if (task.guest) {
        nh_slice printed = task.guest->printed;
        report->printed.data = nh_arena_copy(task.report_arena, printed.data, printed.size);
        report->printed.size = report->printed.data ? printed.size : 0;
        task.guest->close(task.guest, report->outcome == NH_TASK_DONE);
    }
    report->counters.input_bytes = atomic_load(&host->input_bytes);
    nh_arena_free(&task.scratch);
    nh_arena_free(&task_arena);
}
