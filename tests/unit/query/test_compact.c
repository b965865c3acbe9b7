/* Long chains of withColumn become few projections, with the same answers. */
#include "eval/eval.h"
#include "plan/compact.h"
#include "support/random.h"
#include "workbench.h"
#include <stdio.h>

/* Runs projections over one chunk of values. */
static nh_batch run(const nh_plan *plan) {
    if (plan->kind == NH_PLAN_VALUES)
        return *nh_chunk_batch(plan->values.chunks[0]);
    assert_int_equal(plan->kind, NH_PLAN_PROJECT);
    nh_batch input = run(plan->input), output;
    const nh_expr **exprs = nh_arena_take_array(&bench.arena, plan->project.count, sizeof *exprs, false);
    for (size_t i = 0; i < plan->project.count; i++)
        exprs[i] = plan->project.outputs[i].expr;
    nh_program *program;
    nh_eval_context context = {.arena = &bench.arena, .settings = &bench.settings};
    assert_ok(nh_program_compile(&context, plan->input->columns, exprs, plan->project.count, &program, &test_error));
    assert_ok(nh_program_run(program, &bench.arena, &input, &output, &test_error));
    return output;
}

static const nh_plan *compacted(const nh_plan *plan) {
    assert_ok(nh_plan_compact(&bench.planner, &plan, &test_error));
    return plan;
}

/* Each step may use any earlier column, and adds one or replaces one. */
static const nh_relation *random_chain(uint64_t *seed, size_t steps) {
    static const char *const shapes[][3] = {{"(", " + ", ") % 1000"},
                                            {"if(", " > 5, ", ", 7)"},
                                            {"coalesce(", ", length(concat('x', ", ")))"},
                                            {"CAST(try_mod(", ", ", ") AS INT)"},
                                            {"hash(rand(1) < 0.5, ", ", ", ") % 9"}};
    const nh_relation *frame = query("SELECT * FROM VALUES (1, 2), (NULL, 30), (7, 0), (-5, NULL) t(c0, c1)");
    for (size_t i = 0, width = 2; i < steps; i++) {
        const char *const *shape = shapes[random_below(seed, NH_COUNT_OF(shapes))];
        size_t left = random_below(seed, width), right = width - 1;
        size_t target = random_below(seed, 2) ? width++ : random_below(seed, width);
        char text[128];
        snprintf(text, sizeof text, "%sc%zu%sc%zu%s AS c%zu", shape[0], left, shape[1], right, shape[2], target);
        frame = step(frame, NH_RELATION_WITH_COLUMNS, text);
    }
    return frame;
}

static void answers_stay_the_same(NH_UNUSED void **state) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        const nh_plan *plan = plan_of(random_chain(&(uint64_t){seed}, 60)), *merged = compacted(plan);
        assert_true(merged->depth < plan->depth);
        nh_batch expected = run(plan), actual = run(merged);
        assert_batches_equal(&expected, &actual);
        for (size_t i = 0; i < expected.column_count; i++) {
            assert_int_equal(merged->columns.items[i].id, plan->columns.items[i].id);
            assert_string_equal(merged->columns.items[i].name, plan->columns.items[i].name);
        }
    }
}

static const nh_relation *count_up(const nh_relation *frame, int steps) {
    for (int i = 1; i <= steps; i++) {
        char text[64];
        snprintf(text, sizeof text, "c%d + 1 AS c%d", i - 1, i);
        frame = step(frame, NH_RELATION_WITH_COLUMNS, text);
    }
    return frame;
}

static void a_long_chain_needs_few_projections(NH_UNUSED void **state) {
    assert_true(compacted(plan_of(count_up(query("SELECT id AS c0 FROM range(1)"), 1000)))->depth < 40);
}

static void a_shared_step_stays_shared(NH_UNUSED void **state) {
    const nh_relation *shared = count_up(query("SELECT id AS c0 FROM range(1)"), 50);
    const nh_plan *sides[] = {plan_of(count_up(shared, 40)), plan_of(count_up(shared, 3))}, *both;
    nh_plan draft = {.kind = NH_PLAN_UNION, .inputs = sides, .input_count = 2};
    assert_ok(nh_plan_make(&bench.planner, &draft, &both, &test_error));
    both = compacted(both);
    assert_ptr_equal(both->inputs[0]->input->input, both->inputs[1]->input->input->input);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        bench_test(answers_stay_the_same),
        bench_test(a_long_chain_needs_few_projections),
        bench_test(a_shared_step_stays_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
