/* user.h: a job's own functions. A plan holds only their names and types, since the coordinator has no user code;
 * each task asks its host for the kernels. */
#pragma once
#include "functions/function.h"
#include "functions/guest.h"
#include <stdatomic.h>

typedef struct {
    const char *name;
    nh_function_kind kind;
    const nh_type *result;
    const nh_type *saved_type; /* Aggregates only. */
    uint64_t guest;            /* If not zero, a guest runs it, and knows it by this number. */
} nh_user_function;

typedef struct nh_user_code {
    /* Fills in the kernel or aggregator, flags and data of a binding whose types are set. Any thread. */
    nh_status (*bind)(const struct nh_user_code *code, const nh_user_function *function, nh_arena *arena,
                      nh_binding *binding, nh_error *err);
    /* Optional. It never waits; an exchange does, until the flag is set. Any thread. */
    nh_status (*open_guest)(const struct nh_user_code *code, const atomic_bool *cancelled, nh_guest **out,
                            nh_error *err);
} nh_user_code;
