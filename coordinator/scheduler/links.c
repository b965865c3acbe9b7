/* links.c: routes around workers that are alive but cannot reach each other. When a fetch fails, one end is benched,
 * and gets no tasks for a while that doubles each time; from the second time, not until the job is over. So the workers
 * in use dwindle to some that can all reach each other; at worst to one, which needs no link. */
#include "coordinator/scheduler/state.h"

enum {
    FIRST_BENCH_MS = 15 * 1000,
    MOST_DOUBLINGS = 8,
    FORGIVEN_AFTER_MS = 30 * 60 * 1000,
    MOST_LOST_INPUTS = 8,
};

static void bench(const nh_job_run *victim, nh_worker_seat *worker, nh_worker_id other_end) {
    nh_scheduler *scheduler = victim->scheduler;
    nh_link_health *health = &worker->health;
    if (scheduler->now_ms - health->benched_until_ms > FORGIVEN_AFTER_MS)
        health->bench_count = 0;
    health->benched = true;
    health->benched_until_ms =
        scheduler->now_ms + ((int64_t)FIRST_BENCH_MS << nh_min(health->bench_count++, MOST_DOUBLINGS));
    health->victim = victim->id;
    health->other_end = other_end;
    nh_isolation_end(scheduler, worker);
    nh_worker_refresh(scheduler, worker);
}

static void recall(nh_scheduler *scheduler, nh_worker_seat *worker) {
    if (!worker->health.benched)
        return;
    worker->health.benched = false;
    worker->health.benched_until_ms = scheduler->now_ms;
    nh_worker_refresh(scheduler, worker);
}

/* The holder, unless the reader has just failed with another one too. */
static void bench_one_end(const nh_job_run *victim, nh_worker_seat *reader, nh_worker_seat *holder) {
    if (reader->health.benched || holder->health.benched)
        return;
    const nh_worker_seat *accused = nh_find_worker(victim->scheduler, reader->health.accused);
    if (accused && accused->health.benched) {
        bench(victim, reader, holder->id);
    } else {
        bench(victim, holder, reader->id);
        reader->health.accused = holder->id;
    }
}

nh_status nh_links_take_failure(const nh_slot *slot, const nh_task_report *report, nh_error *err) {
    nh_stage_run *run = slot->stage;
    nh_worker_seat *reader = slot->worker, *holder = nh_find_worker(run->job->scheduler, report->lost_worker);
    bool is_link = holder && holder != reader;
    if (is_link)
        bench_one_end(run->job, reader, holder);
    for (size_t i = 0; i < run->stage->input_count && !reader->health.benched; i++)
        nh_stage_lose_output(nh_stage_sender(run, i), report->lost_worker);
    /* A bad link is not the task's fault, and benching keeps it from failing for ever. */
    nh_mishaps *mishaps = &nh_slot_task(slot)->mishaps;
    if (is_link || ++mishaps->lost_inputs < MOST_LOST_INPUTS)
        return NH_OK;
    nh_error_set(err, "WORKER_LOST", "%s", report->error.message);
    nh_task_blame(slot, "could not fetch its input", mishaps->lost_inputs, err);
    return NH_FAILED;
}

void nh_links_forget(nh_scheduler *scheduler, nh_worker_id lost) {
    bool all_benched = true;
    nh_worker_seat *worker;
    TAILQ_FOREACH(worker, &scheduler->workers, link) { all_benched &= worker->health.benched; }
    TAILQ_FOREACH(worker, &scheduler->workers, link) {
        if (all_benched || worker->health.other_end == lost)
            recall(scheduler, worker);
    }
}

void nh_links_age(nh_scheduler *scheduler) {
    nh_worker_seat *worker;
    TAILQ_FOREACH(worker, &scheduler->workers, link) {
        const nh_link_health *health = &worker->health;
        if (health->benched && scheduler->now_ms >= health->benched_until_ms &&
            (health->bench_count == 1 || !nh_find_job(scheduler, health->victim)))
            recall(scheduler, worker);
    }
}
