#include "plan/codec.h"
#include "plan/describe.h"
#include "support/random.h"
#include "support/test.h"

static const nh_expr *column(nh_planner *planner, const nh_plan *plan, size_t position) {
    const nh_expr *expr;
    assert_ok(nh_expr_column(planner, plan->columns.items[position], &expr, &test_error));
    return expr;
}

static const nh_expr *call(nh_planner *planner, const char *name, const nh_expr *a, const nh_expr *b) {
    const nh_expr *expr;
    assert_ok(nh_expr_call_named(planner, name, (const nh_expr *[]){a, b}, b ? 2 : 1, &expr, &test_error));
    return expr;
}

static const nh_plan *make(nh_planner *planner, nh_plan draft) {
    const nh_plan *plan;
    assert_ok(nh_plan_make(planner, &draft, &plan, &test_error));
    return plan;
}

/* Two roots over one shared filter, with a literal of a random type. */
static void build(nh_planner *planner, uint64_t seed, const nh_plan *roots[2]) {
    const nh_expr *literal, *two;
    nh_vector value = random_vector(&seed, planner->arena, random_type(&seed, 2), 1);
    assert_ok(nh_expr_literal(planner, &value, &literal, &test_error));
    assert_ok(nh_expr_scalar(planner, nh_type_of(NH_INT32), &(int32_t){2}, &two, &test_error));
    const nh_plan *range = make(planner, (nh_plan){NH_PLAN_RANGE, .range = {.start = -5, .step = 2, .count = 9}});
    const nh_expr *id = column(planner, range, 0);
    const nh_plan *filter =
        make(planner, (nh_plan){NH_PLAN_FILTER, .input = range, .condition = call(planner, ">", id, two)});
    nh_output outputs[] = {{call(planner, "array", literal, literal), "pair", 0}, {id, NULL, 0}};
    const nh_plan *project = make(planner, (nh_plan){NH_PLAN_PROJECT, .input = filter, .project = {outputs, 2}});
    nh_generate explode = {.collection = column(planner, project, 0), .kept = &id->column.id, .kept_count = 1};
    roots[0] = make(planner, (nh_plan){NH_PLAN_GENERATE, .input = project, .generate = explode});
    nh_aggregate sums = {.keys = &(nh_output){call(planner, "%", id, two), "odd", 0},
                         .key_count = 1,
                         .aggregates = &(nh_output){call(planner, "sum", id, NULL), "total", 0},
                         .aggregate_count = 1};
    const nh_plan *groups = make(planner, (nh_plan){NH_PLAN_AGGREGATE, .input = filter, .aggregate = sums});
    nh_sort top = {&(nh_sort_key){groups->columns.items[1].id, true, false}, 1, 3};
    roots[1] = make(planner, (nh_plan){NH_PLAN_SORT, .input = groups, .sort = top});
}

static const char *describe(nh_arena *arena, const nh_plan *plan) {
    nh_bytes bytes = {0};
    const char *text;
    nh_describe_plan(plan, 0, &bytes);
    assert_ok(nh_bytes_finish(&bytes, arena, &text, &test_error));
    return text;
}

static nh_status unpack(nh_arena *arena, const nh_packer *packer, const nh_plan *const **roots) {
    nh_unpacker unpacker = {
        .rest = {packer->bytes.data, packer->bytes.size}, .chunks = &packer->chunks, .arena = arena};
    size_t count;
    return nh_unpack_plans(&unpacker, &(nh_planner){.arena = arena}, roots, &count, &test_error);
}

static void plans_come_back_the_same_and_damage_is_survived(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 300; round++) {
        nh_arena arena = nh_arena_empty(NULL);
        nh_packer packer = {0};
        const nh_plan *roots[2], *const *rebuilt;
        build(&(nh_planner){.arena = &arena}, round << 32, roots);
        assert_ok(nh_pack_plans(&packer, roots, 2, &test_error));
        assert_ok(unpack(&arena, &packer, &rebuilt));
        for (size_t i = 0; i < 2; i++)
            assert_string_equal(describe(&arena, rebuilt[i]), describe(&arena, roots[i]));
        assert_ptr_equal(rebuilt[0]->input->input, rebuilt[1]->input->input);
        assert_true(nh_expr_equal(rebuilt[0]->input->project.outputs->expr, roots[0]->input->project.outputs->expr));

        uint64_t seed = round;
        packer.bytes.data[random_below(&seed, packer.bytes.size)] ^= (char)(1 << random_below(&seed, 7));
        if (unpack(&arena, &packer, &rebuilt) != NH_OK)
            assert_true(strlen(test_error.message) > 0);
        nh_packer_free(&packer);
        nh_arena_free(&arena);
    }
}

static void plans_read_well_and_mistakes_are_refused(NH_UNUSED void **state) {
    nh_arena arena = nh_arena_empty(NULL);
    nh_planner planner = {.arena = &arena};
    const nh_plan *roots[2], *plan;
    build(&planner, 0, roots);
    assert_string_equal(describe(&arena, roots[1]), "top 3 by total desc\n"
                                                    "  aggregate sum(id) as total by (id % 2) as odd\n"
                                                    "    filter (id > 2)\n"
                                                    "      range of 9 from -5 step 2\n");
    const nh_expr *total = column(&planner, roots[1], 1), *doubled = total;
    nh_plan draft = {NH_PLAN_FILTER, .input = roots[1], .condition = total};
    assert_fails(nh_plan_make(&planner, &draft, &plan, &test_error), "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN");
    draft = (nh_plan){NH_PLAN_FILTER, .input = roots[0], .condition = call(&planner, "isnull", total, NULL)};
    assert_fails(nh_plan_make(&planner, &draft, &plan, &test_error), "INVALID_PLAN");
    while (nh_expr_call_named(&planner, "+", (const nh_expr *[]){doubled, doubled}, 2, &doubled, &test_error) ==
           NH_OK) {
    }
    assert_string_equal(test_error.condition, "NESTING_TOO_DEEP");
    nh_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_come_back_the_same_and_damage_is_survived),
        cmocka_unit_test(plans_read_well_and_mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
