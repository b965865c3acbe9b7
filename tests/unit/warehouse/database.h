/* database.h: a database of the test program's own, on the server that NH_TEST_POSTGRES names. */
#pragma once
#include "support/test.h"
#include "warehouse/postgres/driver.h"

extern nh_arena test_arena;
extern const char *database_url;
extern nh_connection *database;

/* For cmocka_run_group_tests. */
int create_database(void **state);
int drop_database(void **state);

const char *text_of(const char *format, ...) NH_PRINTF(1, 2);
nh_connection *connect_with(nh_options settings);
void execute(const char *script);
/* The first value of the result, as text. */
const char *value_of(const char *query);
nh_table *describe(const char *name);
/* The query that reads every column of the table. */
const char *select_from(const nh_table *table);

/* The values as show() has them, with | between columns and a space after each row. */
nh_status read_as_text(nh_connection *connection, nh_query_request request, const char **out);
nh_query_request request_for(const nh_table *table);
