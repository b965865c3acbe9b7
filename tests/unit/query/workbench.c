#include "workbench.h"

workbench bench;

int open_bench(NH_UNUSED void **state) {
    bench = (workbench){.arena = nh_arena_empty(NULL), .planner = {.arena = &bench.arena}};
    return nh_binder_new(&bench.planner, &bench.settings, &bench.binder, &test_error) != NH_OK;
}

int close_bench(NH_UNUSED void **state) {
    nh_arena_free(&bench.arena);
    return 0;
}

const nh_relation *query(const char *sql) {
    const nh_relation *relation;
    assert_ok(nh_sql_query(&bench.arena, sql, &relation, &test_error));
    return relation;
}

const nh_term *term(const char *sql) {
    const nh_term *parsed;
    assert_ok(nh_sql_expression(&bench.arena, sql, &parsed, &test_error));
    return parsed;
}

const nh_term *make_term(nh_term draft) {
    const nh_term *made;
    assert_ok(nh_term_make(&bench.arena, &draft, &made, &test_error));
    return made;
}

const nh_term *column_of(const nh_relation *frame, const char *name) {
    return make_term((nh_term){.kind = NH_TERM_COLUMN, .names = {&name, 1}, .origin = frame});
}

const nh_relation *make_relation(nh_relation draft) {
    const nh_relation *made;
    assert_ok(nh_relation_make(&bench.arena, &draft, &made, &test_error));
    return made;
}

const nh_relation *step(const nh_relation *input, nh_relation_kind kind, const char *terms) {
    nh_relation draft = {.kind = kind, .input = input};
    assert_ok(nh_sql_select_list(&bench.arena, terms, &draft.terms, &test_error));
    return make_relation(draft);
}

const nh_relation *step_with(const nh_relation *input, nh_relation_kind kind, const nh_term *only_term) {
    return make_relation((nh_relation){.kind = kind, .input = input, .terms = {&only_term, 1}});
}

nh_status try_bind(const nh_relation *relation) {
    const nh_plan *plan;
    return nh_bind(bench.binder, relation, &plan, &test_error);
}

nh_status try_sql(const char *sql) {
    const nh_relation *relation;
    NH_TRY(nh_sql_query(&bench.arena, sql, &relation, &test_error));
    return try_bind(relation);
}

const nh_plan *plan_of(const nh_relation *relation) {
    const nh_plan *plan;
    assert_ok(nh_bind(bench.binder, relation, &plan, &test_error));
    return plan;
}

void assert_columns(const nh_relation *relation, const char *columns) {
    const nh_type *actual, *expected;
    assert_ok(nh_columns_schema(plan_of(relation)->columns, &actual, &test_error));
    assert_ok(nh_sql_schema(&bench.arena, columns, &expected, &test_error));
    assert_string_equal(nh_type_label(actual).text, nh_type_label(expected).text);
}
