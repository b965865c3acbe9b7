/* The columns, errors and plans of the frame methods that SQL cannot spell. */
#include "workbench.h"

static const nh_relation *table(void) {
    return query("SELECT 1 AS id, 'a' AS name, 2.5D AS score, true AS active, map(1, 2) AS tags");
}

static nh_terms list(const char *text) {
    nh_terms terms;
    assert_ok(nh_sql_select_list(&bench.arena, text, &terms, &test_error));
    return terms;
}

static const nh_relation *on_table(nh_relation draft) {
    draft.input = table();
    return make_relation(draft);
}

static void assert_refused(nh_relation draft, const char *condition) {
    assert_fails(try_bind(on_table(draft)), condition);
}

/* A bit for each column that the top projection computes. */
static unsigned changed_columns(nh_relation draft) {
    const nh_relation *relation = on_table(draft);
    const nh_plan *plan = plan_of(relation), *input = plan_of(relation->input);
    unsigned changed = 0;
    for (size_t i = 0; i < input->columns.count; i++) {
        assert_ptr_equal(plan->columns.items[i].type, input->columns.items[i].type);
        changed |= (plan->columns.items[i].id != input->columns.items[i].id) << i;
    }
    return changed;
}

static void a_value_is_for_the_columns_of_its_kind(NH_UNUSED void **state) {
    nh_relation fill = {.kind = NH_RELATION_FILL_NULLS, .terms = list("2.7D")};
    assert_int_equal(changed_columns(fill), 1 | 4);
    fill.terms = list("'5'");
    fill.keys = list("ID");
    assert_int_equal(changed_columns(fill), 0);
    fill.by_column = true;
    assert_int_equal(changed_columns(fill), 1);
    fill.keys = list("nothing");
    assert_refused(fill, "UNRESOLVED_COLUMN.WITH_SUGGESTION");
    assert_int_equal(changed_columns((nh_relation){.kind = NH_RELATION_REPLACE, .terms = list("true, NULL")}), 8);
}

static void a_summary_has_a_string_for_each_number_and_string(NH_UNUSED void **state) {
    assert_columns(on_table((nh_relation){.kind = NH_RELATION_SUMMARY}),
                   "summary string, id string, name string, score string");
    assert_refused((nh_relation){.kind = NH_RELATION_SUMMARY, .names = {(const char *[]){"120%"}, 1}},
                   "UNRECOGNIZED_STATISTIC");
}

static void subsets_of_rows_keep_the_columns(NH_UNUSED void **state) {
    const nh_relation drafts[] = {
        {.kind = NH_RELATION_DEDUPLICATE, .terms = list("SCORE, name")},
        {.kind = NH_RELATION_SAMPLE, .sample = {.upper = 0.5}},
        {.kind = NH_RELATION_SAMPLE, .sample = {.upper = 2.5, .with_replacement = true}},
        {.kind = NH_RELATION_TAIL, .limit = {.count = 3}},
        {.kind = NH_RELATION_DROP_NULLS, .min_present = 3},
        {.kind = NH_RELATION_REPARTITION, .terms = list("id % 2"), .repartition = {.count = 3}},
        {.kind = NH_RELATION_SORT_WITHIN, .terms = list("-score")},
    };
    for (size_t i = 0; i < NH_COUNT_OF(drafts); i++)
        assert_columns(on_table(drafts[i]), "id int, name string, score double, active boolean, tags map<int,int>");
    assert_refused((nh_relation){.kind = NH_RELATION_DEDUPLICATE, .terms = list("tags")},
                   "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE");
    assert_refused((nh_relation){.kind = NH_RELATION_DEDUPLICATE, .terms = list("nothing")},
                   "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES");
    assert_refused((nh_relation){.kind = NH_RELATION_SAMPLE, .sample = {.upper = 1.5}}, "VALUE_NOT_BETWEEN");
}

static void functions_with_the_same_keys_share_a_window(NH_UNUSED void **state) {
    const nh_plan *plan = plan_of(step(table(), NH_RELATION_SELECT,
                                       "rank() OVER (PARTITION BY id % 2 ORDER BY score), count(*) OVER (), "
                                       "sum(id) OVER (PARTITION BY id % 2 ORDER BY score RANGE 1 PRECEDING)"));
    assert_int_equal(plan->input->window.function_count, 1);
    assert_int_equal(plan->input->input->window.function_count, 2);
    assert_int_equal(plan->input->input->input->kind, NH_PLAN_PROJECT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        bench_test(a_value_is_for_the_columns_of_its_kind),
        bench_test(a_summary_has_a_string_for_each_number_and_string),
        bench_test(subsets_of_rows_keep_the_columns),
        bench_test(functions_with_the_same_keys_share_a_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
