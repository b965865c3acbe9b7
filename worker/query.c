/* query.c: reads the rows of a warehouse's query, or of the task's range of it. */
#include "worker/query.h"
#include "worker/connections.h"
#include "worker/pipeline.h"

typedef struct {
    nh_reader reader;
    nh_task_host *host;
    const nh_query *query;
    nh_arena arena;
    nh_query_request request;
    nh_connection *connection;
    nh_reader *rows;
} query_reader;

static nh_status check_cancelled(void *host, nh_error *err) {
    return nh_check_cancelled(&(nh_task){.host = host}, err);
}

static nh_status add_bounds(query_reader *self, const nh_task_spec *spec, nh_error *err) {
    const nh_query *query = self->query;
    size_t count = query->sql.parameter_count;
    const char **parameters;
    NH_TAKE(&self->arena, parameters, count + 2, err);
    nh_copy(parameters, query->sql.parameters, count * sizeof *parameters);
    uint64_t end = nh_min(spec->end, query->bound_count - 1);
    parameters[count] = query->bounds[spec->first];
    parameters[count + 1] = query->bounds[end];
    self->request.sql = (nh_sql_text){query->sql.text, parameters, count + 2};
    self->request.is_range = end - spec->first < query->bound_count - 1;
    return NH_OK;
}

static nh_status make_request(query_reader *self, const nh_task_spec *spec, nh_error *err) {
    const nh_query *query = self->query;
    const char **names;
    const nh_type **types;
    NH_TAKE(&self->arena, names, query->columns.count, err);
    NH_TAKE(&self->arena, types, query->columns.count, err);
    for (size_t i = 0; i < query->columns.count; i++) {
        names[i] = query->columns.items[i].name;
        types[i] = query->columns.items[i].type;
    }
    self->request = (nh_query_request){.sql = query->sql,
                                       .outline = query->outline,
                                       .snapshot = query->snapshot,
                                       .types = types,
                                       .names = names,
                                       .column_count = query->columns.count,
                                       .batch_rows = spec->batch_rows,
                                       .budget = self->host->task_budget};
    return query->bound_count > 0 ? add_bounds(self, spec, err) : NH_OK;
}

static nh_status next_rows(nh_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    nh_reader *rows = ((query_reader *)reader)->rows;
    NH_TRY(rows->next(rows, scratch, out, err));
    reader->bytes_read = rows->bytes_read;
    return NH_OK;
}

static void close_reader(nh_reader *reader) {
    query_reader *self = (query_reader *)reader;
    if (self->rows)
        self->rows->close(self->rows);
    if (self->connection)
        nh_connections_give_back(self->host->connections, self->query->login, self->connection);
    nh_arena_free(&self->arena);
    nh_free(self);
}

static nh_status start(query_reader *self, const nh_task_spec *spec, nh_error *err) {
    nh_connection *connection;
    nh_reader *rows;
    NH_TRY(make_request(self, spec, err));
    NH_TRY(nh_connections_take(self->host->connections, self->query->login, (nh_patience){check_cancelled, self->host},
                               &connection, err));
    self->connection = connection;
    NH_TRY(connection->driver->open_reader(connection, &self->request, &rows, err));
    self->rows = rows;
    return NH_OK;
}

nh_status nh_query_open(nh_task_host *host, const nh_task_spec *spec, const nh_query *query, nh_reader **out,
                        nh_error *err) {
    if (host->open_query)
        return host->open_query(host, query, spec->batch_rows, out, err);
    query_reader *self = nh_allocate(host->task_budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (query_reader){.reader = {.next = next_rows, .close = close_reader},
                           .host = host,
                           .query = query,
                           .arena = nh_arena_empty(host->task_budget)};
    if (start(self, spec, err) != NH_OK) {
        close_reader(&self->reader);
        return NH_FAILED;
    }
    *out = &self->reader;
    return NH_OK;
}

static nh_status push_batches(nh_task *task, nh_reader *reader, nh_consumer *out, nh_error *err) {
    uint64_t counted = 0;
    nh_batch batch = {.row_count = 1};
    while (!out->satisfied && batch.row_count > 0) {
        nh_arena_mark mark = nh_arena_here(&task->scratch);
        NH_TRY(nh_read_batch(task, reader, &counted, &batch, err));
        NH_TRY(nh_push(task, out, &batch, err));
        nh_arena_rewind(&task->scratch, mark);
    }
    return NH_OK;
}

nh_status nh_run_query(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    nh_reader *reader;
    NH_TRY(nh_query_open(task->host, task->spec, &node->query, &reader, err));
    nh_status status = push_batches(task, reader, out, err);
    reader->close(reader);
    return status;
}
