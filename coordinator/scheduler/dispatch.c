/* dispatch.c: fills free slots. The next task of the job whose turn it is goes to the open worker that holds most of
 * the task's input. */
#include "coordinator/scheduler/state.h"
#include <inttypes.h>

/* How many waves of tasks may run ahead of the submitter, or of knowing whether a limit needs them. */
enum { WAVES_AHEAD = 2 };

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

nh_stage_run *nh_startable_stage(const nh_job_run *job) {
    for (nh_stage_run *run = job->ready; run; run = run->next_ready) {
        size_t end = nh_min(window_end(run), run->stage->in_turn ? run->verified_count + 1 : SIZE_MAX);
        while (run->first_waiting < end && run->tasks[run->first_waiting].state != NH_WAITING)
            run->first_waiting++;
        if (run->first_waiting < end)
            return run;
    }
    return NULL;
}

/* `bytes` has the size of each segment of each input. NULL if no prompt, open worker holds any. */
static nh_worker_seat *nearest_worker(const nh_scheduler *scheduler, const nh_task_spec *spec,
                                      const uint64_t *const *bytes, nh_worker_id apart_from) {
    nh_worker_seat *best = NULL;
    for (size_t i = 0; i < spec->input_count; i++) {
        for (size_t j = 0; j < spec->inputs[i].segment_count; j++) {
            nh_worker_seat *holder = nh_find_worker(scheduler, spec->inputs[i].segments[j].worker);
            holder->local_bytes += bytes[i][j];
            if (holder->line == &scheduler->prompt_workers && holder->id != apart_from &&
                (!best || holder->local_bytes > best->local_bytes))
                best = holder;
        }
    }
    for (size_t i = 0; i < spec->input_count; i++)
        for (size_t j = 0; j < spec->inputs[i].segment_count; j++)
            nh_find_worker(scheduler, spec->inputs[i].segments[j].worker)->local_bytes = 0;
    return best;
}

static nh_worker_seat *choose_worker(const nh_stage_run *run, const nh_task_spec *spec, const uint64_t *const *bytes) {
    const nh_scheduler *scheduler = run->job->scheduler;
    nh_worker_id shunned = run->tasks[spec->partition].mishaps.failed_on;
    nh_worker_seat *worker = nearest_worker(scheduler, spec, bytes, shunned);
    worker = worker ? worker : nh_open_worker(scheduler, shunned);
    worker = worker ? worker : nh_open_worker(scheduler, 0);
    return worker ? worker : run->job->kept;
}

static nh_status list_inputs(const nh_stage_run *run, nh_task_spec *spec, const uint64_t **bytes, nh_error *err) {
    nh_scheduler *scheduler = run->job->scheduler;
    const nh_share *share = &run->shares.items[spec->partition];
    size_t count = run->stage->input_count;
    nh_shuffle *shuffles;
    nh_task_input *inputs;
    NH_TAKE(&scheduler->scratch, inputs, count, err);
    NH_TRY(nh_stage_inputs(run, &scheduler->scratch, &shuffles, err));
    NH_TRY(nh_share_inputs(&scheduler->scratch, shuffles, count, share, inputs, bytes, err));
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
    return NH_OK;
}

nh_status nh_start_attempt(nh_stage_run *run, size_t task, nh_worker_seat *worker, nh_error *err) {
    nh_scheduler *scheduler = run->job->scheduler;
    nh_arena_reset(&scheduler->scratch);
    nh_task_spec spec;
    const uint64_t **bytes;
    nh_slot *slot;
    NH_TAKE(&scheduler->scratch, bytes, run->stage->input_count, err);
    NH_TRY(describe_task(run, task, &spec, err));
    NH_TRY(list_inputs(run, &spec, bytes, err));
    NH_TRY(nh_slot_occupy(worker ? worker : choose_worker(run, &spec, bytes), run, task, spec.attempt, &slot, err));
    nh_task_attach(slot);
    scheduler->commands->start_task(scheduler->commands, slot->worker->id, &spec);
    return NH_OK;
}

/* False if there is no place for it now. */
static bool start_next_task(nh_job_run *job) {
    nh_stage_run *run = nh_startable_stage(job);
    nh_worker_seat *worker = NULL;
    if (nh_task_needs_isolation(&run->tasks[run->first_waiting])) {
        if (!(worker = nh_isolation_worker(job)))
            return false;
    } else if (!nh_open_worker(job->scheduler, 0) && !(job->kept && job->kept->free_count > 0)) {
        return false;
    }
    nh_error error;
    if (nh_start_attempt(run, run->first_waiting, worker, &error) != NH_OK)
        nh_job_fail(job, &error);
    nh_job_advance(job);
    return true;
}

void nh_dispatch(nh_scheduler *scheduler) {
    nh_job_run *job, *blocked = NULL;
    while ((nh_open_worker(scheduler, 0) || scheduler->kept_count > 0) && (job = nh_queue_pop(scheduler))) {
        if (!start_next_task(job)) {
            job->next_blocked = blocked;
            blocked = job;
        }
    }
    for (; blocked; blocked = blocked->next_blocked)
        nh_queue_update(blocked);
}
