/* monitor.h: a lock, and one condition for any change to what it guards. */
#pragma once
#include "base/system.h"
#include <time.h>

#define NH_NEVER INT64_MAX

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} nh_monitor;

#define NH_MONITOR_INITIAL ((nh_monitor){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

static inline void nh_lock(nh_monitor *monitor) { pthread_mutex_lock(&monitor->mutex); }
static inline void nh_unlock(nh_monitor *monitor) { pthread_mutex_unlock(&monitor->mutex); }
static inline void nh_notify(nh_monitor *monitor) { pthread_cond_broadcast(&monitor->changed); }

/* Waits, with the lock held, for a change; false once nh_now_ms has reached the deadline. */
static inline bool nh_wait(nh_monitor *monitor, int64_t deadline_ms) {
    if (deadline_ms == NH_NEVER)
        return pthread_cond_wait(&monitor->changed, &monitor->mutex) == 0;
    struct timespec until = {.tv_sec = deadline_ms / 1000, .tv_nsec = deadline_ms % 1000 * 1000000};
    return pthread_cond_clockwait(&monitor->changed, &monitor->mutex, CLOCK_MONOTONIC, &until) == 0;
}
