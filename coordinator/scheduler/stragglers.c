/* stragglers.c: gives a task that takes far longer than the others of its stage a second attempt on another worker,
 * and keeps a job from waiting for a worker that is slow even to stop. Neither happens with only one worker. */
#include "coordinator/scheduler/state.h"
#include <math.h>

enum {
    STRAGGLER_FACTOR = 3,
    LEAST_STRAGGLER_MS = 1000,
    /* A worker that is well takes half of this, even if the task is stuck. */
    MOST_STOPPING_MS = 500,
};

void nh_stragglers_note_winner(const nh_slot *slot) {
    nh_stage_run *run = slot->stage;
    nh_scheduler *scheduler = run->job->scheduler;
    run->timed_count++;
    run->timed_ms += (double)(scheduler->now_ms - slot->started_ms);
    run->timed_bytes += (double)run->shares.items[slot->task].bytes;
    slot->worker->lagging &= nh_slot_task(slot)->has_had_spare;
    const nh_slot *loser = nh_slot_task(slot)->slot;
    if (loser && loser->attempt < slot->attempt) {
        loser->worker->lagging = true;
        nh_worker_refresh(scheduler, loser->worker);
    }
}

/* The submitter's interpreter must see each row once, and a slow warehouse would only be slower for another query. */
static bool may_run_twice(const nh_stage *stage) {
    return !stage->in_turn && !(stage->source && stage->source->kind == NH_PLAN_QUERY);
}

/* Half of the first wave of tasks shows what is usual. */
static bool has_usual_time(const nh_stage_run *run) {
    return 2 * run->timed_count >= nh_min(run->shares.count, run->job->scheduler->capacity.slots);
}

static bool straggles(const nh_slot *slot) {
    const nh_stage_run *run = slot->stage;
    double bytes = (double)run->shares.items[slot->task].bytes, count = fmax((double)run->timed_count, 1);
    double usual_ms = run->timed_ms / count * fmax(1, bytes * count / fmax(run->timed_bytes, 1));
    double limit_ms = fmax(LEAST_STRAGGLER_MS, STRAGGLER_FACTOR * usual_ms);
    int64_t now_ms = run->job->scheduler->now_ms;
    double age_ms = (double)(now_ms - slot->started_ms), read = (double)slot->input_bytes;
    bool is_stuck = (double)(now_ms - slot->advanced_ms) >= limit_ms;
    bool would_be_overtaken = age_ms * (bytes - read) > usual_ms * read;
    return age_ms >= limit_ms && (is_stuck || would_be_overtaken);
}

static bool deserves_spare(const nh_slot *slot) {
    const nh_task_record *task = nh_slot_task(slot);
    return !slot->abandoned && !task->has_had_spare && !nh_task_needs_isolation(task) &&
           may_run_twice(slot->stage->stage) && (slot->worker->lagging || has_usual_time(slot->stage)) &&
           straggles(slot);
}

void nh_stragglers_back_up(nh_job_run *job) {
    const nh_slot *slot;
    LIST_FOREACH(slot, &job->slots, link) {
        nh_worker_seat *other = nh_open_worker(job->scheduler, slot->worker->id);
        nh_error error;
        if (other && deserves_spare(slot) && nh_start_attempt(slot->stage, slot->task, other, &error) != NH_OK)
            nh_job_fail(job, &error);
    }
    nh_job_advance(job);
}

void nh_stragglers_leave_behind(nh_job_run *job) {
    const nh_scheduler *scheduler = job->scheduler;
    if (job->slots_abandoned == 0 || scheduler->workers_by_id.count < 2)
        return;
    for (nh_slot *slot = LIST_FIRST(&job->slots), *next; slot; slot = next) {
        next = LIST_NEXT(slot, link);
        if (slot->abandoned && scheduler->now_ms - slot->abandoned_ms >= MOST_STOPPING_MS)
            nh_slot_disown(slot);
    }
    nh_job_advance(job);
}
