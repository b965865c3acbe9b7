/* driver.h: the parts of the PostgreSQL driver. warehouse.h says what each does. */
#pragma once
#include "warehouse/postgres/connection.h"

extern const nh_driver nh_postgres_driver;

/* url.c: libpq's keywords for a URL and settings; of two with one name, the later counts. */
NH_MUST_USE nh_status nh_pg_keywords(nh_arena *arena, const char *url, nh_options settings, nh_options *out,
                                     nh_error *err);

/* Wipes and frees an array of PQconninfoOption. */
void nh_pg_free_keywords(void *options);

/* login.c */
nh_status nh_pg_connect(const char *url, nh_options settings, nh_patience patience, nh_connection **out, nh_error *err);
nh_status nh_pg_login(nh_connection *connection, nh_arena *arena, nh_options *out, nh_error *err);
nh_status nh_pg_join(nh_options login, nh_patience patience, nh_connection **out, nh_error *err);
void nh_pg_forget_environment(void);

/* catalog.c */
nh_status nh_pg_current_database(nh_connection *connection, nh_arena *arena, const char **out, nh_error *err);
nh_status nh_pg_list_databases(nh_connection *connection, nh_arena *arena, nh_catalog_entries *out, nh_error *err);
nh_status nh_pg_list_tables(nh_connection *connection, nh_arena *arena, const char *database, nh_catalog_entries *out,
                            nh_error *err);
nh_status nh_pg_describe(nh_connection *connection, nh_arena *arena, nh_table_name name, nh_table **out, nh_error *err);
nh_status nh_pg_describe_query(nh_connection *connection, nh_arena *arena, const char *query, nh_table **out,
                               nh_error *err);
nh_status nh_pg_estimate(nh_connection *connection, nh_sql_text sql, nh_sql_estimate *out, nh_error *err);

/* columns.c. `source` is a query that gives, for each column: its position, name, type, modifier, declared dimensions,
 * collation (null if unknown), whether it is never null, and comment. */
NH_MUST_USE nh_status nh_pg_describe_columns(nh_pg *pg, nh_arena *arena, nh_sql_text source, nh_table *table,
                                             nh_error *err);
nh_status nh_pg_settle(nh_connection *connection, nh_arena *arena, const nh_table *table, nh_table **out,
                       nh_error *err);

/* reader.c */
nh_status nh_pg_open_reader(nh_connection *connection, const nh_query_request *request, nh_reader **out, nh_error *err);
