/* Joins of every kind, on either build side, against a naive model, with budgets that force every way of spilling. */
#include "data/compare.h"
#include "data/gather.h"
#include "host.h"
#include "support/order.h"
#include "support/random.h"
#include "support/test.h"

enum { ROOMY = 1 << 28, TINY = 1, MOST_KEYS = 3 };
/* Each side has a bigint that numbers its rows, an int for the condition, a value of any type, and then its keys. */
enum { NUMBER, TESTED, ANY, FIRST_KEY };

typedef struct {
    nh_batch sides[2];
    size_t key_count;
    bool null_safe[MOST_KEYS], has_condition;
    nh_join_kind kind;
    nh_side build;
} join_case;

static uint64_t seed;
static test_host host;

static size_t below(size_t end) { return random_below(&seed, end); }

static nh_vector bigints(size_t count, int64_t step) {
    nh_vector vector;
    assert_ok(nh_vector_new(&host.arena, nh_type_of(NH_INT64), count, &vector, &test_error));
    for (size_t i = 0; i < count; i++)
        ((int64_t *)vector.values)[i] = ((int64_t)i - 3) * step;
    return vector;
}

static nh_vector picked(const nh_vector *source, const uint32_t *rows, size_t count) {
    nh_vector result;
    assert_ok(nh_vector_gather_or_null(&host.arena, source, rows, count, &result, &test_error));
    return result;
}

static uint32_t *new_rows(size_t count) {
    uint32_t *rows = nh_arena_take_array(&host.arena, count, sizeof *rows, true);
    assert_non_null(rows);
    return rows;
}

/* Its keys are rows of the pool: each in turn, or at random with some null and `crowded` percent the first. */
static nh_batch random_side(const nh_batch *pool, size_t count, bool in_turn, size_t crowded) {
    nh_batch side;
    assert_ok(nh_batch_new(&host.arena, FIRST_KEY + pool->column_count, count, &side, &test_error));
    side.columns[NUMBER] = bigints(count, 1);
    side.columns[TESTED] = random_vector(&seed, &host.arena, nh_type_of(NH_INT32), count);
    side.columns[ANY] = random_vector(&seed, &host.arena, random_type(&seed, 1), count);
    uint32_t *rows = new_rows(count);
    size_t null_percent = below(4) == 0 ? below(101) : 0;
    for (size_t i = 0; i < count; i++)
        rows[i] = below(100) < null_percent ? NH_NO_ROW
                  : below(100) < crowded    ? 0
                  : in_turn                 ? i % pool->row_count
                                            : below(pool->row_count);
    for (size_t i = 0; i < pool->column_count; i++)
        side.columns[FIRST_KEY + i] = picked(&pool->columns[i], rows, count);
    return side;
}

static join_case random_case(size_t left_rows, size_t right_rows, size_t key_count, size_t crowded) {
    static const int64_t steps[] = {1, 3, 300, 1LL << 40};
    join_case join = {
        .key_count = key_count, .has_condition = below(2), .kind = below(NH_JOIN_KIND_COUNT), .build = 1 + below(2)};
    nh_batch pool;
    size_t count = 1 + nh_max(left_rows, right_rows) * (1 + below(12)) / 4;
    assert_ok(nh_batch_new(&host.arena, key_count, count, &pool, &test_error));
    for (size_t i = 0; i < key_count; i++) {
        bool is_distinct = below(2) || (i == 0 && left_rows * right_rows > 100000);
        pool.columns[i] = is_distinct ? bigints(count, steps[below(NH_COUNT_OF(steps))])
                                      : random_vector(&seed, &host.arena, random_orderable_type(&seed, 1), count);
        join.null_safe[i] = below(4) == 0 && left_rows * right_rows <= 100000;
    }
    join.sides[0] = random_side(&pool, left_rows, below(2), left_rows > right_rows ? crowded : 0);
    join.sides[1] = random_side(&pool, right_rows, below(2), left_rows > right_rows ? 0 : crowded);
    return join;
}

/* It keeps the number and the value of each side, the right's first. */
static const nh_plan *plan_join(const join_case *join) {
    const nh_plan *inputs[2];
    for (size_t side = 0; side < 2; side++)
        inputs[side] = test_values(&host, &join->sides[side], 1 + below(700));
    const nh_column *left = inputs[0]->columns.items, *right = inputs[1]->columns.items;
    nh_join_key keys[MOST_KEYS];
    for (size_t i = 0; i < join->key_count; i++)
        keys[i] = (nh_join_key){left[FIRST_KEY + i].id, right[FIRST_KEY + i].id, join->null_safe[i]};
    nh_column_id kept[] = {right[NUMBER].id, right[ANY].id, left[NUMBER].id, left[ANY].id};
    size_t skipped = nh_join_gives_right(join->kind) ? 0 : 2;
    nh_join draft = {join->kind, NULL, keys, join->key_count, kept + skipped, 4 - skipped, .build = join->build};
    const nh_expr *args[] = {test_column(&host, inputs[0], TESTED), test_column(&host, inputs[1], TESTED)};
    if (join->has_condition)
        assert_ok(nh_expr_call_named(&host.planner, "<", args, 2, &draft.condition, &test_error));
    return test_plan(&host, (nh_plan){NH_PLAN_JOIN, inputs, 2, .join = draft});
}

static bool matches(const join_case *join, size_t left_row, size_t right_row) {
    const nh_vector *left = join->sides[0].columns, *right = join->sides[1].columns;
    for (size_t i = FIRST_KEY; i < FIRST_KEY + join->key_count; i++) {
        if (nh_compare_rows(&left[i], left_row, &right[i], right_row) != 0 ||
            (!join->null_safe[i - FIRST_KEY] && nh_vector_is_null(&left[i], left_row)))
            return false;
    }
    return !join->has_condition || (!nh_vector_is_null(&left[TESTED], left_row) &&
                                    nh_compare_rows(&left[TESTED], left_row, &right[TESTED], right_row) < 0);
}

typedef struct {
    uint32_t *rows[2];
    uint8_t *marks;
    size_t count;
    bool matches_twice;
} answer;

static void add_pair(answer *out, uint32_t left, uint32_t right, bool mark) {
    assert_ok(nh_arena_grow(&host.arena, &out->rows[0], out->count, sizeof left, &test_error));
    assert_ok(nh_arena_grow(&host.arena, &out->rows[1], out->count, sizeof right, &test_error));
    assert_ok(nh_arena_grow(&host.arena, &out->marks, out->count, sizeof *out->marks, &test_error));
    out->rows[0][out->count] = left;
    out->rows[1][out->count] = right;
    out->marks[out->count++] = mark;
}

static answer model(const join_case *join) {
    nh_join_kind kind = join->kind;
    answer out = {0};
    uint32_t *right_matches = new_rows(join->sides[1].row_count);
    for (size_t left = 0; left < join->sides[0].row_count; left++) {
        size_t count = 0;
        for (size_t right = 0; right < join->sides[1].row_count; right++) {
            if (!matches(join, left, right))
                continue;
            count++, right_matches[right]++;
            if (nh_join_gives_right(kind))
                add_pair(&out, left, right, true);
        }
        out.matches_twice |= count > 1;
        bool gives_unmatched = kind != NH_JOIN_INNER && kind != NH_JOIN_RIGHT && kind != NH_JOIN_SEMI;
        if (count == 0 ? gives_unmatched : kind == NH_JOIN_SEMI || kind == NH_JOIN_MARK)
            add_pair(&out, left, NH_NO_ROW, count > 0);
    }
    for (size_t right = 0; right < join->sides[1].row_count; right++)
        if (right_matches[right] == 0 && (kind == NH_JOIN_RIGHT || kind == NH_JOIN_FULL))
            add_pair(&out, NH_NO_ROW, right, false);
    return out;
}

static nh_batch in_order(const join_case *join, nh_batch rows) {
    nh_ordered_column numbers[] = {{.position = 0}, {.position = 2}};
    return model_sort(&host.arena, (nh_ordering){numbers, nh_join_gives_right(join->kind) ? 2 : 1}, &rows, SIZE_MAX);
}

static void check_join(const join_case *join) {
    const nh_plan *plan = plan_join(join);
    answer expected = model(join);
    if (join->kind == NH_JOIN_SINGLE && expected.matches_twice) {
        nh_task_spec spec = {.plan = test_send(&host, plan, (nh_exchange){.route = NH_ROUTE_GATHER})};
        assert_fails(test_run(&host, spec), "SCALAR_SUBQUERY_TOO_MANY_ROWS");
        return;
    }
    nh_vector columns[4];
    nh_batch wanted = {expected.count, 0, columns};
    for (int side = nh_join_gives_right(join->kind); side >= 0; side--) {
        columns[wanted.column_count++] =
            picked(&join->sides[side].columns[NUMBER], expected.rows[side], expected.count);
        columns[wanted.column_count++] = picked(&join->sides[side].columns[ANY], expected.rows[side], expected.count);
    }
    if (join->kind == NH_JOIN_MARK)
        columns[wanted.column_count++] =
            (nh_vector){nh_type_of(NH_BOOLEAN), .count = expected.count, .values = expected.marks};
    nh_batch got = test_collect(&host, (nh_task_spec){.plan = plan}),
             again = test_collect(&host, (nh_task_spec){.plan = plan});
    assert_batches_equal(&got, &again);
    got = in_order(join, got);
    wanted = in_order(join, wanted);
    assert_batches_equal(&got, &wanted);
}

static size_t random_size(void) { return below(4) == 0 ? below(3) : below(8) == 0 ? 256 + below(50) : below(40); }

static void agrees_with_the_model(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 1000; round++) {
        seed = round;
        test_host_open(&host, ROOMY, ROOMY);
        host.batch_rows = below(2) ? 0 : 1 + below(20);
        size_t left_rows = random_size(), right_rows = left_rows > 100 ? below(20) : random_size();
        join_case join = random_case(left_rows, right_rows, below(MOST_KEYS + 1), 0);
        check_join(&join);
        test_host_close(&host);
    }
}

static join_case spilling_case(nh_join_kind kind, nh_side build, size_t key_count, size_t crowded) {
    size_t probe_rows = key_count == 0 ? 5 : 80, build_rows = 1500;
    bool builds_left = build == NH_LEFT_SIDE;
    join_case join =
        random_case(builds_left ? build_rows : probe_rows, builds_left ? probe_rows : build_rows, key_count, crowded);
    join.kind = kind;
    join.build = build;
    return join;
}

static void spills_by_partition_and_by_block(NH_UNUSED void **state) {
    enum { ROUNDS = NH_JOIN_KIND_COUNT * 2 * 6 };
    size_t spill_count = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        seed = round;
        test_host_open(&host, TINY, ROOMY);
        size_t shape = round / NH_JOIN_KIND_COUNT / 2 % 3;
        join_case join =
            spilling_case(round / 2 % NH_JOIN_KIND_COUNT, 1 + round % 2, shape ? 1 + below(2) : 0, shape == 1 ? 80 : 0);
        check_join(&join);
        spill_count += host.report.counters.spilled_bytes > 0;
        test_host_close(&host);
    }
    assert_true(spill_count > ROUNDS * 3 / 4);
}

static const nh_plan *range_of(uint64_t count, int64_t step) {
    return test_plan(&host, (nh_plan){.kind = NH_PLAN_RANGE, .range = {0, step, count}});
}

static const nh_plan *join_ranges(nh_join_kind kind, const nh_plan *left, const nh_plan *right, size_t key_count) {
    nh_join_key key = {.left = left->columns.items->id, .right = right->columns.items->id};
    nh_join join = {kind, .keys = &key, .key_count = key_count, .build = NH_RIGHT_SIDE};
    return test_plan(&host, (nh_plan){NH_PLAN_JOIN, (const nh_plan *[]){left, right}, 2, .join = join});
}

static size_t count_rows(const nh_plan *plan) { return test_collect(&host, (nh_task_spec){.plan = plan}).row_count; }

static void stays_within_its_budget(NH_UNUSED void **state) {
    enum { BUDGET = 2 << 20, ROWS = 300000 };
    test_host_open(&host, BUDGET, ROOMY);
    assert_int_equal(count_rows(join_ranges(NH_JOIN_FULL, range_of(ROWS, 2), range_of(ROWS, 3), 1)),
                     2 * ROWS - ROWS / 3);
    assert_int_equal(count_rows(join_ranges(NH_JOIN_LEFT, range_of(10, 1), range_of(ROWS, 0), 1)), ROWS + 9);
    assert_true(host.report.counters.spilled_bytes > 0);
    assert_int_equal(count_rows(join_ranges(NH_JOIN_ANTI, range_of(10, 1), range_of(ROWS, 0), 1)), 9);
    assert_int_equal(host.report.counters.spilled_bytes, 0);
    assert_in_range(host.task_budget.peak, 0, BUDGET);
    test_host_close(&host);
}

/* None of these would end if it read all of its endless side. */
static void stops_when_it_can(NH_UNUSED void **state) {
    test_host_open(&host, ROOMY, ROOMY);
    assert_int_equal(count_rows(join_ranges(NH_JOIN_INNER, range_of(INT64_MAX, 1), range_of(0, 1), 1)), 0);
    assert_int_equal(count_rows(join_ranges(NH_JOIN_SEMI, range_of(5, 1), range_of(INT64_MAX, 1), 0)), 5);
    const nh_plan *cross = join_ranges(NH_JOIN_INNER, range_of(INT64_MAX, 1), range_of(100000, 1), 0);
    assert_int_equal(count_rows(test_plan(&host, (nh_plan){NH_PLAN_LIMIT, .input = cross, .limit = {0, 7}})), 7);
    const nh_plan *branches[] = {range_of(3, 1), range_of(INT64_MAX, 1), range_of(INT64_MAX, 1)};
    const nh_plan *united = test_plan(&host, (nh_plan){NH_PLAN_UNION, branches, 3, .united = {0}});
    assert_int_equal(count_rows(test_plan(&host, (nh_plan){NH_PLAN_LIMIT, .input = united, .limit = {0, 7}})), 7);
    test_host_close(&host);
}

static void fails_cleanly_when_memory_runs_out(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 12; round++) {
        seed = round;
        test_host_open(&host, TINY, ROOMY);
        const nh_plan *plan =
            join_ranges(round < 2 ? NH_JOIN_FULL : NH_JOIN_ANTI, range_of(3, 1), range_of(1500, round == 0), 1);
        if (round > 2) {
            join_case join = random_case(20, 20, below(MOST_KEYS), 0);
            join.kind = join.kind == NH_JOIN_SINGLE ? NH_JOIN_FULL : join.kind;
            plan = plan_join(&join);
        }
        nh_task_spec spec = {.plan = test_send(&host, plan, (nh_exchange){.route = NH_ROUTE_GATHER})};
        assert_true(test_run_with_faults(&host, spec, nh_fail_allocation, "OUT_OF_MEMORY") > 0);
        test_host_close(&host);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_model),
        cmocka_unit_test(spills_by_partition_and_by_block),
        cmocka_unit_test(stays_within_its_budget),
        cmocka_unit_test(stops_when_it_can),
        cmocka_unit_test(fails_cleanly_when_memory_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
