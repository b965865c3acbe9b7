/* system.h: clocks, threads and the size of the machine. */
#pragma once
#include "base/error.h"
#include <pthread.h>

int64_t nh_now_ms(void); /* Monotonic. */
/* Starts a thread with signals blocked and a stack deep enough for the deepest plan allowed. */
NH_MUST_USE nh_status nh_thread_start(pthread_t *thread, void *(*run)(void *), void *argument, nh_error *err);
/* What this process may use; affinity and cgroup limits count. */
size_t nh_system_cores(void);
size_t nh_system_memory(void);
NH_MUST_USE nh_status nh_system_random(void *bytes, size_t size, nh_error *err);
/* TMPDIR, or /tmp. */
const char *nh_temporary_folder(void);
