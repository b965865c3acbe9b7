/* percentile.c: exact percentiles. A state is a pile of words: the keys, each followed by its frequency if the call has
 * any. Finishing reorders them, which changes no answer. */
#include "functions/quantile.h"
#include <math.h>
#include <stdlib.h>

typedef struct {
    nh_percentages wanted;
    bool is_weighted;
} percentile_call;

typedef struct {
    uint64_t key, frequency;
} weighted_key;

static nh_status update_keys(nh_call *call, const nh_states *states, nh_error *err) {
    uint64_t *keys;
    NH_TRY(nh_quantile_keys(call->scratch, call->args, &keys, err));
    for (size_t row = 0; row < call->count; row++)
        if (!nh_arg_is_null(call, 0, row))
            NH_TRY(nh_pile_append(nh_state_at(states, row), states->heap, sizeof *keys, &keys[row], 1, err));
    return NH_OK;
}

static nh_status update_weighted(nh_call *call, const nh_states *states, nh_error *err) {
    uint64_t *keys;
    NH_TRY(nh_quantile_keys(call->scratch, call->args, &keys, err));
    for (size_t row = 0; row < call->count; row++) {
        int64_t frequency = NH_ARG(int64_t, call, 2, row);
        if (nh_arg_is_null(call, 0, row) || nh_arg_is_null(call, 2, row) || frequency == 0)
            continue;
        if (frequency < 0)
            return nh_fail(err, "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
                           "the frequency of a percentile must not be negative, but is %lld", (long long)frequency);
        weighted_key item = {keys[row], (uint64_t)frequency};
        NH_TRY(nh_pile_append(nh_state_at(states, row), states->heap, sizeof *keys, &item, 2, err));
    }
    return NH_OK;
}

static nh_status merge_words(nh_call *call, const nh_states *states, nh_error *err) {
    const uint64_t *words = call->args->children->values;
    for (size_t row = 0; row < call->count; row++) {
        nh_span span = NH_ARG(nh_span, call, 0, row);
        NH_TRY(nh_pile_append(nh_state_at(states, row), states->heap, sizeof *words, words + span.offset, span.length,
                              err));
    }
    return NH_OK;
}
NH_READ(save_words,
        nh_piles_as_lists(call, states, sizeof(uint64_t), out, &out->children->values, &out->children->count, err))

/* Gives the value at a position that lies between those of two keys. */
static nh_status put_between(const nh_call *call, double position, uint64_t lower, uint64_t higher, nh_vector *out,
                             size_t row) {
    const nh_type *type = call->binding->arg_types[0];
    double value = nh_quantile_number(type, lower), next = nh_quantile_number(type, higher);
    if (value != next && position != floor(position))
        value = (ceil(position) - position) * value + (position - floor(position)) * next;
    if (out->type->kind == NH_DOUBLE)
        return NH_PUT(double, out, row, value);
    return nh_put_exact(out, row, value < 0x1p63 ? (int64_t)value : INT64_MAX);
}

static nh_status answer_plainly(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                                NH_UNUSED nh_error *err) {
    enum { MOST_SELECTIONS = 6 }; /* More cost as much as one sort. */
    const nh_pile *pile = state;
    nh_percentages wanted = ((const percentile_call *)call->binding->data)->wanted;
    uint64_t *keys = (uint64_t *)pile->items;
    *is_empty = pile->count == 0;
    if (wanted.count > MOST_SELECTIONS)
        nh_place_keys(keys, pile->count, 0, pile->count);
    for (size_t i = 0; i < wanted.count && !*is_empty; i++) {
        double position = (pile->count - 1) * wanted.fractions[i];
        size_t lower = (size_t)position, higher = (size_t)ceil(position);
        if (wanted.count <= MOST_SELECTIONS)
            nh_place_keys(keys, pile->count, lower, higher + 1);
        NH_TRY(put_between(call, position, keys[lower], keys[higher], out, first + i));
    }
    return NH_OK;
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = nh_load64(left), b = nh_load64(right);
    return (a > b) - (a < b);
}

/* `ends` has the number of values up to and including each item. */
static uint64_t key_at(const weighted_key *items, const double *ends, size_t count, double position) {
    size_t low = 0, high = count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ends[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return items[low].key;
}

static nh_status answer_weighted(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                                 nh_error *err) {
    const nh_pile *pile = state;
    nh_percentages wanted = ((const percentile_call *)call->binding->data)->wanted;
    weighted_key *items = (weighted_key *)pile->items;
    size_t count = pile->count / 2;
    *is_empty = count == 0;
    if (*is_empty)
        return NH_OK;
    double *ends, total = 0;
    NH_TAKE(call->scratch, ends, count, err);
    qsort(items, count, sizeof *items, compare_keys);
    for (size_t i = 0; i < count; i++)
        ends[i] = total += (double)items[i].frequency;
    for (size_t i = 0; i < wanted.count; i++) {
        double position = (total - 1) * wanted.fractions[i];
        NH_TRY(put_between(call, position, key_at(items, ends, count, floor(position)),
                           key_at(items, ends, count, ceil(position)), out, first + i));
    }
    return NH_OK;
}

static nh_status finish_percentile(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    const percentile_call *how = call->binding->data;
    return nh_finish_percentages(call, states, how->wanted, how->is_weighted ? answer_weighted : answer_plainly, out,
                                 err);
}

static nh_status bind_percentile(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_take_amount(binding, 0, err));
    const nh_type *type = binding->arg_types[0], *element = nh_type_is_numeric(type) ? nh_type_of(NH_DOUBLE) : type;
    if (type->kind == NH_DECIMAL)
        binding->arg_types[0] = element;
    percentile_call *how;
    int64_t frequency;
    NH_NEW(arena, how, 1, err);
    NH_TRY(nh_bind_percentages(arena, binding, element, &how->wanted, err));
    how->is_weighted = binding->arg_count > 2 && !(nh_constant_int(binding, 2, &frequency) && frequency == 1);
    binding->data = how;
    binding->flags |= how->is_weighted ? NH_MAY_FAIL : 0;
    binding->aggregator = (nh_aggregator){sizeof(nh_pile), NULL,       how->is_weighted ? update_weighted : update_keys,
                                          merge_words,     save_words, finish_percentile,
                                          .grows = true};
    return nh_type_list(nh_type_of(NH_INT64), &binding->aggregator.saved_type, err);
}

static const nh_function functions[] = {
    {"median", NULL, "col any -> double", "The middle value, or the mean of the two middle ones.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_percentile},
    {"percentile", NULL, "col any, percentage any, frequency bigint? -> double",
     "The interpolated value at a fraction from 0 to 1, or at each of an array of them.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_percentile},
};
NH_FAMILY(nh_percentile_functions, "Exact percentiles", functions);
