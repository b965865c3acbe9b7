/* workers.c: the workers, and which attempts occupy their slots. */
#include "coordinator/scheduler/state.h"

static void measure_capacity(nh_scheduler *scheduler) {
    size_t slots = 0, slot_bytes = SIZE_MAX;
    const nh_worker_seat *worker;
    TAILQ_FOREACH(worker, &scheduler->workers, link) {
        slots += worker->slot_count;
        slot_bytes = nh_min(slot_bytes, worker->slot_bytes);
    }
    scheduler->capacity = (nh_capacity){nh_max(slots, 1), slot_bytes};
}

static nh_worker_seat *first_in_line(const struct nh_worker_line *line, nh_worker_id apart_from) {
    nh_worker_seat *worker = TAILQ_FIRST(line);
    return worker && worker->id == apart_from ? TAILQ_NEXT(worker, line_link) : worker;
}

nh_worker_seat *nh_open_worker(const nh_scheduler *scheduler, nh_worker_id apart_from) {
    nh_worker_seat *worker = first_in_line(&scheduler->prompt_workers, apart_from);
    return worker ? worker : first_in_line(&scheduler->lagging_workers, apart_from);
}

static void join_line(nh_worker_seat *worker, struct nh_worker_line *line) {
    if (line == worker->line)
        return;
    if (worker->line)
        TAILQ_REMOVE(worker->line, worker, line_link);
    if (line)
        TAILQ_INSERT_TAIL(line, worker, line_link);
    worker->line = line;
}

void nh_worker_refresh(nh_scheduler *scheduler, nh_worker_seat *worker) {
    bool open =
        worker->free_count > 0 && !worker->health.benched && !worker->keeper && nh_find_worker(scheduler, worker->id);
    join_line(worker, !open ? NULL : worker->lagging ? &scheduler->lagging_workers : &scheduler->prompt_workers);
}

nh_status nh_worker_add(nh_scheduler *scheduler, nh_worker_id id, size_t slots, size_t memory, nh_error *err) {
    enum { MOST_SLOTS = 1 << 16 };
    assert(!nh_find_worker(scheduler, id));
    if (slots == 0 || slots > MOST_SLOTS)
        return nh_fail(err, "INVALID_WORKER", "a worker needs from 1 to %d threads, not %zu", MOST_SLOTS, slots);
    nh_worker_seat *worker = nh_allocate_zeroed(NULL, sizeof *worker + slots * sizeof(nh_slot));
    NH_TRY(nh_check_allocated(worker, err));
    if (nh_map_put(&scheduler->arena, &scheduler->workers_by_id, id, worker, err) != NH_OK) {
        nh_free(worker);
        return NH_FAILED;
    }
    *worker = (nh_worker_seat){.id = id, .slot_count = slots, .free_count = slots, .slot_bytes = memory / slots};
    for (nh_slot *slot = worker->slots; slot < worker->slots + slots; slot++)
        LIST_INSERT_HEAD(&worker->free_slots, slot, link);
    TAILQ_INSERT_TAIL(&scheduler->workers, worker, link);
    nh_worker_refresh(scheduler, worker);
    measure_capacity(scheduler);
    return NH_OK;
}

void nh_worker_remove(nh_scheduler *scheduler, nh_worker_seat *worker) {
    TAILQ_REMOVE(&scheduler->workers, worker, link);
    nh_map_remove(&scheduler->workers_by_id, worker->id);
    nh_worker_refresh(scheduler, worker);
    measure_capacity(scheduler);
}

nh_status nh_slot_occupy(nh_worker_seat *worker, nh_stage_run *run, size_t task, nh_attempt_id attempt, nh_slot **out,
                         nh_error *err) {
    nh_job_run *job = run->job;
    nh_scheduler *scheduler = job->scheduler;
    nh_slot *slot = LIST_FIRST(&worker->free_slots);
    NH_TRY(nh_map_put(&scheduler->arena, &scheduler->slots_by_attempt, attempt, slot, err));
    LIST_REMOVE(slot, link);
    *slot = (nh_slot){worker, attempt, run, task, .started_ms = scheduler->now_ms, .advanced_ms = scheduler->now_ms};
    LIST_INSERT_HEAD(&job->slots, slot, link);
    job->slots_used++;
    job->last_attempt = attempt;
    job->starved_ms = 0;
    worker->free_count--;
    join_line(worker, NULL); /* So that it goes to the end. */
    nh_worker_refresh(scheduler, worker);
    *out = slot;
    return NH_OK;
}

void nh_slot_disown(nh_slot *slot) {
    assert(slot->abandoned);
    LIST_REMOVE(slot, link);
    slot->stage->job->slots_used--;
    slot->stage->job->slots_abandoned--;
    slot->stage = NULL;
}

void nh_slot_vacate(nh_scheduler *scheduler, nh_slot *slot) {
    if (slot->stage)
        nh_slot_disown(slot);
    nh_map_remove(&scheduler->slots_by_attempt, slot->attempt);
    slot->attempt = 0;
    LIST_INSERT_HEAD(&slot->worker->free_slots, slot, link);
    slot->worker->free_count++;
    nh_worker_refresh(scheduler, slot->worker);
}
