#include "data/print.h"
#include "database.h"
#include "support/random.h"

/* A table of one column, with the value and a null. */
static nh_table *table_with(const char *type, const char *value) {
    execute(
        text_of("DROP TABLE IF EXISTS t; CREATE TABLE t (\"v$1\" %s); INSERT INTO t VALUES (%s), (NULL)", type, value));
    return describe("t");
}

static void assert_reads(const nh_table *table, const char *type, const char *shown) {
    const char *text;
    assert_string_equal(nh_type_label(table->columns[0].type).text, type);
    assert_ok(read_as_text(database, request_for(table), &text));
    assert_string_equal(text, text_of("%s NULL ", shown));
}

static void assert_unreadable(const nh_table *table) {
    const char *text;
    assert_fails(read_as_text(database, request_for(table), &text), "UNREADABLE_VALUE");
    assert_message_has("column \"v");
    assert_true(database->driver->is_usable(database));
}

static nh_table *settled(const nh_table *table) {
    nh_table *out;
    assert_ok(nh_postgres_driver.settle(database, &test_arena, table, &out, &test_error));
    assert_false(out->columns[0].reading_may_raise);
    return out;
}

static void every_type_is_read(NH_UNUSED void **state) {
    static const char *const cases[][4] = {
        {"boolean", "true", "boolean", "true"},
        {"smallint", "-32768", "smallint", "-32768"},
        {"integer", "-7", "int", "-7"},
        {"bigint", "9223372036854775807", "bigint", "9223372036854775807"},
        {"real", "0.1", "float", "0.1"},
        {"float8", "'NaN'", "double", "NaN"},
        {"numeric(12,3)", "-10000.05", "decimal(12,3)", "-10000.050"},
        {"numeric(5,-2)", "1234567", "decimal(7,0)", "1234600"},
        {"numeric(2,5)", "0.00012", "decimal(5,5)", "0.00012"},
        {"numeric(60,4)", "1.5", "decimal(38,4)", "1.5000"},
        {"numeric", "1.5", "decimal(38,18)", "1.500000000000000000"},
        {"text", "'żółw and more'", "string", "żółw and more"},
        {"varchar(5)", "'a '", "string", "a "},
        {"char(4)", "'ab'", "string", "ab  "},
        {"name", "'n'", "string", "n"},
        {"bytea", "'\\x00ff'", "binary", "[00 FF]"},
        {"uuid", "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'", "string", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
        {"json", "'{\"a\":1}'", "string", "{\"a\":1}"},
        {"jsonb", "'{\"a\":1}'", "string", "{\"a\": 1}"},
        {"date", "'0044-03-15 BC'", "date", "-0043-03-15"},
        {"date", "'infinity'", "date", "+5881580-07-11"},
        {"timestamp", "'1999-12-31 23:59:59.999999'", "timestamp_ntz", "1999-12-31 23:59:59.999999"},
        {"timestamp", "'infinity'", "timestamp_ntz", "+294247-01-10 04:00:54.775807"},
        {"timestamptz", "'2024-01-01 00:00+01'", "timestamp", "2023-12-31 23:00:00"},
        {"time", "'12:34:56.5'", "timestamp_ntz", "1970-01-01 12:34:56.5"},
        {"timetz", "'12:00+02'", "string", "12:00:00+02"},
        {"interval", "'1 day -1 hour'", "interval day to second", "INTERVAL '0 23:00:00' DAY TO SECOND"},
        {"interval year to month", "'14 months'", "interval year to month", "INTERVAL '1-2' YEAR TO MONTH"},
        {"money", "1.5", "string", "$1.50"},
        {"oid", "4294967295", "decimal(20,0)", "4294967295"},
        {"inet", "'10.0.0.1'", "string", "10.0.0.1"},
        {"int4range", "'[1,3]'", "string", "[1,4)"},
        {"point", "'(1,2)'", "string", "(1,2)"},
        {"pair", "(1, NULL)", "string", "(1,)"},
        {"mood", "'ok'", "string", "ok"},
        {"temper", "'ok'", "string", "ok"},
        {"cheap", "1.5", "decimal(6,2)", "1.50"},
        {"prices", "'{1.5,NULL}'", "array<decimal(6,2)>", "[1.50, NULL]"},
        {"cheap[]", "'{1.5}'", "array<decimal(6,2)>", "[1.50]"},
        {"prices[]", "'{\"{1}\"}'", "array<string>", "[{1.00}]"},
        {"int[]", "'[-3:-1]={1,NULL,3}'", "array<int>", "[1, NULL, 3]"},
        {"int[]", "'{}'", "array<int>", "[]"},
        {"int[][]", "'{{1},{2}}'", "string", "{{1},{2}}"},
        {"varchar(9)[]", "'{a,\"NULL\",\"\"}'", "array<string>", "[a, NULL, ]"},
        {"char(2)[]", "'{a,NULL}'", "array<string>", "[a , NULL]"},
        {"mood[]", "'{sad}'", "array<string>", "[sad]"},
        {"pair[]", "'{\"(1,2)\"}'", "array<string>", "[(1,2)]"},
        {"box[]", "'{(1,1),(0,0)}'", "array<string>", "[(1,1),(0,0)]"},
        {"time[]", "'{01:00}'", "array<timestamp_ntz>", "[1970-01-01 01:00:00]"},
        {"numeric[]", "'{2}'", "array<decimal(38,18)>", "[2.000000000000000000]"},
        {"int2vector", "'1 2'", "string", "1 2"},
    };
    execute("CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN temper AS mood; CREATE TYPE pair AS (a int, b int);"
            "CREATE DOMAIN price AS numeric(6,2); CREATE DOMAIN cheap AS price; CREATE DOMAIN prices AS cheap[]");
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        assert_reads(table_with(cases[i][0], cases[i][1]), cases[i][2], cases[i][3]);
        nh_table *query;
        assert_ok(nh_postgres_driver.describe_query(database, &test_arena, "TABLE t -- all", &query, &test_error));
        if (!strstr(cases[i][0], "[][]"))
            assert_reads(query, cases[i][2], cases[i][3]);
    }
    const nh_table_column *mood = table_with("mood", "'ok'")->columns;
    assert_int_equal(mood->storage, NH_STORED_LABEL);
    assert_int_equal(mood->label_count, 2);
    assert_string_equal(mood->labels[1], "ok");
}

static void what_does_not_fit_raises_until_settled(NH_UNUSED void **state) {
    static const char *const cases[][4] = {
        {"numeric", "1e-20", "decimal(38,20)", "0.00000000000000000001"},
        {"numeric", "-1e30", "decimal(38,7)", "-1000000000000000000000000000000.0000000"},
        {"numeric[]", "'{1e37,NULL}'", "array<decimal(38,0)>", "[10000000000000000000000000000000000000, NULL]"},
        {"interval", "'1 year 2 days'", "string", "1 year 2 days"},
        {"interval[]", "'{1 mon}'", "array<string>", "[1 mon]"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        nh_table *table = table_with(cases[i][0], cases[i][1]);
        assert_true(table->columns[0].reading_may_raise);
        assert_unreadable(table);
        assert_reads(settled(table), cases[i][2], cases[i][3]);
    }
}

static void what_no_type_holds_names_its_column(NH_UNUSED void **state) {
    static const char *const cases[][2] = {
        {"numeric", "1e40"},      {"numeric", "'Infinity'"}, {"numeric", "'NaN'"},           {"numeric(5,2)", "'NaN'"},
        {"int[]", "'{{1},{2}}'"}, {"time[]", "'{{01:00}}'"}, {"timestamp", "'294276-01-01'"}};
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        assert_unreadable(settled(table_with(cases[i][0], cases[i][1])));
    }
}

static nh_status read_value(const char *value, const nh_type *type, const char **out) {
    nh_query_request request = {
        .sql.text = text_of("SELECT %s", value), .types = &type, .names = &value, .column_count = 1, .batch_rows = 1};
    return read_as_text(database, request, out);
}

static void the_decoder_loses_no_digit(NH_UNUSED void **state) {
    const char *text;
    assert_ok(read_value("999.99000000", nh_type_decimal(5, 2), &text));
    assert_string_equal(text, "999.99 ");
    assert_fails(read_value("1000.0", nh_type_decimal(5, 2), &text), "WAREHOUSE_RAISED");
    assert_fails(read_value("0.001", nh_type_decimal(5, 2), &text), "WAREHOUSE_RAISED");
    assert_fails(read_value("1e-30", nh_type_decimal(5, 2), &text), "WAREHOUSE_RAISED");
    assert_fails(read_value("1e38", nh_type_decimal(38, 0), &text), "WAREHOUSE_RAISED");
    assert_fails(read_value("128::int2", nh_type_of(NH_INT8), &text), "WAREHOUSE_RAISED");
    assert_fails(read_value("1::int8", nh_type_of(NH_DOUBLE), &text), "WAREHOUSE_RAISED");
}

static void random_decimals_come_back(NH_UNUSED void **state) {
    uint64_t seed = 4;
    for (int round = 0; round < 150; round++) {
        int precision = 1 + (int)random_below(&seed, 38), scale = (int)random_below(&seed, (size_t)precision + 1);
        const char *values = "NULL", *expected = "NULL ", *text;
        for (int i = 0; i < 30; i++) {
            nh_int128 value = 0;
            for (size_t digits = random_below(&seed, (size_t)precision + 1); digits > 0; digits--)
                value = value * 10 + (random_below(&seed, 2) ? 0 : random_below(&seed, 10));
            char printed[NH_PRINT_BYTES];
            int size = (int)nh_print_decimal(i % 2 ? value : -value, scale, printed);
            values = text_of("%s,%.*s", values, size, printed);
            expected = text_of("%s%.*s ", expected, size, printed);
        }
        assert_ok(read_value(text_of("unnest('{%s}'::numeric[])", values), nh_type_decimal(precision, scale), &text));
        assert_string_equal(text, expected);
    }
}

/* The server's own text of each value is the reference. */
static void random_rows_come_back(NH_UNUSED void **state) {
    execute(
        "SELECT setseed(0.4); CREATE TABLE mixed AS SELECT"
        " CASE WHEN random() < 0.8 THEN ((random() - 0.5) * 9e18)::int8 END AS a,"
        " CASE WHEN random() < 0.8 THEN repeat(chr(33 + (random() ^ 9 * 9000)::int), (random() * 30)::int) END AS b,"
        " CASE WHEN random() < 0.8 THEN DATE '1000-01-01' + (random() * 3e6)::int END AS c,"
        " CASE WHEN random() < 0.8 THEN ARRAY(SELECT nullif(n % 3, 0) FROM generate_series(i, i + (random() * 5)::int "
        "- 1) n) END AS d"
        " FROM generate_series(1, 1000) i");
    const char *text;
    assert_ok(read_as_text(database, request_for(describe("mixed")), &text));
    assert_string_equal(text,
                        value_of("SELECT string_agg(concat_ws('|', coalesce(a::text, 'NULL'), coalesce(b, 'NULL'),"
                                 " coalesce(c::text, 'NULL'), coalesce('[' || array_to_string(d, ', ', 'NULL') || ']',"
                                 " 'NULL')) || ' ', '') FROM mixed"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(what_does_not_fit_raises_until_settled),
        cmocka_unit_test(what_no_type_holds_names_its_column),
        cmocka_unit_test(the_decoder_loses_no_digit),
        cmocka_unit_test(random_decimals_come_back),
        cmocka_unit_test(random_rows_come_back),
    };
    return cmocka_run_group_tests(tests, create_database, drop_database);
}
