/* executors.h: the processes in which a worker runs the tasks that call one job's C functions, so that a crash or a
 * hang costs only that task. An executor is nh-worker itself, started anew. It runs one task at a time, and reaches
 * files, shuffle data and warehouses only through the task's host in the worker. */
#pragma once
#include "worker/task.h"

typedef struct nh_executors nh_executors;

/* Whether the stage calls a C function. */
bool nh_needs_executor(const nh_plan *plan);

/* Copies the shared object. Starts nothing. */
NH_MUST_USE nh_status nh_executors_new(nh_slice library, nh_executors **out, nh_error *err);
/* As nh_task_run, from any thread. The plan must last as long as the executors. If the task's executor dies, it fails
 * with NH_EXECUTOR_LOST; if it is cancelled, the executor is killed. */
void nh_executors_run(nh_executors *executors, const nh_task_spec *spec, nh_task_host *host, nh_arena *arena,
                      nh_task_report *report, nh_spool **output);
/* No task may still be running. Accepts NULL. */
void nh_executors_free(nh_executors *executors);

/* The one argument with which a program must call nh_executor_main, and exit with its result. */
#define NH_EXECUTOR_OPTION "--executor"
int nh_executor_main(void);
