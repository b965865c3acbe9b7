/* host.h: runs tasks in the test's own thread, with their shuffle output in memory or scratch files and with real
 * files for scans and writes. It must stay where it was opened. */
#pragma once
#include "data/sort_key.h"
#include "worker/task.h"

enum { TEST_WORKER = 7 };

typedef struct {
    nh_task_host base;
    nh_budget task_budget, store_budget;
    nh_arena arena; /* Holds plans, reports and collected rows until the host is closed. */
    nh_planner planner;
    size_t batch_rows;     /* For tasks whose spec has none. */
    nh_task_report report; /* Of the last task. */
    nh_spool **outputs;    /* Of attempt i + 1. */
    size_t attempt_count;
} test_host;

void test_host_open(test_host *host, size_t task_bytes, size_t store_bytes);
/* Asserts that all that was charged to its budgets has been given back. */
void test_host_close(test_host *host);

/* These assert that they succeed. */
const nh_plan *test_plan(test_host *host, nh_plan draft);
const nh_expr *test_column(test_host *host, const nh_plan *node, size_t position);
/* A values node of the batch's rows, `chunk_rows` to a chunk, with columns named c0, c1 and so on. */
const nh_plan *test_values(test_host *host, const nh_batch *rows, size_t chunk_rows);
const nh_plan *test_send(test_host *host, const nh_plan *input, nh_exchange exchange);
const nh_plan *test_receive(test_host *host, const nh_plan *sender);

/* Runs a task as the next attempt; an `end` of zero means all of its values or range. If the task fails, so does this,
 * with the reason in test_error. */
NH_MUST_USE nh_status test_run(test_host *host, nh_task_spec spec);
/* All that an attempt sent to a partition. Segments of any worker but TEST_WORKER count as lost. */
nh_segment test_segment(const test_host *host, nh_attempt_id attempt, size_t partition);
/* Its rows as one flat batch. */
nh_batch test_segment_rows(test_host *host, nh_columns columns, nh_segment segment);
/* Runs spec.plan under a gathering sender, asserts that it succeeds, and gives its rows. */
nh_batch test_collect(test_host *host, nh_task_spec spec);
/* Runs a task again and again, making a later call fail each time, until one meets no fault. `arm` is
 * nh_fail_allocation or nh_fail_write. Each failure must have the condition. Returns how many there were. */
size_t test_run_with_faults(test_host *host, nh_task_spec spec, bool (*arm)(size_t nth), const char *condition);

/* The keys that order a node's columns in that way. */
const nh_sort_key *test_sort_keys(test_host *host, const nh_plan *node, nh_ordering ordering);
