/* The operators that keep no rows: values, range, filter, project, limit and generate. */
#include "data/gather.h"
#include "host.h"
#include "support/random.h"
#include "support/test.h"

static const nh_plan *limit_plan(test_host *host, const nh_plan *input, uint64_t offset, uint64_t count) {
    return test_plan(host, (nh_plan){.kind = NH_PLAN_LIMIT, .input = input, .limit = {offset, count}});
}

static const nh_plan *project_one(test_host *host, const nh_plan *input, const nh_expr *expr) {
    nh_project project = {&(nh_output){.expr = expr, .name = "out"}, 1};
    return test_plan(host, (nh_plan){.kind = NH_PLAN_PROJECT, .input = input, .project = project});
}

static void a_range_gives_its_share(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, SIZE_MAX, SIZE_MAX);
    nh_range range = {.start = INT64_MAX, .step = -(1LL << 61), .count = 8, .column.name = "id"};
    const nh_plan *plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_RANGE, .range = range});
    nh_batch rows = test_collect(&host, (nh_task_spec){.plan = plan, .batch_rows = 2, .first = 3, .end = 8});
    assert_int_equal(rows.row_count, 5);
    for (int64_t i = 0; i < 5; i++)
        assert_int_equal(((int64_t *)rows.columns[0].values)[i], (i - 1) * range.step - 1);
    test_host_close(&host);
}

static void a_limit_ends_an_endless_source(NH_UNUSED void **state) {
    test_host host;
    test_host_open(&host, SIZE_MAX, SIZE_MAX);
    nh_range range = {.step = 1, .count = INT64_MAX, .column.name = "id"};
    const nh_plan *plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_RANGE, .range = range});
    const nh_expr *always;
    assert_ok(nh_expr_scalar(&host.planner, nh_type_of(NH_BOOLEAN), &(bool){true}, &always, &test_error));
    plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_FILTER, .input = plan, .condition = always});
    plan = limit_plan(&host, project_one(&host, plan, test_column(&host, plan, 0)), 10, NH_NO_LIMIT);
    nh_batch rows = test_collect(&host, (nh_task_spec){.plan = limit_plan(&host, plan, 5000, 2)});
    assert_int_equal(rows.row_count, 2);
    assert_int_equal(((int64_t *)rows.columns[0].values)[1], 5011);
    test_host_close(&host);
}

static void check_rows(test_host *host, const nh_plan *plan, const nh_batch *source, const uint32_t *rows,
                       size_t count) {
    nh_batch expected, actual = test_collect(host, (nh_task_spec){.plan = plan});
    assert_ok(nh_batch_gather(&host->arena, source, rows, count, &expected, &test_error));
    assert_batches_equal(&actual, &expected);
}

static void filters_and_limits_keep_the_right_rows(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        test_host host;
        test_host_open(&host, 1 << 20, SIZE_MAX);
        host.batch_rows = 1 + random_below(&seed, 100);
        const nh_type *types[] = {random_type(&seed, 2), nh_type_of(NH_BOOLEAN), random_type(&seed, 2)};
        nh_batch input = random_batch(&seed, &host.arena, types, 3, random_below(&seed, 300));
        const nh_vector *flags = &input.columns[1];
        uint32_t rows[300];
        size_t count = 0;
        for (size_t i = 0; i < input.row_count; i++)
            if (!nh_vector_is_null(flags, i) && ((const bool *)flags->values)[nh_vector_slot(flags, i)])
                rows[count++] = (uint32_t)i;

        const nh_plan *plan = test_values(&host, &input, 1 + random_below(&seed, 200));
        plan = test_plan(&host,
                         (nh_plan){.kind = NH_PLAN_FILTER, .input = plan, .condition = test_column(&host, plan, 1)});
        check_rows(&host, plan, &input, rows, count);
        check_rows(&host, project_one(&host, plan, test_column(&host, plan, 2)),
                   &(nh_batch){input.row_count, 1, &input.columns[2]}, rows, count);
        check_rows(&host, test_plan(&host, (nh_plan){.kind = NH_PLAN_PROJECT, .input = plan}),
                   &(nh_batch){.row_count = input.row_count}, rows, count);
        size_t offset = random_below(&seed, count + 1), limit = random_below(&seed, count + 2);
        check_rows(&host, limit_plan(&host, plan, offset, limit), &input, rows + offset, nh_min(limit, count - offset));
        test_host_close(&host);
    }
}

/* Compares values of any type, which nh_compare_rows does not. */
static void assert_same_value(nh_arena *arena, const nh_vector *a, size_t a_row, const nh_vector *b, size_t b_row) {
    nh_vector left, right;
    assert_ok(nh_vector_slice(arena, a, a_row, 1, &left, &test_error));
    assert_ok(nh_vector_slice(arena, b, b_row, 1, &right, &test_error));
    assert_vectors_equal(&left, &right);
}

/* Checks output row `at`, which comes from `position` in the collection of input row `row`. */
static void check_generated_row(nh_arena *arena, const nh_generate *generate, const nh_batch *input, size_t row,
                                size_t position, const nh_batch *output, size_t at) {
    const nh_vector *collections = &input->columns[1], *column = output->columns;
    const nh_vector *end = column + output->column_count, *source = collections->children;
    nh_span span = ((const nh_span *)collections->values)[nh_vector_slot(collections, row)];
    bool is_null = nh_vector_is_null(collections, row) || span.length == 0;
    if (generate->kept_count > 0)
        assert_same_value(arena, column++, at, &input->columns[0], row);
    if (generate->with_position) {
        assert_int_equal(nh_vector_is_null(column, at), is_null);
        assert_true(is_null || ((const uint32_t *)column->values)[at] == position);
        column++;
    }
    if (generate->inline_fields) {
        is_null = is_null || nh_vector_is_null(source, span.offset + position);
        source = source->children;
    }
    for (; column < end; column++, source++) {
        if (is_null)
            assert_true(nh_vector_is_null(column, at));
        else
            assert_same_value(arena, column, at, source, span.offset + position);
    }
}

static const nh_type *random_collection_type(uint64_t *seed, bool of_structs) {
    const nh_type *type = random_type(seed, 1), *other = random_orderable_type(seed, 0);
    if (of_structs)
        assert_ok(nh_type_struct((nh_field[]){{"a", type}, {"b", other}}, 2, &type, &test_error));
    if (of_structs || random_below(seed, 2))
        assert_ok(nh_type_list(type, &type, &test_error));
    else
        assert_ok(nh_type_map(nh_type_of(NH_STRING), type, &type, &test_error));
    return type;
}

/* A filter leaves gaps between the collections, where a chunk has them end to end. */
static const nh_plan *filter_at_random(test_host *host, uint64_t *seed, nh_batch *input, bool keep_all) {
    nh_vector *flags = &input->columns[2];
    assert_ok(nh_vector_new(&host->arena, flags->type, input->row_count, flags, &test_error));
    for (size_t i = 0; i < input->row_count; i++)
        ((bool *)flags->values)[i] = keep_all || random_below(seed, 3);
    const nh_plan *values = test_values(host, input, 70);
    return test_plan(host,
                     (nh_plan){.kind = NH_PLAN_FILTER, .input = values, .condition = test_column(host, values, 2)});
}

static void generators_unroll_collections(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 320; round++) {
        uint64_t seed = round;
        test_host host;
        test_host_open(&host, 1 << 20, SIZE_MAX);
        host.batch_rows = 1 + random_below(&seed, 100);
        nh_generate generate = {
            .kept_count = round & 1, .with_position = round & 2, .inline_fields = round & 4, .outer = round & 8};
        const nh_type *types[] = {random_type(&seed, 1), random_collection_type(&seed, generate.inline_fields),
                                  nh_type_of(NH_BOOLEAN)};
        nh_batch input = random_batch(&seed, &host.arena, types, 3, random_below(&seed, 150));
        const nh_plan *plan = filter_at_random(&host, &seed, &input, round & 16);
        generate.collection = test_column(&host, plan, 1);
        generate.kept = &plan->columns.items[0].id;
        plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_GENERATE, .input = plan, .generate = generate});
        nh_batch output = test_collect(&host, (nh_task_spec){.plan = plan});

        const nh_vector *collections = &input.columns[1];
        size_t at = 0;
        for (size_t row = 0; row < input.row_count; row++) {
            if (!((const bool *)input.columns[2].values)[row])
                continue;
            nh_span span = ((const nh_span *)collections->values)[nh_vector_slot(collections, row)];
            size_t count = nh_max(nh_vector_is_null(collections, row) ? 0 : span.length, generate.outer);
            assert_true(at + count <= output.row_count);
            for (size_t position = 0; position < count; position++)
                check_generated_row(&host.arena, &generate, &input, row, position, &output, at++);
        }
        assert_int_equal(at, output.row_count);
        if (round < 32) {
            nh_task_spec spec = {.plan = test_send(&host, plan, (nh_exchange){0})};
            assert_true(test_run_with_faults(&host, spec, nh_fail_allocation, "OUT_OF_MEMORY") > 0);
        }
        test_host_close(&host);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_gives_its_share),
        cmocka_unit_test(a_limit_ends_an_endless_source),
        cmocka_unit_test(filters_and_limits_keep_the_right_rows),
        cmocka_unit_test(generators_unroll_collections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
