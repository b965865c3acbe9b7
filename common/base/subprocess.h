/* subprocess.h: the processes that work for this one. Each leads a process group of its own, which keeps a terminal's
 * Ctrl-C for the parent, who then stops things in order. */
#pragma once
#include "base/error.h"
#include <sys/types.h>

/* Where a subprocess finds a socket whose other end its parent holds. */
enum { NH_LIFELINE_FD = 3 };

/* It gets no standard input, and none of the variables that may hold a password. Returns zero or an errno value. */
int nh_subprocess_start(char *const *arguments, int lifeline, pid_t *out);
/* The same for one that will run a job's code. It inherits no other descriptor but standard output and error, dumps no
 * core, and is the system's first choice when memory runs out. */
int nh_subprocess_start_for_job(char *const *arguments, int lifeline, pid_t *out);
/* In a subprocess: from now on it and its group are killed when the parent closes the lifeline, or dies. */
NH_MUST_USE nh_status nh_subprocess_follow_parent(nh_error *err);

/* As a shell has it: the exit status, or 128 and the signal. Negative if it is running, or was reaped. */
int nh_subprocess_status(pid_t process);
/* If it has ended, sets the error to say how, as "`role` 123 exited with status 1". It must still be reaped. */
bool nh_subprocess_has_ended(pid_t process, const char *condition, const char *role, nh_error *death);
/* Kills it, if need be, and whatever it started. */
void nh_subprocess_reap(pid_t process);
