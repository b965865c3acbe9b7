/* random.c: random values. Each call has a literal seed, which the binder chooses if the user gave none, and each
 * partition starts from the seed and its own number. So a task that is run again gives the same rows. */
#include "functions/encodings.h"
#include "functions/spark_hash.h"
#include <math.h>

typedef struct {
    uint64_t state, second_state; /* Only a UUID needs more than 64 bits. */
    double spare;                 /* Normal numbers come in pairs. */
    bool has_spare;
} generator;

/* Spark's XORShift generator, so that a seed gives the same numbers as there. */

static uint64_t scramble(uint64_t seed) {
    enum { FIRST_SEED = 0x3c074a61 };
    uint32_t low = nh_murmur3_word(__builtin_bswap64(seed), FIRST_SEED);
    return (uint64_t)nh_murmur3_word(__builtin_bswap64(seed), low) << 32 | low;
}

static NH_ALWAYS_INLINE uint64_t next_bits(uint64_t *state, int count) {
    *state ^= *state << 21;
    *state ^= *state >> 35;
    *state ^= *state << 4;
    return *state & ((1ULL << count) - 1);
}

static NH_ALWAYS_INLINE double next_uniform(uint64_t *state) {
    uint64_t high = next_bits(state, 26);
    return (double)(int64_t)(high << 27 | next_bits(state, 27)) * 0x1p-53;
}

/* Marsaglia's polar method. */
static double next_normal(generator *random) {
    random->has_spare = !random->has_spare;
    if (!random->has_spare)
        return random->spare;
    double x, y, square;
    do {
        x = 2 * next_uniform(&random->state) - 1;
        y = 2 * next_uniform(&random->state) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double factor = sqrt(-2 * log(square) / square);
    random->spare = y * factor;
    return x * factor;
}

static nh_status rand_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    generator *random = call->state;
    for (size_t row = 0, count = call->count; row < count; row++)
        ((double *)out->values)[row] = next_uniform(&random->state);
    return NH_OK;
}

static inline nh_status randn_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    return NH_PUT(double, out, row, next_normal(call->state));
}
NH_ROW_KERNEL(randn_kernel, randn_row)

static inline nh_status uuid_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    static const char shape[] = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
    generator *random = call->state;
    nh_uint128 bits = (nh_uint128)nh_random_next(&random->state) << 64 | nh_random_next(&random->second_state);
    char *text;
    NH_TAKE(call->scratch, text, sizeof shape, err);
#pragma GCC unroll 36
    for (size_t i = 0; i < sizeof shape - 1; i++) {
        text[i] = shape[i];
        if (shape[i] >= 'x') {
            text[i] = NH_LOWER_HEX[shape[i] == 'x' ? bits & 15 : 8 | (bits & 3)];
            bits >>= 4;
        }
    }
    return NH_PUT(nh_string, out, row, nh_string_view(text, sizeof shape - 1));
}
NH_ROW_KERNEL(uuid_kernel, uuid_row)

static nh_status start_generator(nh_call *call, nh_arena *arena, nh_error *err) {
    uint64_t seed = *(const uint64_t *)call->binding->data;
    generator *random;
    NH_NEW(arena, random, 1, err);
    random->state = scramble(seed + call->partition);
    random->second_state = nh_hash_pair(seed, call->partition);
    call->state = random;
    return NH_OK;
}

/* A null seed is zero. */
static nh_status bind_seeded(nh_arena *arena, nh_binding *binding, nh_error *err) {
    int64_t *seed;
    NH_NEW(arena, seed, 1, err);
    binding->data = seed;
    binding->prepare = start_generator;
    if (binding->arg_count == 0 || nh_constant_int(binding, 0, seed) || binding->constants[0])
        return NH_OK;
    return nh_fail_binding(binding, err, "SEED_EXPRESSION_IS_UNFOLDABLE", "the seed must be a constant");
}

#define BY(random_kernel) .flags = NH_VOLATILE, .kernel = random_kernel, .bind = bind_seeded

static const nh_function functions[] = {
    {"rand", "random", "seed integral? -> double", "A random number from 0 up to 1.", BY(rand_kernel)},
    {"randn", NULL, "seed integral? -> double", "A random number from the standard normal distribution.",
     BY(randn_kernel)},
    {"uuid", NULL, "seed integral? -> string", "A random UUID, of version 4. It is not fit to be a secret.",
     BY(uuid_kernel)},
};
NH_FAMILY(nh_random_functions, "Random values", functions);
