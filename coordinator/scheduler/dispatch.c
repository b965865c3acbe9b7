/* dispatch.c: fills free slots. The job that uses the fewest goes first, and its next task goes to the free worker
 * that holds most of the task's input. */
#include "coordinator/scheduler/state.h"
#include <inttypes.h>

/* How many waves of tasks may run ahead of the submitter, or of knowing whether a limit needs them. */
enum { WAVES_AHEAD = 2 };

nh_worker_seat *nh_find_worker(const nh_scheduler *scheduler, nh_worker_id id) {
    nh_worker_seat *worker = scheduler->workers;
    while (worker && worker->id != id)
        worker = worker->next;
    return worker;
}

nh_status nh_staging_file(nh_arena *arena, const nh_stage_run *run, nh_attempt_id attempt, const char **out,
                          nh_error *err) {
    *out = nh_arena_printf(arena, "%s/attempt_%" PRIu64, run->job->staging[run->stage->root], attempt);
    return nh_check_allocated(*out, err);
}

static size_t window_end(const nh_stage_run *run) {
    const nh_job_run *job = run->job;
    size_t ahead = WAVES_AHEAD * job->scheduler->capacity.slots;
    if (run == job->results && !job->results_held_back)
        return nh_min(job->result_task + ahead, run->shares.count);
    if (nh_stage_may_stop_early(run->stage))
        return nh_min(run->verified_count + ahead, run->shares.count);
    return run->shares.count;
}

/* A stage whose first waiting task may start, or NULL. */
static nh_stage_run *startable_stage(const nh_job_run *job) {
    for (nh_stage_run *run = job->ready; run; run = run->next_ready) {
        size_t end = nh_min(window_end(run), run->stage->in_turn ? run->verified_count + 1 : SIZE_MAX);
        while (run->first_waiting < end && run->tasks[run->first_waiting].state != NH_WAITING)
            run->first_waiting++;
        if (run->first_waiting < end)
            return run;
    }
    return NULL;
}

static bool goes_before(const nh_job_run *a, const nh_job_run *b) {
    return a->slots_used != b->slots_used ? a->slots_used < b->slots_used : a->last_attempt < b->last_attempt;
}

static nh_stage_run *choose_stage(const nh_scheduler *scheduler) {
    nh_stage_run *best = NULL;
    for (const nh_job_run *job = scheduler->jobs; job; job = job->next) {
        nh_stage_run *run = !best || goes_before(job, best->job) ? startable_stage(job) : NULL;
        best = run ? run : best;
    }
    return best;
}

static bool suits_better(const nh_worker_seat *a, const nh_worker_seat *b) {
    return a->local_bytes != b->local_bytes ? a->local_bytes > b->local_bytes : a->free_count > b->free_count;
}

static nh_slot *choose_slot(const nh_scheduler *scheduler) {
    nh_worker_seat *best = NULL;
    for (nh_worker_seat *worker = scheduler->workers; worker; worker = worker->next)
        if (worker->free_count > 0 && (!best || suits_better(worker, best)))
            best = worker;
    assert(best);
    nh_slot *slot = best->slots;
    while (slot->attempt)
        slot++;
    return slot;
}

/* Also tells each worker how much of the input it holds. */
static nh_status list_inputs(const nh_stage_run *run, const nh_share *share, nh_task_spec *spec, nh_error *err) {
    nh_scheduler *scheduler = run->job->scheduler;
    for (nh_worker_seat *worker = scheduler->workers; worker; worker = worker->next)
        worker->local_bytes = 0;
    size_t count = run->stage->input_count;
    nh_shuffle *shuffles;
    nh_task_input *inputs;
    const uint64_t **bytes;
    NH_TAKE(&scheduler->scratch, inputs, count, err);
    NH_TAKE(&scheduler->scratch, bytes, count, err);
    NH_TRY(nh_stage_inputs(run, &scheduler->scratch, &shuffles, err));
    NH_TRY(nh_share_inputs(&scheduler->scratch, shuffles, count, share, inputs, bytes, err));
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < inputs[i].segment_count; j++)
            nh_find_worker(scheduler, inputs[i].segments[j].worker)->local_bytes += bytes[i][j];
    spec->inputs = inputs;
    spec->input_count = count;
    return NH_OK;
}

static nh_status describe_task(const nh_stage_run *run, size_t task, nh_task_spec *spec, nh_error *err) {
    const nh_job_run *job = run->job;
    const nh_share *share = &run->shares.items[task];
    *spec = (nh_task_spec){.job = job->id,
                           .attempt = ++job->scheduler->last_attempt,
                           .stage = (size_t)(run - job->stages),
                           .partition = task,
                           .plan = run->stage->plan,
                           .settings = job->job->settings,
                           .batch_rows = job->job->tuning.batch_rows ? job->job->tuning.batch_rows : NH_BATCH_ROWS,
                           .splits = share->splits,
                           .split_count = share->split_count,
                           .first = share->first,
                           .end = run->stage->single ? UINT64_MAX : share->end};
    if (nh_stage_writes(run->stage))
        NH_TRY(nh_staging_file(&job->scheduler->scratch, run, spec->attempt, &spec->output_path, err));
    return list_inputs(run, share, spec, err);
}

static nh_status start_task(nh_scheduler *scheduler, nh_stage_run *run, size_t task, nh_error *err) {
    nh_arena_reset(&scheduler->scratch);
    nh_task_spec spec;
    NH_TRY(describe_task(run, task, &spec, err));
    nh_slot *slot = choose_slot(scheduler);
    *slot = (nh_slot){.worker = slot->worker, .attempt = spec.attempt, .stage = run, .task = task};
    slot->worker->free_count--;
    scheduler->free_slots--;
    run->job->slots_used++;
    run->job->last_attempt = spec.attempt;
    run->tasks[task].slot = slot;
    nh_task_set_state(run, task, NH_RUNNING);
    scheduler->commands->start_task(scheduler->commands, slot->worker->id, &spec);
    return NH_OK;
}

void nh_dispatch(nh_scheduler *scheduler) {
    nh_stage_run *run;
    while (scheduler->free_slots > 0 && (run = choose_stage(scheduler))) {
        nh_error error;
        if (start_task(scheduler, run, run->first_waiting, &error) != NH_OK) {
            nh_job_fail(run->job, &error);
            nh_job_advance(run->job);
        }
    }
}
