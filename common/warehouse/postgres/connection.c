/* connection.c: sends statements and waits for their results. */
#include "warehouse/postgres/connection.h"
#include "base/system.h"
#include <errno.h>
#include <poll.h>

enum { PATIENCE_MS = 50, ROLLBACK_MS = 3000, CANCEL_AGAIN_MS = 250, MOST_PARAMETERS = 65535 };

/* The last stops the query of a process that was killed. A server on Windows refuses it. */
const char nh_pg_settings[] =
    "SELECT set_config('standard_conforming_strings', 'on', true), set_config('extra_float_digits', '3', true),"
    " set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),"
    " set_config('bytea_output', 'hex', true), set_config('array_nulls', 'on', true),"
    " set_config('transform_null_equals', 'off', true), set_config('idle_in_transaction_session_timeout', '0', true),"
    " CASE WHEN version() !~ 'Visual C|mingw|windows'"
    " THEN set_config('client_connection_check_interval', '1000', true) END";

nh_status nh_pg_be_patient(nh_pg *pg, nh_error *err) {
    int64_t now = nh_now_ms();
    if (!pg->patience.check || now - pg->asked_ms < PATIENCE_MS)
        return NH_OK;
    pg->asked_ms = now;
    return pg->patience.check(pg->patience.context, err);
}

/* Waits a while for one of the events, and reads what has arrived. TLS may hold bytes that poll does not see. */
static nh_status await(nh_pg *pg, short events, nh_error *err) {
    struct pollfd socket = {.fd = nh_pq.socket(pg->pq), .events = events};
    if (socket.fd < 0)
        return nh_pg_fail(pg, NULL, err);
    NH_TRY(nh_pg_be_patient(pg, err));
    if (poll(&socket, 1, PATIENCE_MS) < 0 && errno != EINTR)
        return nh_fail_errno(err, errno, "cannot wait for PostgreSQL");
    if (socket.revents != POLLOUT && !nh_pq.consumeInput(pg->pq))
        return nh_pg_fail(pg, NULL, err);
    return NH_OK;
}

nh_status nh_pg_receive(nh_pg *pg, nh_error *err) { return await(pg, POLLIN, err); }

nh_status nh_pg_flush(nh_pg *pg, nh_error *err) {
    int unsent;
    while ((unsent = nh_pq.flush(pg->pq)) > 0)
        NH_TRY(await(pg, POLLIN | POLLOUT, err));
    return unsent == 0 ? NH_OK : nh_pg_fail(pg, NULL, err);
}

nh_status nh_pg_next_result(nh_pg *pg, PGresult **out, nh_error *err) {
    while (nh_pq.isBusy(pg->pq))
        NH_TRY(nh_pg_receive(pg, err));
    *out = nh_pq.getResult(pg->pq);
    return NH_OK;
}

static void clear_result(void *result) { nh_pq.clear(result); }

static bool is_copy(ExecStatusType status) { return status == PGRES_COPY_IN || status == PGRES_COPY_OUT; }

/* Takes over the result. */
static nh_status keep(nh_pg *pg, PGresult *result, nh_arena *arena, const PGresult **out, nh_error *err) {
    ExecStatusType kind = nh_pq.resultStatus(result);
    nh_status status = kind == PGRES_FATAL_ERROR || kind == PGRES_BAD_RESPONSE ? nh_pg_fail(pg, result, err) : NH_OK;
    if (status != NH_OK || !out) {
        nh_pq.clear(result);
        return status;
    }
    *out = result;
    return nh_arena_defer(arena, clear_result, result, err);
}

nh_status nh_pg_finish(nh_pg *pg, nh_arena *arena, const PGresult **out, nh_error *err) {
    NH_TRY(nh_pg_flush(pg, err));
    nh_status status = NH_OK;
    nh_error later; /* The first error is the cause. */
    for (bool copying = false; !copying;) {
        PGresult *result;
        NH_TRY(nh_pg_next_result(pg, &result, status == NH_OK ? err : &later));
        if (!result)
            break;
        copying = is_copy(nh_pq.resultStatus(result));
        if (keep(pg, result, arena, out, status == NH_OK ? err : &later) != NH_OK)
            status = NH_FAILED;
    }
    return status;
}

static nh_status send_statement(nh_pg *pg, nh_sql_text sql, nh_error *err) {
    if (sql.parameter_count > MOST_PARAMETERS)
        return nh_fail(err, "WAREHOUSE_RAISED", "a statement has %zu parameters", sql.parameter_count);
    if (!nh_pq.sendQueryParams(pg->pq, sql.text, (int)sql.parameter_count, NULL, sql.parameters, NULL, NULL, 0))
        return nh_pg_fail(pg, NULL, err);
    return NH_OK;
}

nh_status nh_pg_run(nh_pg *pg, nh_sql_text sql, nh_arena *arena, const PGresult **out, nh_error *err) {
    NH_TRY(send_statement(pg, sql, err));
    return nh_pg_finish(pg, arena, out, err);
}

nh_status nh_pg_run_script(nh_pg *pg, const char *script, nh_arena *arena, const PGresult **out, nh_error *err) {
    if (!nh_pq.sendQuery(pg->pq, script))
        return nh_pg_fail(pg, NULL, err);
    return nh_pg_finish(pg, arena, out, err);
}

nh_status nh_pg_begin(nh_pg *pg, const char *mode, nh_error *err) {
    nh_arena arena = nh_arena_empty(NULL);
    const char *script = nh_arena_printf(&arena, "BEGIN %s; %s", mode, nh_pg_settings);
    nh_status status = script ? nh_pg_run_script(pg, script, NULL, NULL, err) : nh_check_allocated(script, err);
    nh_arena_free(&arena);
    return status;
}

static nh_status send_step(nh_pg *pg, const nh_pg_step *step, nh_error *err) {
    if (!step->only_describe)
        return send_statement(pg, step->sql, err);
    if (!nh_pq.sendPrepare(pg->pq, "", step->sql.text, 0, NULL) || !nh_pq.sendDescribePrepared(pg->pq, ""))
        return nh_pg_fail(pg, NULL, err);
    return NH_OK;
}

static nh_status send_steps(nh_pg *pg, const nh_pg_step *steps, size_t count, nh_error *err) {
    if (!nh_pq.enterPipelineMode(pg->pq))
        return nh_pg_fail(pg, NULL, err);
    for (size_t i = 0; i < count; i++)
        NH_TRY(send_step(pg, &steps[i], err));
    return nh_pq.pipelineSync(pg->pq) ? NH_OK : nh_pg_fail(pg, NULL, err);
}

nh_status nh_pg_run_steps(nh_pg *pg, nh_pg_step *steps, size_t count, nh_arena *arena, nh_error *err) {
    if (send_steps(pg, steps, count, err) != NH_OK) {
        pg->abandoned = true; /* No end of the pipeline would ever come. */
        return NH_FAILED;
    }
    for (size_t i = 0; i < count; i++) {
        if (steps[i].only_describe)
            NH_TRY(nh_pg_finish(pg, NULL, NULL, err));
        NH_TRY(nh_pg_finish(pg, arena, &steps[i].result, err));
    }
    PGresult *end;
    NH_TRY(nh_pg_next_result(pg, &end, err));
    NH_TRY(keep(pg, end, NULL, NULL, err));
    return nh_pq.exitPipelineMode(pg->pq) ? NH_OK : nh_pg_fail(pg, NULL, err);
}

/* Wild guesses about the catalog would have the server compile a query of a few rows. */
nh_status nh_pg_ask(nh_pg *pg, nh_pg_step step, nh_arena *arena, const PGresult **out, nh_error *err) {
    nh_pg_step steps[] = {{.sql.text = "BEGIN READ ONLY"},
                          {.sql.text = nh_pg_settings},
                          {.sql.text = "SET LOCAL jit = off"},
                          step,
                          {.sql.text = "ROLLBACK"}};
    nh_status status = nh_pg_run_steps(pg, steps, NH_COUNT_OF(steps), arena, err);
    if (status != NH_OK)
        nh_pg_rollback(pg);
    *out = steps[3].result;
    return status;
}

static void send_cancel(void *cancel) {
    char reason[256];
    nh_pq.cancel(cancel, reason, sizeof reason);
}

static void free_cancel(void *cancel) { nh_pq.freeCancel(cancel); }

typedef struct {
    nh_pg *pg;
    int64_t deadline_ms, cancel_ms;
} stopping;

static nh_status check_deadline(void *context, nh_error *err) {
    const stopping *stop = context;
    return nh_now_ms() < stop->deadline_ms ? NH_OK : nh_fail(err, "WAREHOUSE_CONNECTION_LOST", "no answer");
}

/* A cancel that arrives between two statements is lost, so it is repeated. The server has acted on it by the time the
 * call returns, so it cannot hit a later statement. */
static nh_status keep_cancelling(void *context, nh_error *err) {
    stopping *stop = context;
    NH_TRY(check_deadline(stop, err));
    if (nh_now_ms() < stop->cancel_ms)
        return NH_OK;
    PGcancel *cancel = nh_pq.getCancel(stop->pg->pq);
    NH_TRY(nh_check_allocated(cancel, err));
    NH_TRY(nh_pg_aside(send_cancel, free_cancel, cancel, (nh_patience){check_deadline, stop}, err));
    free_cancel(cancel);
    stop->cancel_ms = nh_now_ms() + CANCEL_AGAIN_MS;
    return NH_OK;
}

static nh_status discard_copy(nh_pg *pg, nh_error *err) {
    for (;;) {
        char *row;
        int size = nh_pq.getCopyData(pg->pq, &row, 1);
        if (size < 0)
            return NH_OK;
        if (size == 0)
            NH_TRY(nh_pg_receive(pg, err));
        else
            nh_pq.freemem(row);
    }
}

static bool is_running(const nh_pg *pg) {
    return nh_pq.status(pg->pq) == CONNECTION_OK &&
           (nh_pq.transactionStatus(pg->pq) == PQTRANS_ACTIVE || nh_pq.pipelineStatus(pg->pq) != PQ_PIPELINE_OFF);
}

static nh_status discard_results(nh_pg *pg, nh_error *err) {
    while (is_running(pg)) {
        PGresult *result;
        NH_TRY(nh_pg_be_patient(pg, err));
        NH_TRY(nh_pg_flush(pg, err));
        NH_TRY(nh_pg_next_result(pg, &result, err));
        ExecStatusType kind = nh_pq.resultStatus(result);
        nh_pq.clear(result);
        if (kind == PGRES_COPY_OUT)
            NH_TRY(discard_copy(pg, err));
        if (kind == PGRES_COPY_IN && nh_pq.putCopyEnd(pg->pq, "the job ended") < 0)
            return nh_pg_fail(pg, NULL, err);
        if (kind == PGRES_PIPELINE_SYNC)
            nh_pq.exitPipelineMode(pg->pq);
    }
    return NH_OK;
}

static nh_status roll_back(nh_pg *pg, nh_error *err) {
    stopping stop = {.pg = pg, .deadline_ms = nh_now_ms() + ROLLBACK_MS};
    pg->patience = (nh_patience){keep_cancelling, &stop};
    pg->asked_ms = 0;
    nh_status status = discard_results(pg, err);
    pg->patience.check = check_deadline;
    if (status == NH_OK && nh_pq.transactionStatus(pg->pq) != PQTRANS_IDLE)
        status = nh_pg_run_script(pg, "ROLLBACK", NULL, NULL, err);
    pg->patience = (nh_patience){0};
    return status;
}

void nh_pg_rollback(nh_pg *pg) {
    nh_patience patience = pg->patience;
    nh_error ignored;
    pg->abandoned = pg->abandoned || roll_back(pg, &ignored) != NH_OK;
    pg->patience = patience;
}
