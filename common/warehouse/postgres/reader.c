/* reader.c: streams a query's rows by binary COPY, which costs us less than half of what libpq's single-row mode does.
 * COPY names no types, so the query is described first, in the transaction that holds its locks. */
#include "warehouse/postgres/decode.h"
#include "warehouse/postgres/driver.h"
#include <poll.h>
#include <time.h>

/* A batch ends early once it has this many bytes. */
enum { BATCH_BYTES = 4 << 20, COPY_HEADER_BYTES = 19 };

typedef struct {
    nh_reader base;
    nh_pg *pg;
    nh_query_request request;
    nh_arena arena;
    nh_bytes rows;       /* Those of one batch, as they came. */
    nh_pg_field *fields; /* batch_rows for each column. */
    bool has_header, ended;
} copy_reader;

/* A snapshot does not protect against TRUNCATE, a rewrite that moves rows between blocks, or a name or partition that
 * changes hands. This finds a locked table whose catalog rows in the snapshot are not the current ones, which functions
 * give. Once locked, it cannot change. OFFSET keeps the server from hashing a whole catalog. */
// clang-format off
static const char changed_table[] =
    "WITH held AS MATERIALIZED (SELECT relation FROM pg_locks"
    "  WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384)"
    " SELECT relation::regclass FROM held, pg_identify_object('pg_class'::regclass, relation, 0) now"
    " WHERE now.type IN ('table', 'materialized view') AND CASE"
    /* A partition that has been added does no harm while it is empty. */
    " WHEN NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = relation OFFSET 0)"
    "  AND EXISTS (SELECT FROM pg_partition_ancestors(relation) WHERE relid <> relation AND relid IN (TABLE held))"
    "  THEN pg_relation_size(relation) > 0"
    " WHEN NOT EXISTS (SELECT FROM pg_class WHERE oid = relation"
    "  AND relfilenode = coalesce(pg_relation_filenode(oid), 0)"
    "  AND quote_ident(relname) = now.name AND relnamespace::regnamespace::text = now.schema OFFSET 0) THEN true"
    /* One has been taken away if a later transaction, whose id must be widened to ask, deleted its link. */
    " ELSE EXISTS (SELECT FROM pg_inherits, int8(pg_snapshot_xmin(pg_current_snapshot())::text::numeric) oldest,"
    "  int8and(xmax::text::int8 - oldest, 4294967295) later WHERE inhparent = relation AND xmax::text <> '0'"
    "  AND CASE WHEN later < 2147483648 THEN pg_xact_status((oldest + later)::text::xid8) = 'committed' END OFFSET 0)"
    " END LIMIT 1";
// clang-format on

/* Whether any transaction that writes was running when the snapshot was taken, or has begun since. */
static const char any_writer[] = "SELECT pg_catalog.age(pg_snapshot_xmin(pg_current_snapshot())::xid) <> 0";

/* On a new connection the search takes as long as logging in did, so it is made only if there has been a writer. */
static nh_status check_tables(copy_reader *self, nh_error *err) {
    nh_pg_step steps[] = {
        {.sql.text = "SET LOCAL jit = off"}, {.sql.text = changed_table}, {.sql.text = "SET LOCAL jit = DEFAULT"}};
    NH_TRY(nh_pg_run_steps(self->pg, steps, NH_COUNT_OF(steps), &self->arena, err));
    if (nh_pq.ntuples(steps[1].result) > 0)
        return nh_fail(err, "TABLE_CHANGED", "table %s was emptied, rewritten or replaced while the job read it",
                       nh_pq.getvalue(steps[1].result, 0, 0));
    return NH_OK;
}

static nh_status check_columns(const nh_query_request *request, const PGresult *described, nh_error *err) {
    if (request->column_count > 0 && (size_t)nh_pq.nfields(described) != request->column_count)
        return nh_fail(err, "WAREHOUSE_RAISED", "a query gives %d columns, not %zu", nh_pq.nfields(described),
                       request->column_count);
    for (size_t i = 0; i < request->column_count; i++)
        if (!nh_pg_can_decode(nh_pq.ftype(described, (int)i), request->types[i]))
            return nh_fail(err, "WAREHOUSE_RAISED", "column \"%s\" is not of type %s; its table may have been altered",
                           request->names[i], nh_type_label(request->types[i]).text);
    return NH_OK;
}

/* The query, with its parameters, between two pieces of text. */
static nh_status wrap(copy_reader *self, const char *before, nh_sql_text query, const char *after, const char **out,
                      nh_error *err) {
    nh_bytes sql = {0};
    nh_bytes_put(&sql, before);
    nh_pg_put_inlined(&sql, query);
    nh_bytes_put(&sql, after);
    return nh_bytes_finish(&sql, &self->arena, out, err);
}

static nh_status write_import(copy_reader *self, const char **out, nh_error *err) {
    nh_bytes sql = {0};
    nh_bytes_put(&sql, "SET TRANSACTION SNAPSHOT ");
    nh_pg_put_literal(&sql, self->request.snapshot);
    return nh_bytes_finish(&sql, &self->arena, out, err);
}

static nh_status start(copy_reader *self, nh_error *err) {
    enum { BEGIN, IMPORT, SETTINGS, SCANS, NO_JIT, DESCRIBE, WRITERS, JIT, STEP_COUNT };
    const nh_query_request *request = &self->request;
    /* A task that runs again should meet rows in the same order, and ranges are parallel already. */
    const char *scans = request->is_range ? "SELECT set_config('synchronize_seqscans', 'off', true),"
                                            " set_config('max_parallel_workers_per_gather', '0', true)"
                                          : "SET LOCAL synchronize_seqscans = off";
    nh_pg_step steps[STEP_COUNT] = {[BEGIN].sql.text = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
                                    [IMPORT].sql.text = "",
                                    [SETTINGS].sql.text = nh_pg_settings,
                                    [SCANS].sql.text = scans,
                                    [NO_JIT].sql.text = "SET LOCAL jit = off",
                                    [WRITERS].sql.text = any_writer,
                                    [JIT].sql.text = "SET LOCAL jit = DEFAULT"};
    if (request->snapshot && *request->snapshot)
        NH_TRY(write_import(self, &steps[IMPORT].sql.text, err));
    /* It is planned too, since only that locks partitions. */
    nh_sql_text described = request->outline.text ? request->outline : request->sql;
    NH_TRY(wrap(self, "SELECT * FROM (", described, "\n) AS described LIMIT 0", &steps[DESCRIBE].sql.text, err));
    if (nh_pg_run_steps(self->pg, steps, STEP_COUNT, &self->arena, err) != NH_OK) {
        if (!steps[IMPORT].result && nh_error_is(err, "WAREHOUSE_RAISED"))
            return nh_fail(err, "WAREHOUSE_CONNECTION_LOST", "the connection that held the job's snapshot has ended");
        return NH_FAILED;
    }
    if (nh_pg_is_true(steps[WRITERS].result, 0, 0))
        NH_TRY(check_tables(self, err));
    NH_TRY(check_columns(request, steps[DESCRIBE].result, err));
    nh_sql_text copy = {0};
    NH_TRY(wrap(self, "COPY (", request->sql, "\n) TO STDOUT (FORMAT binary)", &copy.text, err));
    NH_TAKE(&self->arena, self->fields, request->column_count * request->batch_rows, err);
    return nh_pg_run(self->pg, copy, NULL, NULL, err);
}

static nh_status fail_malformed(nh_error *err) {
    return nh_fail(err, "WAREHOUSE_ERROR", "PostgreSQL sent a malformed row");
}

/* Being woken for each of the server's 8 KB writes costs both ends more than decoding them does. So once rows are
 * flowing, a reader that has caught up lets some gather. */
static nh_status receive_more(copy_reader *self, nh_error *err) {
    enum { FLOWING_BYTES = 256 << 10, GATHER_NS = 500000 };
    struct pollfd socket = {.fd = nh_pq.socket(self->pg->pq), .events = POLLIN};
    if (self->base.bytes_read > FLOWING_BYTES && poll(&socket, 1, 0) == 0)
        nanosleep(&(struct timespec){.tv_nsec = GATHER_NS}, NULL);
    return nh_pg_receive(self->pg, err);
}

/* Appends the next message, which is one row, or else ends the COPY. */
static nh_status receive_row(copy_reader *self, nh_error *err) {
    char *message;
    int size;
    while ((size = nh_pq.getCopyData(self->pg->pq, &message, 1)) == 0)
        NH_TRY(receive_more(self, err));
    if (size < 0) {
        self->ended = true;
        return size == -1 ? nh_pg_finish(self->pg, NULL, NULL, err) : nh_pg_fail(self->pg, NULL, err);
    }
    nh_bytes_append(&self->rows, message, (size_t)size);
    nh_pq.freemem(message);
    return NH_UNLIKELY(self->rows.failed) ? nh_bytes_check(&self->rows, err) : NH_OK;
}

static bool find_fields(copy_reader *self, size_t offset, size_t row) {
    const char *bytes = self->rows.data;
    size_t end = self->rows.size, stride = self->request.batch_rows;
    nh_pg_field *field = self->fields + row;
    for (size_t left = self->request.column_count; left > 0; left--, field += stride)
        if (NH_UNLIKELY(!nh_pg_take_field(bytes, &offset, end, field)))
            return false;
    return true;
}

static nh_status receive_batch(copy_reader *self, size_t *count, nh_error *err) {
    self->rows.size = 0;
    while (!self->ended && *count < self->request.batch_rows && self->rows.size < BATCH_BYTES) {
        size_t offset = self->rows.size + (self->has_header ? 0 : COPY_HEADER_BYTES);
        NH_TRY(receive_row(self, err));
        self->has_header = true;
        /* A row starts with its number of fields, and the trailer with -1. */
        if (offset + sizeof(int16_t) > self->rows.size || nh_pg_load16(self->rows.data + offset) < 0)
            continue;
        if (!find_fields(self, offset + sizeof(int16_t), (*count)++))
            return fail_malformed(err);
    }
    self->base.bytes_read += self->rows.size;
    return NH_OK;
}

static nh_status next_batch(nh_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    copy_reader *self = (copy_reader *)reader;
    const nh_query_request *request = &self->request;
    size_t count = 0;
    NH_TRY(receive_batch(self, &count, err));
    NH_TRY(nh_batch_new(scratch, request->column_count, count, out, err));
    for (size_t i = 0; i < request->column_count; i++) {
        nh_pg_values values = {self->rows.data, self->fields + i * request->batch_rows, count, request->names[i],
                               scratch};
        NH_TRY(nh_pg_decode(&values, request->types[i], &out->columns[i], err));
    }
    return NH_OK;
}

static void close_reader(nh_reader *reader) {
    copy_reader *self = (copy_reader *)reader;
    nh_pg_rollback(self->pg);
    nh_bytes_free(&self->rows);
    nh_arena_free(&self->arena);
    nh_free(self);
}

nh_status nh_pg_open_reader(nh_connection *connection, const nh_query_request *request, nh_reader **out,
                            nh_error *err) {
    copy_reader *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (copy_reader){.base = {.next = next_batch, .close = close_reader},
                          .pg = nh_pg_of(connection),
                          .request = *request,
                          .arena = nh_arena_empty(request->budget),
                          .rows.budget = request->budget};
    if (start(self, err) != NH_OK) {
        close_reader(&self->base);
        return NH_FAILED;
    }
    *out = &self->base;
    return NH_OK;
}
