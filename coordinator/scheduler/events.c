/* events.c: the entry points of scheduler.h. */
#include "coordinator/scheduler/state.h"

static void measure_capacity(nh_scheduler *scheduler) {
    size_t slots = 0, slot_bytes = SIZE_MAX;
    scheduler->free_slots = 0;
    for (const nh_worker_seat *worker = scheduler->workers; worker; worker = worker->next) {
        slots += worker->slot_count;
        slot_bytes = nh_min(slot_bytes, worker->slot_bytes);
        scheduler->free_slots += worker->free_count;
    }
    scheduler->capacity = (nh_capacity){nh_max(slots, 1), slot_bytes};
}

nh_status nh_scheduler_new(nh_commands *commands, nh_scheduler **out, nh_error *err) {
    nh_scheduler *scheduler = nh_allocate(NULL, sizeof *scheduler);
    NH_TRY(nh_check_allocated(scheduler, err));
    *scheduler = (nh_scheduler){.commands = commands, .scratch = nh_arena_empty(NULL)};
    measure_capacity(scheduler);
    *out = scheduler;
    return NH_OK;
}

void nh_scheduler_free(nh_scheduler *scheduler) {
    if (!scheduler)
        return;
    for (nh_job_run *job = scheduler->jobs, *next; job; job = next) {
        next = job->next;
        nh_job_free(job);
    }
    for (nh_worker_seat *worker = scheduler->workers, *next; worker; worker = next) {
        next = worker->next;
        nh_free(worker);
    }
    nh_arena_free(&scheduler->scratch);
    nh_free(scheduler);
}

static void follow_job_event(nh_job_run *job) {
    nh_scheduler *scheduler = job->scheduler;
    nh_job_advance(job);
    nh_dispatch(scheduler);
}

static void follow_worker_event(nh_scheduler *scheduler) {
    measure_capacity(scheduler);
    for (nh_job_run *job = scheduler->jobs, *next; job; job = next) {
        next = job->next;
        job->needs_review = true;
        nh_job_advance(job);
    }
    nh_dispatch(scheduler);
}

/* The link that points at the worker, or the one at the end of the list. */
static nh_worker_seat **worker_link(nh_scheduler *scheduler, nh_worker_id id) {
    nh_worker_seat **link = &scheduler->workers;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

nh_status nh_scheduler_add_worker(nh_scheduler *scheduler, nh_worker_id worker, size_t slots, size_t memory,
                                  nh_error *err) {
    enum { MOST_SLOTS = 1 << 16 };
    nh_worker_seat **link = worker_link(scheduler, worker);
    assert(!*link);
    if (slots == 0 || slots > MOST_SLOTS)
        return nh_fail(err, "INVALID_WORKER", "a worker needs from 1 to %d threads, not %zu", MOST_SLOTS, slots);
    nh_worker_seat *seat = nh_allocate(NULL, sizeof *seat + slots * sizeof(nh_slot));
    NH_TRY(nh_check_allocated(seat, err));
    *seat = (nh_worker_seat){.id = worker, .slot_count = slots, .free_count = slots, .slot_bytes = memory / slots};
    for (size_t i = 0; i < slots; i++)
        seat->slots[i] = (nh_slot){.worker = seat};
    *link = seat;
    follow_worker_event(scheduler);
    return NH_OK;
}

static void vacate(nh_slot *slot) {
    nh_job_run *job = slot->stage->job;
    slot->attempt = 0;
    slot->worker->free_count++;
    job->scheduler->free_slots++;
    job->slots_used--;
}

void nh_scheduler_lose_worker(nh_scheduler *scheduler, nh_worker_id worker) {
    nh_worker_seat **link = worker_link(scheduler, worker), *seat = *link;
    if (!seat)
        return;
    *link = seat->next;
    for (nh_slot *slot = seat->slots; slot < seat->slots + seat->slot_count; slot++) {
        if (!slot->attempt)
            continue;
        vacate(slot);
        nh_error error;
        if (!slot->abandoned && nh_task_lose_worker(slot->stage, slot->task, &error) != NH_OK)
            nh_job_fail(slot->stage->job, &error);
    }
    nh_free(seat);
    for (nh_job_run *job = scheduler->jobs; job; job = job->next)
        for (size_t i = 0; i < job->stage_count; i++)
            nh_stage_lose_output(&job->stages[i], worker);
    follow_worker_event(scheduler);
}

nh_status nh_scheduler_add_job(nh_scheduler *scheduler, nh_job_id id, nh_planner *planner, const nh_job *job,
                               const char *const *staging, nh_error *err) {
    nh_job_run **link = &scheduler->jobs;
    while (*link)
        link = &(*link)->next;
    NH_TRY(nh_job_new(scheduler, planner, job, link, err));
    (*link)->id = id;
    (*link)->staging = staging;
    follow_job_event(*link);
    return NH_OK;
}

static nh_job_run *find_job(const nh_scheduler *scheduler, nh_job_id id) {
    nh_job_run *job = scheduler->jobs;
    while (job && job->id != id)
        job = job->next;
    return job;
}

void nh_scheduler_cancel_job(nh_scheduler *scheduler, nh_job_id id, const nh_error *reason) {
    nh_job_run *job = find_job(scheduler, id);
    if (!job)
        return;
    nh_job_fail(job, reason);
    follow_job_event(job);
}

static nh_slot *find_slot(nh_worker_seat *worker, nh_attempt_id attempt) {
    for (size_t i = 0; worker && attempt && i < worker->slot_count; i++)
        if (worker->slots[i].attempt == attempt)
            return &worker->slots[i];
    return NULL;
}

void nh_scheduler_report(nh_scheduler *scheduler, nh_worker_id worker, const nh_task_report *report) {
    nh_slot *slot = find_slot(nh_find_worker(scheduler, worker), report->attempt);
    if (!slot)
        return;
    vacate(slot);
    nh_error error;
    if (!slot->abandoned && nh_task_take_report(slot->stage, slot->task, worker, report, &error) != NH_OK)
        nh_job_fail(slot->stage->job, &error);
    follow_job_event(slot->stage->job);
}

void nh_scheduler_note_progress(nh_scheduler *scheduler, nh_attempt_id attempt, uint64_t input_bytes) {
    for (nh_worker_seat *worker = scheduler->workers; worker; worker = worker->next) {
        nh_slot *slot = find_slot(worker, attempt);
        if (slot)
            slot->input_bytes = input_bytes;
    }
}

nh_progress nh_scheduler_progress(const nh_scheduler *scheduler, nh_job_id id) {
    const nh_job_run *job = find_job(scheduler, id);
    return job ? nh_job_progress(job) : (nh_progress){0};
}

nh_slice nh_scheduler_detail(const nh_scheduler *scheduler, nh_job_id id) {
    const nh_job_run *job = find_job(scheduler, id);
    return job ? job->detail : (nh_slice){0};
}

bool nh_scheduler_next_result(nh_scheduler *scheduler, nh_job_id id, nh_segment *out) {
    const nh_job_run *job = find_job(scheduler, id);
    return job && nh_results_next(job, out);
}

void nh_scheduler_take_result(nh_scheduler *scheduler, nh_job_id id, size_t chunk_count) {
    nh_job_run *job = find_job(scheduler, id);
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
