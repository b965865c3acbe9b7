/* ranked_keys.h: the state with which percentiles slide over a window: quantile keys, each with a weight, that can be
 * added, taken away and found by position in logarithmic time. Zero bytes hold none. */
#pragma once
#include "functions/quantile.h"

typedef struct {
    nh_pile nodes;
    uint32_t root;
} nh_ranked_keys;

/* A negative weight takes away what was added. */
NH_MUST_USE nh_status nh_ranked_add(nh_ranked_keys *keys, nh_arena *heap, uint64_t key, int64_t weight, nh_error *err);
uint64_t nh_ranked_total(const nh_ranked_keys *keys);
/* Positions start at zero, and those past the total give the last key. There must be one. */
uint64_t nh_ranked_at(const nh_ranked_keys *keys, uint64_t position);

/* Steps that add and take away the first argument's values. */
nh_status nh_ranked_update(nh_call *call, const nh_states *states, nh_error *err);
nh_status nh_ranked_remove(nh_call *call, const nh_states *states, nh_error *err);
