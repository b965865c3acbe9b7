#include "base/file.h"
#include "data/compare.h"
#include "data/gather.h"
#include "eval/eval.h"
#include "functions/window.h"
#include "host.h"
#include "support/order.h"
#include "support/random.h"
#include "support/test.h"
#include <stdlib.h>

/* LOW and HIGH are the order key moved by a range's offsets. */
enum { PARTITION, ORDER, LOW, HIGH, NUMBER, VALUE, ROW, COLUMN_COUNT, MOST_FUNCTIONS = 4 };

typedef struct {
    test_host host;
    uint64_t seed;
    nh_batch rows;
    const nh_plan *input;
    nh_ordered_column order[2];
    nh_ordering keys, partition_keys;
} trial;

static int64_t between(trial *t, int64_t least, int64_t most) {
    return least + (int64_t)random_below(&t->seed, (size_t)(most - least + 1));
}

static void put_number(nh_vector *vector, size_t row, int64_t value) {
    if (vector->type->kind == NH_DOUBLE)
        ((double *)vector->values)[row] = (double)value;
    else
        nh_int_store(vector->type->layout, vector->values, row, value);
}

static nh_vector numbers_below(trial *t, nh_kind kind, int64_t limit) {
    nh_vector numbers;
    assert_ok(nh_vector_new(&t->host.arena, nh_type_of(kind), t->rows.row_count, &numbers, &test_error));
    assert_ok(nh_vector_own_validity(&t->host.arena, &numbers, &test_error));
    int64_t null_tenths = between(t, 0, 2) * between(t, 0, 4);
    for (size_t i = 0; i < numbers.count; i++) {
        put_number(&numbers, i, between(t, 0, limit - 1));
        if (between(t, 0, 9) < null_tenths)
            nh_bit_clear(numbers.validity, i);
    }
    return numbers;
}

static nh_vector moved(trial *t, nh_vector key, int64_t offset) {
    assert_ok(nh_vector_copy(&t->host.arena, &key, &key, &test_error));
    for (size_t i = 0; i < key.count; i++) {
        bool is_double = key.type->kind == NH_DOUBLE;
        put_number(&key, i,
                   offset +
                       (is_double ? (int64_t)((double *)key.values)[i] : nh_int_load(key.type->layout, key.values, i)));
    }
    return key;
}

static void make_rows(trial *t, size_t count, int64_t partitions) {
    static const nh_kind kinds[] = {NH_INT16, NH_INT32, NH_INT64, NH_DOUBLE};
    nh_arena *arena = &t->host.arena;
    assert_ok(nh_batch_new(arena, COLUMN_COUNT, count, &t->rows, &test_error));
    nh_vector *columns = t->rows.columns;
    columns[PARTITION] = partitions ? numbers_below(t, kinds[between(t, 0, 3)], partitions)
                                    : random_vector(&t->seed, arena, random_orderable_type(&t->seed, 1), count);
    columns[ORDER] = numbers_below(t, kinds[between(t, 0, 3)], between(t, 1, 12) * between(t, 1, 12));
    columns[LOW] = moved(t, columns[ORDER], between(t, -30, 20));
    columns[HIGH] = moved(t, columns[ORDER], between(t, -20, 30));
    columns[NUMBER] = numbers_below(t, kinds[between(t, 0, 3)], 100);
    columns[VALUE] = random_vector(&t->seed, arena, random_orderable_type(&t->seed, 2), count);
    assert_ok(nh_vector_new(arena, nh_type_of(NH_INT64), count, &columns[ROW], &test_error));
    for (size_t i = 0; i < count; i++)
        put_number(&columns[ROW], i, (int64_t)i);
    t->input = test_values(&t->host, &t->rows, 100);
    for (size_t i = 0; i < NH_COUNT_OF(t->order); i++)
        t->order[i] = (nh_ordered_column){i, between(t, 0, 1), between(t, 0, 1)};
    t->partition_keys = (nh_ordering){t->order, 1};
    t->keys = (nh_ordering){t->order, 2};
}

/* An argument is a letter: a Number, a Value, the Row, a computed Expression, a Shift, a Place, a Quantile or a Flag.
 */
static const nh_expr *random_arg(trial *t, char letter) {
    nh_planner *planner = &t->host.planner;
    const nh_expr *arg = test_column(&t->host, t->input, letter == 'v' ? VALUE : letter == 'r' ? ROW : NUMBER);
    if (letter == 'q')
        assert_ok(nh_expr_scalar(planner, nh_type_of(NH_DOUBLE), &(double){(double)between(t, 0, 10) / 10}, &arg,
                                 &test_error));
    if (letter == 'e')
        assert_ok(nh_expr_call_named(planner, "+", (const nh_expr *[]){arg, arg}, 2, &arg, &test_error));
    if (letter == 's' || letter == 'p') {
        int32_t number = (int32_t)(between(t, letter == 's' ? -3 : 1, 3) * (between(t, 0, 5) ? 1 : 11));
        assert_ok(nh_expr_scalar(planner, nh_type_of(NH_INT32), &number, &arg, &test_error));
    }
    if (letter == 'f')
        assert_ok(nh_expr_scalar(planner, nh_type_of(NH_BOOLEAN), &(bool){between(t, 0, 1)}, &arg, &test_error));
    return arg;
}

static const nh_expr *make_call(trial *t, const char *name, const char *letters) {
    const nh_expr *args[4], *call;
    for (size_t i = 0; letters[i]; i++)
        args[i] = random_arg(t, letters[i]);
    assert_ok(nh_expr_call_named(&t->host.planner, name, args, strlen(letters), &call, &test_error));
    return call;
}

static const nh_expr *random_call(trial *t) {
    static const char *const calls[][2] = {
        {"row_number", ""},
        {"rank", ""},
        {"dense_rank", ""},
        {"percent_rank", ""},
        {"cume_dist", ""},
        {"ntile", "p"},
        {"lag", "v"},
        {"lag", "vsvf"},
        {"lead", "nsef"},
        {"nth_value", "vpf"},
        {"count", ""},
        {"count", "v"},
        {"sum", "n"},
        {"sum", "e"},
        {"avg", "n"},
        {"min", "n"},
        {"max", "n"},
        {"min", "v"},
        {"first", "vf"},
        {"last", "vf"},
        {"sum", "p"},
        {"lag", "psnf"},
        {"max_by", "vn"},
        {"bit_xor", "r"},
        {"collect_list", "v"},
        {"collect_set", "v"},
        {"mode", "v"},
        {"median", "n"},
        {"percentile", "nqr"},
        {"percentile_approx", "nq"},
        {"approx_count_distinct", "v"},
        {"listagg", "r"},
    };
    const char *const *call = calls[random_below(&t->seed, NH_COUNT_OF(calls))];
    return make_call(t, call[0], call[1]);
}

static nh_bound random_bound(trial *t, size_t column, int64_t direction) {
    nh_bound_kind kind = t->keys.count > t->partition_keys.count ? between(t, 0, 3) : between(t, 0, 1);
    return (nh_bound){nh_min(kind, NH_OFFSET), between(t, -2, 6) * between(t, 1, 8) * direction,
                      t->input->columns.items[column].id};
}

static const nh_plan *window_plan(trial *t, const nh_output *calls, const nh_window_frame *frames, size_t count) {
    nh_window window = {
        test_sort_keys(&t->host, t->input, t->keys), t->keys.count, t->partition_keys.count, calls, frames, count};
    return test_plan(&t->host, (nh_plan){.kind = NH_PLAN_WINDOW, .input = t->input, .window = window});
}

/* The model looks at the whole partition for every row. */

typedef struct {
    trial *t;
    const nh_batch *sorted;
    size_t row, start, end;
} model_place;

/* How row `other` lies to the bound of the row: below zero if before it. */
static int64_t side_of(model_place at, size_t other, bool by_range, nh_bound bound) {
    if (bound.kind == NH_UNBOUNDED)
        return 0;
    if (!by_range)
        return (int64_t)other - (int64_t)at.row - (bound.kind == NH_OFFSET ? bound.rows : 0);
    if (bound.kind == NH_CURRENT_ROW)
        return model_compare(at.t->keys, at.sorted, other, at.row);
    const nh_vector *keys = &at.sorted->columns[ORDER];
    const nh_vector *limits = &at.sorted->columns[nh_columns_find(at.t->input->columns, bound.column)];
    int order = nh_compare_rows(keys, other, limits, at.row);
    if (nh_vector_is_null(keys, other) || nh_vector_is_null(limits, at.row))
        return at.t->order[ORDER].nulls_first ? order : -order;
    return at.t->order[ORDER].descending ? -order : order;
}

static size_t frame_rows(model_place at, nh_window_frame frame, uint32_t *rows) {
    size_t count = 0;
    for (size_t i = at.start; i < at.end; i++)
        if (side_of(at, i, frame.by_range, frame.start) >= 0 && side_of(at, i, frame.by_range, frame.end) <= 0)
            rows[count++] = (uint32_t)i;
    return count;
}

static double model_rank(model_place at, const nh_window_call *call) {
    size_t before = 0, up_to = 0, groups = 1, size = at.end - at.start, tile = 0;
    for (size_t i = at.start; i < at.end; i++) {
        int order = model_compare(at.t->keys, at.sorted, i, at.row);
        before += order < 0;
        up_to += order <= 0;
        groups += order < 0 && model_compare(at.t->keys, at.sorted, i, i + 1) != 0;
    }
    switch (call->kind) {
    case NH_WINDOW_ROW_NUMBER: return (double)(at.row - at.start + 1);
    case NH_WINDOW_RANK: return (double)(before + 1);
    case NH_WINDOW_DENSE_RANK: return (double)groups;
    case NH_WINDOW_PERCENT_RANK: return size > 1 ? (double)before / (double)(size - 1) : 0;
    case NH_WINDOW_CUME_DIST: return (double)up_to / (double)size;
    default:
        for (size_t end = at.start; end <= at.row; tile++)
            end += size / call->number + (tile < size % call->number);
        return (double)tile;
    }
}

/* The nth of the rows, from 1, or NH_NO_ROW. */
static uint32_t nth_row(const nh_vector *values, const uint32_t *rows, size_t count, int64_t n, bool ignore_nulls) {
    for (size_t i = 0; i < count; i++)
        if (!(ignore_nulls && nh_vector_is_null(values, rows[i])) && --n == 0)
            return rows[i];
    return NH_NO_ROW;
}

static nh_vector model_value(model_place at, const nh_window_call *call, nh_batch args, uint32_t *rows, size_t count,
                             nh_arena *arena) {
    bool shifts = call->kind == NH_WINDOW_SHIFT;
    if (shifts) {
        count = call->number < 0 ? at.row - at.start : at.end - at.row - 1;
        for (size_t i = 0; i < count; i++)
            rows[i] = call->number < 0 ? at.row - 1 - i : at.row + 1 + i;
    }
    uint32_t row = call->number ? nth_row(args.columns, rows, count, llabs(call->number), call->ignore_nulls) : at.row;
    nh_vector value;
    if (row == NH_NO_ROW && shifts && args.column_count > 2)
        assert_ok(nh_vector_slice(arena, &args.columns[2], at.row, 1, &value, &test_error));
    else
        assert_ok(nh_vector_gather_or_null(arena, args.columns, &row, 1, &value, &test_error));
    return value;
}

static nh_vector model_aggregate(const nh_expr *expr, nh_batch args, const uint32_t *rows, size_t count,
                                 nh_arena *arena) {
    const nh_aggregator *aggregator = &expr->binding.aggregator;
    nh_states states = {nh_arena_take_array(arena, 1, aggregator->state_bytes, true), 0,
                        nh_arena_take_array(arena, count + 1, sizeof(uint32_t), true), arena};
    assert_ok(nh_batch_gather(arena, &args, rows, count, &args, &test_error));
    nh_call call = {.binding = &expr->binding, .scratch = arena, .count = count, .args = args.columns};
    if (count > 0)
        assert_ok(aggregator->update(&call, &states, &test_error));
    nh_vector value;
    call = (nh_call){.binding = &expr->binding, .scratch = arena, .count = 1};
    assert_ok(nh_vector_new(arena, expr->type, 1, &value, &test_error));
    assert_ok(aggregator->finish(&call, &states, &value, &test_error));
    return value;
}

static nh_vector sorted_elements(nh_arena *arena, const nh_vector *list) {
    const nh_span *span = list->values;
    nh_vector elements;
    assert_ok(nh_vector_slice(arena, list->children, span->offset, span->length, &elements, &test_error));
    nh_ordering ascending = {&(nh_ordered_column){0}, 1};
    return *model_sort(arena, ascending, &(nh_batch){span->length, 1, &elements}, SIZE_MAX).columns;
}

static void check_row(model_place at, const nh_expr *expr, nh_window_frame frame, nh_batch args,
                      const nh_vector *actual, nh_arena *arena) {
    uint32_t *rows = nh_arena_take(arena, (at.end - at.start) * sizeof *rows);
    size_t count = frame_rows(at, frame, rows);
    const nh_window_call *call = expr->binding.data;
    nh_vector expected, found;
    assert_ok(nh_vector_slice(arena, actual, at.row, 1, &found, &test_error));
    if (nh_expr_is_aggregate(expr)) {
        expected = model_aggregate(expr, args, rows, count, arena);
    } else if (call->kind >= NH_WINDOW_SHIFT) {
        expected = model_value(at, call, args, rows, count, arena);
    } else {
        double rank = model_rank(at, call);
        const void *value = expr->type->kind == NH_DOUBLE ? (void *)&rank : &(int32_t){(int32_t)rank};
        assert_ok(nh_vector_scalar(arena, expr->type, value, &expected, &test_error));
    }
    if (nh_expr_is_call(expr, "collect_set")) {
        found = sorted_elements(arena, &found);
        expected = sorted_elements(arena, &expected);
    }
    assert_vectors_equal(&found, &expected);
}

static void check_function(trial *t, const nh_batch *sorted, const nh_expr *expr, nh_window_frame frame,
                           const nh_vector *actual) {
    nh_arena *arena = &t->host.arena;
    nh_eval_context context = {.arena = arena, .settings = &(nh_settings){0}};
    nh_program *program;
    nh_batch args;
    assert_ok(nh_program_compile(&context, t->input->columns, expr->args, expr->arg_count, &program, &test_error));
    assert_ok(nh_program_run(program, arena, sorted, &args, &test_error));
    for (model_place at = {.t = t, .sorted = sorted}; at.row < sorted->row_count; at.row++) {
        if (at.row == at.end)
            at.start = at.row;
        while (at.end < sorted->row_count && model_compare(t->partition_keys, sorted, at.row, at.end) == 0)
            at.end++;
        nh_arena_mark mark = nh_arena_here(arena);
        check_row(at, expr, frame, args, actual, arena);
        nh_arena_rewind(arena, mark);
    }
}

static void check_window(trial *t, const nh_plan *plan) {
    nh_batch actual = test_collect(&t->host, (nh_task_spec){.plan = plan});
    actual = model_sort(&t->host.arena, t->partition_keys, &actual, SIZE_MAX);
    nh_batch sorted = model_sort(&t->host.arena, t->keys, &t->rows, SIZE_MAX);
    assert_batches_equal(&(nh_batch){actual.row_count, COLUMN_COUNT, actual.columns}, &sorted);
    for (size_t i = 0; i < plan->window.function_count && sorted.row_count > 0; i++)
        check_function(t, &sorted, plan->window.functions[i].expr, plan->window.frames[i],
                       &actual.columns[COLUMN_COUNT + i]);
}

static const nh_plan *random_window(trial *t) {
    if (between(t, 0, 4) == 0) {
        t->partition_keys.count = 0;
        t->keys = (nh_ordering){&t->order[ORDER], 1};
    }
    t->keys.count -= between(t, 0, 9) == 0;
    nh_output calls[MOST_FUNCTIONS];
    nh_window_frame frames[MOST_FUNCTIONS];
    size_t count = between(t, 1, MOST_FUNCTIONS);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (nh_output){.expr = random_call(t), .name = "w"};
        frames[i] = (nh_window_frame){between(t, 0, 1), random_bound(t, LOW, -1), random_bound(t, HIGH, 1)};
    }
    return window_plan(t, calls, frames, count);
}

static void agrees_with_the_model(NH_UNUSED void **state) {
    static const size_t budgets[] = {1, 30 << 10, 600 << 10, 64 << 20};
    size_t spills = 0;
    for (uint64_t round = 0; round < 600; round++) {
        trial t = {.seed = round};
        test_host_open(&t.host, budgets[round % 4], SIZE_MAX);
        t.host.batch_rows = between(&t, 1, 8) * between(&t, 1, 8);
        make_rows(&t, between(&t, 0, 200), between(&t, 0, 3) * between(&t, 1, 3));
        check_window(&t, random_window(&t));
        spills += t.host.report.counters.spilled_bytes > 0;
        test_host_close(&t.host);
    }
    assert_in_range(spills, 150, 450);
}

static void handles_many_small_partitions(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 3; round++) {
        trial t = {.seed = round};
        test_host_open(&t.host, (size_t)4 << 20 << 2 * round, SIZE_MAX);
        make_rows(&t, 12000, 3000);
        memset(t.rows.columns[PARTITION].validity, 0xff, nh_bitmap_words(t.rows.row_count) * sizeof(uint64_t));
        t.input = test_values(&t.host, &t.rows, 1000);
        nh_output call = {.expr = make_call(&t, "sum", "n"), .name = "w"};
        check_window(&t, window_plan(&t, &call, &(nh_window_frame){.end.kind = NH_CURRENT_ROW}, 1));
        test_host_close(&t.host);
    }
}

static void keeps_a_huge_partition_within_its_budget(NH_UNUSED void **state) {
    enum { COUNT = 200000 };
    trial t = {0};
    test_host_open(&t.host, 2 << 20, SIZE_MAX);
    t.input = test_plan(&t.host, (nh_plan){.kind = NH_PLAN_RANGE, .range = {0, 1, COUNT, {.name = "id"}}});
    t.keys = (nh_ordering){&(nh_ordered_column){.descending = true}, 1};
    const nh_expr *id = test_column(&t.host, t.input, 0);
    nh_output call = {.name = "w"};
    assert_ok(nh_expr_call_named(&t.host.planner, "sum", &id, 1, &call.expr, &test_error));
    const nh_plan *plan = window_plan(&t, &call, &(nh_window_frame){.start.kind = NH_CURRENT_ROW}, 1);
    nh_batch rows = test_collect(&t.host, (nh_task_spec){.plan = plan});
    assert_int_equal(rows.row_count, COUNT);
    for (int64_t i = 0, top = COUNT - 1; i < COUNT; i++, top--)
        assert_true(((int64_t *)rows.columns[1].values)[i] == top * (top + 1) / 2);
    assert_in_range(t.host.task_budget.peak, 0, t.host.task_budget.limit);
    test_host_close(&t.host);
}

static void fails_cleanly(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 4; round++) {
        trial t = {.seed = round};
        test_host_open(&t.host, round % 2 ? 4 << 10 : 60 << 10, 0);
        make_rows(&t, 40, 2);
        nh_task_spec spec = {.plan = test_send(&t.host, random_window(&t), (nh_exchange){0}), .batch_rows = 8};
        assert_true(test_run_with_faults(&t.host, spec, nh_fail_allocation, "OUT_OF_MEMORY") > 10);
        assert_true(test_run_with_faults(&t.host, spec, nh_fail_write, "DISK_FULL") > 0);
        test_host_close(&t.host);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_model),
        cmocka_unit_test(handles_many_small_partitions),
        cmocka_unit_test(keeps_a_huge_partition_within_its_budget),
        cmocka_unit_test(fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
