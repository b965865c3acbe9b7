/* inspect.c: how far a stage has come, for those who watch. */
#include "coordinator/scheduler/state.h"

nh_stage_progress nh_scheduler_stage(const nh_scheduler *scheduler, nh_job_id id, size_t stage) {
    const nh_stage_run *run = &nh_find_job(scheduler, id)->stages[stage];
    nh_stage_progress progress = {run->stage, run->shares.count, .has_been_complete = run->has_been_complete};
    double done_bytes = run->done_bytes;
    for (size_t i = 0; i < run->shares.count; i++) {
        const nh_task_record *task = &run->tasks[i];
        uint64_t read_so_far = task->state == NH_RUNNING && !task->has_been_done ? task->slot->input_bytes : 0;
        done_bytes += (double)nh_min(read_so_far, run->shares.items[i].bytes);
        progress.tasks_done += task->has_been_done;
        progress.input_bytes += task->counters.input_bytes + read_so_far;
        progress.output_rows += task->counters.output_rows;
    }
    if (run->has_been_complete)
        progress.fraction = 1;
    else if (run->total_bytes > 0)
        progress.fraction = done_bytes < run->total_bytes ? done_bytes / run->total_bytes : 1;
    return progress;
}
