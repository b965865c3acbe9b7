/* distinct_count.c: HyperLogLog with Spark's hash and registers. Its estimate is Spark's too, except from 2.5 to 5
 * times the number of registers: there Spark has tables of measured bias, and this has Ertl's correction. */
#include "functions/aggregator.h"
#include "functions/spark_hash.h"
#include <math.h>

enum { LEAST_BITS = 4, MOST_BITS = 26, RANK_BITS = 6, FEW_ENTRIES = 3, MOST_SLIDING_BITS = 10 };

/* An entry is a register's number above its rank, and never zero. Most groups have too few to need registers. */
typedef struct {
    uint8_t *registers;
    uint32_t entries[FEW_ENTRIES];
} sketch;

static unsigned bits_of(const nh_call *call) { return *(const unsigned *)call->binding->data; }

static NH_ALWAYS_INLINE void raise_register(uint8_t *registers, uint32_t entry) {
    uint8_t *target = &registers[entry >> RANK_BITS];
    *target = (uint8_t)nh_max(*target, entry % (1 << RANK_BITS));
}

static nh_status make_registers(sketch *state, nh_arena *heap, unsigned bits, nh_error *err) {
    NH_NEW(heap, state->registers, (size_t)1 << bits, err);
    for (size_t i = 0; i < FEW_ENTRIES; i++)
        raise_register(state->registers, state->entries[i]);
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status add_entry(sketch *state, nh_arena *heap, unsigned bits, uint32_t entry,
                                            nh_error *err) {
    for (size_t i = 0; !state->registers && i < FEW_ENTRIES; i++) {
        if (state->entries[i] == 0 || state->entries[i] >> RANK_BITS == entry >> RANK_BITS) {
            state->entries[i] = (uint32_t)nh_max(state->entries[i], entry);
            return NH_OK;
        }
    }
    if (!state->registers)
        NH_TRY(make_registers(state, heap, bits, err));
    raise_register(state->registers, entry);
    return NH_OK;
}

static nh_status update_sketches(nh_call *call, const nh_states *states, nh_error *err) {
    unsigned bits = bits_of(call);
    uint64_t *hashes;
    NH_TAKE(call->scratch, hashes, call->count, err);
    nh_xxhash64_rows(call->args, 1, call->count, hashes);
    for (size_t row = 0; row < call->count; row++) {
        if (nh_arg_is_null(call, 0, row))
            continue;
        uint64_t hash = hashes[row];
        uint32_t rank = (uint32_t)__builtin_clzll(hash << bits | 1ULL << (bits - 1)) + 1;
        NH_TRY(add_entry(nh_state_at(states, row), states->heap, bits,
                         (uint32_t)(hash >> (64 - bits)) << RANK_BITS | rank, err));
    }
    return NH_OK;
}

/* A saved state is the bytes of its registers or, which are fewer, of its entries. */
static inline nh_status bytes_of(nh_call *call, const void *saved, nh_vector *out, size_t row, nh_error *err) {
    const sketch *state = saved;
    if (state->registers)
        return NH_PUT(nh_string, out, row, nh_string_view((const char *)state->registers, (size_t)1 << bits_of(call)));
    return nh_put_text(call, out, row, (nh_slice){(const char *)state->entries, sizeof state->entries}, err);
}
NH_READ(save_sketches, nh_finish_states(call, states, out, err, bytes_of))

static nh_status merge_sketch(sketch *state, nh_arena *heap, unsigned bits, nh_slice saved, nh_error *err) {
    if (saved.size == sizeof state->entries) {
        uint32_t entries[FEW_ENTRIES];
        memcpy(entries, saved.data, sizeof entries);
        for (size_t i = 0; i < FEW_ENTRIES && entries[i]; i++)
            NH_TRY(add_entry(state, heap, bits, entries[i], err));
        return NH_OK;
    }
    if (!state->registers)
        NH_TRY(make_registers(state, heap, bits, err));
    uint8_t *restrict registers = state->registers;
    const uint8_t *restrict others = (const uint8_t *)saved.data;
    for (size_t i = 0; i < saved.size; i++)
        registers[i] = others[i] > registers[i] ? others[i] : registers[i];
    return NH_OK;
}

static nh_status merge_sketches(nh_call *call, const nh_states *states, nh_error *err) {
    for (size_t row = 0; row < call->count; row++)
        NH_TRY(merge_sketch(nh_state_at(states, row), states->heap, bits_of(call), nh_arg_text(call, 0, row), err));
    return NH_OK;
}

/* What a share of empty registers should add to the harmonic sum, for each register. */
static double weight_of_empty(double share) {
    double sum = share, before = -1, factor = 1;
    while (sum != before) {
        before = sum;
        share *= share;
        sum += share * factor;
        factor *= 2;
    }
    return sum;
}

static double estimate(const sketch *state, unsigned bits) {
    static const double small_alphas[] = {0.673, 0.697, 0.709};
    size_t count = (size_t)1 << bits, used = 0;
    double size = (double)count, sum = 0;
    for (size_t i = 0; i < (state->registers ? count : FEW_ENTRIES); i++) {
        unsigned rank = state->registers ? state->registers[i] : state->entries[i] % (1 << RANK_BITS);
        used += rank > 0;
        sum += rank > 0 ? (double)(1ULL << (63 - rank)) * 0x1p-63 : 0;
    }
    double alpha =
        bits - LEAST_BITS < NH_COUNT_OF(small_alphas) ? small_alphas[bits - LEAST_BITS] : 0.7213 / (1 + 1.079 / size);
    double empty = (double)(count - used), raw = alpha * size * size / (sum + empty);
    if (empty > 0 && raw <= 2.5 * size)
        return size * log(size / empty);
    return raw < 5 * size ? alpha * size * size / (sum + size * weight_of_empty(empty / size)) : raw;
}

static inline nh_status count_of(nh_call *call, const void *state, nh_vector *out, size_t row,
                                 NH_UNUSED nh_error *err) {
    return NH_PUT(int64_t, out, row, llround(estimate(state, bits_of(call))));
}
NH_READ(finish_sketches, nh_finish_states(call, states, out, err, count_of))

static nh_status bind_sketch(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_vector *literal = NULL;
    NH_TRY(nh_constant_option(binding, 1, &literal, err));
    double deviation = !literal ? 0.05 : nh_vector_is_null(literal, 0) ? 0 : *(const double *)literal->values;
    double wanted = ceil(2 * log(1.106 / deviation) / log(2));
    if (!(wanted >= LEAST_BITS && wanted <= MOST_BITS))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                               "the relative standard deviation must be from 0.00014 to 0.39");
    unsigned *bits;
    NH_TAKE(arena, bits, 1, err);
    *bits = (unsigned)wanted;
    binding->data = bits;
    binding->aggregator = (nh_aggregator){sizeof(sketch),
                                          nh_type_of(NH_BINARY),
                                          update_sketches,
                                          merge_sketches,
                                          save_sketches,
                                          finish_sketches,
                                          .grows = *bits > MOST_SLIDING_BITS};
    return NH_OK;
}

static const nh_function functions[] = {
    {"approx_count_distinct", NULL, "col any, rsd double? -> bigint",
     "About how many distinct values there are, with a relative standard deviation of rsd (0.05).", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_sketch},
};
NH_FAMILY(nh_distinct_count_functions, "Approximate counts", functions);
