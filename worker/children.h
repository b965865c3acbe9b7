/* children.h: the processes that run one job's code on a worker, be it Python or C. A task takes an idle one or starts
 * one, so there are as many as were ever busy at once. Any thread may use a pool, and one at a time a child. */
#pragma once
#include "wire/guest_channel.h"
#include <pthread.h>
#include <stdatomic.h>

/* The conditions that say that a child has died. */
#define NH_PYTHON_LOST "PYTHON_PROCESS_LOST"
#define NH_EXECUTOR_LOST "EXECUTOR_LOST"

typedef struct nh_child nh_child;

typedef struct {
    const char *role, *lost_condition;
    size_t bytes;                     /* Of its struct, which starts with an nh_child and is otherwise zero at first. */
    void (*release)(nh_child *child); /* Optional. Frees what the rest of the struct holds. */
} nh_child_kind;

typedef struct {
    const nh_child_kind *kind;
    pthread_mutex_t lock; /* Guards `idle`. */
    nh_child *idle;
} nh_child_pool;

struct nh_child {
    nh_child_pool *pool;
    nh_child *next_idle;
    pid_t process;                /* Zero until it is spawned. */
    nh_guest_channel channel;     /* A wait on it ends as nh_child_check says. */
    const atomic_bool *cancelled; /* Of its task; NULL while it is idle. */
};

static inline nh_child_pool nh_child_pool_empty(const nh_child_kind *kind) {
    return (nh_child_pool){.kind = kind, .lock = PTHREAD_MUTEX_INITIALIZER};
}
/* Kills them. No task may still be using one. */
void nh_child_pool_free(nh_child_pool *pool);

/* The caller then gives it back, or kills it. */
NH_MUST_USE nh_status nh_child_take(nh_child_pool *pool, const atomic_bool *cancelled, nh_child **out, nh_error *err);
void nh_child_give_back(nh_child *child);
/* Also kills whatever it started, and frees it. */
void nh_child_kill(nh_child *child);

/* Returns zero or an errno value. */
int nh_child_spawn(nh_child *child, char *const *arguments);
/* Fails if its task is cancelled, or it has ended. */
NH_MUST_USE nh_status nh_child_check(const nh_child *child, nh_error *err);
/* For an error of its channel: if the child has gone, replaces it with how. */
void nh_child_find_cause(const nh_child *child, nh_error *err);
bool nh_child_was_lost(const nh_error *error);
