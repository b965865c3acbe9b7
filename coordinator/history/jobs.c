/* jobs.c: records the start and the end of a job, its SQL and its log. */
#include "coordinator/history/state.h"
#include "coordinator/history/text.h"
#include <stdio.h>

enum { NAME_BYTES = 500, LINE_BYTES = 2000, STATEMENT_BYTES = 64 << 10, LONG_TEXT_BYTES = 1 << 20 };

/* Each kind of line has its share, so that none crowds out the others, and one line is left for the job's end. */
static const size_t most_lines[NH_LOG_LEVEL_COUNT] = {
    [NH_LOG_INFO] = 300, [NH_LOG_WARNING] = 200, [NH_LOG_ERROR] = 99, [NH_LOG_OUTPUT] = 400};

const char *nh_job_keep_text(nh_kept_job *job, nh_slice text, size_t most_bytes) {
    nh_bytes clean = {0};
    const char *kept;
    nh_error ignored;
    nh_put_cleaned(&clean, text, most_bytes);
    return nh_bytes_finish(&clean, &job->arena, &kept, &ignored) == NH_OK ? kept : "";
}

const char *nh_job_keep_long_text(nh_kept_job *job, nh_slice text, size_t most_bytes) {
    const char *kept = job->long_text_bytes < LONG_TEXT_BYTES ? nh_job_keep_text(job, text, most_bytes) : "";
    job->long_text_bytes += strlen(kept);
    return kept;
}

static const char *keep_name(nh_kept_job *job, const char *name) {
    nh_bytes line = {0};
    nh_put_one_line(&line, name ? name : "");
    const char *kept = line.failed ? "" : nh_job_keep_text(job, (nh_slice){line.data, line.size}, NAME_BYTES);
    nh_bytes_free(&line);
    return kept;
}

static nh_status push_line(nh_kept_job *job, nh_log_line line, nh_error *err) {
    NH_PUSH(&job->arena, job->record.log, job->record.log_count, line, err);
    return NH_OK;
}

/* The text is clean, and in the job's arena. */
static void add_line(nh_kept_job *job, int64_t time_us, nh_log_level level, const char *text) {
    nh_error ignored;
    job->record.log_left_out += !text || push_line(job, (nh_log_line){time_us, level, text}, &ignored) != NH_OK;
    job->lines_of_level[level]++;
    job->unsaved = true;
}

void nh_job_log(nh_kept_job *job, int64_t time_us, nh_log_level level, const char *format, ...) {
    if (job->lines_of_level[level] >= most_lines[level]) {
        job->record.log_left_out++;
        return;
    }
    char text[2 * LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_line(job, time_us, level, nh_job_keep_text(job, nh_slice_of(text), LINE_BYTES));
}

static nh_status push_statement(nh_kept_job *job, const char *sql, nh_error *err) {
    NH_PUSH(&job->arena, job->record.statements, job->record.statement_count, sql, err);
    return NH_OK;
}

void nh_job_add_statement(nh_kept_job *job, const char *sql) {
    bool has_room = job->record.statement_count < NH_KEPT_STATEMENTS;
    const char *kept = has_room ? nh_job_keep_long_text(job, nh_slice_of(sql), STATEMENT_BYTES) : "";
    nh_error ignored;
    job->record.statements_left_out += !*kept || push_statement(job, kept, &ignored) != NH_OK;
    job->unsaved = true;
}

nh_job_id nh_history_begin_job(nh_history *history, const nh_job_origin *origin) {
    int64_t now_us = nh_history_lock(history)->now_us;
    nh_job_id id = nh_history_take_id(history);
    history->records.totals.jobs_submitted++;
    nh_kept_job *job = nh_history_add_job(history, id);
    if (job) {
        job->record = (nh_job_record){.id = id,
                                      .name = keep_name(job, origin->name),
                                      .app = keep_name(job, origin->app),
                                      .user = keep_name(job, origin->user),
                                      .host = keep_name(job, origin->host),
                                      .started_us = now_us,
                                      .error_condition = "",
                                      .error_message = ""};
        nh_job_log(job, now_us, NH_LOG_INFO, "submitted");
        nh_history_save(history, job);
        job->next_save_us = now_us; /* Its stages are about to be known. */
    }
    nh_history_unlock(history);
    return id;
}

void nh_history_log(nh_history *history, nh_job_id id, nh_log_level level, const char *text) {
    int64_t now_us = nh_history_lock(history)->now_us;
    nh_kept_job *job = nh_history_running_job(history, id);
    if (job)
        nh_job_log(job, now_us, level, "%s", text);
    nh_history_unlock(history);
}

void nh_history_add_statement(nh_history *history, nh_job_id id, const char *sql) {
    nh_history_lock(history);
    nh_kept_job *job = nh_history_running_job(history, id);
    if (job)
        nh_job_add_statement(job, sql);
    nh_history_unlock(history);
}

void nh_history_set_rows(nh_history *history, nh_job_id id, uint64_t rows) {
    nh_history_lock(history);
    nh_kept_job *job = nh_history_running_job(history, id);
    if (job)
        job->record.work.output_rows = rows;
    nh_history_unlock(history);
}

static void stop_attempts(nh_job_record *job) {
    for (size_t i = 0; i < job->stage_count; i++) {
        nh_stage_record *stage = &job->stages[i];
        stage->tasks_running = 0;
        if (stage->started_us && !stage->ended_us)
            stage->ended_us = job->ended_us;
    }
    for (size_t i = 0; i < job->attempt_count; i++) {
        if (job->attempts[i].state != NH_ATTEMPT_RUNNING)
            continue;
        job->attempts[i].state = NH_ATTEMPT_STOPPED;
        job->attempts[i].ended_us = job->ended_us;
    }
}

static void finish(nh_kept_job *job, nh_run_state state, const nh_error *error, int64_t time_us) {
    nh_job_record *record = &job->record;
    record->state = state;
    record->ended_us = time_us;
    stop_attempts(record);
    if (!error) {
        record->fraction = 1;
        add_line(job, time_us, NH_LOG_INFO, "done");
        return;
    }
    record->error_condition = nh_job_keep_text(job, nh_slice_of(error->condition), LINE_BYTES);
    record->error_message = nh_job_keep_text(job, nh_slice_of(error->message), LINE_BYTES);
    add_line(job, time_us, state == NH_RUN_FAILED ? NH_LOG_ERROR : NH_LOG_WARNING,
             nh_arena_printf(&job->arena, "%s: [%s] %s", nh_run_state_name(state), record->error_condition,
                             record->error_message));
}

void nh_job_interrupt(nh_kept_job *job, int64_t time_us) {
    /* A log that was read has no room to grow in. */
    nh_job_record *record = &job->record;
    const nh_log_line *lines = record->log;
    size_t count = record->log_count;
    record->log = NULL;
    record->log_count = 0;
    for (size_t i = 0; i < count; i++)
        add_line(job, lines[i].time_us, lines[i].level, lines[i].text);
    finish(job, NH_RUN_INTERRUPTED, &(nh_error){"INTERRUPTED", "the coordinator stopped while the job was running"},
           time_us);
}

void nh_history_end_job(nh_history *history, nh_job_id id, const nh_error *error) {
    int64_t now_us = nh_history_lock(history)->now_us;
    nh_kept_job *job = nh_history_running_job(history, id);
    if (job) {
        nh_run_state state = !error ? NH_RUN_DONE : nh_error_is(error, "CANCELLED") ? NH_RUN_CANCELLED : NH_RUN_FAILED;
        history->records.totals.jobs_ended[state]++;
        finish(job, state, error, now_us);
        nh_history_shelve(history, job);
    }
    nh_history_unlock(history);
}
