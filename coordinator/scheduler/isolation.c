/* isolation.c: tells a task that kills its worker from one that was merely there. A task that has lost two workers runs
 * on one that its job keeps to itself, and only the loss of such a worker is a strike against it. The loss of any
 * worker that ran no isolated task shows that workers die for other reasons, and wipes out all strikes. Such times also
 * call for more strikes. */
#include "coordinator/scheduler/state.h"

enum {
    LOSSES_BEFORE_ISOLATION = 2,
    MOST_STRIKES = 4,
    MOST_STRIKES_WITH_ALIBI = 10,
    UNSETTLED_MS = 60 * 1000,
    MOST_LOST_WORKERS = 32, /* Whatever the cause. */
    /* Workers that die together are found out one by one, and a task should not be sent to each in turn. */
    PAUSE_MS = 500,
    /* Nothing may be there to restart them, so the last one serves the other jobs first. */
    LAST_WORKER_PAUSE_MS = 30 * 1000,
};

bool nh_task_needs_isolation(const nh_task_record *task) {
    return task->mishaps.lost_workers >= LOSSES_BEFORE_ISOLATION;
}

/* What other jobs would lose by leaving the worker; zero only if none of them is there. */
static int64_t foreign_work_ms(const nh_worker_seat *worker, const nh_job_run *job) {
    int64_t work_ms = 0;
    for (const nh_slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++)
        if (slot->stage && slot->stage->job != job)
            work_ms += job->scheduler->now_ms - slot->started_ms + 1;
    return work_ms;
}

static void keep_a_worker(nh_job_run *job) {
    int64_t least_ms = INT64_MAX;
    nh_worker_seat *worker;
    TAILQ_FOREACH(worker, &job->scheduler->workers, link) {
        /* A full worker may be one that has frozen. */
        int64_t cost_ms = 2 * foreign_work_ms(worker, job) + (worker->free_count == 0);
        if (!worker->keeper && !worker->health.benched && cost_ms < least_ms) {
            least_ms = cost_ms;
            job->kept = worker;
        }
    }
    if (!job->kept)
        return;
    job->kept->keeper = job;
    job->scheduler->kept_count++;
    nh_worker_refresh(job->scheduler, job->kept);
}

static bool is_lately_suspected(const nh_job_run *job) {
    return job->isolates_at_ms > 0 && job->scheduler->now_ms < job->isolates_at_ms + LAST_WORKER_PAUSE_MS;
}

bool nh_isolation_must_wait(const nh_job_run *job) {
    const nh_scheduler *scheduler = job->scheduler;
    const nh_stage_run *next = is_lately_suspected(job) ? nh_startable_stage(job) : NULL;
    if (!next || !nh_task_needs_isolation(&next->tasks[next->first_waiting]))
        return false;
    if (scheduler->now_ms < job->isolates_at_ms)
        return true;
    if (scheduler->workers_by_id.count > 1 || job->kept)
        return false;
    const nh_job_run *other;
    TAILQ_FOREACH(other, &scheduler->jobs, link) {
        if (!is_lately_suspected(other))
            break;
    }
    return other;
}

nh_worker_seat *nh_isolation_worker(nh_job_run *job) {
    if (nh_isolation_must_wait(job))
        return NULL;
    if (!job->kept)
        keep_a_worker(job);
    return job->kept && job->kept->free_count > 0 && foreign_work_ms(job->kept, job) == 0 ? job->kept : NULL;
}

void nh_isolation_end(nh_scheduler *scheduler, nh_worker_seat *worker) {
    if (!worker->keeper)
        return;
    for (size_t i = 0; i < worker->slot_count; i++)
        worker->slots[i].isolated = false;
    worker->keeper->kept = NULL;
    worker->keeper = NULL;
    scheduler->kept_count--;
    nh_worker_refresh(scheduler, worker);
}

static bool runs_isolated_task(const nh_worker_seat *worker) {
    for (const nh_slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++)
        if (nh_slot_is_working(slot) && slot->isolated)
            return true;
    return false;
}

void nh_isolation_review(nh_job_run *job) {
    if (!job->kept || runs_isolated_task(job->kept))
        return;
    const nh_stage_run *next = nh_startable_stage(job);
    if (!next || !nh_task_needs_isolation(&next->tasks[next->first_waiting]))
        nh_isolation_end(job->scheduler, job->kept);
}

static void judge_attempt(const nh_slot *slot) {
    nh_job_run *job = slot->stage->job;
    nh_mishaps *mishaps = &nh_slot_task(slot)->mishaps;
    if (mishaps->unexplained_losses != job->scheduler->unexplained_losses)
        mishaps->strikes = 0;
    mishaps->unexplained_losses = job->scheduler->unexplained_losses;
    mishaps->strikes += slot->isolated;
    mishaps->lost_workers++;
    if (nh_task_needs_isolation(nh_slot_task(slot)))
        job->isolates_at_ms = job->scheduler->now_ms + PAUSE_MS;
    bool has_alibi = job->scheduler->now_ms < job->alibi_until_ms;
    bool is_guilty = mishaps->strikes >= (has_alibi ? MOST_STRIKES_WITH_ALIBI : MOST_STRIKES);
    if (!is_guilty && mishaps->lost_workers < MOST_LOST_WORKERS)
        return;
    nh_error error;
    nh_error_set(&error, "WORKER_LOST", "%s",
                 is_guilty ? "it is probably what crashes them or runs them out of memory"
                           : "workers do not last as long as it takes");
    nh_task_blame(slot, "lost its worker", mishaps->lost_workers, &error);
    nh_job_fail(job, &error);
}

void nh_scheduler_name_suspect(const nh_scheduler *scheduler, nh_job_id id, nh_error *reason) {
    const nh_job_run *job = nh_find_job(scheduler, id);
    size_t stage = 0, task = 0;
    unsigned most = 0;
    for (size_t i = 0; job && i < job->stage_count; i++) {
        for (size_t j = 0; j < job->stages[i].shares.count; j++) {
            if (job->stages[i].tasks[j].mishaps.lost_workers > most) {
                most = job->stages[i].tasks[j].mishaps.lost_workers;
                stage = i;
                task = j;
            }
        }
    }
    if (most > 0)
        nh_error_prefix(reason,
                        "task %zu of stage %zu lost %u worker%s, perhaps by crashing or running out of memory; ",
                        task + 1, stage + 1, most, most == 1 ? "" : "s");
}

static bool ran_on(const nh_job_run *job, const nh_worker_seat *worker) {
    const nh_slot *slot = LIST_FIRST(&job->slots);
    while (slot && slot->worker != worker)
        slot = LIST_NEXT(slot, link);
    return slot;
}

void nh_isolation_judge_loss(nh_scheduler *scheduler, nh_worker_seat *worker) {
    scheduler->unexplained_losses += !runs_isolated_task(worker);
    scheduler->unsettled_until_ms = scheduler->now_ms + UNSETTLED_MS;
    nh_job_run *job;
    TAILQ_FOREACH(job, &scheduler->jobs, link) {
        if (!ran_on(job, worker))
            job->alibi_until_ms = scheduler->unsettled_until_ms;
    }
    for (const nh_slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++)
        if (nh_slot_is_working(slot))
            judge_attempt(slot);
}
