/* What an engine remembers between actions: views and caches. Also the parameters of SQL. */
#include "session/catalog.h"
#include "support/test.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static nh_engine *engine;
static char folder[256], path[300];

static int open_engine(NH_UNUSED void **state) {
    snprintf(folder, sizeof folder, "%s/nohassle-XXXXXX", P_tmpdir);
    if (!mkdtemp(folder))
        return 1;
    snprintf(path, sizeof path, "%s/lines.txt", folder);
    return nh_engine_open(&(nh_config){.memory = 32 << 20}, (nh_observer){0}, &engine, &test_error) != NH_OK;
}

static int close_engine(NH_UNUSED void **state) {
    nh_engine_close(engine);
    unlink(path);
    return rmdir(folder);
}

static nh_status try_sql(const char *text, nh_sql_parameters parameters) {
    const nh_relation *relation;
    return nh_engine_sql(engine, text, parameters, &relation, &test_error);
}

static const nh_relation *sql_with(const char *text, nh_sql_parameters parameters) {
    const nh_relation *relation;
    assert_ok(nh_engine_sql(engine, text, parameters, &relation, &test_error));
    return relation;
}

static const nh_relation *sql(const char *text) { return sql_with(text, (nh_sql_parameters){0}); }

static nh_status run(const nh_relation *relation, int64_t *first) {
    nh_result *result;
    nh_chunk *chunk;
    NH_TRY(nh_engine_rows(engine, &(nh_action){.relation = relation}, &result, &test_error));
    assert_ok(nh_result_next(result, &chunk, &test_error));
    const nh_vector *column = &nh_chunk_batch(chunk)->columns[0];
    *first = nh_int_load(column->type->layout, column->values, 0);
    nh_result_close(result);
    return NH_OK;
}

static int64_t value_of(const nh_relation *relation) {
    int64_t value = 0;
    assert_ok(run(relation, &value));
    return value;
}

static void name_view(const char *name, const nh_relation *relation) {
    assert_ok(nh_engine_create_view(engine, (nh_view_name){.name = name}, relation, true, &test_error));
}

static void a_frame_keeps_the_view_that_it_found(NH_UNUSED void **state) {
    name_view("t", sql("SELECT 1 v"));
    const nh_relation *old = sql("SELECT v FROM T");
    name_view("t", sql("SELECT v + 1 v FROM t"));
    assert_int_equal(value_of(sql("TABLE t")), 2);
    assert_true(nh_engine_drop_view(engine, (nh_view_name){.name = "T"}));
    assert_false(nh_engine_drop_view(engine, (nh_view_name){.name = "t"}));
    assert_int_equal(value_of(old), 1);
    assert_fails(try_sql("TABLE t", (nh_sql_parameters){0}), "TABLE_OR_VIEW_NOT_FOUND");
}

static void a_view_in_sql_follows_those_that_it_names(NH_UNUSED void **state) {
    sql("CREATE TEMP VIEW b AS SELECT 1 v");
    sql("CREATE TEMPORARY VIEW a (w) AS SELECT (SELECT v FROM b) * 10");
    sql("CREATE GLOBAL TEMP VIEW a AS SELECT w + 1 FROM a");
    sql("CREATE OR REPLACE TEMP VIEW b AS SELECT 2 v");
    assert_int_equal(value_of(sql("TABLE global_temp.a")), 21);
    assert_fails(try_sql("CREATE OR REPLACE TEMP VIEW b AS SELECT w v FROM a", (nh_sql_parameters){0}),
                 "RECURSIVE_VIEW");
    assert_fails(try_sql("CREATE TEMP VIEW b AS SELECT 3", (nh_sql_parameters){0}),
                 "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS");
    assert_int_equal(value_of(sql("TABLE a")), 20);
    nh_listed_tables views;
    assert_ok(nh_engine_list_tables(engine, (nh_names){0}, NULL, nh_engine_arena(engine), &views, &test_error));
    assert_int_equal(views.count, 2);
    assert_string_equal(views.items[0].entry.name, "a");
}

static void parameters_are_values(NH_UNUSED void **state) {
    nh_terms values;
    assert_ok(nh_sql_select_list(nh_engine_arena(engine), "\"t' OR '\", 3, 't'", &values, &test_error));
    nh_sql_parameters named = {.values = values, .names = (const char *[]){"text", "n", "table"}},
                      by_position = {.values = values};
    name_view("t", sql("SELECT 1"));
    assert_int_equal(value_of(sql_with("SELECT length(:text) * :n FROM IDENTIFIER(:table) LIMIT :n", named)), 21);
    assert_int_equal(value_of(sql_with("SELECT length(?) - ?", by_position)), 4);
    assert_fails(try_sql("SELECT :other", named), "UNBOUND_SQL_PARAMETER");
    assert_fails(try_sql("SELECT ?, ?, ?, ?", by_position), "UNBOUND_SQL_PARAMETER");
    assert_fails(try_sql("TABLE IDENTIFIER(:text)", named), "PARSE_SYNTAX_ERROR");
}

/* Makes the view "kept", a cache of so many rows that all need the file. */
static const nh_relation *cache_rows(int count) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("line\n", file);
    fclose(file);
    const char *text = nh_arena_printf(nh_engine_arena(engine), "SELECT * FROM range(%d), text.`%s`", count, path);
    const nh_relation *cache;
    assert_ok(nh_relation_make(nh_engine_arena(engine), &(nh_relation){.kind = NH_RELATION_CACHE, .input = sql(text)},
                               &cache, &test_error));
    name_view("kept", cache);
    return cache;
}

static void a_cache_is_computed_once(NH_UNUSED void **state) {
    const nh_relation *cache = cache_rows(5000), *count = sql("SELECT count(*) FROM kept");
    assert_int_equal(value_of(count), 5000);
    unlink(path);
    assert_int_equal(value_of(sql("SELECT count(*) FROM kept WHERE id < (SELECT avg(id) FROM kept)")), 2500);
    nh_engine_uncache(engine, cache);
    assert_int_equal(run(count, &(int64_t){0}), NH_FAILED);
}

static void a_cache_that_does_not_fit_is_computed_each_time(NH_UNUSED void **state) {
    cache_rows(1000000);
    const nh_relation *count = sql("SELECT count(*) FROM kept");
    assert_int_equal(value_of(count), 1000000);
    unlink(path);
    assert_int_equal(run(count, &(int64_t){0}), NH_FAILED);
}

#define engine_test(function) cmocka_unit_test_setup_teardown(function, open_engine, close_engine)

int main(void) {
    const struct CMUnitTest tests[] = {
        engine_test(a_frame_keeps_the_view_that_it_found),
        engine_test(a_view_in_sql_follows_those_that_it_names),
        engine_test(parameters_are_values),
        engine_test(a_cache_is_computed_once),
        engine_test(a_cache_that_does_not_fit_is_computed_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
