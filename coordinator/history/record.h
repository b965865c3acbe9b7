/* record.h: what a coordinator remembers of its workers and jobs, which nhctl, the status page and the metrics all
 * show. Times are microseconds since 1970, and zero for "not yet". Text is valid UTF-8, never NULL and free of
 * passwords, but it is the user's: escape it for wherever it goes. */
#pragma once
#include "base/bytes.h"
#include "wire/job.h"

/* What keeps a history from growing. The oldest of what has ended goes first. */
enum {
    NH_KEPT_JOBS = 1000,
    NH_KEPT_JOB_BYTES = 32 << 20, /* Of all jobs that have ended, as stored. */
    NH_KEPT_LOST_WORKERS = 100,
    NH_KEPT_ATTEMPTS = 2000, /* Of one job, as are the next. */
    NH_KEPT_LOG_LINES = 1000,
    NH_KEPT_STATEMENTS = 100,
};

/* The numbers of these three enumerations are stored, so they never change. */
typedef enum {
    NH_RUN_RUNNING,
    NH_RUN_DONE,
    NH_RUN_FAILED,
    NH_RUN_CANCELLED,
    NH_RUN_INTERRUPTED, /* The coordinator stopped first. */
    NH_RUN_STATE_COUNT
} nh_run_state;

typedef enum {
    NH_ATTEMPT_RUNNING,
    NH_ATTEMPT_DONE,
    NH_ATTEMPT_FAILED,
    NH_ATTEMPT_LOST,    /* With its worker, or for want of its input. */
    NH_ATTEMPT_STOPPED, /* Its work was no longer needed. */
    NH_ATTEMPT_STATE_COUNT
} nh_attempt_state;

typedef enum {
    NH_LOG_INFO,
    NH_LOG_WARNING,
    NH_LOG_ERROR,
    NH_LOG_OUTPUT, /* What a user's function printed. */
    NH_LOG_LEVEL_COUNT
} nh_log_level;

/* These are "running", "done" and so on. */
const char *nh_run_state_name(nh_run_state state);
const char *nh_attempt_state_name(nh_attempt_state state);
const char *nh_log_level_name(nh_log_level level);

typedef struct {
    uint64_t input_bytes, output_rows, output_bytes, spilled_bytes;
    uint64_t task_us; /* The time that attempts held a slot, added up. */
} nh_work_done;

typedef struct {
    nh_worker_id id; /* People see it as eight hexadecimal digits. */
    const char *host;
    uint64_t pid, slots, memory_bytes;
    uint64_t running, tasks_done;
    int64_t joined_us, lost_us;
    const char *fate; /* How it was lost, such as "fell silent"; empty while it is alive. */
} nh_worker_record;

/* People, and JSON, number stages and tasks from one; these structs number them from zero. */
typedef struct {
    const char *label;    /* A few words, such as "scan, filter, aggregate". */
    const char *plan;     /* Its steps, as explain shows them. */
    const size_t *inputs; /* The earlier stages that it reads. */
    size_t input_count;
    uint64_t task_count; /* Zero until it is ready to run. */
    uint64_t tasks_done, tasks_running;
    uint64_t retries; /* Attempts that failed or were lost. */
    double fraction;
    nh_work_done work;
    int64_t started_us, ended_us;
} nh_stage_record;

typedef struct {
    nh_attempt_id id;
    nh_worker_id worker;
    size_t stage, task;
    nh_attempt_state state;
    int64_t started_us, ended_us;
} nh_attempt_record;

typedef struct {
    int64_t time_us;
    nh_log_level level;
    const char *text; /* It may have several lines. */
} nh_log_line;

typedef struct {
    nh_job_id id;     /* Never reused by the coordinators that keep one state folder. */
    const char *name; /* The script or the query. */
    const char *app, *user, *host;
    nh_run_state state;
    int64_t started_us, ended_us;
    double fraction;
    nh_work_done work;
    const char *error_condition, *error_message; /* Empty while it runs, and if it is done. */

    nh_stage_record *stages; /* None if it ran wholly in a warehouse. */
    size_t stage_count;
    const char **statements; /* The SQL that was pushed down. */
    size_t statement_count;
    nh_attempt_record *attempts; /* In the order of their starts. */
    size_t attempt_count;
    nh_log_line *log;
    size_t log_count;
    uint64_t statements_left_out, attempts_left_out, log_left_out;
} nh_job_record;

/* Since this coordinator started, so each only grows. Nothing is counted as running. The work is that of all tasks. */
typedef struct {
    int64_t started_us;
    uint64_t jobs_submitted, jobs_ended[NH_RUN_STATE_COUNT];
    uint64_t attempts_started, attempts_ended[NH_ATTEMPT_STATE_COUNT];
    uint64_t workers_joined, workers_lost;
    uint64_t failed_saves; /* Of a job to the state folder. */
    nh_work_done work;
} nh_totals;

typedef struct {
    int64_t now_us;
    const nh_worker_record *workers; /* In the order of joining, lost ones too. */
    size_t worker_count;
    const nh_job_record *const *jobs; /* In the order of their ids. */
    size_t job_count;
    nh_totals totals;
} nh_records;

/* Until now, if it has not ended; zero if it has not started, or if the clock was set back. */
static inline uint64_t nh_elapsed_us(int64_t started_us, int64_t ended_us, int64_t now_us) {
    int64_t end_us = ended_us ? ended_us : now_us;
    return started_us > 0 && end_us > started_us ? (uint64_t)(end_us - started_us) : 0;
}

const nh_job_record *nh_records_find_job(const nh_records *records, nh_job_id id); /* NULL if there is none. */

/* Each appends one JSON value, whose keys docs/nhctl.md lists. They are the fields' names, except that times are
 * `*_ms` numbers with fractions or null, `work` is flattened, `error` is null or {condition, message}, states and
 * levels are names, and workers' ids are text. The list of jobs has no stages, statements, attempts or log. */
void nh_json_put_workers(nh_bytes *out, const nh_records *records);
void nh_json_put_jobs(nh_bytes *out, const nh_records *records);
void nh_json_put_job(nh_bytes *out, const nh_job_record *job);
