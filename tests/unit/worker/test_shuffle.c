#include "base/file.h"
#include "data/compare.h"
#include "data/gather.h"
#include "host.h"
#include "support/order.h"
#include "support/random.h"
#include "support/test.h"
#include <stdlib.h>

static const nh_plan *sender_of(test_host *host, const nh_plan *input, nh_route route, nh_ordering ordering,
                                size_t partition_count) {
    nh_exchange exchange = {.route = route, .partition_count = route == NH_ROUTE_HASH ? partition_count : 0};
    if (route != NH_ROUTE_GATHER) {
        exchange.keys = test_sort_keys(host, input, ordering);
        exchange.key_count = ordering.count;
    }
    return test_send(host, input, exchange);
}

static nh_batch receive(test_host *host, const nh_plan *sender, nh_task_input input) {
    return test_collect(host, (nh_task_spec){.plan = test_receive(host, sender), .inputs = &input, .input_count = 1});
}

static void hash_partitions_keep_their_rows_in_order(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        test_host host;
        test_host_open(&host, round % 2 ? 1 << 10 : 1 << 20, random_below(&seed, 100 << 10));
        host.batch_rows = 1 + random_below(&seed, 300);
        size_t key_count = 1 + random_below(&seed, 2), partition_count = round % 5 ? 1 + random_below(&seed, 12) : 70;
        nh_batch rows = random_sortable_batch(&seed, &host.arena, key_count, random_below(&seed, 1500));
        const nh_plan *sender = sender_of(&host, test_values(&host, &rows, 400), NH_ROUTE_HASH,
                                          random_ordering(&seed, &host.arena, key_count), partition_count);
        assert_ok(test_run(&host, (nh_task_spec){.plan = sender}));
        nh_task_report sent = host.report;
        assert_int_equal(sent.partition_count, partition_count);
        assert_int_equal(sent.counters.output_rows, rows.row_count);

        uint64_t *hashes = nh_arena_take_array(&host.arena, rows.row_count, sizeof *hashes, false);
        uint32_t *own = nh_arena_take_array(&host.arena, rows.row_count, sizeof *own, false);
        nh_hash_rows(rows.columns, key_count, hashes);
        for (size_t partition = 0; partition < partition_count; partition++) {
            size_t count = 0;
            for (size_t i = 0; i < rows.row_count; i++)
                if ((hashes[i] >> 32) * partition_count >> 32 == partition)
                    own[count++] = (uint32_t)i;
            nh_segment segment = test_segment(&host, sent.attempt, partition);
            nh_batch expected, actual = receive(&host, sender, (nh_task_input){&segment, .segment_count = 1});
            assert_ok(nh_batch_gather(&host.arena, &rows, own, count, &expected, &test_error));
            assert_batches_equal(&actual, &expected);
            assert_int_equal(sent.partitions[partition].rows, count);
            assert_int_equal(sent.partitions[partition].chunk_count, segment.chunk_count);
        }
        test_host_close(&host);
    }
}

static void rows_with_no_keys_are_dealt_out_evenly(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, 1 << 20, 1 << 20);
    host.batch_rows = 5;
    const nh_plan *rows = test_plan(&host, (nh_plan){.kind = NH_PLAN_RANGE, .range = {0, 1, 13}});
    const nh_plan *sender = sender_of(&host, rows, NH_ROUTE_HASH, (nh_ordering){0}, 4);
    assert_ok(test_run(&host, (nh_task_spec){.plan = sender, .partition = 6}));
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(host.report.partitions[i].rows, i == 2 ? 4 : 3);
    assert_int_not_equal(host.report.partitions[0].digest, host.report.partitions[1].digest);
    test_host_close(&host);
}

enum { MAX_RUNS = 2000, MAX_BOUNDS = 4 };

typedef struct {
    nh_segment segments[MAX_RUNS];
    const nh_slice *first_keys[MAX_RUNS];
    size_t count;
} sorted_runs;

static void send_runs(test_host *host, nh_task_spec spec, sorted_runs *runs) {
    assert_ok(test_run(host, spec));
    for (size_t i = 0; i < host->report.partition_count; i++) {
        assert_true(runs->count < MAX_RUNS);
        runs->segments[runs->count] = test_segment(host, host->report.attempt, i);
        assert_int_equal(runs->segments[runs->count].chunk_count, host->report.partitions[i].chunk_count);
        runs->first_keys[runs->count++] = host->report.partitions[i].first_keys;
    }
}

/* As a coordinator would, leaves out the chunks that cannot hold a key in the range. */
static nh_batch receive_range(test_host *host, const nh_plan *sender, const sorted_runs *runs, nh_slice lower,
                              nh_slice upper) {
    nh_segment *segments = nh_arena_copy(&host->arena, runs->segments, runs->count * sizeof *segments);
    for (size_t i = 0; i < runs->count; i++) {
        const nh_slice *keys = runs->first_keys[i];
        size_t first = 0, end = segments[i].chunk_count;
        while (lower.data && first + 1 < end && nh_slice_compare(keys[first + 1], lower) < 0)
            first++;
        while (upper.data && end > first && nh_slice_compare(keys[end - 1], upper) >= 0)
            end--;
        segments[i].first_chunk = first;
        segments[i].chunk_count = end - first;
    }
    return receive(host, sender, (nh_task_input){segments, runs->count, lower, upper});
}

static int compare_slices(const void *a, const void *b) {
    return nh_slice_compare(*(const nh_slice *)a, *(const nh_slice *)b);
}

static void check_range_shuffle(test_host *host, uint64_t *seed, const nh_batch *rows, nh_ordering ordering,
                                size_t task_rows) {
    const nh_plan *input = test_values(host, rows, task_rows);
    const nh_plan *sender = sender_of(host, input, NH_ROUTE_RANGE, ordering, 0);
    sorted_runs runs = {0};
    for (size_t i = 0; i < input->values.chunk_count; i++)
        send_runs(host, (nh_task_spec){.plan = sender, .first = i, .end = i + 1}, &runs);

    nh_slice bounds[MAX_BOUNDS + 2] = {0};
    size_t bound_count = runs.count > 0 ? random_below(seed, MAX_BOUNDS + 1) : 0;
    for (size_t i = 1; i <= bound_count; i++) {
        size_t run = random_below(seed, runs.count);
        bounds[i] = runs.first_keys[run][random_below(seed, runs.segments[run].chunk_count)];
        assert_in_range(bounds[i].size, 1, NH_MAX_BOUND_BYTES);
    }
    qsort(bounds + 1, bound_count, sizeof *bounds, compare_slices);

    nh_batch sorted = model_sort(&host->arena, ordering, rows, SIZE_MAX);
    size_t done = 0;
    for (size_t i = 0; i <= bound_count; i++) {
        nh_batch expected, actual = receive_range(host, sender, &runs, bounds[i], bounds[i + 1]);
        assert_true(done + actual.row_count <= sorted.row_count);
        assert_ok(nh_batch_slice(&host->arena, &sorted, done, actual.row_count, &expected, &test_error));
        assert_batches_equal(&actual, &expected);
        done += actual.row_count;
    }
    assert_int_equal(done, rows->row_count);
}

static void ranges_join_up_to_a_stable_sort(NH_UNUSED void **state) {
    static const size_t budgets[] = {4 << 10, 100 << 10, 8 << 20};
    for (uint64_t round = 0; round < 90; round++) {
        uint64_t seed = round;
        test_host host;
        test_host_open(&host, budgets[round % 3], random_below(&seed, 200 << 10));
        host.batch_rows = 1 + random_below(&seed, 100);
        size_t key_count = 1 + random_below(&seed, 3);
        nh_batch rows = random_sortable_batch(&seed, &host.arena, key_count, random_below(&seed, 300 << round % 3 * 2));
        check_range_shuffle(&host, &seed, &rows, random_ordering(&seed, &host.arena, key_count),
                            20 + random_below(&seed, 1000));
        test_host_close(&host);
    }
}

static const nh_ordering by_first = {&(const nh_ordered_column){0}, 1};

static nh_batch random_numbers(test_host *host, size_t count) {
    uint64_t seed = count;
    nh_batch rows = random_sortable_batch(&seed, &host->arena, 0, count);
    assert_ok(nh_vector_new(&host->arena, nh_type_of(NH_INT64), count, &rows.columns[0], &test_error));
    for (size_t i = 0; i < count; i++)
        ((int64_t *)rows.columns[0].values)[i] = (int64_t)random_below(&seed, count / 2);
    return rows;
}

static void hundreds_of_segments_merge_within_the_budget(NH_UNUSED void **state) {
    uint64_t seed = 1;
    test_host host;
    test_host_open(&host, 1 << 20, 0);
    nh_batch rows = random_numbers(&host, 200000);
    check_range_shuffle(&host, &seed, &rows, by_first, 700);
    assert_in_range(host.task_budget.peak, 0, host.task_budget.limit);
    test_host_close(&host);
}

static const nh_route routes[] = {NH_ROUTE_GATHER, NH_ROUTE_HASH, NH_ROUTE_RANGE};

static void chunks_are_even_and_do_not_depend_on_the_store(NH_UNUSED void **state) {
    for (size_t i = 0; i < 2 * NH_COUNT_OF(routes); i++) {
        test_host host;
        test_host_open(&host, 512 << 20, SIZE_MAX);
        host.batch_rows = i % 2 ? 50 : 100000;
        nh_batch rows = random_numbers(&host, 100000);
        nh_task_spec spec = {.plan = sender_of(&host, test_values(&host, &rows, SIZE_MAX), routes[i / 2], by_first, 3)};
        assert_ok(test_run(&host, spec));
        assert_int_equal(host.report.counters.spilled_bytes, 0);
        host.store_budget.limit = host.store_budget.used + (200 << 10);
        assert_ok(test_run(&host, spec));
        assert_true(host.report.counters.spilled_bytes > 0);

        for (size_t partition = 0; partition < host.report.partition_count; partition++) {
            size_t count = test_segment(&host, 1, partition).chunk_count;
            assert_int_equal(test_segment(&host, 2, partition).chunk_count, count);
            for (size_t chunk = 0; chunk < count; chunk++) {
                nh_columns columns = spec.plan->input->columns;
                nh_batch first = test_segment_rows(&host, columns, (nh_segment){TEST_WORKER, 1, partition, chunk, 1});
                nh_batch again = test_segment_rows(&host, columns, (nh_segment){TEST_WORKER, 2, partition, chunk, 1});
                assert_batches_equal(&first, &again);
                assert_in_range(nh_batch_bytes(&first), chunk + 1 < count ? 64 << 10 : 0, 300 << 10);
            }
        }
        test_host_close(&host);
    }
}

static void chunks_of_a_wide_table_hold_many_rows(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, 1 << 20, SIZE_MAX);
    nh_batch narrow = random_numbers(&host, 200), wide;
    assert_ok(nh_batch_new(&host.arena, 500, narrow.row_count, &wide, &test_error));
    for (size_t i = 0; i < wide.column_count; i++)
        wide.columns[i] = narrow.columns[0];
    nh_batch actual = test_collect(&host, (nh_task_spec){.plan = test_values(&host, &wide, SIZE_MAX)});
    assert_batches_equal(&actual, &wide);
    assert_in_range(host.report.partitions[0].chunk_count, 1, wide.row_count / 10);
    test_host_close(&host);
}

static void failures_end_both_sides_cleanly(NH_UNUSED void **state) {
    for (size_t i = 0; i < NH_COUNT_OF(routes); i++) {
        test_host host;
        test_host_open(&host, 8 << 10, 0);
        host.batch_rows = 40;
        nh_batch rows = random_numbers(&host, 200);
        nh_task_spec send = {.plan = sender_of(&host, test_values(&host, &rows, 100), routes[i], by_first, 2)};
        assert_true(test_run_with_faults(&host, send, nh_fail_allocation, "OUT_OF_MEMORY") > 5);
        assert_true(test_run_with_faults(&host, send, nh_fail_write, "DISK_FULL") > 1);

        nh_segment segment = test_segment(&host, host.report.attempt, 0), segments[] = {segment, segment, segment};
        nh_task_spec take = {.plan = test_send(&host, test_receive(&host, send.plan), (nh_exchange){0}),
                             .inputs = &(nh_task_input){segments, .segment_count = 3},
                             .input_count = 1};
        assert_true(test_run_with_faults(&host, take, nh_fail_allocation, "OUT_OF_MEMORY") > 5);
        segments[2].worker = 99;
        assert_fails(test_run(&host, take), "WORKER_LOST");
        assert_int_equal(host.report.outcome, NH_TASK_LOST_INPUT);
        assert_int_equal(host.report.lost_worker, 99);

        host.base.cancelled = true;
        assert_fails(test_run(&host, take), "CANCELLED");
        assert_int_equal(host.report.outcome, NH_TASK_FAILED);
        test_host_close(&host);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hash_partitions_keep_their_rows_in_order),
        cmocka_unit_test(rows_with_no_keys_are_dealt_out_evenly),
        cmocka_unit_test(ranges_join_up_to_a_stable_sort),
        cmocka_unit_test(hundreds_of_segments_merge_within_the_budget),
        cmocka_unit_test(chunks_are_even_and_do_not_depend_on_the_store),
        cmocka_unit_test(chunks_of_a_wide_table_hold_many_rows),
        cmocka_unit_test(failures_end_both_sides_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
