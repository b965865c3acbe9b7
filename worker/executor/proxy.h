/* proxy.h: the host of a task in an executor, which passes everything on to the task's host in the worker. A process
 * has one, for one thread. */
#pragma once
#include "worker/executor/protocol.h"

/* It borrows both until nh_proxy_close, and lacks only the user code and budgets. */
void nh_proxy_open(nh_guest_channel *channel, const nh_plan_leaves *plan_leaves, nh_task_host *out);
void nh_proxy_close(void);
