/* quantile.c: see quantile.h. */
#include "functions/quantile.h"
#include "data/gather.h"
#include "functions/cast.h"
#include <math.h>

static const uint64_t sign_bit = 1ULL << 63;

static bool goes_by_double(const nh_type *type) { return type->layout > NH_LAYOUT_I64; }

static NH_ALWAYS_INLINE uint64_t key_of_double(double value) {
    uint64_t bits = nh_load64(&(double){isnan(value) ? NAN : value});
    return bits ^ ((0 - (bits >> 63)) | sign_bit);
}

static NH_ALWAYS_INLINE void make_keys(nh_layout layout, const nh_vector *source, uint64_t *restrict keys) {
    const nh_vector values = *source;
    for (size_t row = 0, mask = nh_vector_mask(source); row < values.count; row++) {
        size_t slot = row & mask;
        if (layout <= NH_LAYOUT_I64)
            keys[row] = (uint64_t)nh_int_load(layout, values.values, slot) ^ sign_bit;
        else if (layout == NH_LAYOUT_I128)
            keys[row] = key_of_double(nh_decimal_to_double(((nh_int128 *)values.values)[slot], values.type->scale));
        else
            keys[row] = key_of_double(nh_number_load(layout, values.values, slot));
    }
}

nh_status nh_quantile_keys(nh_arena *arena, const nh_vector *values, uint64_t **out, nh_error *err) {
    NH_TAKE(arena, *out, values->count, err);
    switch (values->type->layout) {
    case NH_LAYOUT_I32: make_keys(NH_LAYOUT_I32, values, *out); break;
    case NH_LAYOUT_I64: make_keys(NH_LAYOUT_I64, values, *out); break;
    case NH_LAYOUT_F64: make_keys(NH_LAYOUT_F64, values, *out); break;
    default: make_keys(values->type->layout, values, *out); break;
    }
    return NH_OK;
}

double nh_quantile_number(const nh_type *type, uint64_t key) {
    if (!goes_by_double(type))
        return (double)(int64_t)(key ^ sign_bit);
    double value;
    memcpy(&value, &(uint64_t){key & sign_bit ? key ^ sign_bit : ~key}, sizeof value);
    return value;
}

nh_status nh_quantile_put(nh_vector *out, size_t row, uint64_t key) {
    const nh_type *type = out->type;
    double value = nh_quantile_number(type, key);
    nh_int128 exact = (int64_t)(key ^ sign_bit);
    /* The nearest double of the very largest decimals is too large. */
    if (type->layout == NH_LAYOUT_I128 && !nh_decimal_from_double(value, type->precision, type->scale, &exact))
        exact = (nh_powers_of_ten[type->precision] - 1) * (value < 0 ? -1 : 1);
    return nh_type_is_float(type) ? nh_put_floating(out, row, value) : nh_put_exact(out, row, exact);
}

/* Moves the keys that are at most `limit` to the front, without a branch, and returns how many they are. */
static size_t split_keys(uint64_t *keys, size_t count, uint64_t limit) {
    size_t low = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = keys[i];
        keys[i] = keys[low];
        keys[low] = key;
        low += key <= limit;
    }
    return low;
}

static void insert_keys(uint64_t *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = keys[i];
        size_t hole = i;
        for (; hole > 0 && keys[hole - 1] > key; hole--)
            keys[hole] = keys[hole - 1];
        keys[hole] = key;
    }
}

/* Splits at the middle of the keys' range rather than at one of them, so that no input is more than 64 splits deep. */
void nh_place_keys(uint64_t *keys, size_t count, size_t first, size_t end) {
    enum { FEW_KEYS = 16 };
    if (count <= FEW_KEYS) {
        insert_keys(keys, count);
        return;
    }
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = nh_min(least, keys[i]);
        most = nh_max(most, keys[i]);
    }
    if (least == most)
        return;
    size_t low = split_keys(keys, count, least + (most - least) / 2);
    if (first < low)
        nh_place_keys(keys, low, first, nh_min(end, low));
    if (end > low)
        nh_place_keys(keys + low, count - low, nh_max(first, low) - low, end - low);
}

/* The planner would leave the cast of a list to be run later. */
static nh_status cast_to_doubles(nh_arena *arena, const nh_binding *binding, nh_vector *numbers, nh_error *err) {
    const nh_type *type = numbers->type, *wanted = nh_type_of(NH_DOUBLE);
    if (type == wanted)
        return NH_OK;
    if (!nh_type_is_numeric(type) && type->kind != NH_STRING && type->kind != NH_NULL)
        return nh_fail_arg_type(binding, 1, "a number or an array of numbers", err);
    nh_binding cast;
    nh_vector given = *numbers;
    NH_TRY(nh_bind_cast(arena, &nh_cast_function, type, wanted, &cast, err));
    return nh_run_unary(&(nh_call){.settings = &(nh_settings){0}, .scratch = arena}, &cast, &given, numbers, err);
}

static nh_status read_percentages(nh_arena *arena, const nh_binding *binding, nh_percentages *out, nh_error *err) {
    const nh_vector *literal = NULL;
    NH_TRY(nh_constant_option(binding, 1, &literal, err));
    if (nh_vector_is_null(literal, 0))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNEXPECTED_NULL", "the percentage must not be null");
    nh_vector numbers = *literal;
    bool is_list = literal->type->kind == NH_LIST;
    if (is_list) {
        const nh_span *span = literal->values;
        NH_TRY(nh_vector_slice(arena, literal->children, span->offset, span->length, &numbers, err));
    }
    NH_TRY(cast_to_doubles(arena, binding, &numbers, err));
    double *fractions;
    NH_TAKE(arena, fractions, numbers.count, err);
    for (size_t i = 0; i < numbers.count; i++) {
        /* Spark reads a null element as zero. */
        fractions[i] = nh_vector_is_null(&numbers, i) ? 0 : ((double *)numbers.values)[nh_vector_slot(&numbers, i)];
        if (!(fractions[i] >= 0 && fractions[i] <= 1))
            return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                                   "a percentage must be from 0 to 1");
    }
    *out = (nh_percentages){fractions, numbers.count, .is_list = is_list};
    return NH_OK;
}

nh_status nh_bind_percentages(nh_arena *arena, nh_binding *binding, const nh_type *element, nh_percentages *out,
                              nh_error *err) {
    static const double half = 0.5;
    *out = (nh_percentages){&half, .count = 1};
    if (binding->arg_count > 1)
        NH_TRY(read_percentages(arena, binding, out, err));
    binding->result = element;
    return out->is_list ? nh_type_list(element, &binding->result, err) : NH_OK;
}

nh_status nh_finish_percentages(nh_call *call, const nh_states *states, nh_answer_percentages answer, nh_vector *out,
                                nh_error *err) {
    nh_percentages wanted = *(const nh_percentages *)call->binding->data;
    nh_vector *answers = wanted.is_list ? out->children : out;
    if (wanted.is_list) {
        NH_TRY(nh_check_elements(call->count * wanted.count, err));
        NH_TRY(nh_vector_new(call->scratch, answers->type, call->count * wanted.count, answers, err));
        memset(answers->values, 0, answers->count * answers->type->width);
    }
    for (size_t row = 0; row < call->count; row++) {
        nh_arena_mark mark = nh_arena_here(call->scratch);
        bool is_empty = true;
        if (wanted.count > 0)
            NH_TRY(answer(call, nh_state_at(states, row), answers, row * wanted.count, &is_empty, err));
        nh_arena_rewind(call->scratch, mark);
        if (is_empty)
            NH_TRY(nh_put_null(call, out, row, err));
        else if (wanted.is_list)
            ((nh_span *)out->values)[row] = (nh_span){row * wanted.count, wanted.count};
    }
    return NH_OK;
}
