/* children.h: the processes that run one job's code on a worker, be it Python or C. A task takes an idle one or starts
 * one, so there are as many as were ever busy at once. Any thread may use a pool, and one at a time a child. */
#pragma once
#include "wire/guest_channel.h"
#include <stdatomic.h>
#include <sys/types.h>

/* The conditions that say that a child has died. */
#define NH_PYTHON_LOST "PYTHON_PROCESS_LOST"
#define NH_EXECUTOR_LOST "EXECUTOR_LOST"

typedef struct nh_child nh_child;

typedef struct {
    const char *role, *lost_condition;
    size_t bytes;                     /* Of its struct, which starts with an nh_child and is otherwise zero at first. */
    void (*release)(nh_child *child); /* Optional. Frees what the rest of the struct holds. */
} nh_child_kind;

/* Its address tells one job's children from another's. */
typedef struct {
    const nh_child_kind *kind;
} nh_child_pool;

struct nh_child {
    const nh_child_kind *kind;
    const nh_child_pool *pool; /* Only to compare. */
    nh_child *next_idle;
    pid_t process;                /* Zero until it is spawned. */
    nh_guest_channel channel;     /* A wait on it ends as nh_child_check says. */
    const atomic_bool *cancelled; /* Of its task; NULL while it is idle. */
};

/* These take idle children, as a list through `next_idle`: all of the pool's, which must be done before it ends; and
 * those of other pools of its kind, but for the `kept` that were busy last. */
nh_child *nh_child_take_idle(const nh_child_pool *pool);
nh_child *nh_child_take_surplus(const nh_child_pool *pool, size_t kept);
void nh_child_kill_all(nh_child *list);

/* The caller then gives it back, or kills it. */
NH_MUST_USE nh_status nh_child_take(const nh_child_pool *pool, const atomic_bool *cancelled, nh_child **out,
                                    nh_error *err);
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
