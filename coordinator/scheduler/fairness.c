/* fairness.c: shares slots among jobs. A free one goes to the job that uses the fewest, and among equals to the one
 * that has waited longest. If none comes free for a job that has none, one is taken from the job that has most. */
#include "coordinator/scheduler/state.h"

enum { MOST_STARVED_MS = 1000 };

static bool goes_before(const nh_queued_job *a, const nh_queued_job *b) {
    if (a->slots_used != b->slots_used)
        return a->slots_used < b->slots_used;
    return a->last_attempt != b->last_attempt ? a->last_attempt < b->last_attempt : a->job->id < b->job->id;
}

static void put(nh_scheduler *scheduler, size_t position, nh_queued_job entry) {
    scheduler->queue[position] = entry;
    entry.job->queue_position = position;
}

/* Fills a hole in the heap with the entry, which rises or sinks from there. */
static void sift(nh_scheduler *scheduler, size_t hole, nh_queued_job entry) {
    const nh_queued_job *heap = scheduler->queue;
    for (; hole > 0 && goes_before(&entry, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        put(scheduler, hole, heap[(hole - 1) / 2]);
    for (size_t child; (child = 2 * hole + 1) < scheduler->queue_count; hole = child) {
        child += child + 1 < scheduler->queue_count && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &entry))
            break;
        put(scheduler, hole, heap[child]);
    }
    put(scheduler, hole, entry);
}

static void dequeue(nh_job_run *job) {
    nh_scheduler *scheduler = job->scheduler;
    if (job->queue_position == NH_NOT_FOUND)
        return;
    if (job->queue_position < --scheduler->queue_count)
        sift(scheduler, job->queue_position, scheduler->queue[scheduler->queue_count]);
    job->queue_position = NH_NOT_FOUND;
}

void nh_queue_update(nh_job_run *job) {
    dequeue(job);
    if (nh_startable_stage(job))
        sift(job->scheduler, job->scheduler->queue_count++, (nh_queued_job){job->slots_used, job->last_attempt, job});
}

nh_job_run *nh_queue_pop(nh_scheduler *scheduler) {
    nh_job_run *job = scheduler->queue_count > 0 ? scheduler->queue->job : NULL;
    if (job)
        dequeue(job);
    return job;
}

static size_t working_count(const nh_job_run *job) { return job->slots_used - job->slots_abandoned; }

/* The submitter's own interpreter must see each row once. */
static bool may_preempt(const nh_slot *slot) { return nh_slot_is_working(slot) && !slot->stage->stage->in_turn; }

static void preempt(nh_slot *slot) {
    nh_task_abandon(slot);
    nh_job_advance(slot->stage->job);
}

/* The youngest attempt has least to lose; and since a job keeps its oldest, it still gets on. */
static bool yields_before(const nh_slot *a, const nh_slot *b) {
    size_t a_count = working_count(a->stage->job), b_count = working_count(b->stage->job);
    return a_count != b_count ? a_count > b_count : a->attempt > b->attempt;
}

static void free_one_slot(nh_scheduler *scheduler) {
    nh_slot *victim = NULL;
    nh_worker_seat *worker;
    TAILQ_FOREACH(worker, &scheduler->workers, link) {
        if (worker->keeper || worker->health.benched)
            continue;
        for (nh_slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++)
            if (may_preempt(slot) && working_count(slot->stage->job) > 1 && (!victim || yields_before(slot, victim)))
                victim = slot;
    }
    if (victim)
        preempt(victim);
}

static void clear_for_keeper(nh_worker_seat *worker) {
    for (nh_slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++)
        if (may_preempt(slot) && slot->stage->job != worker->keeper)
            preempt(slot);
}

void nh_fairness_age(nh_job_run *job, int64_t elapsed_ms) {
    bool starves = job->queue_position != NH_NOT_FOUND && working_count(job) == 0 && !nh_isolation_must_wait(job);
    job->starved_ms = starves ? job->starved_ms + elapsed_ms : 0;
    if (job->starved_ms < MOST_STARVED_MS)
        return;
    job->starved_ms = 0;
    if (job->kept)
        clear_for_keeper(job->kept);
    else if (!nh_open_worker(job->scheduler, 0))
        free_one_slot(job->scheduler);
}
