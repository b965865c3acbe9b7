#include "database.h"
#include "data/print.h"
#include <stdlib.h>
#include <unistd.h>

nh_arena test_arena;
const char *database_url;
nh_connection *database;

const char *text_of(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    assert_ok(nh_arena_defer(&test_arena, free, text, &test_error));
    return text;
}

nh_connection *connect_with(nh_options settings) {
    nh_connection *connection;
    assert_ok(nh_postgres_driver.connect(database_url, settings, (nh_patience){0}, &connection, &test_error));
    return connection;
}

void execute(const char *script) { assert_ok(nh_pg_run_script(nh_pg_of(database), script, NULL, NULL, &test_error)); }

const char *value_of(const char *query) {
    const PGresult *result;
    assert_ok(nh_pg_run_script(nh_pg_of(database), query, &test_arena, &result, &test_error));
    return nh_pq.getvalue(result, 0, 0);
}

static void administer(const char *statement) {
    database_url = getenv("NH_TEST_POSTGRES");
    if (!database_url)
        fail_msg("these tests need a server: export NH_TEST_POSTGRES=$(deploy/postgres.sh start)");
    database = connect_with((nh_options){0});
    execute(statement);
    nh_postgres_driver.close(database);
}

int create_database(NH_UNUSED void **state) {
    administer(text_of("CREATE DATABASE unit_%d", getpid()));
    database_url = text_of("%.*s/unit_%d", (int)(strrchr(database_url, '/') - database_url), database_url, getpid());
    database = connect_with((nh_options){0});
    return 0;
}

int drop_database(NH_UNUSED void **state) {
    nh_postgres_driver.close(database);
    administer(text_of("DROP DATABASE unit_%d WITH (FORCE)", getpid()));
    nh_arena_free(&test_arena);
    return 0;
}

nh_table *describe(const char *name) {
    nh_table *table;
    assert_ok(nh_postgres_driver.describe(database, &test_arena, (nh_table_name){&name, 1}, &table, &test_error));
    assert_non_null(table);
    return table;
}

const char *select_from(const nh_table *table) {
    nh_bytes sql = {0};
    const char *text;
    for (size_t i = 0; i < table->column_count; i++) {
        nh_bytes_put(&sql, i ? ", " : "SELECT ");
        for (const char *next = table->columns[i].reading ? table->columns[i].reading : "$1"; *next; next++) {
            if (strncmp(next, "$1", 2) == 0) {
                nh_pg_put_identifier(&sql, table->columns[i].name);
                next++;
            } else {
                nh_bytes_append(&sql, next, 1);
            }
        }
    }
    nh_pg_put_from(&sql, table);
    assert_ok(nh_bytes_finish(&sql, &test_arena, &text, &test_error));
    return text;
}

nh_query_request request_for(const nh_table *table) {
    const nh_type **types = nh_arena_take_array(&test_arena, table->column_count, sizeof(void *), true);
    const char **names = nh_arena_take_array(&test_arena, table->column_count, sizeof(void *), true);
    for (size_t i = 0; i < table->column_count; i++) {
        types[i] = table->columns[i].type;
        names[i] = table->columns[i].name;
    }
    return (nh_query_request){.sql.text = select_from(table),
                              .types = types,
                              .names = names,
                              .column_count = table->column_count,
                              .batch_rows = 70};
}

static nh_status show_rows(nh_reader *reader, nh_bytes *text) {
    const nh_zone *zone;
    assert_ok(nh_zone_find("UTC", &zone, &test_error));
    for (nh_batch batch = {.row_count = 1}; batch.row_count > 0;) {
        NH_TRY(reader->next(reader, &test_arena, &batch, &test_error));
        for (size_t row = 0; row < batch.row_count; row++) {
            for (size_t i = 0; i < batch.column_count; i++) {
                nh_bytes_put(text, i ? "|" : "");
                nh_print_shown(&batch.columns[i], row, zone, text);
            }
            nh_bytes_put(text, " ");
        }
    }
    return NH_OK;
}

nh_status read_as_text(nh_connection *connection, nh_query_request request, const char **out) {
    nh_reader *reader;
    nh_bytes text = {0};
    nh_error ignored;
    NH_TRY(connection->driver->open_reader(connection, &request, &reader, &test_error));
    nh_status status = show_rows(reader, &text);
    reader->close(reader);
    assert_ok(nh_bytes_finish(&text, &test_arena, out, &ignored));
    return status;
}
