/* events.c: the entry points of scheduler.h. */
#include "coordinator/scheduler/state.h"

nh_status nh_scheduler_new(nh_commands *commands, nh_scheduler **out, nh_error *err) {
    nh_scheduler *scheduler = nh_allocate(NULL, sizeof *scheduler);
    NH_TRY(nh_check_allocated(scheduler, err));
    *scheduler = (nh_scheduler){.commands = commands,
                                .capacity = {1, SIZE_MAX},
                                .arena = nh_arena_empty(NULL),
                                .scratch = nh_arena_empty(NULL)};
    TAILQ_INIT(&scheduler->workers);
    TAILQ_INIT(&scheduler->prompt_workers);
    TAILQ_INIT(&scheduler->lagging_workers);
    TAILQ_INIT(&scheduler->jobs);
    *out = scheduler;
    return NH_OK;
}

void nh_scheduler_free(nh_scheduler *scheduler) {
    if (!scheduler)
        return;
    for (nh_job_run *job = TAILQ_FIRST(&scheduler->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        nh_job_free(job);
    }
    for (nh_worker_seat *worker = TAILQ_FIRST(&scheduler->workers), *next; worker; worker = next) {
        next = TAILQ_NEXT(worker, link);
        nh_free(worker);
    }
    nh_free(scheduler->queue);
    nh_arena_free(&scheduler->arena);
    nh_arena_free(&scheduler->scratch);
    nh_free(scheduler);
}

static void follow_job_event(nh_job_run *job) {
    nh_scheduler *scheduler = job->scheduler;
    nh_job_advance(job);
    nh_dispatch(scheduler);
}

/* `act` may free the job that it is given. */
static void for_each_job(nh_scheduler *scheduler, void (*act)(nh_job_run *job)) {
    for (nh_job_run *job = TAILQ_FIRST(&scheduler->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        act(job);
    }
}

static void review_job(nh_job_run *job) {
    job->needs_review = true;
    nh_job_advance(job);
}

static void follow_worker_event(nh_scheduler *scheduler) {
    for_each_job(scheduler, review_job);
    nh_dispatch(scheduler);
}

nh_status nh_scheduler_add_worker(nh_scheduler *scheduler, nh_worker_id worker, size_t slots, size_t memory,
                                  nh_error *err) {
    NH_TRY(nh_worker_add(scheduler, worker, slots, memory, err));
    follow_worker_event(scheduler);
    return NH_OK;
}

void nh_scheduler_lose_worker(nh_scheduler *scheduler, nh_worker_id worker) {
    nh_worker_seat *seat = nh_find_worker(scheduler, worker);
    if (!seat)
        return;
    nh_worker_remove(scheduler, seat);
    nh_isolation_judge_loss(scheduler, seat);
    nh_isolation_end(scheduler, seat);
    for (nh_slot *slot = seat->slots; slot < seat->slots + seat->slot_count; slot++) {
        if (nh_slot_is_working(slot))
            nh_task_detach(slot);
        if (slot->attempt)
            nh_slot_vacate(scheduler, slot);
    }
    nh_free(seat);
    nh_links_forget(scheduler, worker);
    nh_job_run *job;
    TAILQ_FOREACH(job, &scheduler->jobs, link) {
        for (size_t i = 0; i < job->stage_count; i++)
            nh_stage_lose_output(&job->stages[i], worker);
    }
    follow_worker_event(scheduler);
}

void nh_scheduler_tick(nh_scheduler *scheduler, int64_t elapsed_ms) {
    scheduler->now_ms += elapsed_ms;
    nh_links_age(scheduler);
    for_each_job(scheduler, nh_stragglers_leave_behind);
    nh_dispatch(scheduler);
    nh_job_run *job;
    TAILQ_FOREACH(job, &scheduler->jobs, link) { nh_fairness_age(job, elapsed_ms); }
    nh_dispatch(scheduler);
    for_each_job(scheduler, nh_stragglers_back_up); /* Last, so with slots that no first attempt wants. */
}

nh_status nh_scheduler_add_job(nh_scheduler *scheduler, nh_job_id id, nh_planner *planner, const nh_job *job,
                               const char *const *staging, nh_error *err) {
    nh_job_run *run;
    NH_TRY(nh_job_add(scheduler, id, planner, job, &run, err));
    run->staging = staging;
    follow_job_event(run);
    return NH_OK;
}

void nh_scheduler_cancel_job(nh_scheduler *scheduler, nh_job_id id, const nh_error *reason) {
    nh_job_run *job = nh_find_job(scheduler, id);
    if (!job)
        return;
    nh_job_fail(job, reason);
    follow_job_event(job);
}

nh_job_id nh_scheduler_report(nh_scheduler *scheduler, nh_worker_id worker, const nh_task_report *report) {
    nh_slot *slot = nh_map_get(&scheduler->slots_by_attempt, report->attempt);
    if (!slot || slot->worker->id != worker)
        return 0;
    nh_job_run *job = slot->stage ? slot->stage->job : NULL;
    nh_error error;
    if (job && !slot->abandoned && nh_task_take_report(slot, report, &error) != NH_OK)
        nh_job_fail(job, &error);
    nh_slot_vacate(scheduler, slot);
    nh_job_id id = job ? job->id : 0;
    if (job)
        nh_job_advance(job);
    nh_dispatch(scheduler);
    return id;
}

void nh_scheduler_note_progress(nh_scheduler *scheduler, nh_attempt_id attempt, uint64_t input_bytes) {
    nh_slot *slot = nh_map_get(&scheduler->slots_by_attempt, attempt);
    if (!slot || slot->input_bytes == input_bytes)
        return;
    slot->input_bytes = input_bytes;
    slot->advanced_ms = scheduler->now_ms;
}

nh_progress nh_scheduler_progress(const nh_scheduler *scheduler, nh_job_id id) {
    const nh_job_run *job = nh_find_job(scheduler, id);
    return job ? nh_job_progress(job) : (nh_progress){0};
}

nh_capacities nh_scheduler_capacities(const nh_scheduler *scheduler, nh_job_id id) {
    const nh_job_run *job = nh_find_job(scheduler, id);
    return job ? (nh_capacities){job->capacities, 1 + job->stage_count} : (nh_capacities){0};
}

nh_slice nh_scheduler_detail(const nh_scheduler *scheduler, nh_job_id id) {
    const nh_job_run *job = nh_find_job(scheduler, id);
    return job ? job->detail : (nh_slice){0};
}

bool nh_scheduler_next_result(nh_scheduler *scheduler, nh_job_id id, nh_segment *out) {
    const nh_job_run *job = nh_find_job(scheduler, id);
    return job && nh_results_next(job, out);
}

void nh_scheduler_take_result(nh_scheduler *scheduler, nh_job_id id, size_t chunk_count) {
    nh_job_run *job = nh_find_job(scheduler, id);
    if (!job)
        return;
    job->result_chunk += chunk_count;
    follow_job_event(job);
}

nh_status nh_scheduler_explain(const nh_scheduler *scheduler, nh_planner *planner, const nh_job *job, nh_bytes *out,
                               nh_error *err) {
    nh_stages stages;
    NH_TRY(nh_stages_plan(planner, job, scheduler->capacity, &stages, err));
    return nh_stages_explain(stages, job->tuning, scheduler->capacity, out, err);
}
