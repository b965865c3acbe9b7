/* spark_hash.c: a number is hashed as the 4 or 8 little-endian bytes of a Java int or long. */
#include "functions/spark_hash.h"
#include "data/serial.h"
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t nh_xxhash64(const void *bytes, size_t size, uint64_t seed) { return XXH64(bytes, size, seed); }

/* As BigInteger.toByteArray has it: big-endian, in as few bytes as keep the sign. */
static uint64_t hash_wide(nh_bytes_hasher hasher, nh_int128 value, uint64_t seed) {
    uint8_t bytes[sizeof value];
    size_t size = 0;
    for (bool done = false; !done; value >>= 8) {
        bytes[sizeof bytes - ++size] = (uint8_t)value;
        done = value == (int8_t)value;
    }
    return hasher(bytes + sizeof bytes - size, size, seed);
}

static uint64_t hash_parts(nh_bytes_hasher hasher, const nh_vector *vector, nh_span rows, uint64_t seed) {
    for (size_t row = rows.offset; row < (size_t)rows.offset + rows.length; row++)
        for (size_t field = 0; field < vector->type->field_count; field++)
            seed = nh_spark_hash(hasher, &vector->children[field], row, seed);
    return seed;
}

uint64_t nh_spark_hash(nh_bytes_hasher hasher, const nh_vector *vector, size_t row, uint64_t seed) {
    size_t slot = nh_vector_slot(vector, row);
    const void *value = (const char *)vector->values + slot * vector->type->width;
    if (!nh_valid(vector->validity, slot))
        return seed;
    switch (vector->type->layout) {
    case NH_LAYOUT_I64: return hasher(value, sizeof(int64_t), seed);
    case NH_LAYOUT_I128: return hash_wide(hasher, *(const nh_int128 *)value, seed);
    case NH_LAYOUT_F32: return hasher(&(float){(float)nh_canonical_double(*(const float *)value)}, sizeof(float), seed);
    case NH_LAYOUT_F64: return hasher(&(double){nh_canonical_double(*(const double *)value)}, sizeof(double), seed);
    case NH_LAYOUT_STRING: return hasher(nh_string_data(value), ((const nh_string *)value)->length, seed);
    case NH_LAYOUT_SPAN: return hash_parts(hasher, vector, *(const nh_span *)value, seed);
    case NH_LAYOUT_FIELDS: return hash_parts(hasher, vector, (nh_span){(uint32_t)slot, 1}, seed);
    default: return hasher(&(int32_t){(int32_t)nh_int_load(vector->type->layout, value, 0)}, sizeof(int32_t), seed);
    }
}
