/* tables.c: see tables.h. A table is first written with a tab after each cell but a row's last, and then aligned. */
#include "coordinator/history/tables.h"
#include "base/utf8.h"
#include "coordinator/history/text.h"
#include "coordinator/stages/stage.h"
#include <inttypes.h>
#include <time.h>

enum { MOST_COLUMNS = 12, GAP = 2, SHOWN_NAME_BYTES = 80 };

static void put_text(nh_bytes *out, const char *text) { nh_put_inert(out, nh_slice_of(text)); }

static void end_cell(nh_bytes *cells) { nh_bytes_put(cells, "\t"); }

/* Frees the cells. */
static void align(nh_bytes *out, nh_bytes *cells) {
    size_t widths[MOST_COLUMNS] = {0};
    nh_bytes_append(cells, "", 1);
    out->failed |= cells->failed;
    for (int writing = 0; writing <= 1 && !cells->failed; writing++) {
        size_t column = 0;
        for (const char *cell = cells->data; *cell;) {
            size_t size = strcspn(cell, "\t\n");
            bool is_last = cell[size] == '\n';
            widths[column] = nh_max(widths[column], size);
            if (writing && is_last)
                nh_bytes_append(out, cell, size + 1);
            else if (writing)
                nh_bytes_printf(out, "%-*.*s", (int)widths[column] + GAP, (int)size, cell);
            column = is_last ? 0 : column + 1;
            cell += size + 1;
        }
    }
    nh_bytes_free(cells);
}

static void put_time(nh_bytes *out, int64_t time_us) {
    char text[64] = "-";
    struct tm parts;
    if (gmtime_r(&(time_t){time_us / 1000000}, &parts))
        strftime(text, sizeof text, "%F %T", &parts);
    nh_bytes_put(out, text);
}

void nh_put_worker_table(nh_bytes *out, const nh_records *records) {
    nh_bytes cells = {0};
    nh_bytes_put(&cells, "ID\tHOST\tPID\tTHREADS\tMEMORY\tRUNNING\tTASKS DONE\tJOINED (UTC)\tSTATE\n");
    for (size_t i = 0; i < records->worker_count; i++) {
        const nh_worker_record *worker = &records->workers[i];
        nh_bytes_printf(&cells, "%08" PRIx64 "\t", worker->id);
        put_text(&cells, worker->host);
        nh_bytes_printf(&cells, "\t%" PRIu64 "\t%" PRIu64 "\t", worker->pid, worker->slots);
        nh_put_size(worker->memory_bytes, &cells);
        nh_bytes_printf(&cells, "\t%" PRIu64 "\t%" PRIu64 "\t", worker->running, worker->tasks_done);
        put_time(&cells, worker->joined_us);
        nh_bytes_put(&cells, worker->lost_us ? "\tlost " : "\talive");
        if (worker->lost_us) {
            nh_put_duration(&cells, nh_elapsed_us(worker->lost_us, 0, records->now_us));
            nh_bytes_put(&cells, " ago: ");
            put_text(&cells, worker->fate);
        }
        nh_bytes_put(&cells, "\n");
    }
    align(out, &cells);
}

static void put_submitter(nh_bytes *out, const nh_job_record *job) {
    put_text(out, job->user);
    nh_bytes_put(out, "@");
    put_text(out, job->host);
}

static void put_name(nh_bytes *out, const nh_job_record *job, size_t most_bytes) {
    size_t size = nh_utf8_valid_prefix((nh_slice){job->name, strnlen(job->name, most_bytes)});
    nh_put_inert(out, (nh_slice){job->name, size});
    nh_bytes_put(out, job->name[size] ? "..." : "");
    if (*job->app) {
        nh_bytes_put(out, " (");
        put_text(out, job->app);
        nh_bytes_put(out, ")");
    }
}

void nh_put_job_table(nh_bytes *out, const nh_records *records) {
    nh_bytes cells = {0};
    nh_bytes_put(&cells, "ID\tSTATE\tSTARTED (UTC)\tTIME\tPROGRESS\tROWS\tUSER\tNAME\n");
    for (size_t i = 0; i < records->job_count; i++) {
        const nh_job_record *job = records->jobs[i];
        nh_bytes_printf(&cells, "%" PRIu64 "\t%s\t", job->id, nh_run_state_name(job->state));
        put_time(&cells, job->started_us);
        end_cell(&cells);
        nh_put_duration(&cells, nh_elapsed_us(job->started_us, job->ended_us, records->now_us));
        nh_bytes_printf(&cells, "\t%d%%\t%" PRIu64 "\t", (int)(job->fraction * 100), job->work.output_rows);
        put_submitter(&cells, job);
        end_cell(&cells);
        put_name(&cells, job, SHOWN_NAME_BYTES);
        nh_bytes_put(&cells, "\n");
    }
    align(out, &cells);
}

static void put_stage_row(nh_bytes *cells, const nh_stage_record *stage, int64_t now_us) {
    nh_bytes_printf(cells, "\t%" PRIu64 "/%" PRIu64 "\t%" PRIu64 "\t", stage->tasks_done, stage->task_count,
                    stage->retries);
    nh_put_duration(cells, nh_elapsed_us(stage->started_us, stage->ended_us, now_us));
    end_cell(cells);
    nh_put_size(stage->work.input_bytes, cells);
    nh_bytes_printf(cells, "\t%" PRIu64 "\t", stage->work.output_rows);
    nh_put_size(stage->work.spilled_bytes, cells);
    end_cell(cells);
    for (size_t i = 0; i < stage->input_count; i++)
        nh_bytes_printf(cells, "%s%zu%s", i > 0 ? ", " : "from ", stage->inputs[i] + 1,
                        i + 1 == stage->input_count ? ": " : "");
    put_text(cells, stage->label);
    nh_bytes_put(cells, "\n");
}

static void put_stage_table(nh_bytes *out, const nh_job_record *job, int64_t now_us) {
    nh_bytes cells = {0};
    nh_bytes_put(&cells, "\nSTAGE\tTASKS\tFAILURES\tTIME\tREAD\tROWS\tSPILLED\tSTEPS\n");
    for (size_t i = 0; i < job->stage_count; i++) {
        nh_bytes_printf(&cells, "%zu", i + 1);
        put_stage_row(&cells, &job->stages[i], job->ended_us ? job->ended_us : now_us);
    }
    align(out, &cells);
}

/* Later lines are indented, so that none can pass for one of ours. */
static void put_lines(nh_bytes *out, const char *text) {
    for (const char *end; (end = strchr(text, '\n')) && end[1]; text = end + 1) {
        nh_put_inert(out, (nh_slice){text, (size_t)(end - text)});
        nh_bytes_put(out, "\n    ");
    }
    nh_put_inert(out, (nh_slice){text, strcspn(text, "\n")});
    nh_bytes_put(out, "\n");
}

static void put_left_out(nh_bytes *out, uint64_t count, const char *noun) {
    if (count == 0)
        return;
    nh_bytes_put(out, "Not kept: ");
    nh_put_count(out, count, noun);
    nh_bytes_put(out, "\n");
}

void nh_put_job_story(nh_bytes *out, const nh_job_record *job, int64_t now_us) {
    nh_bytes_printf(out, "Job %" PRIu64 ": ", job->id);
    put_name(out, job, strlen(job->name));
    nh_bytes_put(out, "\nFrom ");
    put_submitter(out, job);
    nh_bytes_printf(out, ", %s %s ", nh_run_state_name(job->state), job->ended_us ? "after" : "for");
    nh_put_duration(out, nh_elapsed_us(job->started_us, job->ended_us, now_us));
    nh_bytes_put(out, "\n");
    if (job->stage_count > 0)
        put_stage_table(out, job, now_us);
    for (size_t i = 0; i < job->statement_count; i++) {
        nh_bytes_put(out, "\nSQL sent to the warehouse:\n    ");
        put_lines(out, job->statements[i]);
    }
    put_left_out(out, job->statements_left_out, "statement");
    nh_bytes_put(out, "\nTIME (UTC)               LEVEL    MESSAGE\n");
    for (const nh_log_line *line = job->log; line < job->log + job->log_count; line++) {
        put_time(out, line->time_us);
        nh_bytes_printf(out, ".%03d  %-7s  ", (int)(line->time_us / 1000 % 1000), nh_log_level_name(line->level));
        put_lines(out, line->text);
    }
    put_left_out(out, job->log_left_out, "message");
}
