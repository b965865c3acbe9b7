/* attempts.c: records each run of a task: in its job's timeline, in the counters and, if it is unusual, in the log. */
#include "coordinator/history/state.h"
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    char text[96];
} task_name;

static task_name name_of(const nh_attempt_record *attempt) {
    task_name name;
    snprintf(name.text, sizeof name.text, "task %zu of stage %zu on worker %08" PRIx64, attempt->task + 1,
             attempt->stage + 1, attempt->worker);
    return name;
}

static bool went_wrong(nh_attempt_state state) { return state == NH_ATTEMPT_FAILED || state == NH_ATTEMPT_LOST; }

/* Drops every second attempt that has ended, so that a timeline keeps its whole span. It spares the first that went
 * wrong. */
static void thin_timeline(nh_job_record *job) {
    size_t kept = 0, spared = 0, candidates = 0;
    for (size_t i = 0; i < job->attempt_count; i++) {
        nh_attempt_state state = job->attempts[i].state;
        if (state == NH_ATTEMPT_RUNNING || (went_wrong(state) && spared++ < NH_KEPT_ATTEMPTS / 4) ||
            candidates++ % 2 == 0)
            job->attempts[kept++] = job->attempts[i];
    }
    job->attempts_left_out += job->attempt_count - kept;
    job->attempt_count = kept;
}

static void add_to_timeline(nh_kept_job *job, const nh_attempt_record *attempt) {
    nh_job_record *record = &job->record;
    if (record->attempt_count == NH_KEPT_ATTEMPTS && job->attempts_running < NH_KEPT_ATTEMPTS / 2)
        thin_timeline(record);
    nh_error ignored;
    if (record->attempt_count == NH_KEPT_ATTEMPTS ||
        nh_grow(NULL, (void *)&job->own_attempts, &job->attempt_capacity, record->attempt_count + 1, sizeof *attempt,
                &ignored) != NH_OK) {
        record->attempts_left_out++;
        return;
    }
    record->attempts = job->own_attempts;
    record->attempts[record->attempt_count++] = *attempt;
    job->attempts_running++;
}

static void end_in_timeline(nh_kept_job *job, const nh_attempt_record *attempt) {
    nh_attempt_record *attempts = job->record.attempts;
    size_t count = job->record.attempt_count;
    while (count > 0 && attempts[count - 1].id > attempt->id)
        count--;
    if (count > 0 && attempts[count - 1].id == attempt->id) {
        attempts[count - 1] = *attempt;
        job->attempts_running--;
    }
}

static bool is_second_attempt(const nh_history *self, const nh_live_attempt *attempt) {
    for (const nh_live_attempt *other = self->live; other < attempt; other++)
        if (other->record.task == attempt->record.task && other->record.stage == attempt->record.stage &&
            other->job == attempt->job && !other->dropped)
            return true;
    return false;
}

static void note_start(nh_history *self, nh_kept_job *job, const nh_live_attempt *live) {
    const nh_attempt_record *attempt = &live->record;
    nh_stage_record *stage = &job->record.stages[attempt->stage];
    nh_stage_notes *notes = &job->stage_notes[attempt->stage];
    int64_t now_us = attempt->started_us;
    if (!stage->started_us) {
        stage->started_us = now_us;
        nh_job_log(job, now_us, NH_LOG_INFO, "stage %zu started with %" PRIu64 " task%s: %s", attempt->stage + 1,
                   stage->task_count, stage->task_count == 1 ? "" : "s", stage->label);
    } else if (stage->ended_us && notes->redone_after != self->records.totals.workers_lost) {
        notes->redone_after = self->records.totals.workers_lost;
        nh_job_log(job, now_us, NH_LOG_WARNING, "stage %zu runs again, to make the output that was lost",
                   attempt->stage + 1);
    } else if (is_second_attempt(self, live)) {
        nh_job_log(job, now_us, NH_LOG_INFO, "%s is a second attempt, because the first is slow",
                   name_of(attempt).text);
    }
    stage->tasks_running++;
    add_to_timeline(job, attempt);
}

static void start_attempt(nh_history *self, nh_worker_id worker, const nh_task_spec *spec,
                          const nh_scheduler *scheduler) {
    nh_kept_job *job = nh_history_running_job(self, spec->job);
    if (job && (job->record.stage_count == 0 || !job->record.stages[spec->stage].started_us))
        nh_job_look(job, scheduler, self->records.now_us);
    nh_error ignored;
    if (!job || job->record.stage_count == 0 ||
        nh_grow(NULL, (void *)&self->live, &self->live_capacity, self->live_count + 1, sizeof *self->live, &ignored) !=
            NH_OK)
        return;
    nh_live_attempt *live = &self->live[self->live_count++];
    *live = (nh_live_attempt){{spec->attempt, worker, spec->stage, spec->partition, .started_us = self->records.now_us},
                              .job = spec->job};
    self->records.totals.attempts_started++;
    nh_worker_record *host = nh_history_find_worker(self, worker);
    if (host)
        host->running++;
    note_start(self, job, live);
}

void nh_history_start_attempt(nh_history *history, nh_worker_id worker, const nh_task_spec *spec,
                              const nh_scheduler *scheduler) {
    nh_history_lock(history);
    start_attempt(history, worker, spec, scheduler);
    nh_history_unlock(history);
}

/* Only the coordinator's thread uses these, so it needs no lock. */
static nh_live_attempt *find_live(const nh_history *self, nh_attempt_id id) {
    for (size_t i = 0; i < self->live_count; i++)
        if (self->live[i].record.id == id)
            return &self->live[i];
    return NULL;
}

void nh_history_drop_attempt(nh_history *history, nh_attempt_id id) {
    nh_live_attempt *live = find_live(history, id);
    if (live)
        live->dropped = true;
}

/* The scheduler has the input and the rows of stages and jobs, in which no task counts twice. */
static void add_cost(nh_work_done *total, const nh_work_done *work) {
    total->output_bytes += work->output_bytes;
    total->spilled_bytes += work->spilled_bytes;
    total->task_us += work->task_us;
}

/* Another attempt takes the place of this one. */
static void end_attempt(nh_history *self, nh_live_attempt *live, nh_attempt_state state, nh_work_done work) {
    nh_attempt_record attempt = live->record;
    nh_kept_job *job = nh_history_running_job(self, live->job);
    *live = self->live[--self->live_count];
    attempt.state = state;
    attempt.ended_us = self->records.now_us;
    work.task_us = nh_elapsed_us(attempt.started_us, attempt.ended_us, 0);

    nh_totals *totals = &self->records.totals;
    totals->attempts_ended[state]++;
    totals->work.input_bytes += work.input_bytes;
    totals->work.output_rows += work.output_rows;
    add_cost(&totals->work, &work);
    nh_worker_record *host = nh_history_find_worker(self, attempt.worker);
    if (host) {
        host->running--;
        host->tasks_done += state == NH_ATTEMPT_DONE;
    }
    if (!job)
        return;
    nh_stage_record *stage = &job->record.stages[attempt.stage];
    stage->tasks_running--;
    stage->retries += went_wrong(state);
    job->stage_notes[attempt.stage].last_report_us = attempt.ended_us;
    add_cost(&stage->work, &work);
    add_cost(&job->record.work, &work);
    end_in_timeline(job, &attempt);
}

static nh_attempt_state state_after(const nh_live_attempt *live, nh_task_outcome outcome) {
    return live->dropped                   ? NH_ATTEMPT_STOPPED
           : outcome == NH_TASK_DONE       ? NH_ATTEMPT_DONE
           : outcome == NH_TASK_LOST_INPUT ? NH_ATTEMPT_LOST
                                           : NH_ATTEMPT_FAILED;
}

static nh_work_done work_of(const nh_task_report *report) {
    nh_work_done work = {report->counters.input_bytes, report->counters.output_rows,
                         .spilled_bytes = report->counters.spilled_bytes};
    for (size_t i = 0; i < report->partition_count; i++)
        work.output_bytes += report->partitions[i].bytes;
    return work;
}

static void log_report(nh_kept_job *job, const nh_attempt_record *attempt, nh_attempt_state state,
                       const nh_task_report *report, int64_t now_us) {
    if (report->printed.size > 0)
        nh_job_log(job, now_us, state == NH_ATTEMPT_FAILED ? NH_LOG_ERROR : NH_LOG_OUTPUT, "%s printed:\n%.*s",
                   name_of(attempt).text, (int)report->printed.size, report->printed.data);
    if (state == NH_ATTEMPT_FAILED)
        nh_job_log(job, now_us, NH_LOG_ERROR, "%s failed: [%s] %s", name_of(attempt).text, report->error.condition,
                   report->error.message);
    else if (state == NH_ATTEMPT_LOST)
        nh_job_log(job, now_us, NH_LOG_WARNING, "%s could not fetch its input from worker %08" PRIx64 ": %s",
                   name_of(attempt).text, report->lost_worker, report->error.message);
}

void nh_history_end_attempt(nh_history *history, const nh_task_report *report) {
    nh_live_attempt *live = find_live(history, report->attempt);
    if (!live)
        return;
    int64_t now_us = nh_history_lock(history)->now_us;
    nh_attempt_state state = state_after(live, report->outcome);
    nh_kept_job *job = nh_history_running_job(history, live->job);
    if (job)
        log_report(job, &live->record, state, report, now_us);
    end_attempt(history, live, state, work_of(report));
    nh_history_unlock(history);
}

void nh_history_lose_attempts(nh_history *self, nh_worker_id worker) {
    for (size_t i = self->live_count; i-- > 0;) {
        nh_live_attempt *live = &self->live[i];
        if (live->record.worker != worker)
            continue;
        nh_kept_job *job = nh_history_running_job(self, live->job);
        if (job && !live->dropped)
            nh_job_log(job, self->records.now_us, NH_LOG_WARNING, "%s was lost with its worker, and waits for a retry",
                       name_of(&live->record).text);
        end_attempt(self, live, live->dropped ? NH_ATTEMPT_STOPPED : NH_ATTEMPT_LOST, (nh_work_done){0});
    }
}
