/* workbench.h: an arena, a planner and a binder for each test, and short ways to make frames and look at plans. */
#pragma once
#include "query/binder.h"
#include "query/parser.h"
#include "support/test.h"

typedef struct {
    nh_arena arena;
    nh_planner planner;
    nh_settings settings;
    nh_binder *binder;
} workbench;

extern workbench bench;
int open_bench(void **state);
int close_bench(void **state);
#define bench_test(function) cmocka_unit_test_setup_teardown(function, open_bench, close_bench)

const nh_relation *query(const char *sql);
const nh_term *term(const char *sql);
const nh_term *make_term(nh_term draft);
const nh_term *column_of(const nh_relation *frame, const char *name); /* frame.name */
const nh_relation *make_relation(nh_relation draft);
/* A relation whose terms are those of a select list. */
const nh_relation *step(const nh_relation *input, nh_relation_kind kind, const char *terms);
const nh_relation *step_with(const nh_relation *input, nh_relation_kind kind, const nh_term *only_term);

nh_status try_bind(const nh_relation *relation);
nh_status try_sql(const char *sql);
const nh_plan *plan_of(const nh_relation *relation);
/* `columns` is like "a int, b string". */
void assert_columns(const nh_relation *relation, const char *columns);
