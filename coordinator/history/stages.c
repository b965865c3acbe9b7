/* stages.c: copies what the scheduler knows of a job's stages into its record. */
#include "coordinator/history/state.h"
#include "coordinator/history/text.h"
#include "coordinator/stages/stage.h"
#include "plan/describe.h"

enum { LABEL_BYTES = 100, PLAN_BYTES = 8000 };

/* Nearly every stage projects, sends and receives, so those steps tell none apart. */
static const char *const step_names[NH_PLAN_KIND_COUNT] = {
    [NH_PLAN_SCAN] = "scan",     [NH_PLAN_VALUES] = "values",        [NH_PLAN_RANGE] = "range",
    [NH_PLAN_FILTER] = "filter", [NH_PLAN_GENERATE] = "explode",     [NH_PLAN_AGGREGATE] = "aggregate",
    [NH_PLAN_SORT] = "sort",     [NH_PLAN_LIMIT] = "limit",          [NH_PLAN_JOIN] = "join",
    [NH_PLAN_UNION] = "union",   [NH_PLAN_WINDOW] = "window",        [NH_PLAN_TRANSFORM] = "Python",
    [NH_PLAN_WRITE] = "write",   [NH_PLAN_QUERY] = "warehouse query"};

static void put_steps(nh_bytes *out, const nh_plan *plan) {
    for (size_t i = 0; i < plan->input_count && out->size <= LABEL_BYTES; i++)
        put_steps(out, plan->inputs[i]);
    bool sorts = plan->kind == NH_PLAN_SEND && plan->exchange.route == NH_ROUTE_RANGE;
    bool merges = plan->kind == NH_PLAN_RECEIVE && plan->exchange.route == NH_ROUTE_RANGE;
    const char *name = sorts ? "sort" : merges ? "merge" : step_names[plan->kind];
    if (name)
        nh_bytes_printf(out, "%s%s", out->size > 0 ? ", " : "", name);
}

static nh_status describe_stage(nh_kept_job *job, const nh_stage *stage, nh_stage_record *out, nh_error *err) {
    size_t *inputs;
    NH_TAKE(&job->arena, inputs, stage->input_count, err);
    for (size_t i = 0; i < stage->input_count; i++)
        inputs[i] = stage->inputs[i].sender;
    *out = (nh_stage_record){.inputs = inputs, .input_count = stage->input_count};
    nh_budget budget;
    nh_budget_init(&budget, NULL, (size_t)PLAN_BYTES * 8); /* Well above what is kept, however the bytes grow. */
    nh_bytes text = {.budget = &budget};
    put_steps(&text, stage->plan);
    out->label = text.size > 0 ? nh_job_keep_text(job, (nh_slice){text.data, text.size}, LABEL_BYTES) : "shuffle";
    text.size = 0;
    nh_describe_plan(stage->plan, 0, &text);
    out->plan = nh_job_keep_long_text(job, (nh_slice){text.data, text.size}, PLAN_BYTES);
    nh_bytes_free(&text);
    if (stage->source && stage->source->kind == NH_PLAN_QUERY)
        nh_job_add_statement(job, stage->source->query.sql.text);
    return NH_OK;
}

static nh_status describe_stages(nh_kept_job *job, const nh_scheduler *scheduler, size_t count, nh_error *err) {
    nh_job_record *record = &job->record;
    NH_NEW(&job->arena, record->stages, count, err);
    NH_NEW(&job->arena, job->stage_notes, count, err);
    for (size_t i = 0; i < count; i++)
        NH_TRY(describe_stage(job, nh_scheduler_stage(scheduler, record->id, i).stage, &record->stages[i], err));
    record->stage_count = count;
    return NH_OK;
}

static void log_end_of_stage(nh_kept_job *job, size_t index, int64_t now_us) {
    const nh_stage_record *stage = &job->record.stages[index];
    nh_bytes text = {0};
    nh_put_duration(&text, nh_elapsed_us(stage->started_us, stage->ended_us, now_us));
    nh_bytes_put(&text, ": ");
    nh_put_count(&text, stage->work.output_rows, "row");
    if (stage->work.spilled_bytes > 0) {
        nh_bytes_put(&text, ", spilled ");
        nh_put_size(stage->work.spilled_bytes, &text);
    }
    if (!text.failed)
        nh_job_log(job, now_us, NH_LOG_INFO, "stage %zu done in %.*s", index + 1, (int)text.size, text.data);
    nh_bytes_free(&text);
}

static void look_at_stage(nh_kept_job *job, const nh_scheduler *scheduler, size_t index, int64_t now_us) {
    nh_stage_record *stage = &job->record.stages[index];
    nh_stage_progress progress = nh_scheduler_stage(scheduler, job->record.id, index);
    stage->task_count = progress.task_count;
    stage->tasks_done = progress.tasks_done;
    stage->fraction = progress.fraction;
    stage->work.input_bytes = progress.input_bytes;
    stage->work.output_rows = progress.output_rows;
    if (!progress.has_been_complete)
        return;
    stage->started_us = stage->started_us ? stage->started_us : now_us; /* It may have had no task. */
    stage->ended_us = (int64_t)nh_max(job->stage_notes[index].last_report_us, stage->started_us);
    log_end_of_stage(job, index, now_us);
}

void nh_job_look(nh_kept_job *job, const nh_scheduler *scheduler, int64_t now_us) {
    nh_job_record *record = &job->record;
    nh_progress progress = nh_scheduler_progress(scheduler, record->id);
    nh_error ignored;
    if (progress.stage_count == 0 ||
        (record->stage_count == 0 && describe_stages(job, scheduler, progress.stage_count, &ignored) != NH_OK))
        return;
    record->fraction = progress.fraction;
    record->work.input_bytes = progress.counters.input_bytes;
    record->work.output_rows = progress.counters.output_rows;
    job->unsaved = true;
    for (size_t i = 0; i < record->stage_count; i++)
        if (!record->stages[i].ended_us)
            look_at_stage(job, scheduler, i, now_us);
}

void nh_history_look(nh_history *history, nh_job_id id, const nh_scheduler *scheduler) {
    int64_t now_us = nh_history_lock(history)->now_us;
    nh_kept_job *job = nh_history_running_job(history, id);
    if (job)
        nh_job_look(job, scheduler, now_us);
    nh_history_unlock(history);
}
