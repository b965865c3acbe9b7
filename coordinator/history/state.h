/* state.h: what the files of the history share. Its functions are for a caller that holds the lock. */
#pragma once
#include "coordinator/history/folder.h"
#include "coordinator/history/recorder.h"
#include <pthread.h>

typedef struct {
    int64_t last_report_us;
    uint64_t redone_after; /* How many workers had been lost when the log last said that it runs again. */
} nh_stage_notes;

typedef struct {
    nh_job_record record; /* First, so that a record leads to the rest. */
    nh_arena arena;
    size_t stored_bytes;
    bool unsaved;
    int64_t next_save_us;
    /* The rest is for a job that is running. */
    nh_attempt_record *own_attempts; /* The record's, unless those are in the arena. */
    size_t attempt_capacity, attempts_running;
    nh_stage_notes *stage_notes;
    size_t lines_of_level[NH_LOG_LEVEL_COUNT];
    size_t long_text_bytes;
} nh_kept_job;

/* One that holds a slot, whether or not its job's timeline has room for it. */
typedef struct {
    nh_attempt_record record;
    nh_job_id job;
    bool dropped;
} nh_live_attempt;

struct nh_history {
    pthread_mutex_t lock;
    nh_records records; /* Its `now_us` is the time of locking. */
    nh_arena arena;
    nh_history_folder folder;
    nh_job_id next_id;
    bool cannot_save; /* Standard error has been told. */
    nh_job_record **jobs;
    size_t job_capacity, ended_count, ended_bytes;
    nh_worker_record *workers;
    size_t worker_capacity;
    nh_live_attempt *live;
    size_t live_count, live_capacity;
};

/* history.c */
/* NULL if there is no memory for it. */
nh_kept_job *nh_history_add_job(nh_history *self, nh_job_id id);
nh_job_id nh_history_take_id(nh_history *self);
/* NULL unless it is running. */
nh_kept_job *nh_history_running_job(const nh_history *self, nh_job_id id);
void nh_history_save(nh_history *self, nh_kept_job *job);
/* For a job that has just ended. It may forget any job that has, this one too. */
void nh_history_shelve(nh_history *self, nh_kept_job *job);

/* jobs.c */
/* "" if there is no memory for it. */
const char *nh_job_keep_text(nh_kept_job *job, nh_slice text, size_t most_bytes);
/* The same for plans and SQL, which share an allowance; "" once that is spent. */
const char *nh_job_keep_long_text(nh_kept_job *job, nh_slice text, size_t most_bytes);
void nh_job_log(nh_kept_job *job, int64_t time_us, nh_log_level level, const char *format, ...) NH_PRINTF(4, 5);
void nh_job_add_statement(nh_kept_job *job, const char *sql);
void nh_job_interrupt(nh_kept_job *job, int64_t time_us);

/* stages.c */
void nh_job_look(nh_kept_job *job, const nh_scheduler *scheduler, int64_t now_us);

/* workers.c */
nh_worker_record *nh_history_find_worker(const nh_history *self, nh_worker_id id); /* NULL unless it is alive. */
void nh_history_free_workers(nh_history *self);

/* attempts.c */
void nh_history_lose_attempts(nh_history *self, nh_worker_id worker);
