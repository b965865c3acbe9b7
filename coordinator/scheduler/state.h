/* state.h: what the scheduler remembers, shared by its parts. An event changes the state of some tasks; then
 * nh_job_advance works out what follows for their job, and nh_dispatch fills the free slots. */
#pragma once
#include "coordinator/scheduler.h"
#include "coordinator/stages/split.h"

typedef struct nh_job_run nh_job_run;
typedef struct nh_stage_run nh_stage_run;
typedef struct nh_worker_seat nh_worker_seat;

typedef struct {
    nh_worker_seat *worker;
    nh_attempt_id attempt; /* Zero if the slot is free. */
    nh_stage_run *stage;
    size_t task;
    bool abandoned; /* It was told to stop, and its report only frees the slot. */
    uint64_t input_bytes;
} nh_slot;

struct nh_worker_seat {
    nh_worker_seat *next;
    nh_worker_id id;
    size_t slot_count, free_count, slot_bytes;
    uint64_t local_bytes; /* Of the input of the task being placed. */
    nh_slot slots[];
};

typedef enum {
    NH_WAITING,
    NH_RUNNING,
    NH_SUSPECT,  /* It failed, but whether that counts depends on the tasks before it. */
    NH_HELD,     /* Its output is on its worker. */
    NH_FINISHED, /* Its output is a staging file, or has been delivered: no loss of a worker can undo it. */
} nh_task_state;

typedef struct {
    nh_task_state state;
    nh_slot *slot;         /* While running. */
    const nh_error *error; /* While suspect. */
    nh_slice detail;       /* Of that error. */
    nh_seam seam;
    nh_task_counters counters;
    bool has_been_done;
    unsigned lost_workers, lost_inputs; /* Since it was last done. */
} nh_task_record;

struct nh_stage_run {
    nh_job_run *job;
    const nh_stage *stage;
    /* The next three have an item for each task, and none until the stage is split. */
    nh_shares shares;
    nh_task_record *tasks;
    nh_sent *sent;        /* The latest accepted output, even if it has since been lost. */
    size_t first_waiting; /* No task before this one is waiting. */
    size_t output_count;  /* Tasks that are held or finished. */
    size_t running_count;
    size_t verified_count; /* The leading tasks that are known to have read the right records. */
    uint64_t verified_rows;
    double total_bytes, done_bytes;
    bool wanted; /* It is a root, or a reader still needs its output. */
    bool has_been_complete;
    nh_stage_run *next_ready;
};

struct nh_job_run {
    nh_job_run *next;
    nh_scheduler *scheduler;
    nh_job_id id;
    const nh_job *job;
    const char *const *staging;
    nh_arena arena;
    nh_stage_run *stages;
    size_t stage_count;
    nh_stage_run *ready; /* The stages that have work to do and all their input. */
    bool needs_review;   /* A stage has become complete or stopped being so. */
    size_t open_roots;
    size_t slots_used;
    nh_attempt_id last_attempt;
    nh_task_counters counters;

    nh_stage_run *results; /* NULL if the job only writes. */
    size_t result_task, result_chunk;
    bool results_held_back;

    bool ending, failed;
    nh_error error;
    nh_slice detail;
};

struct nh_scheduler {
    nh_commands *commands;
    nh_worker_seat *workers;
    nh_job_run *jobs; /* Oldest first. */
    nh_capacity capacity;
    size_t free_slots;
    nh_attempt_id last_attempt;
    nh_arena scratch; /* For the arguments of one command. */
};

static inline bool nh_stage_is_complete(const nh_stage_run *run) {
    return run->tasks && run->output_count == run->shares.count;
}

static inline nh_stage_run *nh_stage_sender(const nh_stage_run *run, size_t input) {
    return &run->job->stages[run->stage->inputs[input].sender];
}

/* tasks.c */
void nh_task_set_state(nh_stage_run *run, size_t task, nh_task_state state);
/* Stops the task's attempt or drops its output, whichever it has, and leaves it in the given state. */
void nh_task_release(nh_stage_run *run, size_t task, nh_task_state state);
/* These two are for an attempt that was not abandoned, once it has left its slot. */
NH_MUST_USE nh_status nh_task_take_report(nh_stage_run *run, size_t task, nh_worker_id worker,
                                          const nh_task_report *report, nh_error *err);
NH_MUST_USE nh_status nh_task_lose_worker(nh_stage_run *run, size_t task, nh_error *err);
/* Makes every task whose output is on the worker wait again. */
void nh_stage_lose_output(nh_stage_run *run, nh_worker_id worker);

/* verify.c */
/* Whether the task's error stands, whatever the tasks before it turn out to give. */
bool nh_task_stands_alone(const nh_stage_run *run, size_t task);
NH_MUST_USE nh_status nh_stage_verify(nh_stage_run *run, nh_error *err);

/* lineage.c */
NH_MUST_USE nh_status nh_stage_inputs(const nh_stage_run *run, nh_arena *arena, nh_shuffle **out, nh_error *err);
NH_MUST_USE nh_status nh_job_review(nh_job_run *job, nh_error *err);

/* results.c */
/* Lets go of the leading tasks whose chunks have all been handed over. */
void nh_results_retire(nh_job_run *job);
bool nh_results_next(const nh_job_run *job, nh_segment *out);

/* jobs.c */
NH_MUST_USE nh_status nh_job_new(nh_scheduler *scheduler, nh_planner *planner, const nh_job *job, nh_job_run **out,
                                 nh_error *err);
void nh_job_free(nh_job_run *job);
void nh_job_fail(nh_job_run *job, const nh_error *error);
/* May end the job, and then frees it. */
void nh_job_advance(nh_job_run *job);
nh_progress nh_job_progress(const nh_job_run *job);

/* dispatch.c */
nh_worker_seat *nh_find_worker(const nh_scheduler *scheduler, nh_worker_id id);
/* The file that an attempt of a write makes. */
NH_MUST_USE nh_status nh_staging_file(nh_arena *arena, const nh_stage_run *run, nh_attempt_id attempt, const char **out,
                                      nh_error *err);
void nh_dispatch(nh_scheduler *scheduler);
