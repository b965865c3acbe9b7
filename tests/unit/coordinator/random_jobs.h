/* random_jobs.h: seeded jobs of every shape, for the simulated cluster. */
#pragma once
#include "simulation.h"

extern uint64_t seed;
size_t below(size_t end);

typedef struct {
    bool has_limit, cancelled;
} job_story;

void submit_random_job(nh_job_id id, job_story *story);
