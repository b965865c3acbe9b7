/* percentile.c: exact percentiles. A state is a pile of words: the keys, each followed by its frequency if the call has
 * any. Finishing reorders them, which changes no answer. */
#include "functions/ranked_keys.h"
#include "functions/tallied.h"
#include <math.h>

static nh_status update_words(nh_call *call, const nh_states *states, nh_error *err) {
    bool is_weighted = ((const nh_percentages *)call->binding->data)->is_weighted;
    uint64_t *keys;
    NH_TRY(nh_quantile_keys(call->scratch, call->args, &keys, err));
    for (size_t row = 0; row < call->count; row++) {
        int64_t weight;
        NH_TRY(nh_quantile_weight(call, row, &weight, err));
        if (weight > 0)
            NH_TRY(nh_pile_append(nh_state_at(states, row), states->heap, sizeof *keys, &keys[row], 1, err));
        if (weight > 0 && is_weighted)
            NH_TRY(nh_pile_append(nh_state_at(states, row), states->heap, sizeof weight, &weight, 1, err));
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
    nh_percentages wanted = *(const nh_percentages *)call->binding->data;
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

static nh_status answer_ranked(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                               NH_UNUSED nh_error *err) {
    const nh_percentages *wanted = call->binding->data;
    uint64_t total = nh_ranked_total(state);
    *is_empty = total == 0;
    for (size_t i = 0; i < wanted->count && !*is_empty; i++) {
        double position = (double)(total - 1) * wanted->fractions[i];
        uint64_t lower = nh_ranked_at(state, (uint64_t)position),
                 higher = nh_ranked_at(state, (uint64_t)ceil(position));
        NH_TRY(put_between(call, position, lower, higher, out, first + i));
    }
    return NH_OK;
}

static nh_status answer_weighted(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                                 nh_error *err) {
    const nh_pile *pile = state;
    const uint64_t *words = (const uint64_t *)pile->items;
    nh_ranked_keys ranked = {0};
    for (size_t i = 0; i < pile->count; i += 2)
        NH_TRY(nh_ranked_add(&ranked, call->scratch, words[i], (int64_t)words[i + 1], err));
    return answer_ranked(call, &ranked, out, first, is_empty, err);
}
NH_READ(finish_plainly, nh_finish_percentages(call, states, answer_plainly, out, err))
NH_READ(finish_weighted, nh_finish_percentages(call, states, answer_weighted, out, err))
NH_READ(finish_ranked, nh_finish_percentages(call, states, answer_ranked, out, err))

/* The tallied form. With its top bit flipped, a key orders as a bigint. */

static const uint64_t top_bit = 1ULL << 63;

static nh_status list_entries(nh_call *call, const nh_vector *elements, nh_vector entries[2], nh_error *err) {
    size_t step = 1 + ((const nh_percentages *)call->binding->data)->is_weighted, count = elements->count / step;
    for (size_t i = 0; i < 2; i++)
        NH_TRY(nh_vector_new(call->scratch, nh_type_of(NH_INT64), count, &entries[i], err));
    const uint64_t *words = elements->values;
    uint64_t *keys = entries[0].values, *tallies = entries[1].values;
    for (size_t i = 0; i < count; i++) {
        keys[i] = words[i * step] ^ top_bit;
        tallies[i] = step > 1 ? words[i * step + 1] : 1;
    }
    return NH_OK;
}

typedef struct {
    uint64_t total, passed;
    uint64_t keys[]; /* For each percentage, those on either side of its position. */
} found_keys;

static nh_status read_entries(nh_call *call, nh_tally_reading *reading, const nh_vector entries[2], nh_error *err) {
    const nh_percentages *wanted = call->binding->data;
    if (!reading->state) {
        reading->state = nh_arena_take_array(&reading->heap, 2 + 2 * wanted->count, sizeof(uint64_t), true);
        NH_TRY(nh_check_allocated(reading->state, err));
    }
    found_keys *found = reading->state;
    const uint64_t *keys = entries[0].values, *tallies = entries[1].values, start = found->passed;
    found->total = (uint64_t)reading->total;
    for (size_t row = 0; row < entries->count; row++)
        found->passed += tallies[row];
    for (size_t i = 0; i < 2 * wanted->count; i++) {
        double position = (double)(found->total - 1) * wanted->fractions[i / 2];
        uint64_t rank = nh_min((uint64_t)(i % 2 ? ceil(position) : position), found->total - 1), passed = start;
        for (size_t row = 0; passed <= rank && rank < found->passed; passed += tallies[row++])
            found->keys[i] = keys[row] ^ top_bit;
    }
    return NH_OK;
}

static nh_status answer_found(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                              NH_UNUSED nh_error *err) {
    const nh_percentages *wanted = call->binding->data;
    const found_keys *found = state;
    *is_empty = false;
    for (size_t i = 0; i < wanted->count; i++)
        NH_TRY(put_between(call, (double)(found->total - 1) * wanted->fractions[i], found->keys[2 * i],
                           found->keys[2 * i + 1], out, first + i));
    return NH_OK;
}

static nh_status finish_entries(nh_call *call, nh_tally_reading *reading, nh_vector *out, nh_error *err) {
    nh_states states = {.base = reading->state, .groups = &(uint32_t){0}};
    return nh_finish_percentages(call, &states, answer_found, out, err);
}

const nh_tallied nh_tallied_percentile = {merge_words, list_entries, read_entries, finish_entries};

static const nh_aggregator sliding = {sizeof(nh_ranked_keys), .update = nh_ranked_update, .finish = finish_ranked,
                                      .remove = nh_ranked_remove};

static nh_status bind_percentile(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_take_amount(binding, 0, err));
    const nh_type *type = binding->arg_types[0],
                  *element = nh_type_of(nh_type_is_numeric(type) ? NH_DOUBLE : type->kind);
    if (type->kind == NH_DECIMAL)
        binding->arg_types[0] = element;
    nh_percentages *how;
    int64_t frequency;
    NH_NEW(arena, how, 1, err);
    NH_TRY(nh_bind_percentages(arena, binding, element, how, err));
    how->is_weighted = binding->arg_count > 2 && !(nh_constant_int(binding, 2, &frequency) && frequency == 1);
    binding->data = how;
    binding->flags |= how->is_weighted ? NH_MAY_FAIL : 0;
    binding->aggregator = (nh_aggregator){sizeof(nh_pile), NULL,
                                          update_words,    merge_words,
                                          save_words,      how->is_weighted ? finish_weighted : finish_plainly,
                                          .grows = true,   .sliding = &sliding};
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
