/* large_state.h: the state of one aggregate call for one group or frame, when that outgrows the task's state_limit. */
#pragma once
#include "functions/tallied.h"
#include "worker/sort/sorter.h"

/* For a state that has to be in memory, because it is the answer: fails once its heap passes the host's bound. */
NH_MUST_USE nh_status nh_check_state_fits(const nh_task *task, const nh_call *call, const nh_arena *heap,
                                          nh_error *err);

/* For one that has a tallied form. Start as {.task = ..., .call = ...}, and free it whatever happens. */
typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_call *call;
    nh_spool *spool; /* NULL until it has an entry. */
    nh_sorter sorter;
    nh_tally_reading reading;
} nh_large_state;

NH_MUST_USE nh_status nh_large_state_add(nh_large_state *state, const nh_vector *saved_states, nh_error *err);
/* Gives one row, in the task's scratch arena. */
NH_MUST_USE nh_status nh_large_state_finish(nh_large_state *state, nh_vector *out, nh_error *err);
void nh_large_state_free(nh_large_state *state);
