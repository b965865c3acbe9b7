/* simulation.h: a cluster of make-believe workers around a real scheduler. It checks every command against what a
 * worker could do, and every job against the answer of the model. One simulation exists at a time. */
#pragma once
#include "coordinator/scheduler.h"
#include "model.h"

enum { MOST_ATTEMPTS = 1 << 16, MOST_WORKERS = 512, MOST_JOBS = 4, MOST_ROOTS = 3 };

typedef struct {
    nh_job_id job;
    nh_worker_id worker;
    size_t stage, task;
    int64_t started_ms, dropped_ms;
    const char *path;
    nh_worker_id *holders; /* Of its inputs. */
    size_t holder_count;
    model_output output;
    bool running, held, dropped;
} sim_attempt;

typedef struct {
    nh_job job;
    const nh_plan *roots[MOST_ROOTS];
    rows delivered;
    bool started, ended;
    nh_error error; /* Empty if it succeeded. */
} sim_job;

typedef struct {
    nh_commands commands;
    nh_scheduler *scheduler;
    model_data data;
    int64_t now_ms;
    size_t spare_count;         /* Attempts that were started beside another of their task. */
    size_t slots[MOST_WORKERS]; /* By id; zero if the worker is not there. */
    nh_worker_id worker_count;
    sim_job jobs[MOST_JOBS];
    nh_attempt_id last_attempt;
    sim_attempt *attempts[MOST_ATTEMPTS];
} simulation;

extern simulation sim;

void sim_open(model_data data);
/* Opens with one worker, and gives a scan that `ten_tasks` divides so. */
const nh_plan *sim_open_with_scan(size_t slots, bool provisional);
extern const nh_tuning ten_tasks;
/* Frees the scheduler and the plans; also serves as a cmocka teardown. */
int sim_close(void **state);

nh_worker_id sim_add_worker(size_t slots);
void sim_lose_worker(nh_worker_id worker);
nh_status sim_submit(nh_job_id id, const nh_plan *const *roots, size_t count, nh_tuning tuning);
void sim_submit_one(nh_job_id id, const nh_plan *root, nh_tuning tuning);
void sim_tick(int64_t elapsed_ms);
/* The nth running attempt, counting round and round; zero if none runs. */
nh_attempt_id sim_running(size_t nth);
/* Has a running attempt report what came of it, that a worker which holds its input did not answer, or that
 * it crashed. */
void sim_finish(nh_attempt_id id);
void sim_fail_fetch(nh_attempt_id id);
void sim_fail_fetch_from(nh_attempt_id id, nh_worker_id holder);
void sim_crash(nh_attempt_id id);
void sim_finish_all_running(void);
/* Takes at most so many chunks of results, and says whether any were ready. */
bool sim_take_results(nh_job_id job, size_t most);
/* Finishes attempts in order, and takes results, until nothing is left to do. */
void sim_run_to_end(void);
