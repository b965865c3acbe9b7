/* percentile_approx.c: Greenwald and Khanna's summary, with Spark's buffer size and rules, so that the same values in
 * the same order give its answers. The rank of an answer is off by at most count / accuracy. */
#include "functions/ranked_keys.h"
#include <math.h>

enum { DEFAULT_ACCURACY = 10000, PENDING_KEYS = 50000, UNCOMPRESSED_SAMPLES = 10000 };

typedef struct {
    nh_percentages wanted;
    double error; /* As a share of the count. */
} approx_call;

typedef struct {
    uint64_t key;
    uint64_t gap;   /* Its least possible rank, less that of the sample before. */
    uint64_t slack; /* Its greatest possible rank, less its least. */
} sample;

typedef struct {
    sample *items;
    size_t count;
    uint64_t total; /* Of the gaps: how many values they stand for. */
} samples;

typedef struct {
    nh_pile pending, kept; /* Of keys, and of samples. */
    uint64_t total;
} summary;

static samples samples_of(const summary *state) {
    return (samples){(sample *)state->kept.items, state->kept.count, state->total};
}

static double allowed_slack(const nh_call *call, uint64_t total) {
    return 2 * ((const approx_call *)call->binding->data)->error * (double)total;
}

/* Joins samples to their successors while that keeps them within the error. The first and last stay. */
static void compress(const nh_call *call, samples *all) {
    if (all->count < 3)
        return;
    double allowed = allowed_slack(call, all->total);
    sample *items = all->items, *head = &items[all->count - 1];
    for (size_t i = all->count - 2; i > 0; i--) {
        if ((double)(items[i].gap + head->gap + head->slack) < allowed)
            head->gap += items[i].gap;
        else
            *--head = items[i];
    }
    *--head = items[0];
    all->count -= (size_t)(head - items);
    all->items = head;
}

/* The state's samples and its pending keys, which this sorts, as new samples in the scratch arena. */
static nh_status with_pending(const nh_call *call, const summary *state, samples *out, nh_error *err) {
    samples old = samples_of(state);
    uint64_t *keys = (uint64_t *)state->pending.items;
    size_t key_count = state->pending.count, taken = 0;
    *out = (samples){.total = old.total};
    NH_TAKE(call->scratch, out->items, old.count + key_count, err);
    nh_place_keys(keys, key_count, 0, key_count);
    for (size_t i = 0; i < key_count; i++) {
        while (taken < old.count && old.items[taken].key <= keys[i])
            out->items[out->count++] = old.items[taken++];
        bool is_extreme = out->count == 0 || (taken == old.count && i == key_count - 1);
        out->total++;
        out->items[out->count++] = (sample){keys[i], 1, is_extreme ? 0 : (uint64_t)allowed_slack(call, out->total)};
    }
    while (taken < old.count)
        out->items[out->count++] = old.items[taken++];
    return NH_OK;
}

static nh_status keep_samples(summary *state, nh_arena *heap, samples all, nh_error *err) {
    state->kept.count = 0;
    state->total = all.total;
    return nh_pile_append(&state->kept, heap, sizeof(sample), all.items, all.count, err);
}

static nh_status absorb_pending(const nh_call *call, summary *state, nh_arena *heap, nh_error *err) {
    nh_arena_mark mark = nh_arena_here(call->scratch);
    samples all;
    NH_TRY(with_pending(call, state, &all, err));
    if (all.count >= UNCOMPRESSED_SAMPLES)
        compress(call, &all);
    state->pending.count = 0;
    NH_TRY(keep_samples(state, heap, all, err));
    if (heap != call->scratch)
        nh_arena_rewind(call->scratch, mark);
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status add_key(const nh_call *call, summary *state, nh_arena *heap, uint64_t key,
                                          nh_error *err) {
    NH_TRY(nh_pile_append(&state->pending, heap, sizeof key, &key, 1, err));
    return state->pending.count < PENDING_KEYS ? NH_OK : absorb_pending(call, state, heap, err);
}

static nh_status update_summaries(nh_call *call, const nh_states *states, nh_error *err) {
    uint64_t *keys;
    NH_TRY(nh_quantile_keys(call->scratch, call->args, &keys, err));
    for (size_t row = 0; row < call->count; row++)
        if (!nh_arg_is_null(call, 0, row))
            NH_TRY(add_key(call, nh_state_at(states, row), states->heap, keys[row], err));
    return NH_OK;
}

/* A sample that falls among those of the other side is less sure of its rank, by that side's error. */
static nh_status merge_samples(const nh_call *call, summary *state, nh_arena *heap, samples other, nh_error *err) {
    if (state->total == 0)
        return keep_samples(state, heap, other, err);
    samples sides[2] = {samples_of(state), other}, all = {.total = state->total + other.total};
    size_t taken[2] = {0};
    NH_TAKE(call->scratch, all.items, sides[0].count + sides[1].count, err);
    while (all.count < sides[0].count + sides[1].count) {
        bool from = taken[0] == sides[0].count ||
                    (taken[1] < sides[1].count && sides[1].items[taken[1]].key <= sides[0].items[taken[0]].key);
        sample next = sides[from].items[taken[from]++];
        if (taken[!from] > 0 && taken[!from] < sides[!from].count)
            next.slack += (uint64_t)allowed_slack(call, sides[!from].total);
        all.items[all.count++] = next;
    }
    compress(call, &all);
    return keep_samples(state, heap, all, err);
}

/* A saved state is two lists of words: the pending keys, and the samples. */

enum { SAMPLE_WORDS = sizeof(sample) / sizeof(uint64_t) };

static uint64_t *saved_words(const nh_call *call, size_t field, size_t row, size_t *count) {
    const nh_vector *lists = &call->args->children[field];
    nh_span span = ((const nh_span *)lists->values)[nh_arg_slot(call, 0, row)];
    *count = span.length;
    return (uint64_t *)lists->children->values + span.offset;
}

static nh_status merge_summaries(nh_call *call, const nh_states *states, nh_error *err) {
    for (size_t row = 0; row < call->count; row++) {
        summary *state = nh_state_at(states, row);
        size_t key_count, word_count;
        const uint64_t *keys = saved_words(call, 0, row, &key_count);
        samples other = {.items = (sample *)saved_words(call, 1, row, &word_count)};
        for (; other.count < word_count / SAMPLE_WORDS; other.count++)
            other.total += other.items[other.count].gap;
        if (other.count > 0)
            NH_TRY(merge_samples(call, state, states->heap, other, err));
        for (size_t i = 0; i < key_count; i++)
            NH_TRY(add_key(call, state, states->heap, keys[i], err));
    }
    return NH_OK;
}

static nh_status save_summaries(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    nh_vector *pending = &out->children[0], *kept = &out->children[1], *keys = pending->children,
              *words = kept->children;
    nh_states kept_states = *states;
    kept_states.base += offsetof(summary, kept);
    NH_TRY(nh_piles_as_lists(call, states, sizeof(uint64_t), pending, &keys->values, &keys->count, err));
    NH_TRY(nh_piles_as_lists(call, &kept_states, sizeof(sample), kept, &words->values, &words->count, err));
    words->count *= SAMPLE_WORDS;
    nh_span *spans = kept->values;
    for (size_t row = 0; row < call->count; row++)
        spans[row] = (nh_span){spans[row].offset * SAMPLE_WORDS, spans[row].length * SAMPLE_WORDS};
    return nh_check_elements(words->count, err);
}

/* The first sample whose every possible rank is within the margin of the one wanted. */
static uint64_t key_near_rank(samples all, uint64_t rank, uint64_t margin) {
    uint64_t least = 0;
    for (size_t i = 0; i + 1 < all.count; i++) {
        least += all.items[i].gap;
        if (least + all.items[i].slack <= rank + margin && rank <= least + margin)
            return all.items[i].key;
    }
    return all.items[all.count - 1].key;
}

static nh_status answer(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty, nh_error *err) {
    const approx_call *how = call->binding->data;
    samples all;
    NH_TRY(with_pending(call, state, &all, err));
    compress(call, &all);
    *is_empty = all.count == 0;
    uint64_t margin = 0;
    for (size_t i = 0; i < all.count; i++)
        margin = nh_max(margin, (all.items[i].gap + all.items[i].slack) / 2);
    for (size_t i = 0; i < how->wanted.count && !*is_empty; i++) {
        double fraction = how->wanted.fractions[i];
        uint64_t key = all.items[fraction <= how->error ? 0 : all.count - 1].key;
        if (fraction > how->error && fraction < 1 - how->error)
            key = key_near_rank(all, (uint64_t)ceil(fraction * (double)all.total), margin);
        NH_TRY(nh_quantile_put(out, first + i, key));
    }
    return NH_OK;
}
NH_READ(finish_summaries, nh_finish_percentages(call, states, answer, out, err))

/* Over wide frames the answer has just the rank wanted. */
static nh_status answer_ranked(nh_call *call, void *state, nh_vector *out, size_t first, bool *is_empty,
                               NH_UNUSED nh_error *err) {
    const nh_percentages *wanted = call->binding->data;
    uint64_t total = nh_ranked_total(state);
    *is_empty = total == 0;
    for (size_t i = 0; i < wanted->count && !*is_empty; i++) {
        uint64_t rank = nh_max((uint64_t)ceil(wanted->fractions[i] * (double)total), 1);
        NH_TRY(nh_quantile_put(out, first + i, nh_ranked_at(state, rank - 1)));
    }
    return NH_OK;
}
NH_READ(finish_ranked, nh_finish_percentages(call, states, answer_ranked, out, err))

static const nh_aggregator sliding = {sizeof(nh_ranked_keys), .update = nh_ranked_update, .finish = finish_ranked,
                                      .remove = nh_ranked_remove};

static nh_status bind_approx(nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (!nh_type_is_datetime(binding->arg_types[0]))
        NH_TRY(nh_take_amount(binding, 0, err));
    const nh_type *words;
    approx_call *how;
    int64_t accuracy = DEFAULT_ACCURACY;
    NH_NEW(arena, how, 1, err);
    NH_TRY(nh_bind_percentages(arena, binding, binding->arg_types[0], &how->wanted, err));
    NH_TRY(nh_positive_option(binding, 2, &accuracy, err));
    how->error = 1 / (double)accuracy;
    binding->data = how;
    binding->aggregator =
        (nh_aggregator){sizeof(summary),  NULL,          update_summaries,   merge_summaries, save_summaries,
                        finish_summaries, .grows = true, .sliding = &sliding};
    NH_TRY(nh_type_list(nh_type_of(NH_INT64), &words, err));
    return nh_type_struct((nh_field[]){{"pending", words}, {"samples", words}}, 2, &binding->aggregator.saved_type,
                          err);
}

static const nh_function functions[] = {
    {"percentile_approx", "approx_percentile", "col any, percentage any, accuracy integral? -> col",
     "A value within 1/accuracy (10,000) of a fraction of the ranks, or of each of an array of them.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_approx},
};
NH_FAMILY(nh_approx_percentile_functions, "Approximate percentiles", functions);
