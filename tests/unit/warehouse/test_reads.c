#include "database.h"

static const nh_driver *const driver = &nh_postgres_driver;

static nh_status find(const char *first, const char *second, nh_table **out) {
    return driver->describe(database, &test_arena, (nh_table_name){(const char *[]){first, second}, second ? 2 : 1},
                            out, &test_error);
}

static void names_match_exactly_or_ignoring_case(NH_UNUSED void **state) {
    nh_table *table;
    execute("CREATE SCHEMA \"My \"\"S\"; CREATE TABLE \"My \"\"S\".\"Été\" (a int NOT NULL, b text COLLATE \"C\");"
            "COMMENT ON COLUMN \"My \"\"S\".\"Été\".a IS 'first'; CREATE VIEW \"Twin\" AS SELECT 1; CREATE TABLE "
            "\"twiN\" ()");
    assert_ok(find("my \"s", "ÉTÉ", &table));
    assert_string_equal(table->name.parts[0], "My \"S");
    assert_string_equal(table->name.parts[1], "Été");
    assert_string_equal(table->columns[0].comment, "first");
    assert_true(table->columns[0].never_null && !table->columns[0].has_collation);
    assert_true(table->columns[1].has_collation && !table->columns[1].has_loose_equality);
    assert_ok(find("Été", NULL, &table));
    assert_null(table);
    assert_true(describe("Twin")->is_view);
    assert_int_equal(describe("twiN")->column_count, 0);
    assert_fails(find("twin", NULL, &table), "AMBIGUOUS_REFERENCE");

    nh_catalog_entries entries;
    assert_ok(driver->list_databases(database, &test_arena, &entries, &test_error));
    assert_int_equal(entries.count, 2);
    assert_ok(driver->list_tables(database, &test_arena, "MY \"S", &entries, &test_error));
    assert_string_equal(entries.items[0].name, "Été");
    assert_fails(driver->list_tables(database, &test_arena, "none", &entries, &test_error), "SCHEMA_NOT_FOUND");
}

static void make_partitioned(void) {
    execute(
        "DROP TABLE IF EXISTS p, p1, p2, p3, other;"
        "CREATE TABLE p (i int) PARTITION BY RANGE (i); CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (9000);"
        "CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (9000) TO (20000);"
        "INSERT INTO p SELECT generate_series(0, 19999); CREATE TABLE other AS SELECT 20000 AS i");
}

static void sizes_are_sane_with_or_without_statistics(NH_UNUSED void **state) {
    make_partitioned();
    assert_in_range(describe("p")->rows, 15000, 30000);
    execute("ANALYZE p; CREATE VIEW half AS SELECT i FROM p WHERE i < 10000");
    assert_in_range(describe("p")->rows, 19900, 20100);
    assert_int_equal(describe("p")->blocks, describe("p2")->blocks);
    assert_in_range(describe("half")->rows, 9000, 11000);
    assert_int_equal(describe("half")->blocks, 0);
    execute("DROP VIEW half");
}

static nh_query_request count_in_range(const char *snapshot, const char *const *bounds) {
    static const nh_type *type;
    static const char *const name = "count";
    type = nh_type_of(NH_INT64);
    return (nh_query_request){.sql = {"SELECT count(*) FROM p WHERE ctid >= $1::tid AND ctid < $2::tid", bounds, 2},
                              .snapshot = snapshot,
                              .is_range = true,
                              .types = &type,
                              .names = &name,
                              .column_count = 1,
                              .batch_rows = 1};
}

/* Counts the second half of the blocks, as they were before the change. */
static nh_status count_after(const char *change) {
    const char *snapshot, *const *bounds, *before, *after;
    make_partitioned();
    assert_ok(driver->divide(&test_arena, describe("p"), 2, &bounds, &test_error));
    nh_connection *holder = connect_with((nh_options){0});
    assert_ok(driver->open_snapshot(holder, &test_arena, &snapshot, &test_error));
    assert_ok(read_as_text(database, count_in_range(snapshot, bounds + 1), &before));
    execute(change);
    nh_status status = read_as_text(database, count_in_range(snapshot, bounds + 1), &after);
    driver->close(holder);
    if (status == NH_OK)
        assert_string_equal(after, before);
    return status;
}

static void a_range_has_the_snapshots_rows_or_fails(NH_UNUSED void **state) {
    static const char *const harmless[] = {
        "DELETE FROM p WHERE i % 2 = 0; UPDATE p SET i = i - 1; INSERT INTO p TABLE p",
        "ALTER TABLE p ADD j int; CREATE INDEX ON p (i); GRANT SELECT ON p TO PUBLIC; ANALYZE p",
        "BEGIN; ALTER TABLE p DETACH PARTITION p1; TRUNCATE p2; ROLLBACK",
        "TRUNCATE other",
        "CREATE TABLE p3 PARTITION OF p DEFAULT",
    };
    static const char *const harmful[] = {
        "TRUNCATE p2",
        "VACUUM FULL p1",
        "DROP TABLE p1",
        "ALTER TABLE p DETACH PARTITION p1",
        "ALTER TABLE p ATTACH PARTITION other DEFAULT",
        "ALTER TABLE p ADD j float8 DEFAULT random()",
        "DROP TABLE p; CREATE TABLE p (i int)",
        "ALTER TABLE p RENAME TO p3; ALTER TABLE other RENAME TO p",
    };
    for (size_t i = 0; i < NH_COUNT_OF(harmless); i++)
        assert_ok(count_after(harmless[i]));
    for (size_t i = 0; i < NH_COUNT_OF(harmful); i++)
        assert_fails(count_after(harmful[i]), "TABLE_CHANGED");
}

static void a_change_begun_before_the_snapshot_is_noticed(NH_UNUSED void **state) {
    const char *snapshot, *text;
    make_partitioned();
    execute("BEGIN; TRUNCATE p2");
    nh_connection *holder = connect_with((nh_options){0});
    assert_ok(driver->open_snapshot(holder, &test_arena, &snapshot, &test_error));
    execute("COMMIT");
    nh_status status = read_as_text(database, count_in_range(snapshot, (const char *[]){"(0,0)", "(9,0)"}), &text);
    driver->close(holder);
    assert_fails(status, "TABLE_CHANGED");
}

static void parameters_are_found_only_outside_quotes(NH_UNUSED void **state) {
    const nh_type *type = nh_type_of(NH_STRING);
    const char *name = "text", *text;
    nh_query_request request = {.sql = {"SELECT concat($1::text, '$1''\\', E'\\'$1', $a$'$1$a$, /* ' /* $1 */ \" */ "
                                        "$$$2$$, $2::int, a$1, \"'$1\", $1)"
                                        " FROM (SELECT 1 AS a$1, 2 AS \"'$1\") t -- '",
                                        (const char *[]){"'\\$2", NULL}, 2},
                                .types = &type,
                                .names = &name,
                                .column_count = 1,
                                .batch_rows = 1};
    assert_ok(read_as_text(database, request, &text));
    assert_string_equal(text, "'\\$2$1'\\'$1'$1$212'\\$2 ");
}

static void rows_may_have_no_columns(NH_UNUSED void **state) {
    const char *text;
    nh_query_request request = {.sql.text = "SELECT FROM generate_series(1, 3)", .batch_rows = 2};
    assert_ok(read_as_text(database, request, &text));
    assert_string_equal(text, "   ");
}

static nh_status lose_patience(void *calls, nh_error *err) {
    return ++*(int *)calls < 4 ? NH_OK : nh_fail(err, "CANCELLED", "enough");
}

static void stopping_early_leaves_the_connection_usable(NH_UNUSED void **state) {
    nh_query_request request = {.sql.text = "SELECT generate_series(1, 1e15::int8)", .batch_rows = 2};
    nh_reader *reader;
    nh_batch batch;
    assert_ok(driver->open_reader(database, &request, &reader, &test_error));
    assert_ok(reader->next(reader, &test_arena, &batch, &test_error));
    reader->close(reader);
    assert_true(driver->is_usable(database));

    int calls = 0;
    const char *text;
    request.sql.text = "SELECT pg_sleep(600)";
    driver->set_patience(database, (nh_patience){lose_patience, &calls});
    assert_fails(read_as_text(database, request, &text), "CANCELLED");
    calls = 0;
    const PGresult *result;
    assert_fails(nh_pg_ask(nh_pg_of(database), (nh_pg_step){.sql = request.sql}, &test_arena, &result, &test_error),
                 "CANCELLED");
    driver->set_patience(database, (nh_patience){0});
    assert_true(driver->is_usable(database));
}

static void failures_have_their_conditions(NH_UNUSED void **state) {
    static const char *const cases[][3] = {
        {"TABLE missing", "TABLE_OR_VIEW_NOT_FOUND", "\"missing\""},
        {"SELECT 1 / (9000 - i) FROM generate_series(1, 9000) i", "WAREHOUSE_RAISED", "division by zero"},
        {"SELECT nextval('counter')", "INSUFFICIENT_PERMISSIONS", "read-only"},
        {"SELECT CASE WHEN i = 9000 THEN pg_terminate_backend(pg_backend_pid()) END FROM generate_series(1, 90000) i",
         "WAREHOUSE_CONNECTION_LOST", "administrator command"},
    };
    execute("CREATE SEQUENCE counter");
    nh_connection *connection = connect_with((nh_options){0});
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        const char *text;
        assert_true(driver->is_usable(connection));
        assert_fails(read_as_text(connection, (nh_query_request){.sql.text = cases[i][0], .batch_rows = 99}, &text),
                     cases[i][1]);
        assert_message_has(cases[i][2]);
    }
    assert_false(driver->is_usable(connection));
    driver->close(connection);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_exactly_or_ignoring_case),
        cmocka_unit_test(sizes_are_sane_with_or_without_statistics),
        cmocka_unit_test(a_range_has_the_snapshots_rows_or_fails),
        cmocka_unit_test(a_change_begun_before_the_snapshot_is_noticed),
        cmocka_unit_test(parameters_are_found_only_outside_quotes),
        cmocka_unit_test(rows_may_have_no_columns),
        cmocka_unit_test(stopping_early_leaves_the_connection_usable),
        cmocka_unit_test(failures_have_their_conditions),
    };
    return cmocka_run_group_tests(tests, create_database, drop_database);
}
