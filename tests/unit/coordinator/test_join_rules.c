/* The rules about joins, unions and distinct aggregates: where they apply, and where they must not. */
#include "optimizer/optimizer.h"
#include "plans.h"

static const nh_plan *optimized(const nh_plan *root) {
    size_t width = root->columns.count;
    assert_ok(nh_optimize(&planner, &(nh_settings){0}, &root, 1, &test_error));
    assert_int_equal(root->columns.count, width);
    return root;
}

static const nh_plan *join(nh_join_kind kind, const nh_plan *left, const nh_plan *right, const nh_expr *condition) {
    nh_plan draft = {NH_PLAN_JOIN, LIST(const nh_plan *, left, right), .join = {.kind = kind, .condition = condition}};
    return make(draft);
}

static const nh_plan *table(const char *letters, uint64_t bytes) { return scan_files(letters, &bytes, 1, false); }
static const nh_expr *safe(const nh_plan *node, const char *name) { return call(">", column(node, name), number(0)); }
static const nh_expr *next(const nh_plan *node, const char *name) { return call("+", column(node, name), number(1)); }
static const nh_expr *risky(const nh_plan *node, const char *name) { return call(">", next(node, name), number(0)); }
static bool is_filtered(const nh_plan *node, size_t side) { return node->inputs[side]->kind == NH_PLAN_FILTER; }

static void filters_narrow_outer_joins_and_move_to_inputs(NH_UNUSED void **state) {
    const nh_plan *left = scan("ab"), *right = scan("xy");
    const nh_plan *full = join(NH_JOIN_FULL, left, right, call("=", column(left, "a"), column(right, "x")));
    const nh_plan *result = optimized(filter(full, safe(left, "b")));
    assert_int_equal(result->join.kind, NH_JOIN_LEFT);
    assert_true(is_filtered(result, 0) && !is_filtered(result, 1));
    assert_int_equal(result->join.key_count, 1);
    assert_null(result->join.condition);

    result = optimized(filter(full, call("and", safe(left, "b"), safe(right, "y"))));
    assert_int_equal(result->join.kind, NH_JOIN_INNER);
    assert_true(is_filtered(result, 0) && is_filtered(result, 1));

    result = optimized(filter(full, call("isnull", column(right, "y"))));
    assert_int_equal(result->input->join.kind, NH_JOIN_FULL);
}

static void what_may_fail_sees_no_row_that_a_join_drops(NH_UNUSED void **state) {
    const nh_plan *left = scan("ab"), *right = scan("xy");
    const nh_expr *key = call("=", column(left, "a"), column(right, "x"));
    assert_string_equal(shape(optimized(filter(join(NH_JOIN_INNER, left, right, key), risky(left, "b")))),
                        "filter join scan");
    assert_string_equal(shape(optimized(filter(join(NH_JOIN_LEFT, left, right, key), risky(left, "b")))),
                        "join filter scan");
    const nh_expr *risky_key = call("=", next(left, "b"), column(right, "y"));
    const nh_plan *result = optimized(join(NH_JOIN_INNER, left, right, call("and", key, risky_key)));
    assert_int_equal(result->join.key_count, 1);
    assert_non_null(result->join.condition);
    assert_int_equal(optimized(filter(join(NH_JOIN_INNER, left, right, NULL), risky_key))->join.key_count, 1);
}

static void conditions_move_only_to_inputs_without_unmatched_rows(NH_UNUSED void **state) {
    static const bool filtered[NH_JOIN_KIND_COUNT][2] = {
        [NH_JOIN_INNER] = {true, true},   [NH_JOIN_LEFT] = {false, true}, [NH_JOIN_RIGHT] = {true, false},
        [NH_JOIN_SINGLE] = {false, true}, [NH_JOIN_SEMI] = {true, true},  [NH_JOIN_ANTI] = {false, true},
        [NH_JOIN_MARK] = {false, true}};
    const nh_plan *left = scan("a"), *right = scan("x");
    const nh_expr *key = call("=", column(left, "a"), column(right, "x"));
    for (nh_join_kind kind = 0; kind < NH_JOIN_KIND_COUNT; kind++) {
        const nh_plan *result = optimized(join(kind, left, right, call("and", key, safe(left, "a"), safe(right, "x"))));
        assert_int_equal(is_filtered(result, 0), filtered[kind][0]);
        assert_int_equal(is_filtered(result, 1), filtered[kind][1]);
    }
}

static void a_key_is_found_in_every_branch_of_a_choice(NH_UNUSED void **state) {
    const nh_plan *left = scan("ab"), *right = scan("xy");
    const nh_expr *key = call("=", column(left, "a"), column(right, "x"));
    const nh_expr *choice =
        call("or", call("and", key, safe(left, "a"), safe(right, "y")), call("and", safe(left, "b"), key));
    const nh_plan *result = optimized(filter(join(NH_JOIN_INNER, left, right, NULL), choice));
    assert_int_equal(result->join.key_count, 1);
    assert_true(is_filtered(result, 0) && !is_filtered(result, 1));
}

static void joins_are_ordered_smallest_first_and_never_crossed(NH_UNUSED void **state) {
    const nh_plan *facts = table("ab", 1 << 30), *big = table("xy", 1 << 24), *small = table("k", 1 << 12);
    const nh_plan *crossed = join(NH_JOIN_INNER, join(NH_JOIN_INNER, small, facts, NULL), big, NULL);
    const nh_expr *keys =
        call("and", call("=", column(facts, "a"), column(big, "x")), call("=", column(big, "y"), column(small, "k")));
    const nh_plan *result = optimized(filter(crossed, keys));
    assert_ptr_equal(result->inputs[1], facts);
    assert_int_equal(result->join.key_count, 1);
    assert_int_equal(result->inputs[0]->join.key_count, 1);
    assert_string_equal(result->columns.items[0].name, "k");
}

static void semi_joins_move_beneath_joins_that_drop_no_rows(NH_UNUSED void **state) {
    const nh_plan *facts = table("ab", 1 << 30), *big = table("xy", 1 << 24), *list = table("k", 1 << 12);
    const nh_expr *key = call("=", column(facts, "a"), column(big, "x"));
    const nh_expr *listed = call("=", column(facts, "b"), column(list, "k"));
    for (nh_join_kind kind = NH_JOIN_SEMI; kind <= NH_JOIN_ANTI; kind++) {
        const nh_plan *result = optimized(join(kind, join(NH_JOIN_INNER, big, facts, key), list, listed));
        assert_int_equal(result->join.kind, NH_JOIN_INNER);
        assert_int_equal(result->inputs[1]->join.kind, kind);
        const nh_plan *fewer = join(NH_JOIN_INNER, filter(big, safe(big, "y")), facts, key);
        assert_int_equal(optimized(join(kind, fewer, list, listed))->join.kind, kind);
        assert_int_equal(optimized(join(kind, join(NH_JOIN_LEFT, big, facts, key), list, listed))->join.kind, kind);
    }
}

static const nh_plan *grouped(const nh_plan *input, const char *function) {
    nh_aggregate grouping = {
        .keys = &(nh_output){column(input, "a")}, 1, &(nh_output){call(function, column(input, "b")), "m"}, 1};
    return make((nh_plan){NH_PLAN_AGGREGATE, .input = input, .aggregate = grouping});
}

static bool is_narrowed(nh_join_kind kind, uint64_t other_bytes, const char *function) {
    const nh_plan *other = table("k", other_bytes), *groups = grouped(table("ab", 1 << 22), function);
    const nh_plan *result = optimized(join(kind, other, groups, call("=", column(other, "k"), column(groups, "a"))));
    return strstr(shape(result->inputs[1]), "aggregate join") != NULL;
}

static void only_groups_that_a_join_matches_are_made(NH_UNUSED void **state) {
    for (nh_join_kind kind = 0; kind < NH_JOIN_KIND_COUNT; kind++)
        assert_int_equal(is_narrowed(kind, 1 << 10, "max"), kind != NH_JOIN_RIGHT && kind != NH_JOIN_FULL);
    assert_false(is_narrowed(NH_JOIN_INNER, 1 << 20, "max"));
    assert_false(is_narrowed(NH_JOIN_INNER, 1 << 10, "first"));
}

static void filters_and_pruning_reach_into_unions(NH_UNUSED void **state) {
    const nh_plan *united = make((nh_plan){NH_PLAN_UNION, LIST(const nh_plan *, scan("abc"), scan("xyz"))});
    const nh_plan *result = optimized(project(filter(united, safe(united, "b")), {column(united, "c")}));
    assert_string_equal(shape(result), "union project filter scan");
    assert_string_equal(shape(result->inputs[1]), "project filter scan");
    assert_int_equal(result->inputs[1]->input->input->columns.count, 2);
}

static void distinct_aggregates_become_plain_ones(NH_UNUSED void **state) {
    const nh_plan *input = scan("abc");
    nh_output functions[] = {{call("count", column(input, "b")), "n", .distinct = true},
                             {call("sum", column(input, "b")), "s", .distinct = true},
                             {call("max", column(input, "c")), "m"}};
    nh_aggregate grouping = {.keys = &(nh_output){column(input, "a")}, 1, functions, 2};
    assert_string_equal(shape(optimized(make((nh_plan){NH_PLAN_AGGREGATE, .input = input, .aggregate = grouping}))),
                        "aggregate aggregate scan");
    grouping.aggregate_count = 3;
    const nh_plan *result = optimized(make((nh_plan){NH_PLAN_AGGREGATE, .input = input, .aggregate = grouping}));
    assert_string_equal(shape(result), "join aggregate aggregate scan");
    assert_true(result->join.keys[0].null_safe);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_narrow_outer_joins_and_move_to_inputs),
        cmocka_unit_test(what_may_fail_sees_no_row_that_a_join_drops),
        cmocka_unit_test(conditions_move_only_to_inputs_without_unmatched_rows),
        cmocka_unit_test(a_key_is_found_in_every_branch_of_a_choice),
        cmocka_unit_test(joins_are_ordered_smallest_first_and_never_crossed),
        cmocka_unit_test(semi_joins_move_beneath_joins_that_drop_no_rows),
        cmocka_unit_test(only_groups_that_a_join_matches_are_made),
        cmocka_unit_test(filters_and_pruning_reach_into_unions),
        cmocka_unit_test(distinct_aggregates_become_plain_ones),
    };
    return cmocka_run_group_tests(tests, NULL, reset_planner);
}
