/* service.h: a worker: threads that join a coordinator, run its tasks and serve their output. */
#pragma once
#include "functions/user.h"
#include "wire/address.h"

typedef struct {
    nh_address coordinator;
    nh_address listen, advertise;  /* Over TLS: where to serve peers, and what they dial. Empty to find that out. */
    size_t threads, memory;        /* Zero for the cores, and for a share of the machine's memory. */
    size_t sharers;                /* How many workers divide that share. Zero for one. */
    const nh_user_code *user_code; /* For jobs that bring no library. Borrowed; may be NULL. */
    bool standing;                 /* Wait for a coordinator that is not there, and say so on standard error. */
    /* Called on the worker's thread if it cannot join; it does nothing more, but must still be stopped. */
    void (*gave_up)(void *context, const nh_error *error);
    void *context;
} nh_worker_options;

typedef struct nh_worker nh_worker;

NH_MUST_USE nh_status nh_worker_start(const nh_worker_options *options, nh_worker **out, nh_error *err);
/* Cancels its tasks. With `user_code`, it leaves behind those that do not stop promptly. Accepts NULL. */
void nh_worker_stop(nh_worker *worker);
/* Whether a task that was left behind, by any worker of this process, is still running. It may be in user code. */
bool nh_worker_has_strays(void);
