/* scheduler.h: decides what runs where. It is a state machine without I/O, clocks or threads: events go in, and
 * commands come out through callbacks during the event that causes them. A command's arguments last until it returns,
 * and it must not call the scheduler, except that end_job may ask for the job's progress and detail. One thread at a
 * time. */
#pragma once
#include "wire/job.h"

typedef struct nh_commands {
    /* The worker has a free slot. If the task cannot be delivered, report the worker as lost afterwards. */
    void (*start_task)(struct nh_commands *commands, nh_worker_id worker, const nh_task_spec *spec);
    /* Stop the attempt if it is running, and free its output. A running attempt keeps its slot until it reports. */
    void (*drop_attempt)(struct nh_commands *commands, nh_worker_id worker, nh_attempt_id attempt);
    /* The job's last command; none of its attempts is running, unless on a worker that is slow to stop it. With no
     * error, every task is done and every result taken, and `parts` has an entry for each root (empty unless it is a
     * write), ready to commit. */
    void (*end_job)(struct nh_commands *commands, nh_job_id job, const nh_error *error, const nh_written_parts *parts);
} nh_commands;

typedef struct nh_scheduler nh_scheduler;

NH_MUST_USE nh_status nh_scheduler_new(nh_commands *commands, nh_scheduler **out, nh_error *err);
void nh_scheduler_free(nh_scheduler *scheduler); /* Accepts NULL; gives no commands. */

/* `memory` is the worker's budget in bytes, shared among its slots. */
NH_MUST_USE nh_status nh_scheduler_add_worker(nh_scheduler *scheduler, nh_worker_id worker, size_t slots, size_t memory,
                                              nh_error *err);
/* Its running tasks, and those whose output is still needed, run again elsewhere. */
void nh_scheduler_lose_worker(nh_scheduler *scheduler, nh_worker_id worker);

/* Time passes only here. Call it several times a second while there are jobs. */
void nh_scheduler_tick(nh_scheduler *scheduler, int64_t elapsed_ms);

/* Optimises the job and cuts it into stages; it waits if there is no worker. `staging` names a folder for each root
 * that is a write. It borrows all of these until end_job, which comes unless this fails. */
NH_MUST_USE nh_status nh_scheduler_add_job(nh_scheduler *scheduler, nh_job_id id, nh_planner *planner,
                                           const nh_job *job, const char *const *staging, nh_error *err);
/* Ends the job with this error once its attempts have stopped. This and the next ignore what they do not know. */
void nh_scheduler_cancel_job(nh_scheduler *scheduler, nh_job_id id, const nh_error *reason);
/* Begins the reason with the task of the job that has lost most workers, if any has lost one. */
void nh_scheduler_name_suspect(const nh_scheduler *scheduler, nh_job_id id, nh_error *reason);
/* Gives the job that it concerned, or zero. */
nh_job_id nh_scheduler_report(nh_scheduler *scheduler, nh_worker_id worker, const nh_task_report *report);
/* How far a running attempt has read, for progress. */
void nh_scheduler_note_progress(nh_scheduler *scheduler, nh_attempt_id attempt, uint64_t input_bytes);
nh_progress nh_scheduler_progress(const nh_scheduler *scheduler, nh_job_id id);
/* What the job has been cut and split for so far; none once it has ended. They last until the next event. */
nh_capacities nh_scheduler_capacities(const nh_scheduler *scheduler, nh_job_id id);

typedef struct {
    const struct nh_stage *stage;
    size_t task_count, tasks_done; /* No task counts twice, here or below. */
    uint64_t input_bytes, output_rows;
    double fraction;
    bool has_been_complete;
} nh_stage_progress;

/* Of a job that it has. This and the job's progress change nothing, so any command may ask for them. */
nh_stage_progress nh_scheduler_stage(const nh_scheduler *scheduler, nh_job_id id, size_t stage);
/* That of the report which failed the job, if any. */
nh_slice nh_scheduler_detail(const nh_scheduler *scheduler, nh_job_id id);

/* The chunks that the submitter should get next, if any are ready. Tasks run only a little ahead of this. */
bool nh_scheduler_next_result(nh_scheduler *scheduler, nh_job_id id, nh_segment *out);
/* The first `chunk_count` chunks of that segment have been handed over, and will not be offered again. */
void nh_scheduler_take_result(nh_scheduler *scheduler, nh_job_id id, size_t chunk_count);

/* The stages that the job would run on the present workers, as text. */
NH_MUST_USE nh_status nh_scheduler_explain(const nh_scheduler *scheduler, nh_planner *planner, const nh_job *job,
                                           nh_bytes *out, nh_error *err);
