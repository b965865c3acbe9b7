#include "base/file.h"
#include "host.h"
#include "support/order.h"
#include "support/random.h"
#include "support/test.h"
#include <stdio.h>

static const nh_plan *sort_plan(test_host *host, const nh_batch *rows, nh_ordering ordering, uint64_t limit) {
    const nh_plan *input = test_values(host, rows, 500);
    nh_sort sort = {test_sort_keys(host, input, ordering), ordering.count, limit};
    return test_plan(host, (nh_plan){.kind = NH_PLAN_SORT, .input = input, .sort = sort});
}

static void check_sort(test_host *host, const nh_batch *rows, nh_ordering ordering, uint64_t limit) {
    nh_batch actual = test_collect(host, (nh_task_spec){.plan = sort_plan(host, rows, ordering, limit)});
    nh_batch expected = model_sort(&host->arena, ordering, rows, limit);
    assert_batches_equal(&actual, &expected);
}

static void sorts_stably_under_any_budget_and_limit(NH_UNUSED void **state) {
    static const size_t budgets[] = {1, 20 << 10, 200 << 10, 64 << 20};
    size_t spills = 0;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        test_host host;
        test_host_open(&host, budgets[round % 4], SIZE_MAX);
        size_t key_count = 1 + random_below(&seed, 3), count = random_below(&seed, round % 4 < 2 ? 200 : 2000);
        host.batch_rows = 1 + random_below(&seed, 100);
        nh_batch rows = random_sortable_batch(&seed, &host.arena, key_count, count);
        uint64_t limits[] = {NH_NO_LIMIT, random_below(&seed, 20), random_below(&seed, count + 2)};
        check_sort(&host, &rows, random_ordering(&seed, &host.arena, key_count), limits[round % 3]);
        spills += host.report.counters.spilled_bytes > 0;
        test_host_close(&host);
    }
    assert_in_range(spills, 40, 160);
}

/* Texts that share up to `shared` bytes, some of them equal, beside their row numbers. */
static nh_batch similar_texts(test_host *host, size_t count, size_t shared) {
    uint64_t seed = count;
    nh_batch rows = random_sortable_batch(&seed, &host->arena, 0, count);
    assert_ok(nh_vector_new(&host->arena, nh_type_of(NH_STRING), count, &rows.columns[0], &test_error));
    char *text = nh_arena_take(&host->arena, shared + 24);
    for (size_t i = 0; i < count; i++) {
        size_t length = random_below(&seed, shared + 1);
        memset(text, 'm', length);
        length += (size_t)sprintf(text + length, "%zx", random_below(&seed, i % 2 ? 5 : count));
        assert_ok(nh_string_copy(&host->arena, text, length, (nh_string *)rows.columns[0].values + i, &test_error));
    }
    return rows;
}

static const nh_ordering by_first = {&(const nh_ordered_column){0}, 1};

static void refines_long_ties(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, 1 << 30, SIZE_MAX);
    nh_batch many = similar_texts(&host, 50000, 30), long_ones = similar_texts(&host, 1500, 12000);
    check_sort(&host, &many, by_first, NH_NO_LIMIT);
    check_sort(&host, &long_ones, by_first, NH_NO_LIMIT);
    test_host_close(&host);
}

static void stays_within_its_budget(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, 2 << 20, SIZE_MAX);
    nh_batch rows = similar_texts(&host, 100000, 60);
    check_sort(&host, &rows, by_first, NH_NO_LIMIT);
    assert_true(host.report.counters.spilled_bytes > 0);
    check_sort(&host, &rows, by_first, 1000);
    assert_int_equal(host.report.counters.spilled_bytes, 0);
    assert_in_range(host.task_budget.peak, 0, host.task_budget.limit);
    test_host_close(&host);
}

static void fails_cleanly(NH_UNUSED void **state) {
    static const uint64_t limits[] = {NH_NO_LIMIT, 3};
    for (size_t i = 0; i < NH_COUNT_OF(limits); i++) {
        test_host host;
        test_host_open(&host, limits[i] == NH_NO_LIMIT ? 4 << 10 : 1 << 20, 0);
        nh_batch rows = similar_texts(&host, 100, 30);
        const nh_plan *plan = test_send(&host, sort_plan(&host, &rows, by_first, limits[i]), (nh_exchange){0});
        nh_task_spec spec = {.plan = plan, .batch_rows = 16};
        assert_true(test_run_with_faults(&host, spec, nh_fail_allocation, "OUT_OF_MEMORY") > 10);
        assert_true(test_run_with_faults(&host, spec, nh_fail_write, "DISK_FULL") > 0);
        test_host_close(&host);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_stably_under_any_budget_and_limit),
        cmocka_unit_test(refines_long_ties),
        cmocka_unit_test(stays_within_its_budget),
        cmocka_unit_test(fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
