/* spark_hash.c: how Spark turns each type into bytes to hash, and its variant of Murmur3. */
#include "functions/spark_hash.h"
#include "data/interval.h"
#include <math.h>
#define XXH_INLINE_ALL
/* GCC 12 warns about the loop for 32 bytes or more, which a short buffer never reaches. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#include <xxhash.h>
#pragma GCC diagnostic pop

typedef enum { MURMUR3, XXHASH64 } algorithm;

static NH_ALWAYS_INLINE uint32_t rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

static NH_ALWAYS_INLINE uint32_t murmur3_mix(uint32_t hash, uint32_t block) {
    return rotate(hash ^ rotate(block * 0xcc9e2d51U, 15) * 0x1b873593U, 13) * 5 + 0xe6546b64U;
}

/* Where Murmur3 proper gathers the last bytes into one block, Spark makes a block of each, with its sign. */
static NH_ALWAYS_INLINE uint32_t murmur3(const char *bytes, size_t size, uint32_t hash) {
    size_t done = 0;
    for (uint32_t block; done + sizeof block <= size; done += sizeof block) {
        memcpy(&block, bytes + done, sizeof block);
        hash = murmur3_mix(hash, block);
    }
    for (; done < size; done++)
        hash = murmur3_mix(hash, (uint32_t)(int8_t)bytes[done]);
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6bU;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
    return hash ^ hash >> 16;
}

uint32_t nh_murmur3_word(uint64_t word, uint32_t seed) { return murmur3((const char *)&word, sizeof word, seed); }

static NH_ALWAYS_INLINE uint64_t hash_bytes(algorithm kind, const void *bytes, size_t size, uint64_t seed) {
    return kind == MURMUR3 ? murmur3(bytes, size, (uint32_t)seed) : XXH64(bytes, size, seed);
}
static NH_ALWAYS_INLINE uint64_t hash_int(algorithm kind, int32_t value, uint64_t seed) {
    return hash_bytes(kind, &value, sizeof value, seed);
}
static NH_ALWAYS_INLINE uint64_t hash_long(algorithm kind, int64_t value, uint64_t seed) {
    return hash_bytes(kind, &value, sizeof value, seed);
}

/* As Java's BigInteger has it: the fewest bytes of two's complement, the highest first. */
static uint64_t hash_wide(algorithm kind, nh_int128 value, uint64_t seed) {
    uint64_t words[] = {__builtin_bswap64((uint64_t)(value >> 64)), __builtin_bswap64((uint64_t)value)};
    size_t size = 1;
    for (nh_int128 rest = value < 0 ? ~value : value; size < sizeof words && rest > INT8_MAX; rest >>= 8)
        size++;
    return hash_bytes(kind, (const char *)words + sizeof words - size, size, seed);
}

static uint64_t hash_interval(algorithm kind, nh_interval value, uint64_t seed) {
    return hash_int(kind, value.months, hash_int(kind, value.days, hash_long(kind, value.micros, seed)));
}

static uint64_t hash_nested(algorithm kind, const nh_vector *vector, size_t slot, uint64_t seed);

/* Both zeros hash alike, and so does every NaN. */
static NH_ALWAYS_INLINE uint64_t hash_slot(algorithm kind, nh_layout layout, const nh_vector *vector, size_t slot,
                                           uint64_t seed) {
    const void *values = vector->values;
    if (!nh_valid(vector->validity, slot))
        return seed;
    switch (layout) {
    case NH_LAYOUT_I8:
    case NH_LAYOUT_I16:
    case NH_LAYOUT_I32: return hash_int(kind, (int32_t)nh_int_load(layout, values, slot), seed);
    case NH_LAYOUT_I64: return hash_long(kind, nh_int_load(layout, values, slot), seed);
    case NH_LAYOUT_I128:
        return vector->type->kind == NH_INTERVAL ? hash_interval(kind, ((const nh_interval *)values)[slot], seed)
                                                 : hash_wide(kind, ((const nh_int128 *)values)[slot], seed);
    case NH_LAYOUT_F32: {
        float value = ((const float *)values)[slot];
        return hash_bytes(kind, &(float){isnan(value) ? NAN : value + 0.0F}, sizeof value, seed);
    }
    case NH_LAYOUT_F64: {
        double value = ((const double *)values)[slot];
        return hash_bytes(kind, &(double){isnan(value) ? NAN : value + 0.0}, sizeof value, seed);
    }
    case NH_LAYOUT_STRING: {
        nh_slice text = nh_string_slice((const nh_string *)values + slot);
        return hash_bytes(kind, text.data, text.size, seed);
    }
    default: return hash_nested(kind, vector, slot, seed);
    }
}

static uint64_t hash_nested(algorithm kind, const nh_vector *vector, size_t slot, uint64_t seed) {
    nh_span span = vector->type->kind == NH_STRUCT ? (nh_span){slot, 1} : ((const nh_span *)vector->values)[slot];
    for (size_t element = span.offset; element < (size_t)span.offset + span.length; element++)
        for (size_t i = 0; i < vector->type->field_count; i++)
            seed = hash_slot(kind, vector->children[i].type->layout, &vector->children[i], element, seed);
    return seed;
}

static NH_ALWAYS_INLINE void hash_column_in(nh_layout layout, algorithm kind, nh_vector vector, size_t count,
                                            uint64_t *hashes) {
    for (size_t row = 0; row < count; row++)
        hashes[row] = hash_slot(kind, layout, &vector, row & nh_vector_mask(&vector), hashes[row]);
}

static NH_ALWAYS_INLINE void hash_column(algorithm kind, const nh_vector *values, size_t count, uint64_t *hashes) {
    switch (values->type->layout) {
    case NH_LAYOUT_I32: hash_column_in(NH_LAYOUT_I32, kind, *values, count, hashes); break;
    case NH_LAYOUT_I64: hash_column_in(NH_LAYOUT_I64, kind, *values, count, hashes); break;
    case NH_LAYOUT_F64: hash_column_in(NH_LAYOUT_F64, kind, *values, count, hashes); break;
    case NH_LAYOUT_STRING: hash_column_in(NH_LAYOUT_STRING, kind, *values, count, hashes); break;
    default: hash_column_in(values->type->layout, kind, *values, count, hashes); break;
    }
}

static NH_ALWAYS_INLINE void hash_rows(algorithm kind, const nh_vector *columns, size_t column_count, size_t count,
                                       uint64_t *hashes) {
    enum { SEED = 42 };
    for (size_t row = 0; row < count; row++)
        hashes[row] = SEED;
    for (size_t i = 0; i < column_count; i++)
        hash_column(kind, &columns[i], count, hashes);
}

void nh_xxhash64_rows(const nh_vector *columns, size_t column_count, size_t count, uint64_t *hashes) {
    hash_rows(XXHASH64, columns, column_count, count, hashes);
}
void nh_murmur3_rows(const nh_vector *columns, size_t column_count, size_t count, uint64_t *hashes) {
    hash_rows(MURMUR3, columns, column_count, count, hashes);
}
