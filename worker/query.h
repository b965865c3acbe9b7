/* query.h: the rows of a warehouse's query, or of a task's range of it. */
#pragma once
#include "worker/task.h"

/* The reader holds one of the host's connections until it is closed. It borrows the host and the query. */
NH_MUST_USE nh_status nh_query_open(nh_task_host *host, const nh_task_spec *spec, const nh_query *query,
                                    nh_reader **out, nh_error *err);
