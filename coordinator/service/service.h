/* service.h: a coordinator: one thread that turns requests into the scheduler's events, and its commands into
 * messages. */
#pragma once
#include "wire/address.h"

enum { NH_DEFAULT_PATIENCE_MS = 10000 };

typedef struct {
    nh_address address;
    /* How long a worker may be silent; wire/pulse.h has its multiples. Zero for the default. */
    int64_t patience_ms;
    bool verbose;               /* Tell standard error of workers that come and go. */
    struct nh_history *history; /* Borrowed. With none, nothing is recorded. */
} nh_coordinator_options;

typedef struct nh_coordinator nh_coordinator;

/* It is listening when this returns. */
NH_MUST_USE nh_status nh_coordinator_start(const nh_coordinator_options *options, nh_coordinator **out, nh_error *err);
/* With the port that it got. */
const nh_address *nh_coordinator_address(const nh_coordinator *coordinator);
/* Drops its jobs, and removes its socket. Accepts NULL. */
void nh_coordinator_stop(nh_coordinator *coordinator);
