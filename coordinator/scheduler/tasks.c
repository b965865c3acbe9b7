/* tasks.c: the life of one task: its states, and what its attempts report. */
#include "coordinator/scheduler/state.h"
#include "plan/volatility.h"

/* One crash may be the machine's doing. */
enum { MOST_CRASHES = 3 };

static bool has_output(nh_task_state state) { return state == NH_HELD || state == NH_FINISHED; }

void nh_task_set_state(nh_stage_run *run, size_t task, nh_task_state state) {
    nh_task_state old = run->tasks[task].state;
    bool was_complete = nh_stage_is_complete(run);
    run->tasks[task].state = state;
    run->output_count = run->output_count - has_output(old) + has_output(state);
    run->running_count = run->running_count - (old == NH_RUNNING) + (state == NH_RUNNING);
    if (state == NH_WAITING)
        run->first_waiting = nh_min(run->first_waiting, task);
    run->job->needs_review |= was_complete != nh_stage_is_complete(run);
}

static void drop_attempt(const nh_stage_run *run, nh_worker_id worker, nh_attempt_id attempt) {
    const nh_scheduler *scheduler = run->job->scheduler;
    if (nh_find_worker(scheduler, worker))
        scheduler->commands->drop_attempt(scheduler->commands, worker, attempt);
}

void nh_task_attach(nh_slot *slot) {
    nh_task_record *record = nh_slot_task(slot);
    record->has_had_spare = record->slot;
    *(record->slot ? &record->spare : &record->slot) = slot;
    slot->isolated = nh_task_needs_isolation(record);
    nh_task_set_state(slot->stage, slot->task, NH_RUNNING);
}

void nh_task_detach(nh_slot *slot) {
    nh_task_record *record = nh_slot_task(slot);
    if (record->slot == slot)
        record->slot = record->spare;
    record->spare = NULL;
    slot->abandoned = true;
    slot->abandoned_ms = slot->stage->job->scheduler->now_ms;
    slot->stage->job->slots_abandoned++;
    if (!record->slot)
        nh_task_set_state(slot->stage, slot->task, NH_WAITING);
}

void nh_task_abandon(nh_slot *slot) {
    nh_task_detach(slot);
    drop_attempt(slot->stage, slot->worker->id, slot->attempt);
}

void nh_task_release(nh_stage_run *run, size_t task, nh_task_state state) {
    const nh_task_record *record = &run->tasks[task];
    while (record->slot)
        nh_task_abandon(record->slot);
    if (record->state == NH_HELD)
        drop_attempt(run, run->sent[task].worker, run->sent[task].attempt);
    nh_task_set_state(run, task, state);
}

void nh_stage_lose_output(nh_stage_run *run, nh_worker_id worker) {
    for (size_t i = 0; i < run->shares.count; i++)
        if (run->tasks[i].state == NH_HELD && run->sent[i].worker == worker)
            nh_task_release(run, i, NH_WAITING);
}

void nh_task_blame(const nh_slot *slot, const char *deed, unsigned times, nh_error *err) {
    size_t stage = (size_t)(slot->stage - slot->stage->job->stages);
    nh_error_prefix(err, "task %zu of stage %zu %s %u times in a row: ", slot->task + 1, stage + 1, deed, times);
}

static nh_status suspect(nh_stage_run *run, size_t task, const nh_task_report *report, nh_error *err) {
    const nh_error *error = &report->error;
    nh_slice detail = {nh_arena_copy(&run->job->arena, report->detail.data, report->detail.size), report->detail.size};
    NH_TRY(nh_check_allocated(detail.data, err));
    run->tasks[task].detail = detail;
    if (nh_task_stands_alone(run, task)) {
        run->job->detail = detail;
        *err = *error;
        return NH_FAILED;
    }
    run->tasks[task].error = nh_arena_copy(&run->job->arena, error, sizeof *error);
    NH_TRY(nh_check_allocated(run->tasks[task].error, err));
    nh_task_set_state(run, task, NH_SUSPECT);
    return NH_OK;
}

static nh_status copy_first_keys(nh_arena *arena, nh_partition_report *run, nh_error *err) {
    if (run->chunk_count > 0 && !run->first_keys)
        return nh_fail(err, "CORRUPT_DATA", "a worker reported a sorted run without its keys");
    nh_slice *keys;
    NH_TAKE(arena, keys, run->chunk_count, err);
    for (size_t i = 0; i < run->chunk_count; i++) {
        nh_slice key = run->first_keys[i];
        keys[i] = (nh_slice){nh_arena_copy(arena, key.data, key.size), key.size};
        NH_TRY(nh_check_allocated(keys[i].data, err));
    }
    run->first_keys = keys;
    return NH_OK;
}

static nh_status copy_partitions(const nh_stage_run *run, const nh_task_report *report, nh_sent *out, nh_error *err) {
    const nh_exchange *exchange = &run->stage->plan->exchange;
    if (exchange->route == NH_ROUTE_HASH && report->partition_count > exchange->partition_count)
        return nh_fail(err, "CORRUPT_DATA", "a worker reported more partitions than its task has");
    nh_arena *arena = &run->job->arena;
    /* A spare one of zeros, so that the first is there to read even if the task sent nothing. */
    nh_partition_report *partitions;
    NH_NEW(arena, partitions, report->partition_count + 1, err);
    for (size_t i = 0; i < report->partition_count; i++) {
        partitions[i] = report->partitions[i];
        if (exchange->route == NH_ROUTE_RANGE)
            NH_TRY(copy_first_keys(arena, &partitions[i], err));
    }
    out->partitions = partitions;
    out->partition_count = report->partition_count;
    return NH_OK;
}

/* Delivery resumes at a chunk number, which means something only if the task gave the same chunks again. With
 * other memory it may cut them elsewhere, or give its groups in another order. */
static nh_status check_resumable(const nh_stage_run *run, size_t task, const nh_sent *again, nh_error *err) {
    const nh_job_run *job = run->job;
    if (run != job->results || task != job->result_task || job->result_chunk == 0)
        return NH_OK;
    const nh_partition_report *before = run->sent[task].partitions, *now = again->partitions;
    if (before->chunk_count == now->chunk_count && before->digest == now->digest)
        return NH_OK;
    return nh_fail(err, "RESULT_CHANGED",
                   "a worker was lost while its rows were being delivered, and they came out differently when "
                   "computed again");
}

static uint64_t total_digest(const nh_sent *sent) {
    uint64_t digest = 0;
    for (size_t i = 0; i < sent->partition_count; i++)
        digest += sent->partitions[i].digest;
    return digest;
}

/* Readers that had some of their rows from each of two different outputs would miss some and repeat others. Rows that
 * are dealt out in turn go elsewhere if they merely come in another order. */
static nh_status check_same_rows(const nh_stage_run *run, size_t task, const nh_sent *again, nh_error *err) {
    const nh_stage *stage = run->stage;
    bool was_counted = task < run->verified_count && stage->rows_wanted != NH_NO_LIMIT;
    bool was_used = was_counted || (run->has_been_complete && stage->root == NH_NOT_FOUND);
    if (!was_used || !nh_sender_may_vary(stage->plan) || total_digest(&run->sent[task]) == total_digest(again))
        return NH_OK;
    return nh_fail(err, "RESULT_CHANGED",
                   "a worker was lost with rows that other tasks had begun to use, and they came out differently when "
                   "computed again");
}

static void count_work(nh_stage_run *run, size_t task, nh_task_counters counters) {
    nh_task_record *record = &run->tasks[task];
    nh_task_counters *total = &run->job->counters;
    if (run->stage->source)
        total->input_bytes += counters.input_bytes - record->counters.input_bytes;
    if (run->stage->root != NH_NOT_FOUND)
        total->output_rows += counters.output_rows - record->counters.output_rows;
    total->spilled_bytes += counters.spilled_bytes;
    if (!record->has_been_done)
        run->done_bytes += (double)run->shares.items[task].bytes;
    record->counters = counters;
    record->has_been_done = true;
    record->mishaps = (nh_mishaps){0};
}

static bool is_empty(const nh_sent *sent) {
    for (size_t i = 0; i < sent->partition_count; i++)
        if (sent->partitions[i].chunk_count > 0)
            return false;
    return true;
}

static nh_status accept(const nh_slot *slot, const nh_task_report *report, nh_error *err) {
    nh_stage_run *run = slot->stage;
    size_t task = slot->task;
    nh_worker_id worker = slot->worker->id;
    nh_stragglers_note_winner(slot);
    nh_task_release(run, task, NH_WAITING);
    nh_sent sent = {.worker = worker, .attempt = report->attempt};
    bool writes = nh_stage_writes(run->stage);
    if (!writes &&
        (copy_partitions(run, report, &sent, err) != NH_OK || check_resumable(run, task, &sent, err) != NH_OK ||
         check_same_rows(run, task, &sent, err) != NH_OK)) {
        drop_attempt(run, worker, report->attempt);
        return NH_FAILED;
    }
    run->sent[task] = sent;
    count_work(run, task, report->counters);
    nh_task_set_state(run, task, writes ? NH_FINISHED : NH_HELD);
    if (is_empty(&sent))
        nh_task_release(run, task, NH_FINISHED);
    return NH_OK;
}

static nh_status take_outcome(const nh_slot *slot, const nh_task_report *report, nh_error *err) {
    nh_stage_run *run = slot->stage;
    if (slot->task >= run->verified_count)
        nh_slot_task(slot)->seam = report->seam;
    NH_TRY(report->outcome == NH_TASK_DONE ? accept(slot, report, err) : suspect(run, slot->task, report, err));
    return nh_stage_verify(run, err);
}

/* The last crash counts as the task's failure; so not at all if a limit makes the task needless. */
static nh_status take_crash(const nh_slot *slot, const nh_task_report *report, nh_error *err) {
    nh_mishaps *mishaps = &nh_slot_task(slot)->mishaps;
    mishaps->failed_on = slot->worker->id;
    if (++mishaps->crashes < MOST_CRASHES)
        return NH_OK;
    mishaps->crashes = 0;
    nh_task_report failure = *report;
    failure.seam = (nh_seam){NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET};
    nh_task_blame(slot, "crashed", MOST_CRASHES, &failure.error);
    return take_outcome(slot, &failure, err);
}

nh_status nh_task_take_report(nh_slot *slot, const nh_task_report *report, nh_error *err) {
    nh_task_detach(slot);
    /* The other attempt will meet the same failure, unless that was this worker's own. */
    if (report->outcome != NH_TASK_DONE && nh_slot_task(slot)->slot) {
        nh_slot_task(slot)->is_doubted = true;
        return nh_stage_verify(slot->stage, err);
    }
    switch (report->outcome) {
    case NH_TASK_LOST_INPUT: return nh_links_take_failure(slot, report, err);
    case NH_TASK_CRASHED: return take_crash(slot, report, err);
    default: return take_outcome(slot, report, err);
    }
}
