/* Aggregates in every mode against a model that sorts, with budgets that force flushing and spilling. */
#include "base/file.h"
#include "data/compare.h"
#include "data/gather.h"
#include "host.h"
#include "support/random.h"
#include "support/test.h"
#include <stdlib.h>

enum { ROOMY = 1 << 28, TINY = 1, MOST_KEYS = 5 };

static void *take(test_host *host, size_t count, size_t size) {
    void *items = nh_arena_take_array(&host->arena, count, size, true);
    assert_non_null(items);
    return items;
}

static nh_vector new_vector(test_host *host, nh_kind kind, size_t count) {
    nh_vector vector;
    assert_ok(nh_vector_new(&host->arena, nh_type_of(kind), count, &vector, &test_error));
    return vector;
}

static nh_vector random_numbers(test_host *host, uint64_t *seed, size_t count, size_t limit) {
    nh_vector numbers = new_vector(host, NH_INT32, count);
    for (size_t i = 0; i < count; i++)
        ((int32_t *)numbers.values)[i] = (int32_t)random_below(seed, limit);
    return numbers;
}

static int compare_keys(const nh_batch *keys, size_t a, size_t b) {
    int order = 0;
    for (size_t i = 0; i < keys->column_count && order == 0; i++)
        order = nh_compare_rows(&keys->columns[i], a, &keys->columns[i], b);
    return order;
}

static int compare_stably(const void *a, const void *b, void *keys) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int order = compare_keys(keys, left, right);
    return order ? order : (left > right) - (left < right);
}

static nh_batch sort_by_keys(test_host *host, nh_batch rows, size_t key_count) {
    uint32_t *order = take(host, rows.row_count, sizeof *order);
    for (size_t i = 0; i < rows.row_count; i++)
        order[i] = i;
    qsort_r(order, rows.row_count, sizeof *order, compare_stably, &(nh_batch){rows.row_count, key_count, rows.columns});
    assert_ok(nh_batch_gather(&host->arena, &rows, order, rows.row_count, &rows, &test_error));
    return rows;
}

/* The input is the keys, an orderable value, a value of any type and an int. */
enum { ORDERABLE, ANY, NUMBER, VALUE_COUNT };
enum { MIN, MAX, FIRST, LAST, FIRST_PRESENT, LAST_PRESENT, PICK_COUNT, ROWS = PICK_COUNT, BOTH, SUM, CALL_COUNT };

static void offer_row(const nh_vector *values, uint32_t row, uint32_t *const *picks, size_t group) {
    const nh_vector *orderable = &values[ORDERABLE];
    uint32_t least = picks[MIN][group], greatest = picks[MAX][group];
    if (!nh_vector_is_null(orderable, row)) {
        if (least == NH_NO_ROW || nh_compare_rows(orderable, row, orderable, least) < 0)
            picks[MIN][group] = row;
        if (greatest == NH_NO_ROW || nh_compare_rows(orderable, row, orderable, greatest) > 0)
            picks[MAX][group] = row;
    }
    picks[FIRST][group] = nh_min(picks[FIRST][group], row);
    picks[LAST][group] = row;
    if (!nh_vector_is_null(&values[ANY], row)) {
        picks[FIRST_PRESENT][group] = nh_min(picks[FIRST_PRESENT][group], row);
        picks[LAST_PRESENT][group] = row;
    }
}

static nh_batch model(test_host *host, nh_batch input, size_t key_count) {
    nh_batch sorted = sort_by_keys(host, input, key_count), keys = {input.row_count, key_count, sorted.columns}, out;
    const nh_vector *values = sorted.columns + key_count;
    assert_ok(nh_batch_new(&host->arena, key_count + CALL_COUNT, 0, &out, &test_error));
    nh_vector *results = out.columns + key_count;
    uint32_t *picks[PICK_COUNT];
    int64_t *totals[CALL_COUNT];
    for (size_t i = 0; i < PICK_COUNT; i++)
        picks[i] = memset(take(host, input.row_count, sizeof(uint32_t)), 0xff, input.row_count * sizeof(uint32_t));
    for (size_t i = PICK_COUNT; i < CALL_COUNT; i++)
        totals[i] = take(host, input.row_count, sizeof(int64_t));
    for (uint32_t row = 0; row < input.row_count; row++) {
        out.row_count += row == 0 || compare_keys(&keys, row - 1, row) != 0;
        size_t group = out.row_count - 1;
        offer_row(values, row, picks, group);
        totals[ROWS][group]++;
        totals[BOTH][group] += !nh_vector_is_null(&values[ORDERABLE], row) && !nh_vector_is_null(&values[ANY], row);
        totals[SUM][group] += ((const int32_t *)values[NUMBER].values)[row];
    }
    for (size_t i = 0; i < key_count; i++)
        assert_ok(nh_vector_gather(&host->arena, &keys.columns[i], picks[FIRST], out.row_count, &out.columns[i],
                                   &test_error));
    for (size_t i = 0; i < PICK_COUNT; i++)
        assert_ok(nh_vector_gather_or_null(&host->arena, &values[i <= MAX ? ORDERABLE : ANY], picks[i], out.row_count,
                                           &results[i], &test_error));
    for (size_t i = PICK_COUNT; i < CALL_COUNT; i++)
        results[i] = (nh_vector){nh_type_of(NH_INT64), .count = out.row_count, .values = totals[i]};
    return out;
}

static nh_output call(test_host *host, const char *name, const nh_expr *first, const nh_expr *second) {
    nh_output output = {.name = name};
    const nh_expr *args[] = {first, second};
    assert_ok(nh_expr_call_named(&host->planner, name, args, !!first + !!second, &output.expr, &test_error));
    return output;
}

/* Groups by the first columns of the input: in one node, or in a partial and a final one. */
static const nh_plan *plan_calls(test_host *host, const nh_plan *input, size_t key_count, const nh_output *calls,
                                 size_t call_count, bool split) {
    nh_output keys[MOST_KEYS];
    for (size_t i = 0; i < key_count; i++)
        keys[i] = (nh_output){test_column(host, input, i)};
    nh_aggregate aggregate = {split ? NH_AGGREGATE_PARTIAL : NH_AGGREGATE_COMPLETE, keys, key_count, calls, call_count};
    const nh_plan *node = test_plan(host, (nh_plan){NH_PLAN_AGGREGATE, .input = input, .aggregate = aggregate});
    aggregate.mode = NH_AGGREGATE_FINAL;
    return split ? test_plan(host, (nh_plan){NH_PLAN_AGGREGATE, .input = node, .aggregate = aggregate}) : node;
}

static const nh_plan *plan_all(test_host *host, const nh_plan *input, size_t key_count, bool split) {
    const nh_expr *orderable = test_column(host, input, key_count + ORDERABLE), *yes;
    const nh_expr *any = test_column(host, input, key_count + ANY);
    assert_ok(nh_expr_scalar(&host->planner, nh_type_of(NH_BOOLEAN), &(bool){true}, &yes, &test_error));
    nh_output calls[CALL_COUNT] = {
        call(host, "min", orderable, NULL),
        call(host, "max", orderable, NULL),
        call(host, "first", any, NULL),
        call(host, "last", any, NULL),
        call(host, "any_value", any, yes),
        call(host, "last", any, yes),
        call(host, "count", NULL, NULL),
        call(host, "count", orderable, any),
        call(host, "sum", test_column(host, input, key_count + NUMBER), NULL),
    };
    return plan_calls(host, input, key_count, calls, CALL_COUNT, split);
}

/* The first key is an int below `spread`, if that is not zero. */
static nh_batch random_input(test_host *host, uint64_t *seed, size_t key_count, size_t count, size_t spread) {
    const nh_type *types[MOST_KEYS + VALUE_COUNT];
    for (size_t i = 0; i <= key_count + ORDERABLE; i++)
        types[i] = random_orderable_type(seed, 2);
    types[key_count + ANY] = random_type(seed, 2);
    types[key_count + NUMBER] = nh_type_of(NH_INT32);
    nh_batch input = random_batch(seed, &host->arena, types, key_count + VALUE_COUNT, count);
    input.columns[key_count + NUMBER] = random_numbers(host, seed, count, INT32_MAX);
    if (spread > 0)
        input.columns[0] = random_numbers(host, seed, count, spread);
    return input;
}

/* Returns how many bytes were spilled. */
static uint64_t check_random(uint64_t seed, size_t key_count, size_t count, size_t spread, size_t budget) {
    test_host host;
    test_host_open(&host, budget, ROOMY);
    nh_batch input = random_input(&host, &seed, key_count, count, spread), expected = model(&host, input, key_count);
    const nh_plan *values = test_values(&host, &input, 1 + random_below(&seed, count));
    uint64_t spilled = 0;
    for (int split = 0; split < 2; split++) {
        nh_task_spec spec = {.plan = plan_all(&host, values, key_count, split), .batch_rows = spread ? 3000 : 50};
        nh_batch result = test_collect(&host, spec), again = test_collect(&host, spec);
        spilled += host.report.counters.spilled_bytes;
        assert_batches_equal(&result, &again);
        result = sort_by_keys(&host, result, key_count);
        assert_batches_equal(&result, &expected);
    }
    test_host_close(&host);
    return spilled;
}

static void random_schemas_match_the_model(NH_UNUSED void **state) {
    for (uint64_t seed = 0; seed < 150; seed++)
        assert_int_equal(check_random(seed, seed % (MOST_KEYS + 1), 1 + seed * 2, 0, ROOMY), 0);
}

static void spilling_keeps_answers_and_order(NH_UNUSED void **state) {
    for (uint64_t seed = 0; seed < 3; seed++)
        assert_true(check_random(seed, 1 + seed, 12000, 9000, TINY) > 0);
}

/* Sums and counts of each of `groups` keys, which occur twice. */
static const nh_plan *plan_pairs(test_host *host, size_t groups, bool split) {
    nh_vector keys = new_vector(host, NH_INT64, 2 * groups);
    for (size_t i = 0; i < keys.count; i++)
        ((int64_t *)keys.values)[i] = (int64_t)(i % groups) * 1000003;
    const nh_plan *values = test_values(host, &(nh_batch){keys.count, 1, &keys}, NH_BATCH_ROWS);
    nh_output calls[] = {call(host, "count", NULL, NULL), call(host, "sum", test_column(host, values, 0), NULL)};
    return plan_calls(host, values, 1, calls, NH_COUNT_OF(calls), split);
}

static void assert_totals(const nh_batch *result, size_t groups, int64_t repeats) {
    assert_int_equal(result->row_count, groups);
    for (size_t i = 0; i < groups; i++) {
        assert_int_equal(((const int64_t *)result->columns[1].values)[i], repeats);
        assert_int_equal(((const int64_t *)result->columns[2].values)[i],
                         repeats * ((int64_t *)result->columns->values)[i]);
    }
}

static void partitions_spill_in_turn(NH_UNUSED void **state) {
    enum { GROUPS = 220000 };
    test_host host;
    test_host_open(&host, TINY, ROOMY);
    nh_batch result = test_collect(&host, (nh_task_spec){.plan = plan_pairs(&host, GROUPS, true)});
    assert_totals(&result, GROUPS, 2);
    assert_in_range(host.task_budget.peak, 1, 2 << 20);
    test_host_close(&host);
}

/* One task merges every partition of two senders. Returns how many bytes it spilled. */
static uint64_t merge_hash_partitions(size_t groups, size_t budget) {
    enum { SENDERS = 2, PARTITIONS = 16 };
    test_host host;
    test_host_open(&host, budget, ROOMY);
    const nh_plan *whole = plan_pairs(&host, groups, true);
    nh_sort_key key = {.column = whole->input->columns.items[0].id};
    nh_exchange exchange = {.route = NH_ROUTE_HASH, .keys = &key, .key_count = 1, .partition_count = PARTITIONS};
    const nh_plan *sender = test_send(&host, whole->input, exchange);
    nh_segment segments[PARTITIONS * SENDERS];
    for (size_t i = 0; i < SENDERS; i++) {
        assert_ok(test_run(&host, (nh_task_spec){.plan = sender}));
        for (size_t partition = 0; partition < PARTITIONS; partition++)
            segments[partition * SENDERS + i] = test_segment(&host, host.report.attempt, partition);
    }
    nh_plan final = {NH_PLAN_AGGREGATE, .input = test_receive(&host, sender), .aggregate = whole->aggregate};
    nh_task_input input = {.segments = segments, .segment_count = NH_COUNT_OF(segments)};
    nh_batch result =
        test_collect(&host, (nh_task_spec){.plan = test_plan(&host, final), .inputs = &input, .input_count = 1});
    assert_totals(&result, groups, (int64_t)2 * SENDERS);
    uint64_t spilled = host.report.counters.spilled_bytes;
    test_host_close(&host);
    return spilled;
}

static void a_final_aggregate_holds_one_hash_partition_at_a_time(NH_UNUSED void **state) {
    assert_int_equal(merge_hash_partitions(100, ROOMY), 0);
    assert_int_equal(merge_hash_partitions(100000, 1 << 20), 0);
    assert_true(merge_hash_partitions(100000, TINY) > 0);
}

static void no_rows_give_one_row_only_without_keys(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, ROOMY, ROOMY);
    uint64_t seed = 1;
    for (int split = 0; split < 2; split++) {
        nh_batch input = random_input(&host, &seed, 1, 0, 0);
        nh_task_spec spec = {.plan = plan_all(&host, test_values(&host, &input, 1), 1, split)};
        assert_int_equal(test_collect(&host, spec).row_count, 0);
        input = random_input(&host, &seed, 0, 0, 0);
        spec.plan = plan_all(&host, test_values(&host, &input, 1), 0, split);
        nh_batch result = test_collect(&host, spec);
        assert_int_equal(result.row_count, 1);
        for (size_t i = 0; i < CALL_COUNT; i++)
            assert_int_equal(nh_vector_is_null(&result.columns[i], 0), i != ROWS && i != BOTH);
        assert_int_equal(*(const int64_t *)result.columns[ROWS].values, 0);
    }
    test_host_close(&host);
}

static void faults_are_reported_and_leak_nothing(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, TINY, ROOMY);
    uint64_t seed = 5;
    nh_batch input = random_input(&host, &seed, 3, 300, 100);
    nh_task_spec spec = {.plan = plan_all(&host, test_values(&host, &input, 100), 3, true)};
    spec.plan = test_send(&host, spec.plan, (nh_exchange){NH_ROUTE_GATHER});
    assert_true(test_run_with_faults(&host, spec, nh_fail_allocation, "OUT_OF_MEMORY") > 0);
    spec.plan = test_send(&host, plan_pairs(&host, 7000, false), (nh_exchange){NH_ROUTE_GATHER});
    assert_true(test_run_with_faults(&host, spec, nh_fail_write, "DISK_FULL") > 0);
    test_host_close(&host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_schemas_match_the_model),
        cmocka_unit_test(spilling_keeps_answers_and_order),
        cmocka_unit_test(partitions_spill_in_turn),
        cmocka_unit_test(a_final_aggregate_holds_one_hash_partition_at_a_time),
        cmocka_unit_test(no_rows_give_one_row_only_without_keys),
        cmocka_unit_test(faults_are_reported_and_leak_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
