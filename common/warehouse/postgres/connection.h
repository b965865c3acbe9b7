/* connection.h: a connection to PostgreSQL and the statements on it. Nothing here blocks without asking the
 * connection's patience. All state is set for one transaction and statements have no names, so a pooler may stand
 * between. After any failure, call nh_pg_rollback. */
#pragma once
#include "warehouse/postgres/libpq.h"
#include "warehouse/warehouse.h"

typedef struct {
    nh_connection base;
    PGconn *pq; /* Never blocks. */
    nh_patience patience;
    int64_t asked_ms; /* When the patience was last asked. */
    bool abandoned;   /* The server did not answer a cancel, so it can only be closed. */
} nh_pg;

static inline nh_pg *nh_pg_of(nh_connection *connection) { return (nh_pg *)connection; }

/* A SELECT that sets, for this transaction, what our SQL and our parsing of text rely on. */
extern const char nh_pg_settings[];
/* Starts a transaction with those settings. `mode` follows BEGIN, as "READ WRITE" does. */
NH_MUST_USE nh_status nh_pg_begin(nh_pg *pg, const char *mode, nh_error *err);
/* Cancels what is running, ends a COPY, and rolls back if a transaction is open. It asks no patience and gives up
 * after a few seconds. */
void nh_pg_rollback(nh_pg *pg);

/* Runs one statement to its end, or to the start of its COPY. Its result, in text, is cleared with the arena. `arena`
 * and `out` may both be NULL. */
NH_MUST_USE nh_status nh_pg_run(nh_pg *pg, nh_sql_text sql, nh_arena *arena, const PGresult **out, nh_error *err);
/* The same for statements separated by semicolons, in one round trip. The result is the last one's. */
NH_MUST_USE nh_status nh_pg_run_script(nh_pg *pg, const char *script, nh_arena *arena, const PGresult **out,
                                       nh_error *err);
/* Waits for the end of what was sent, as after putCopyEnd. Results are as for nh_pg_run. */
NH_MUST_USE nh_status nh_pg_finish(nh_pg *pg, nh_arena *arena, const PGresult **out, nh_error *err);

typedef struct {
    nh_sql_text sql;
    bool only_describe;     /* It is not run, and its result has its columns and no rows. */
    const PGresult *result; /* Filled in. */
} nh_pg_step;

/* Runs statements in one round trip, as one transaction unless they say otherwise. */
NH_MUST_USE nh_status nh_pg_run_steps(nh_pg *pg, nh_pg_step *steps, size_t count, nh_arena *arena, nh_error *err);
/* One step as a read-only transaction of its own, in one round trip. Needs no rollback. */
NH_MUST_USE nh_status nh_pg_ask(nh_pg *pg, nh_pg_step step, nh_arena *arena, const PGresult **out, nh_error *err);

/* Asks the patience, if it is time to. */
NH_MUST_USE nh_status nh_pg_be_patient(nh_pg *pg, nh_error *err);
/* Waits until all that libpq holds has been sent. */
NH_MUST_USE nh_status nh_pg_flush(nh_pg *pg, nh_error *err);
/* Waits a while for more to arrive. */
NH_MUST_USE nh_status nh_pg_receive(nh_pg *pg, nh_error *err);
/* The next result, which the caller clears, or NULL after the last. An error from the server is a result. */
NH_MUST_USE nh_status nh_pg_next_result(nh_pg *pg, PGresult **out, nh_error *err);

/* Calls run(context) on a thread of its own, for libpq's calls that block. If patience runs out first, this fails and
 * that thread calls discard(context) when it is done; so it does, at once, if the thread cannot start. */
NH_MUST_USE nh_status nh_pg_aside(void (*run)(void *), void (*discard)(void *), void *context, nh_patience patience,
                                  nh_error *err);

/* SQL raises an error of its own by casting its message to a type. One that starts with this is UNREADABLE_VALUE. */
#define NH_PG_UNREADABLE "cannot read: "

/* Fills in the error from a failed result or, with NULL, from the connection after a call of libpq failed. */
void nh_pg_set_error(const nh_pg *pg, const PGresult *result, nh_error *err);
#define nh_pg_fail(...) (nh_pg_set_error(__VA_ARGS__), NH_FAILED)
/* The same for a connection that could not be made. */
void nh_pg_set_connect_error(const PGconn *pq, nh_error *err);

/* These append SQL, quoted whatever it holds. */
void nh_pg_put_identifier(nh_bytes *sql, const char *name);
void nh_pg_put_table_name(nh_bytes *sql, nh_table_name name);
void nh_pg_put_literal(nh_bytes *sql, const char *text);
void nh_pg_put_from(nh_bytes *sql, const nh_table *table); /* A FROM clause, after a space. */

/* The text with its parameters as literals, for COPY, which takes none. */
void nh_pg_put_inlined(nh_bytes *sql, nh_sql_text statement);

static inline bool nh_pg_is_true(const PGresult *result, int row, int column) {
    return *nh_pq.getvalue(result, row, column) == 't';
}
static inline const char *nh_pg_text_or_null(const PGresult *result, int row, int column) {
    return nh_pq.getisnull(result, row, column) ? NULL : nh_pq.getvalue(result, row, column);
}
