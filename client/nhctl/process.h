/* process.h: how nhctl's process starts and ends. An interrupt is served by a thread of its own, so it works whatever
 * the main thread is doing: running a job's code, or blocked on a pipe. */
#pragma once
#include "base/error.h"
#include <signal.h>

enum { NH_EXIT_DONE = 0, NH_EXIT_FAILED = 1, NH_EXIT_USAGE = 2, NH_EXIT_INTERRUPTED = 130 };

/* From here on, an interrupt stops every job and worker and exits; a failed write is an error, not a signal. */
NH_MUST_USE nh_status nh_process_start(nh_error *err);
/* Makes a crash, as in a job's own code, end like a failed job: with a message, and leaving nothing behind. */
void nh_process_catch_crashes(void);
/* The signals that interrupt. A thread that blocks them holds the interrupt back. */
const sigset_t *nh_interrupt_signals(void);
/* Never returns if an interrupt is being served. Call it before reporting an outcome. */
void nh_yield_to_interrupt(void);
/* Stops every job and worker and exits, within a second. Cutting an action short is never a success. */
_Noreturn void nh_halt_and_exit(int status);
