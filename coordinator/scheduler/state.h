/* state.h: what the scheduler remembers, shared by its parts. An event changes the state of some tasks; then
 * nh_job_advance works out what follows for their job, and nh_dispatch fills the free slots. Only a tick, and a
 * worker that comes or goes, may look at every worker or job. */
#pragma once
#include "base/map.h"
#include "coordinator/scheduler.h"
#include "coordinator/stages/split.h"
#include <sys/queue.h>

typedef struct nh_job_run nh_job_run;
typedef struct nh_stage_run nh_stage_run;
typedef struct nh_worker_seat nh_worker_seat;

typedef struct nh_slot {
    nh_worker_seat *worker;
    nh_attempt_id attempt; /* Zero if the slot is free. */
    nh_stage_run *stage;   /* NULL if it is free, or if the job no longer waits for the attempt to stop. */
    size_t task;
    bool abandoned; /* It was told to stop, and its report only frees the slot. */
    bool isolated;  /* It may be what kills workers, so no other job runs beside it. */
    uint64_t input_bytes;
    int64_t started_ms, advanced_ms, abandoned_ms;
    LIST_ENTRY(nh_slot) link; /* Among the free slots of its worker, or those of its job. */
} nh_slot;

/* What failed fetches have shown of a worker's links to its peers. */
typedef struct {
    bool benched; /* It gets no tasks. */
    int64_t benched_until_ms;
    unsigned bench_count;
    nh_job_id victim;       /* The job whose fetch failed. */
    nh_worker_id other_end; /* Of the link that it was benched for. */
    nh_worker_id accused;   /* The last worker that was benched on its word. */
} nh_link_health;

TAILQ_HEAD(nh_worker_line, nh_worker_seat);

struct nh_worker_seat {
    nh_worker_id id;
    size_t slot_count, free_count, slot_bytes;
    uint64_t local_bytes; /* Of the input of the task being placed; otherwise zero. */
    nh_link_health health;
    nh_job_run *keeper;          /* The one job that may start tasks here, if any. */
    bool lagging;                /* It has been overtaken, and done no task in good time since. */
    struct nh_worker_line *line; /* Where it waits for a task if it is open, that is, if any job may start one here. */
    TAILQ_ENTRY(nh_worker_seat) link, line_link;
    LIST_HEAD(, nh_slot) free_slots;
    nh_slot slots[];
};

/* What has befallen the attempts of a task since it was last done. */
typedef struct {
    unsigned lost_workers, lost_inputs, crashes;
    unsigned strikes;            /* Workers lost while it was isolated, one after another. */
    uint64_t unexplained_losses; /* The scheduler's count at the last of those. */
    nh_worker_id failed_on;      /* Any other worker is better. */
} nh_mishaps;

typedef enum {
    NH_WAITING,
    NH_RUNNING,
    NH_SUSPECT,  /* It failed, but whether that counts depends on the tasks before it. */
    NH_HELD,     /* Its output is on its worker. */
    NH_FINISHED, /* Its output is empty or a staging file, or has been delivered: no loss of a worker can undo it. */
} nh_task_state;

typedef struct {
    nh_task_state state;
    nh_slot *slot, *spare; /* While running; the second only if the first has straggled. */
    const nh_error *error; /* While suspect. */
    nh_slice detail;       /* Of that error. */
    nh_seam seam;
    nh_task_counters counters;
    bool has_been_done, has_had_spare;
    bool is_doubted; /* One of two attempts has failed, perhaps for a wrong guess at its first record. */
    nh_mishaps mishaps;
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
    unsigned weight;    /* In the job's progress. */
    size_t timed_count; /* The accepted attempts, which took so long over so much. */
    double timed_ms, timed_bytes;
    bool wanted; /* It is a root, or a reader still needs its output. */
    bool has_been_complete;
    nh_stage_run *next_ready;
};

struct nh_job_run {
    TAILQ_ENTRY(nh_job_run) link;
    nh_scheduler *scheduler;
    nh_job_id id;
    const nh_job *job;
    const char *const *staging;
    nh_arena arena;
    nh_stage_run *stages;
    size_t stage_count;
    nh_capacity *capacities; /* As in nh_capacities. */
    nh_stage_run *ready;     /* The stages that have work to do and all their input. */
    bool needs_review;       /* A stage has become complete or stopped being so. */
    size_t open_roots;
    nh_task_counters counters;

    LIST_HEAD(, nh_slot) slots;
    size_t slots_used, slots_abandoned; /* The second are among the first. */
    nh_attempt_id last_attempt;
    size_t queue_position; /* NH_NOT_FOUND unless it has a task to start. */
    nh_job_run *next_blocked;
    int64_t starved_ms;     /* How long it has had a task to start, and none running. */
    nh_worker_seat *kept;   /* Where it isolates tasks. */
    int64_t isolates_at_ms; /* Not before. Zero if it has never had to. */
    int64_t alibi_until_ms; /* Workers have lately been lost that ran nothing of it. */

    nh_stage_run *results; /* NULL if the job only writes. */
    size_t result_task, result_chunk;
    bool results_held_back;

    bool ending, failed;
    nh_error error;
    nh_slice detail;
};

/* A job that has a task to start, with what it ranked by when it was queued. */
typedef struct {
    size_t slots_used;
    nh_attempt_id last_attempt;
    nh_job_run *job;
} nh_queued_job;

struct nh_scheduler {
    nh_commands *commands;
    int64_t now_ms;
    TAILQ_HEAD(, nh_worker_seat) workers; /* Oldest first. */
    /* Of the open ones. The one that was last given a task comes last. */
    struct nh_worker_line prompt_workers, lagging_workers;
    TAILQ_HEAD(, nh_job_run) jobs; /* Oldest first. */
    nh_map workers_by_id, jobs_by_id, slots_by_attempt;
    nh_queued_job *queue; /* A heap, with room for every job. */
    size_t queue_count, queue_capacity;
    size_t kept_count;
    uint64_t unexplained_losses; /* Of workers that ran no isolated task. */
    int64_t unsettled_until_ms;  /* A worker has lately been lost, and more may be. */
    nh_capacity capacity;
    nh_attempt_id last_attempt;
    nh_arena arena;   /* For the maps. */
    nh_arena scratch; /* For the arguments of one command. */
};

static inline nh_worker_seat *nh_find_worker(const nh_scheduler *scheduler, nh_worker_id id) {
    return nh_map_get(&scheduler->workers_by_id, id);
}

static inline nh_job_run *nh_find_job(const nh_scheduler *scheduler, nh_job_id id) {
    return nh_map_get(&scheduler->jobs_by_id, id);
}

static inline nh_task_record *nh_slot_task(const nh_slot *slot) { return &slot->stage->tasks[slot->task]; }
static inline bool nh_slot_is_working(const nh_slot *slot) { return slot->stage && !slot->abandoned; }

static inline bool nh_stage_is_complete(const nh_stage_run *run) {
    return run->tasks && run->output_count == run->shares.count;
}

static inline nh_stage_run *nh_stage_sender(const nh_stage_run *run, size_t input) {
    return &run->job->stages[run->stage->inputs[input].sender];
}

/* workers.c */
NH_MUST_USE nh_status nh_worker_add(nh_scheduler *scheduler, nh_worker_id id, size_t slots, size_t memory,
                                    nh_error *err);
/* It gets no more commands. The caller vacates its slots and frees it. */
void nh_worker_remove(nh_scheduler *scheduler, nh_worker_seat *worker);
/* The first open worker in line, apart from the given one; NULL if there is none. */
nh_worker_seat *nh_open_worker(const nh_scheduler *scheduler, nh_worker_id apart_from);
/* Follows a change to what decides whether and where it waits for a task. */
void nh_worker_refresh(nh_scheduler *scheduler, nh_worker_seat *worker);
NH_MUST_USE nh_status nh_slot_occupy(nh_worker_seat *worker, nh_stage_run *run, size_t task, nh_attempt_id attempt,
                                     nh_slot **out, nh_error *err);
/* Its job no longer waits for it, but it is not free yet. */
void nh_slot_disown(nh_slot *slot);
void nh_slot_vacate(nh_scheduler *scheduler, nh_slot *slot);

/* tasks.c */
void nh_task_set_state(nh_stage_run *run, size_t task, nh_task_state state);
void nh_task_attach(nh_slot *slot);
/* After either of these the task waits again, unless it has another attempt. The second also stops this one. */
void nh_task_detach(nh_slot *slot);
void nh_task_abandon(nh_slot *slot);
/* Stops the task's attempts or drops its output, whichever it has, and leaves it in the given state. */
void nh_task_release(nh_stage_run *run, size_t task, nh_task_state state);
/* For an attempt that was not abandoned. */
NH_MUST_USE nh_status nh_task_take_report(nh_slot *slot, const nh_task_report *report, nh_error *err);
/* Begins the error's message with what the task has done so many times. */
void nh_task_blame(const nh_slot *slot, const char *deed, unsigned times, nh_error *err);
/* Makes every task whose output is on the worker wait again. */
void nh_stage_lose_output(nh_stage_run *run, nh_worker_id worker);

/* isolation.c */
bool nh_task_needs_isolation(const nh_task_record *task);
/* Whether the job's next task is such a one, and is being held back. */
bool nh_isolation_must_wait(const nh_job_run *job);
/* The worker on which the job may start such a task now, or NULL. */
nh_worker_seat *nh_isolation_worker(nh_job_run *job);
/* Gives up the job's worker if it has no more use for one. */
void nh_isolation_review(nh_job_run *job);
void nh_isolation_end(nh_scheduler *scheduler, nh_worker_seat *worker);
/* Holds the loss against the tasks that ran there, which may fail their jobs. */
void nh_isolation_judge_loss(nh_scheduler *scheduler, nh_worker_seat *worker);

/* links.c */
NH_MUST_USE nh_status nh_links_take_failure(const nh_slot *slot, const nh_task_report *report, nh_error *err);
void nh_links_forget(nh_scheduler *scheduler, nh_worker_id lost);
void nh_links_age(nh_scheduler *scheduler);

/* stragglers.c */
/* For an attempt that is done, and has been detached. */
void nh_stragglers_note_winner(const nh_slot *slot);
/* These two may end the job, and then free it. */
void nh_stragglers_back_up(nh_job_run *job);
void nh_stragglers_leave_behind(nh_job_run *job);

/* fairness.c */
/* Queues the job by its present rank if it has a task to start, and otherwise takes it out. */
void nh_queue_update(nh_job_run *job);
nh_job_run *nh_queue_pop(nh_scheduler *scheduler); /* NULL if it is empty. */
/* Stops an attempt of another job if this one has starved for long. */
void nh_fairness_age(nh_job_run *job, int64_t elapsed_ms);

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
NH_MUST_USE nh_status nh_job_add(nh_scheduler *scheduler, nh_job_id id, nh_planner *planner, const nh_job *job,
                                 nh_job_run **out, nh_error *err);
void nh_job_free(nh_job_run *job);
void nh_job_fail(nh_job_run *job, const nh_error *error);
/* May end the job, and then frees it. */
void nh_job_advance(nh_job_run *job);
nh_progress nh_job_progress(const nh_job_run *job);

/* dispatch.c */
/* A stage whose first waiting task may start, or NULL. */
nh_stage_run *nh_startable_stage(const nh_job_run *job);
/* Unless a worker is given, one must be open, or the job's kept one have a free slot. */
NH_MUST_USE nh_status nh_start_attempt(nh_stage_run *run, size_t task, nh_worker_seat *worker, nh_error *err);
/* The file that an attempt of a write makes. */
NH_MUST_USE nh_status nh_staging_file(nh_arena *arena, const nh_stage_run *run, nh_attempt_id attempt, const char **out,
                                      nh_error *err);
void nh_dispatch(nh_scheduler *scheduler);
