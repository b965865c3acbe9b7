/* verify.c: goes through the tasks of a stage in order, and decides whose rows and errors count. Those of a task do
 * not if it guessed wrongly where its first record starts (see nh_seam), or if a limit is reached before it. */
#include "coordinator/scheduler/state.h"

static bool guessed_start(const nh_stage_run *run, size_t task) {
    const nh_scan *scan = nh_stage_scan(run->stage);
    const nh_share *share = &run->shares.items[task];
    return scan && scan->dataset.format->guesses_start && share->split_count > 0 && !share->splits[0].start_is_record;
}

bool nh_task_stands_alone(const nh_stage_run *run, size_t task) {
    return task < run->verified_count || (!guessed_start(run, task) && !nh_stage_may_stop_early(run->stage));
}

/* Ends the stage after the tasks verified so far. */
static void stop_early(nh_stage_run *run) {
    for (size_t i = run->verified_count; i < run->shares.count; i++)
        nh_task_release(run, i, NH_WAITING);
    run->shares.count = run->verified_count;
    run->job->needs_review = true;
}

static bool has_enough_rows(const nh_stage_run *run) {
    if (run->verified_rows < run->stage->rows_wanted)
        return false;
    /* A scan that the limit ended has left no seam to go on from. */
    return nh_stage_may_stop_early(run->stage) || run->tasks[run->verified_count - 1].seam.next == NH_UNKNOWN_OFFSET;
}

static nh_status read_again(nh_stage_run *run, size_t task, uint64_t start, nh_error *err) {
    if (start == NH_UNKNOWN_OFFSET)
        return nh_fail(err, "CORRUPT_DATA", "a worker did not report where its scan ended");
    nh_split *split = &run->shares.items[task].splits[0];
    split->start = start;
    split->start_is_record = true;
    nh_task_release(run, task, NH_WAITING);
    return NH_OK;
}

nh_status nh_stage_verify(nh_stage_run *run, nh_error *err) {
    while (run->verified_count < run->shares.count) {
        size_t task = run->verified_count;
        const nh_task_record *record = &run->tasks[task];
        bool must_not_guess =
            record->state == NH_WAITING ? run->stage->in_turn : record->state == NH_RUNNING && record->is_doubted;
        if (must_not_guess && guessed_start(run, task))
            return read_again(run, task, run->tasks[task - 1].seam.next, err);
        if (record->state == NH_WAITING || record->state == NH_RUNNING)
            break;
        if (guessed_start(run, task)) {
            uint64_t start = run->tasks[task - 1].seam.next;
            if (record->seam.first != start || start == NH_UNKNOWN_OFFSET)
                return read_again(run, task, start, err);
        }
        if (record->state == NH_SUSPECT) {
            *err = *record->error;
            run->job->detail = record->detail;
            return NH_FAILED;
        }
        run->verified_count++;
        if (run->stage->rows_wanted != NH_NO_LIMIT) {
            run->verified_rows += run->sent[task].partitions[0].rows;
            if (has_enough_rows(run))
                stop_early(run);
        }
    }
    return NH_OK;
}
