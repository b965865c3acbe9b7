/* Each rule of the optimiser: where it applies, and where it must not. */
#include "optimizer/optimizer.h"
#include "plans.h"

static void optimize_all(const nh_plan **roots, size_t count) {
    nh_settings settings = {0};
    assert_ok(nh_optimize(&planner, &settings, roots, count, &test_error));
}

static const nh_plan *optimized(const nh_plan *root) {
    const nh_plan *result = root;
    optimize_all(&result, 1);
    assert_int_equal(result->columns.count, root->columns.count);
    for (size_t i = 0; i < root->columns.count; i++) {
        assert_int_equal(result->columns.items[i].id, root->columns.items[i].id);
        assert_string_equal(result->columns.items[i].name, root->columns.items[i].name);
        assert_ptr_equal(result->columns.items[i].type, root->columns.items[i].type);
    }
    return result;
}
#define assert_becomes(root, expected) assert_string_equal(shape(optimized(root)), expected)

static const nh_expr *positive(const nh_expr *value) { return call(">", value, number(0)); }
/* Addition may overflow. */
static const nh_expr *next(const nh_plan *node, const char *name) { return call("+", column(node, name), number(1)); }
static const nh_expr *safe(const nh_plan *node, const char *name) { return positive(column(node, name)); }
static const nh_expr *risky(const nh_plan *node, const char *name) { return positive(next(node, name)); }
static const nh_expr *random_value(const nh_plan *node, const char *name) {
    return user_call(NH_SCALAR, column(node, name));
}

static const nh_plan *with_b(const nh_plan *input, const nh_expr *b) {
    return project(input, {column(input, "a")}, {b, "b"});
}

static const nh_plan *explode(const nh_plan *input, bool outer) {
    nh_generate generate = {column(input, "l"), LIST(nh_column_id, column(input, "a")->column.id), .outer = outer};
    return make((nh_plan){.kind = NH_PLAN_GENERATE, .input = input, .generate = generate});
}

static void folds_constants_that_do_not_raise(NH_UNUSED void **state) {
    const nh_expr *overflow = call("+", number(INT64_MAX), number(1)), *user = user_call(NH_SCALAR, number(1));
    const nh_plan *result = optimized(
        project(scan("a"), {call("+", number(1), call("+", number(2), number(3))), "x"}, {overflow, "y"}, {user, "z"}));
    assert_true(nh_expr_equal(result->project.outputs[0].expr, number(6)));
    assert_ptr_equal(result->project.outputs[1].expr, overflow);
    assert_ptr_equal(result->project.outputs[2].expr, user);
}

static void drops_idle_steps(NH_UNUSED void **state) {
    const nh_plan *input = scan("ab");
    assert_becomes(filter(input, positive(number(1))), "scan");
    assert_becomes(filter(input, positive(number(0))), "filter scan");
    assert_becomes(limit(input, 0, NH_NO_LIMIT), "scan");
    assert_becomes(project(input, {column(input, "a")}, {column(input, "b")}), "scan");
    assert_becomes(project(input, {column(input, "b")}, {column(input, "a")}), "project scan");
    assert_becomes(project(input, {column(input, "a"), "x"}, {column(input, "b")}), "project scan");
}

static void merges_projects_without_repeating_work(NH_UNUSED void **state) {
    const nh_plan *input = scan("a"), *costly = with_b(input, next(input, "a"));
    const nh_plan *merged = optimized(project(costly, {next(costly, "b"), "x"}, {next(costly, "a"), "y"}));
    assert_string_equal(shape(merged), "project scan");
    assert_true(nh_expr_equal(merged->project.outputs[0].expr, call("+", next(input, "a"), number(1))));
    assert_becomes(project(costly, {next(costly, "b"), "x"}, {column(costly, "b")}), "project project scan");

    const nh_plan *random = with_b(input, random_value(input, "a"));
    assert_becomes(project(random, {column(random, "b"), "x"}), "project scan");
    assert_becomes(project(random, {next(random, "b"), "x"}), "project project scan");
}

static void merges_a_tall_stack_of_projects_into_shallow_ones(NH_UNUSED void **state) {
    const nh_plan *node = scan("a");
    for (size_t i = 0; i < NH_MAX_EXPR_DEPTH + 500; i++)
        node = project(node, {next(node, "a"), "a"});
    assert_in_range(optimized(node)->depth, 3, 50);
}

static void merges_filters_unless_the_second_could_see_more_rows(NH_UNUSED void **state) {
    const nh_plan *input = scan("ab"), *first = filter(input, risky(input, "a"));
    const nh_plan *merged = optimized(filter(first, safe(input, "b")));
    assert_string_equal(shape(merged), "filter scan");
    assert_true(nh_expr_equal(merged->condition, call("and", risky(input, "a"), safe(input, "b"))));
    assert_becomes(filter(first, risky(input, "b")), "filter filter scan");
    assert_becomes(filter(first, positive(random_value(input, "b"))), "filter filter scan");
}

static void pushes_filters_through_projects(NH_UNUSED void **state) {
    const nh_plan *input = scan("a"), *step = with_b(input, next(input, "a"));
    assert_becomes(filter(step, risky(step, "a")), "project filter scan");
    assert_becomes(filter(step, safe(step, "b")), "filter project scan");
    assert_becomes(filter(step, call("and", safe(step, "b"), safe(step, "a"))), "filter project filter scan");
    assert_becomes(filter(step, call("and", risky(step, "a"), safe(step, "b"))), "filter project filter scan");
    assert_becomes(filter(step, call("and", safe(step, "b"), risky(step, "a"))), "filter project scan");
    assert_becomes(filter(step, positive(random_value(step, "a"))), "filter project scan");
    step = with_b(input, random_value(input, "a"));
    assert_becomes(filter(step, safe(step, "a")), "filter project scan");
    step = project(input, {column(input, "a")}, {column(input, "a"), "copy"});
    assert_true(nh_expr_equal(optimized(filter(step, safe(step, "copy")))->input->condition, safe(input, "a")));
}

static void pushes_filters_through_other_steps(NH_UNUSED void **state) {
    const nh_plan *input = scan("a"), *lists = scan("al"), *step = explode(lists, false);
    assert_becomes(filter(sort(input, "a"), risky(input, "a")), "sort filter scan");
    assert_becomes(filter(limit(sort(input, "a"), 0, 5), safe(input, "a")), "filter sort scan");
    assert_becomes(filter(limit(input, 0, 5), safe(input, "a")), "filter limit scan");
    assert_becomes(filter(step, safe(step, "a")), "generate filter scan");
    assert_becomes(filter(step, safe(step, "col")), "filter generate scan");
    assert_becomes(filter(step, risky(step, "a")), "filter generate scan");
    assert_becomes(filter(explode(lists, true), risky(step, "a")), "generate filter scan");

    step = aggregate(input, "a", call("sum", column(input, "a")));
    assert_becomes(filter(step, safe(step, "a")), "aggregate filter scan");
    assert_becomes(filter(step, safe(step, "r")), "filter aggregate scan");
    step = aggregate(input, NULL, call("sum", column(input, "a")));
    assert_becomes(filter(step, positive(number(0))), "filter aggregate scan");
    step = aggregate(scan("d"), "d", NULL);
    assert_becomes(filter(step, safe(step, "d")), "filter aggregate scan");
}

static void merges_limits(NH_UNUSED void **state) {
    const nh_plan *input = scan("a");
    const uint64_t sizes[] = {0, 1, 3, 7, NH_NO_LIMIT};
    for (size_t i = 0; i < 625; i++) {
        nh_limit first = {sizes[i % 5], sizes[i / 5 % 5]}, second = {sizes[i / 25 % 5], sizes[i / 125]};
        const nh_plan *merged = optimized(limit(limit(input, first.offset, first.count), second.offset, second.count));
        assert_true(merged == input || merged->input == input);
        nh_limit both = merged == input ? (nh_limit){0, NH_NO_LIMIT} : merged->limit;
        for (uint64_t row = 0; row < 30; row++) {
            bool passes = row >= first.offset && row < nh_limit_end(first) && row - first.offset >= second.offset &&
                          row - first.offset < nh_limit_end(second);
            assert_int_equal(row >= both.offset && row < nh_limit_end(both), passes);
        }
    }
}

static void pushes_limits_and_makes_top_n(NH_UNUSED void **state) {
    const nh_plan *input = scan("a"), *sorted = sort(input, "a");
    assert_becomes(limit(with_b(input, next(input, "a")), 0, 5), "project limit scan");
    assert_becomes(limit(with_b(input, random_value(input, "a")), 0, 5), "limit project scan");
    const nh_plan *top = optimized(limit(with_b(sorted, next(input, "a")), 0, 5));
    assert_string_equal(shape(top), "project sort scan");
    assert_int_equal(top->input->sort.limit, 5);
    top = optimized(limit(sorted, 2, 5));
    assert_string_equal(shape(top), "limit sort scan");
    assert_int_equal(top->input->sort.limit, 7);
    assert_int_equal(optimized(limit(sorted, 2, NH_NO_LIMIT))->input->sort.limit, NH_NO_LIMIT);
}

static void merges_sorts(NH_UNUSED void **state) {
    const nh_plan *input = scan("ab"), *first = sort(input, "a");
    const nh_plan *merged = optimized(sort(sort(sort(input, "b"), "a"), "b"));
    assert_string_equal(shape(merged), "sort scan");
    assert_int_equal(merged->sort.key_count, 2);
    assert_int_equal(merged->sort.keys[0].column, column(input, "b")->column.id);
    assert_int_equal(merged->sort.keys[1].column, column(input, "a")->column.id);
    assert_becomes(sort(with_b(first, next(input, "b")), "b"), "sort project scan");
    assert_becomes(sort(with_b(first, random_value(input, "b")), "b"), "sort project sort scan");
    assert_becomes(sort(project(first, {column(input, "b")}), "b"), "sort project sort scan");
    assert_becomes(sort(limit(first, 0, 5), "b"), "sort sort scan");
}

static void drops_sorts_that_nothing_can_tell(NH_UNUSED void **state) {
    const nh_plan *input = scan("a"), *sorted = sort(input, "a");
    const nh_expr *sum = call("sum", column(input, "a"));
    assert_becomes(aggregate(sorted, "a", sum), "aggregate scan");
    assert_becomes(aggregate(sorted, "a", user_call(NH_AGGREGATE, column(input, "a"))), "aggregate sort scan");
    assert_becomes(aggregate(limit(sorted, 0, 5), "a", sum), "aggregate sort scan");
    assert_becomes(aggregate(filter(sorted, positive(random_value(input, "a"))), "a", sum),
                   "aggregate filter sort scan");
    assert_becomes(write_to(sorted, "/output"), "write sort scan");
}

static void prunes_columns(NH_UNUSED void **state) {
    const nh_plan *input = scan("abcl"), *step = aggregate(input, "c", call("sum", column(input, "b")));
    const nh_plan *result = optimized(project(step, {number(1), "one"}))->input;
    assert_int_equal(result->aggregate.key_count, 1);
    assert_int_equal(result->aggregate.aggregate_count, 0);
    assert_int_equal(result->input->columns.count, 1);
    assert_int_equal(result->input->scan.positions[0], 2);

    assert_int_equal(optimized(project(input, {number(1), "one"}))->input->columns.count, 0);
    step = explode(input, false);
    result = optimized(project(step, {column(step, "col")}));
    assert_int_equal(result->generate.kept_count, 0);
    assert_int_equal(result->input->columns.count, 1);

    result = optimized(project(sort(filter(input, safe(input, "a")), "b"), {column(input, "c")}));
    assert_string_equal(shape(result), "project sort project filter scan");
    assert_int_equal(result->input->columns.count, 2);

    step = make((nh_plan){.kind = NH_PLAN_SCAN, .scan = {.dataset = input->scan.dataset, .survey = true}});
    assert_int_equal(optimized(project(step, {column(step, "b")}))->input->columns.count, 2);
}

static void keeps_a_shared_node_shared(NH_UNUSED void **state) {
    const nh_plan *input = scan("abc"), *shared = sort(input, "a");
    const nh_plan *roots[] = {project(filter(shared, safe(input, "a")), {column(input, "a")}),
                              project(limit(shared, 0, 5), {column(input, "b")})};
    optimize_all(roots, 2);
    assert_string_equal(shape(roots[0]), "project filter sort scan");
    assert_string_equal(shape(roots[1]), "project limit sort scan");
    assert_ptr_equal(roots[0]->input->input, roots[1]->input->input);
    assert_int_equal(roots[0]->input->input->columns.count, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_constants_that_do_not_raise),
        cmocka_unit_test(drops_idle_steps),
        cmocka_unit_test(merges_projects_without_repeating_work),
        cmocka_unit_test(merges_a_tall_stack_of_projects_into_shallow_ones),
        cmocka_unit_test(merges_filters_unless_the_second_could_see_more_rows),
        cmocka_unit_test(pushes_filters_through_projects),
        cmocka_unit_test(pushes_filters_through_other_steps),
        cmocka_unit_test(merges_limits),
        cmocka_unit_test(pushes_limits_and_makes_top_n),
        cmocka_unit_test(merges_sorts),
        cmocka_unit_test(drops_sorts_that_nothing_can_tell),
        cmocka_unit_test(prunes_columns),
        cmocka_unit_test(keeps_a_shared_node_shared),
    };
    return cmocka_run_group_tests(tests, NULL, reset_planner);
}
