/* quantile.h: what exact and approximate percentiles share. They keep each value as a key: a word that orders as the
 * value does, with -0.0 before 0.0 and NaN last. */
#pragma once
#include "functions/pile.h"

/* One key for each row of a flat or constant vector of numbers, times or intervals; any key for a null. A decimal of
 * more than 18 digits goes by its nearest double. */
NH_MUST_USE nh_status nh_quantile_keys(nh_arena *arena, const nh_vector *values, uint64_t **out, nh_error *err);
/* The value, unscaled if it is a narrow decimal. */
double nh_quantile_number(const nh_type *type, uint64_t key);
nh_status nh_quantile_put(nh_vector *out, size_t row, uint64_t key);
/* Moves keys about until those at [first, end) are the ones that a sort would put there. */
void nh_place_keys(uint64_t *keys, size_t count, size_t first, size_t end);

typedef struct {
    const double *fractions;
    size_t count;
    bool is_list;
    bool is_weighted; /* The third argument is each value's frequency. */
} nh_percentages;

/* How many times a row counts. The binding's data starts with its percentages. */
static NH_ALWAYS_INLINE nh_status nh_quantile_weight(const nh_call *call, size_t row, int64_t *out, nh_error *err) {
    *out = !nh_arg_is_null(call, 0, row);
    if (*out && ((const nh_percentages *)call->binding->data)->is_weighted)
        *out = nh_arg_is_null(call, 2, row) ? 0 : NH_ARG(int64_t, call, 2, row);
    if (*out < 0)
        return nh_fail(err, "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
                       "the frequency of a percentile must not be negative, but is %lld", (long long)*out);
    return NH_OK;
}

/* Reads the second argument, or takes one half if there is none. Sets the result: the element, or a list of them. */
NH_MUST_USE nh_status nh_bind_percentages(nh_arena *arena, nh_binding *binding, const nh_type *element,
                                          nh_percentages *out, nh_error *err);

/* Writes a state's answer to each percentage from row `first` of `out` on, or says that the state has no values. */
typedef nh_status (*nh_answer_percentages)(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                                           nh_error *err);
/* A finish step. What `answer` takes from the scratch arena is given back after each state. */
NH_MUST_USE nh_status nh_finish_percentages(nh_call *call, const nh_states *states, nh_answer_percentages answer,
                                            nh_vector *out, nh_error *err);
