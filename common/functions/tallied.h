/* tallied.h: how an aggregate that keeps its values answers when they do not fit in memory. Its saved states become
 * entries, which are a value and how many times it counts. The caller sorts them, and hands them back in order. */
#pragma once
#include "functions/aggregator.h"

/* Start as zeros, but for the heap. */
typedef struct {
    nh_arena heap;
    int64_t total; /* Of all the tallies; set by the caller. */
    void *state;
} nh_tally_reading;

typedef struct {
    /* That of the aggregators which it serves. */
    nh_status (*merge)(nh_call *call, const nh_states *states, nh_error *err);
    /* Makes two columns from elements of saved states: flat values, and bigint tallies. Takes an even number of
     * elements, or the last of a state. */
    nh_status (*list)(nh_call *call, const nh_vector *elements, nh_vector entries[2], nh_error *err);
    /* The entries are flat. A value may have several. */
    nh_status (*read)(nh_call *call, nh_tally_reading *reading, const nh_vector entries[2], nh_error *err);
    /* After at least one read. `out` is as for an aggregator's finish, with one row. */
    nh_status (*finish)(nh_call *call, nh_tally_reading *reading, nh_vector *out, nh_error *err);
} nh_tallied;

extern const nh_tallied nh_tallied_mode, nh_tallied_percentile;

/* NULL if the aggregator has no such form. */
static inline const nh_tallied *nh_tallied_form(const nh_aggregator *aggregator) {
    if (aggregator->merge == nh_tallied_mode.merge)
        return &nh_tallied_mode;
    return aggregator->merge == nh_tallied_percentile.merge ? &nh_tallied_percentile : NULL;
}
