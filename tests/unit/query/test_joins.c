/* Joins and unions of frames, and the shapes of the plans that subqueries become. */
#include "workbench.h"

static const nh_relation *table(void) { return query("SELECT id, id + 1 AS boss FROM range(9)"); }

static const nh_term *call(const char *name, const nh_term *left, const nh_term *right) {
    return make_term((nh_term){.kind = NH_TERM_CALL, .name = name, .args = {(const nh_term *[]){left, right}, 2}});
}

static const nh_relation *join_on(const nh_relation *left, const nh_relation *right, const nh_term *condition) {
    return make_relation((nh_relation){
        .kind = NH_RELATION_JOIN, .input = left, .other = right, .terms = {&condition, condition != NULL}});
}

static const nh_relation *join_by_id(const nh_relation *left, const nh_relation *right) {
    return make_relation((nh_relation){.kind = NH_RELATION_JOIN,
                                       .input = left,
                                       .other = right,
                                       .names = {(const char *[]){"id"}, 1},
                                       .join = {.kind = NH_JOIN_LEFT}});
}

static const nh_relation *aliased(const nh_relation *input, const char *name) {
    return make_relation((nh_relation){.kind = NH_RELATION_ALIAS, .input = input, .names = {&name, 1}});
}

/* The position in the join of the column that an operand of its condition is. */
static size_t operand(const nh_relation *join, size_t which) {
    const nh_plan *plan = plan_of(join);
    return nh_columns_find(plan->columns, plan->join.condition->args[which]->column.id);
}

static size_t position_of(const nh_relation *frame, const nh_term *column) {
    const nh_plan *selected = plan_of(step_with(frame, NH_RELATION_SELECT, column));
    return nh_columns_find(plan_of(frame)->columns, selected->columns.items[0].id);
}

static size_t count_nodes(const nh_plan *node, nh_plan_kind kind) {
    size_t count = node->kind == kind;
    for (size_t i = 0; i < node->input_count; i++)
        count += count_nodes(node->inputs[i], kind);
    return count;
}

static void a_column_binds_to_the_side_of_its_frame(NH_UNUSED void **state) {
    const nh_relation *a = table(), *b = step(a, NH_RELATION_FILTER, "id > 1");
    const nh_relation *both = join_on(a, b, call("<", column_of(b, "id"), column_of(a, "boss")));
    assert_int_equal(operand(both, 0), 2);
    assert_int_equal(operand(both, 1), 1);
    const nh_relation *later = step(both, NH_RELATION_FILTER, "true");
    assert_int_equal(position_of(later, column_of(a, "id")), 0);
    assert_int_equal(position_of(later, column_of(b, "id")), 2);
    assert_fails(try_bind(step(both, NH_RELATION_SELECT, "id")), "AMBIGUOUS_REFERENCE");

    const nh_relation *dropped = step_with(both, NH_RELATION_DROP, column_of(b, "id"));
    assert_columns(dropped, "id bigint, boss bigint, boss bigint");
    assert_fails(try_bind(step_with(dropped, NH_RELATION_SELECT, column_of(b, "id"))),
                 "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_APPEAR_IN_OPERATION");
    const nh_plan *of_b = plan_of(step_with(both, NH_RELATION_SELECT, make_term((nh_term){NH_TERM_STAR, .origin = b})));
    assert_int_equal(of_b->columns.count, 2);
    assert_int_equal(of_b->columns.items[0].id, plan_of(both)->columns.items[2].id);
}

static void three_copies_stay_apart(NH_UNUSED void **state) {
    const nh_relation *t = table(), *a = aliased(t, "a"), *b = aliased(t, "b"), *c = aliased(t, "c");
    const nh_relation *all = join_on(join_on(a, b, NULL), c, call("=", column_of(a, "id"), column_of(b, "id")));
    assert_int_equal(operand(all, 0), 0);
    assert_int_equal(operand(all, 1), 2);
    assert_int_equal(position_of(all, column_of(c, "boss")), 5);
    assert_fails(try_bind(step_with(all, NH_RELATION_SELECT, column_of(t, "id"))), "AMBIGUOUS_COLUMN_REFERENCE");
}

static void a_column_is_never_compared_with_itself(NH_UNUSED void **state) {
    const nh_relation *t = table(), *same = join_on(t, t, call("=", column_of(t, "id"), column_of(t, "id")));
    assert_int_equal(operand(same, 0), 0);
    assert_int_equal(operand(same, 1), 2);
    assert_ptr_equal(plan_of(same)->inputs[0], plan_of(same)->inputs[1]->input);
    assert_fails(try_bind(join_on(t, t, call("<", column_of(t, "id"), column_of(t, "id")))),
                 "AMBIGUOUS_COLUMN_REFERENCE");
    assert_fails(try_bind(join_on(t, t, call("=", column_of(t, "id"), column_of(t, "boss")))),
                 "AMBIGUOUS_COLUMN_REFERENCE");
    const nh_relation *some = step(t, NH_RELATION_FILTER, "id > 1"), *others = step(t, NH_RELATION_FILTER, "id > 2");
    const nh_relation *mixed = join_on(some, others, call("=", column_of(others, "id"), column_of(t, "id")));
    assert_int_equal(operand(mixed, 0) + operand(mixed, 1), 2);
}

static void a_merged_key_stays_within_reach(NH_UNUSED void **state) {
    const nh_relation *a = table(), *b = query("SELECT 1 AS id"), *both = join_by_id(a, b);
    const nh_relation *later = step(step(both, NH_RELATION_FILTER, "boss > 1"), NH_RELATION_WITH_COLUMNS, "2 AS two");
    assert_columns(later, "id bigint, boss bigint, two int");
    assert_columns(step_with(later, NH_RELATION_SELECT, column_of(b, "id")), "id int");
    assert_columns(step_with(later, NH_RELATION_SELECT, column_of(a, "id")), "id bigint");
    assert_columns(step_with(both, NH_RELATION_DROP, column_of(b, "id")), "id bigint, boss bigint");
    assert_columns(make_relation((nh_relation){.kind = NH_RELATION_DISTINCT, .input = later}),
                   "id bigint, boss bigint, two int");
}

static void hints_reach_the_join(NH_UNUSED void **state) {
    const nh_relation *small = make_relation((nh_relation){.kind = NH_RELATION_BROADCAST, .input = table()});
    assert_int_equal(plan_of(join_on(step(small, NH_RELATION_SELECT, "boss"), table(), NULL))->join.broadcast,
                     NH_LEFT_SIDE);
    assert_int_equal(plan_of(query("SELECT /*+ BROADCAST(b) */ * FROM range(1) a, range(1) b"))->join.broadcast,
                     NH_RIGHT_SIDE);
}

static const nh_relation *by_name(const char *left, const char *right, bool allow_missing) {
    return make_relation((nh_relation){.kind = NH_RELATION_UNION,
                                       .input = query(left),
                                       .other = query(right),
                                       .set = {.all = true, .by_name = true, .allow_missing = allow_missing}});
}

static void unions_match_columns_and_fields_by_name(NH_UNUSED void **state) {
    assert_columns(by_name("SELECT 1 a, struct(1 x, '' y) s", "SELECT struct('' y, 1L x) s, 1D A", false),
                   "a double, s struct<x:bigint,y:string>");
    assert_columns(by_name("SELECT 1 a, struct(1 x) s", "SELECT struct('' y) s, true b", true),
                   "a int, s struct<x:int,y:string>, b boolean");
    assert_columns(by_name("SELECT array(struct(1 x, 2 y)) s", "SELECT array(struct(3L y, 4 x)) s", false),
                   "s array<struct<x:int,y:bigint>>");
    assert_fails(try_bind(by_name("SELECT struct(1 x) s", "SELECT struct(1 y) s", false)), "FIELD_NOT_FOUND");
    assert_fails(try_bind(by_name("SELECT 1 a", "SELECT 1 b", false)), "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES");
    assert_fails(try_bind(by_name("SELECT 1 a", "SELECT 1 a, 2 b", false)), "NUM_COLUMNS_MISMATCH");
    assert_fails(try_bind(by_name("SELECT 1 a, 2 a", "SELECT 1 a", true)), "COLUMN_ALREADY_EXISTS");
}

static void chains_flatten_and_shared_frames_bind_once(NH_UNUSED void **state) {
    assert_int_equal(plan_of(query("SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3"))->input_count, 3);
    assert_int_equal(count_nodes(plan_of(query("SELECT 1 UNION SELECT 2 UNION SELECT 3")), NH_PLAN_AGGREGATE), 1);
    const nh_relation *frame = query("SELECT id FROM range(9) WHERE id IN (SELECT 1)");
    for (int i = 0; i < 200; i++) {
        frame =
            make_relation((nh_relation){.kind = NH_RELATION_UNION, .input = frame, .other = frame, .set.all = true});
        frame = join_by_id(frame, frame);
    }
    assert_columns(frame, "id bigint");
    nh_datasets datasets;
    assert_ok(nh_binder_provisional(bench.binder, frame, &bench.arena, &datasets, &test_error));
    assert_int_equal(datasets.count, 0);
}

static void simple_correlations_read_each_table_once(NH_UNUSED void **state) {
    static const char *const queries[] = {
        "SELECT (SELECT count(*) + t.id FROM range(5) u WHERE u.id + 1 = t.id) FROM range(9) t",
        "SELECT * FROM range(9) t WHERE NOT EXISTS (SELECT DISTINCT 1 FROM range(5) u WHERE u.id < t.id)",
        "SELECT * FROM range(9) t WHERE id IN (SELECT max(id) FROM range(5) u WHERE u.id % 2 = t.id GROUP BY id % 3)",
        "SELECT (SELECT id FROM range(5) u WHERE u.id % 2 = t.id ORDER BY id LIMIT 1) FROM range(9) t",
    };
    for (size_t i = 0; i < NH_COUNT_OF(queries); i++) {
        assert_int_equal(count_nodes(plan_of(query(queries[i])), NH_PLAN_RANGE), 2);
        assert_int_equal(count_nodes(plan_of(query(queries[i])), NH_PLAN_JOIN), 1);
    }
}

/* Binds `before` so many times, the middle, and `after` as often. */
static nh_status try_nested(const char *before, const char *middle, const char *after, int count) {
    nh_bytes bytes = {0};
    const char *text;
    for (int i = 0; i <= 2 * count; i++)
        nh_bytes_put(&bytes, i < count ? before : i == count ? middle : after);
    assert_ok(nh_bytes_finish(&bytes, &bench.arena, &text, &test_error));
    return try_sql(text);
}

static void deep_subqueries_bind_or_are_refused(NH_UNUSED void **state) {
    assert_ok(try_nested("SELECT (", "SELECT id", ") + 1 FROM range(1)", 60));
    assert_ok(try_nested("SELECT max(id) FROM range(1) HAVING max(id) = (", "SELECT 1", ")", 60));
    assert_fails(try_nested("SELECT (", "SELECT 1", ")", 10000), "NESTING_TOO_DEEP");
    assert_fails(try_nested("WITH t AS (", "SELECT 1", ") TABLE t", 10000), "NESTING_TOO_DEEP");
    assert_fails(try_nested("", "SELECT 1", " UNION SELECT 1", 10000), "NESTING_TOO_DEEP");
    assert_fails(try_nested("", "SELECT 1 FROM range(1)", ", range(1)", 10000), "NESTING_TOO_DEEP");
    assert_ok(try_nested("", "SELECT 1", " UNION ALL SELECT 1", 4000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        bench_test(a_column_binds_to_the_side_of_its_frame),
        bench_test(three_copies_stay_apart),
        bench_test(a_column_is_never_compared_with_itself),
        bench_test(a_merged_key_stays_within_reach),
        bench_test(hints_reach_the_join),
        bench_test(unions_match_columns_and_fields_by_name),
        bench_test(chains_flatten_and_shared_frames_bind_once),
        bench_test(simple_correlations_read_each_table_once),
        bench_test(deep_subqueries_bind_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
