/* json.c: the records as JSON; see record.h. Scripts rely on these keys, so they are only ever added to. */
#include "coordinator/history/record.h"
#include "data/json_write.h"
#include <inttypes.h>

static void put_separator(nh_bytes *out) {
    if (out->size > 0 && !strchr("{[", out->data[out->size - 1]))
        nh_bytes_put(out, ",");
}

static nh_bytes *put_key(nh_bytes *out, const char *key) {
    put_separator(out);
    nh_bytes_printf(out, "\"%s\":", key);
    return out;
}

static void put_text(nh_bytes *out, const char *key, const char *text) {
    nh_json_put_quoted(put_key(out, key), nh_slice_of(text));
}

static void put_number(nh_bytes *out, const char *key, uint64_t number) {
    nh_bytes_printf(put_key(out, key), "%" PRIu64, number);
}

static void put_thousandths(nh_bytes *out, const char *key, uint64_t number) {
    nh_bytes_printf(put_key(out, key), "%" PRIu64 ".%03" PRIu64, number / 1000, number % 1000);
}

static void put_time(nh_bytes *out, const char *key, int64_t time_us) {
    if (time_us > 0)
        put_thousandths(out, key, (uint64_t)time_us);
    else
        nh_bytes_put(put_key(out, key), "null");
}

static void put_worker_id(nh_bytes *out, const char *key, nh_worker_id id) {
    nh_bytes_printf(put_key(out, key), "\"%08" PRIx64 "\"", id);
}

static void begin_item(nh_bytes *out) {
    put_separator(out);
    nh_bytes_put(out, "{");
}

static void put_progress(nh_bytes *out, double fraction, const nh_work_done *work) {
    put_thousandths(out, "fraction", (uint64_t)(fraction * 1000));
    put_number(out, "input_bytes", work->input_bytes);
    put_number(out, "output_rows", work->output_rows);
    put_number(out, "output_bytes", work->output_bytes);
    put_number(out, "spilled_bytes", work->spilled_bytes);
    put_thousandths(out, "task_ms", work->task_us);
}

static void put_span(nh_bytes *out, int64_t started_us, int64_t ended_us) {
    put_time(out, "started_ms", started_us);
    put_time(out, "ended_ms", ended_us);
}

void nh_json_put_workers(nh_bytes *out, const nh_records *records) {
    nh_bytes_put(out, "[");
    for (size_t i = 0; i < records->worker_count; i++) {
        const nh_worker_record *worker = &records->workers[i];
        begin_item(out);
        put_worker_id(out, "id", worker->id);
        put_text(out, "state", worker->lost_us ? "lost" : "alive");
        put_text(out, "host", worker->host);
        put_number(out, "pid", worker->pid);
        put_number(out, "slots", worker->slots);
        put_number(out, "memory_bytes", worker->memory_bytes);
        put_number(out, "running", worker->running);
        put_number(out, "tasks_done", worker->tasks_done);
        put_time(out, "joined_ms", worker->joined_us);
        put_time(out, "lost_ms", worker->lost_us);
        put_text(out, "fate", worker->fate);
        nh_bytes_put(out, "}");
    }
    nh_bytes_put(out, "]");
}

static void put_summary(nh_bytes *out, const nh_job_record *job) {
    put_number(out, "id", job->id);
    put_text(out, "name", job->name);
    put_text(out, "app", job->app);
    put_text(out, "user", job->user);
    put_text(out, "host", job->host);
    put_text(out, "state", nh_run_state_name(job->state));
    put_span(out, job->started_us, job->ended_us);
    put_progress(out, job->fraction, &job->work);
    nh_bytes_put(put_key(out, "error"), *job->error_condition ? "{" : "null");
    if (*job->error_condition) {
        put_text(out, "condition", job->error_condition);
        put_text(out, "message", job->error_message);
        nh_bytes_put(out, "}");
    }
}

void nh_json_put_jobs(nh_bytes *out, const nh_records *records) {
    nh_bytes_put(out, "[");
    for (size_t i = 0; i < records->job_count; i++) {
        begin_item(out);
        put_summary(out, records->jobs[i]);
        nh_bytes_put(out, "}");
    }
    nh_bytes_put(out, "]");
}

static void put_stage(nh_bytes *out, const nh_stage_record *stage, size_t index) {
    begin_item(out);
    put_number(out, "stage", index + 1);
    put_text(out, "label", stage->label);
    put_text(out, "plan", stage->plan);
    nh_bytes_put(put_key(out, "inputs"), "[");
    for (size_t i = 0; i < stage->input_count; i++)
        nh_bytes_printf(out, "%s%zu", i > 0 ? "," : "", stage->inputs[i] + 1);
    nh_bytes_put(out, "]");
    put_number(out, "task_count", stage->task_count);
    put_number(out, "tasks_done", stage->tasks_done);
    put_number(out, "tasks_running", stage->tasks_running);
    put_number(out, "retries", stage->retries);
    put_progress(out, stage->fraction, &stage->work);
    put_span(out, stage->started_us, stage->ended_us);
    nh_bytes_put(out, "}");
}

static void put_attempt(nh_bytes *out, const nh_attempt_record *attempt) {
    begin_item(out);
    put_number(out, "id", attempt->id);
    put_worker_id(out, "worker", attempt->worker);
    put_number(out, "stage", attempt->stage + 1);
    put_number(out, "task", attempt->task + 1);
    put_text(out, "state", nh_attempt_state_name(attempt->state));
    put_span(out, attempt->started_us, attempt->ended_us);
    nh_bytes_put(out, "}");
}

static void put_log_line(nh_bytes *out, const nh_log_line *line) {
    begin_item(out);
    put_time(out, "time_ms", line->time_us);
    put_text(out, "level", nh_log_level_name(line->level));
    put_text(out, "text", line->text);
    nh_bytes_put(out, "}");
}

void nh_json_put_job(nh_bytes *out, const nh_job_record *job) {
    nh_bytes_put(out, "{");
    put_summary(out, job);
    nh_bytes_put(out, ",\"stages\":[");
    for (size_t i = 0; i < job->stage_count; i++)
        put_stage(out, &job->stages[i], i);
    nh_bytes_put(out, "],\"statements\":[");
    for (size_t i = 0; i < job->statement_count; i++) {
        put_separator(out);
        nh_json_put_quoted(out, nh_slice_of(job->statements[i]));
    }
    nh_bytes_put(out, "],\"attempts\":[");
    for (size_t i = 0; i < job->attempt_count; i++)
        put_attempt(out, &job->attempts[i]);
    nh_bytes_put(out, "],\"log\":[");
    for (size_t i = 0; i < job->log_count; i++)
        put_log_line(out, &job->log[i]);
    nh_bytes_put(out, "]");
    put_number(out, "statements_left_out", job->statements_left_out);
    put_number(out, "attempts_left_out", job->attempts_left_out);
    put_number(out, "log_left_out", job->log_left_out);
    nh_bytes_put(out, "}");
}
