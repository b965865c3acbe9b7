/* requests.h: the worker's side of a task that runs in an executor: it does what that asks of the task's host. */
#pragma once
#include "worker/executor/protocol.h"

/* Serves until the executor reports. Then it gives what nh_task_run does; after a failure the channel is useless. */
NH_MUST_USE nh_status nh_executor_serve(nh_guest_channel *channel, const nh_task_spec *spec, nh_task_host *host,
                                        nh_arena *arena, nh_task_report *report, nh_spool **output, nh_error *err);
