/* aggregator.c: saves states that are plain words. */
#include "functions/aggregator.h"

static nh_status save_words(nh_call *call, const nh_states *states, nh_vector *out, NH_UNUSED nh_error *err) {
    size_t words = call->binding->aggregator.state_bytes / sizeof(uint64_t);
    nh_vector *columns = words == 1 ? out : out->children;
    for (size_t word = 0; word < words; word++) {
        uint64_t *restrict values = columns[word].values;
        for (size_t row = 0; row < call->count; row++)
            values[row] = nh_load64((const uint64_t *)nh_state_at(states, row) + word);
    }
    return NH_OK;
}

nh_status nh_use_words(nh_aggregator *aggregator, size_t state_bytes, nh_error *err) {
    static const char *const names[NH_MOST_STATE_WORDS] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    size_t words = state_bytes / sizeof(uint64_t);
    assert(words >= 1 && words <= NH_MOST_STATE_WORDS && state_bytes % sizeof(uint64_t) == 0);
    aggregator->state_bytes = state_bytes;
    aggregator->save = save_words;
    aggregator->saved_type = nh_type_of(NH_INT64);
    nh_field fields[NH_MOST_STATE_WORDS];
    for (size_t word = 0; word < words; word++)
        fields[word] = (nh_field){names[word], aggregator->saved_type};
    return words == 1 ? NH_OK : nh_type_struct(fields, words, &aggregator->saved_type, err);
}
