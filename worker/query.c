/* query.c: reads the rows of a warehouse's query, or of the task's range of it. */
#include "worker/connections.h"
#include "worker/pipeline.h"

static nh_status check_cancelled(void *task, nh_error *err) { return nh_check_cancelled(task, err); }

static nh_status add_bounds(nh_task *task, const nh_query *query, nh_query_request *request, nh_error *err) {
    size_t count = query->sql.parameter_count;
    const char **parameters;
    NH_TAKE(task->eval.arena, parameters, count + 2, err);
    nh_copy(parameters, query->sql.parameters, count * sizeof *parameters);
    uint64_t end = nh_min(task->spec->end, query->bound_count - 1);
    parameters[count] = query->bounds[task->spec->first];
    parameters[count + 1] = query->bounds[end];
    request->sql = (nh_sql_text){query->sql.text, parameters, count + 2};
    request->is_range = end - task->spec->first < query->bound_count - 1;
    return NH_OK;
}

static nh_status make_request(nh_task *task, const nh_query *query, nh_query_request *out, nh_error *err) {
    const char **names;
    NH_TAKE(task->eval.arena, names, query->columns.count, err);
    for (size_t i = 0; i < query->columns.count; i++)
        names[i] = query->columns.items[i].name;
    *out = (nh_query_request){.sql = query->sql,
                              .outline = query->outline,
                              .snapshot = query->snapshot,
                              .names = names,
                              .column_count = query->columns.count,
                              .batch_rows = task->spec->batch_rows,
                              .budget = task->host->task_budget};
    NH_TRY(nh_column_types(task, query->columns, &out->types, err));
    return query->bound_count > 0 ? add_bounds(task, query, out, err) : NH_OK;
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
    nh_query_request request;
    nh_connection *connection;
    nh_reader *reader;
    NH_TRY(make_request(task, &node->query, &request, err));
    NH_TRY(nh_connections_take(task->host->connections, node->query.login, (nh_patience){check_cancelled, task},
                               &connection, err));
    nh_status status = connection->driver->open_reader(connection, &request, &reader, err);
    if (status == NH_OK) {
        status = push_batches(task, reader, out, err);
        reader->close(reader);
    }
    nh_connections_give_back(task->host->connections, node->query.login, connection);
    return status;
}
