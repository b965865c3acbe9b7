/* harness.h: a small job with a known answer, and the programs that run it. */
#pragma once
#include "link/link.h"
#include "support/process.h"
#include "support/test.h"
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Each test has its own. TMPDIR names its folder, which must be empty at the end, with no child process left. */
typedef struct {
    char folder[32], output[64], url[64];
    char worker_program[PATH_MAX], coordinator_program[PATH_MAX];
    nh_arena arena;
    nh_planner planner;
} harness;

int set_up(void **state);
int tear_down(void **state);
#define harness_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

const nh_plan *make_plan(harness *self, nh_plan draft);
/* The numbers from count - 1 down to 0. */
const nh_plan *countdown(harness *self, uint64_t count);
/* The same rows ascending, which takes a shuffle. */
const nh_plan *sorted_countdown(harness *self, uint64_t count);
const nh_plan *written_to_output(harness *self, const nh_plan *rows);
/* In many small tasks. */
nh_job job_of(harness *self, const nh_plan *root);

nh_link *open_link(harness *self, nh_link_options options);
nh_run *submit(harness *self, nh_link *link, const nh_plan *root, nh_watcher watcher);
/* Takes one chunk, which must continue the numbers from *next. False at the end. */
bool take_ascending(nh_run *run, uint64_t *next);
/* The rest of the run must be the numbers from `next` up to `count`. Closes it. */
void finish_ascending(nh_run *run, uint64_t next, uint64_t count);
void assert_sorts(harness *self, nh_link *link, uint64_t count);
/* Drops rows until the run ends, and closes it. */
nh_status drain(nh_run *run);

/* Returns once it listens. */
pid_t start_coordinator(harness *self, const char *patience_seconds);
pid_t start_worker(harness *self);
