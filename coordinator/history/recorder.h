/* recorder.h: how the coordinator's thread tells its history what happens. Nothing here fails: what cannot be noted,
 * or is about a job that is unknown or has ended, is left out. Text is copied, and cleaned as text.h says. */
#pragma once
#include "coordinator/history/history.h"
#include "coordinator/scheduler.h"

/* Gives the new job's id. */
nh_job_id nh_history_begin_job(nh_history *history, const nh_job_origin *origin);
void nh_history_log(nh_history *history, nh_job_id id, nh_log_level level, const char *text);
void nh_history_add_statement(nh_history *history, nh_job_id id, const char *sql);
/* For a job that has no stages. */
void nh_history_set_rows(nh_history *history, nh_job_id id, uint64_t rows);
/* Brings the job's stages and progress up to date, if the scheduler has it. */
void nh_history_look(nh_history *history, nh_job_id id, const nh_scheduler *scheduler);
/* It is done if there is no error, and cancelled if that is CANCELLED. */
void nh_history_end_job(nh_history *history, nh_job_id id, const nh_error *error);
/* Stores what has changed, now and then. */
void nh_history_tick(nh_history *history);

/* It takes the worker's id, host, pid, slots and memory. */
void nh_history_add_worker(nh_history *history, const nh_worker_record *worker);
void nh_history_lose_worker(nh_history *history, nh_worker_id id, const char *fate);

void nh_history_start_attempt(nh_history *history, nh_worker_id worker, const nh_task_spec *spec,
                              const nh_scheduler *scheduler);
void nh_history_drop_attempt(nh_history *history, nh_attempt_id id);
void nh_history_end_attempt(nh_history *history, const nh_task_report *report);
