/* aggregator.c: saves states that are plain words, and reads constant arguments. */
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

nh_status nh_take_amount(nh_binding *binding, size_t arg, nh_error *err) {
    const nh_type *type = binding->arg_types[arg];
    if (type->kind == NH_NULL || type->kind == NH_STRING)
        binding->arg_types[arg] = nh_type_of(NH_DOUBLE);
    else if (!nh_type_is_numeric(type) && !nh_type_is_ansi_interval(type))
        return nh_fail_arg_type(binding, arg, "a number or an interval", err);
    return NH_OK;
}

nh_status nh_constant_option(const nh_binding *binding, size_t arg, const nh_vector **value, nh_error *err) {
    if (arg >= binding->arg_count)
        return NH_OK;
    const nh_vector *literal = binding->constants ? binding->constants[arg] : NULL;
    if (!literal)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "argument %zu must be a constant",
                               arg + 1);
    if (literal->type == binding->arg_types[arg])
        *value = literal;
    return NH_OK;
}

nh_status nh_integer_option(const nh_binding *binding, size_t arg, int64_t *value, nh_error *err) {
    const nh_vector *literal = NULL;
    NH_TRY(nh_constant_option(binding, arg, &literal, err));
    if (literal && nh_vector_is_null(literal, 0))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNEXPECTED_NULL", "argument %zu must not be null",
                               arg + 1);
    if (literal)
        *value = nh_int_load(literal->type->layout, literal->values, 0);
    return NH_OK;
}

nh_status nh_flag_option(const nh_binding *binding, size_t arg, bool *value, nh_error *err) {
    int64_t number = *value;
    NH_TRY(nh_integer_option(binding, arg, &number, err));
    *value = number;
    return NH_OK;
}

nh_status nh_positive_option(const nh_binding *binding, size_t arg, int64_t *value, nh_error *err) {
    NH_TRY(nh_integer_option(binding, arg, value, err));
    if (*value < 1 || *value > INT32_MAX)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                               "argument %zu must be from 1 to %d, not %lld", arg + 1, INT32_MAX, (long long)*value);
    return NH_OK;
}
