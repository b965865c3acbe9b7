/* desk.h: where the tasks of an embedded worker meet the Python thread that waits for their action. That thread serves
 * one task at a time, from its first request to its end. Nothing here needs the GIL, or may be called with it if it
 * waits. */
#pragma once
#include "channel.h"

/* Start as {0}. A task that outlives it touches it no more. */
typedef struct {
    bool action_is_over;
} nh_py_desk;

/* As nh_user_code.open_guest. */
NH_MUST_USE nh_status nh_py_desk_visit(nh_py_desk *desk, const atomic_bool *cancelled, nh_guest **out, nh_error *err);
/* Waits for the end of the action, and says whether that has come. It stops at the deadline too or, unless `task` is
 * NULL, to put there the port to a task that wants serving. */
bool nh_py_desk_wait(nh_py_desk *desk, int64_t deadline_ms, nh_py_port **task);
void nh_py_desk_set_over(nh_py_desk *desk, bool is_over);
