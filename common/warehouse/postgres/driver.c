/* driver.c: the PostgreSQL driver's table, and snapshots. */
#include "warehouse/postgres/driver.h"
#include "warehouse/postgres/target.h"
#include <inttypes.h>
#include <poll.h>

static bool is_usable(nh_connection *connection) {
    nh_pg *pg = nh_pg_of(connection);
    /* A server speaks to an idle connection only to end it. */
    struct pollfd socket = {.fd = nh_pq.socket(pg->pq), .events = POLLIN};
    return !pg->abandoned && nh_pq.transactionStatus(pg->pq) == PQTRANS_IDLE &&
           nh_pq.pipelineStatus(pg->pq) == PQ_PIPELINE_OFF && poll(&socket, 1, 0) == 0;
}

static void set_patience(nh_connection *connection, nh_patience patience) { nh_pg_of(connection)->patience = patience; }

static void close_connection(nh_connection *connection) {
    nh_pg *pg = nh_pg_of(connection);
    nh_pg_rollback(pg);
    nh_pq.finish(pg->pq);
    nh_free(pg);
}

/* It locks no table. A lock held here would make a waiting ALTER block our own readers, for ever; instead each reader
 * checks that its tables are still the snapshot's. */
static nh_status export_snapshot(nh_pg *pg, nh_arena *arena, const char **out, nh_error *err) {
    nh_pg_step steps[] = {{.sql.text = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"},
                          {.sql.text = nh_pg_settings},
                          {.sql.text = "SELECT pg_catalog.pg_export_snapshot()"}};
    NH_TRY(nh_pg_run_steps(pg, steps, NH_COUNT_OF(steps), arena, err));
    *out = nh_pq.getvalue(steps[2].result, 0, 0);
    return NH_OK;
}

static nh_status open_snapshot(nh_connection *connection, nh_arena *arena, const char **out, nh_error *err) {
    nh_status status = export_snapshot(nh_pg_of(connection), arena, out, err);
    if (status != NH_OK)
        nh_pg_rollback(nh_pg_of(connection));
    return status;
}

static void close_snapshot(nh_connection *connection) { nh_pg_rollback(nh_pg_of(connection)); }

static nh_status divide(nh_arena *arena, const nh_table *table, size_t count, const char *const **out, nh_error *err) {
    const char **bounds;
    NH_NEW(arena, bounds, count + 1, err);
    for (size_t i = 0; i <= count; i++) {
        /* No block has the last number. */
        uint64_t block = i == count ? UINT32_MAX : table->blocks * i / count;
        bounds[i] = nh_arena_printf(arena, "(%" PRIu64 ",0)", block);
        NH_TRY(nh_check_allocated(bounds[i], err));
    }
    *out = bounds;
    return NH_OK;
}

const nh_driver nh_postgres_driver = {
    .name = "postgres",
    .schemes = "postgresql postgres jdbc:postgresql",
    .identity = (const char *const[]){"host", "hostaddr", "port", "dbname", "user", "options", NULL},
    .connect = nh_pg_connect,
    .login = nh_pg_login,
    .join = nh_pg_join,
    .forget_environment = nh_pg_forget_environment,
    .is_usable = is_usable,
    .set_patience = set_patience,
    .close = close_connection,
    .current_database = nh_pg_current_database,
    .list_databases = nh_pg_list_databases,
    .list_tables = nh_pg_list_tables,
    .describe = nh_pg_describe,
    .describe_query = nh_pg_describe_query,
    .settle = nh_pg_settle,
    .estimate = nh_pg_estimate,
    .open_snapshot = open_snapshot,
    .close_snapshot = close_snapshot,
    .divide = divide,
    .writes = &nh_pg_writes,
    .open_reader = nh_pg_open_reader,
};
