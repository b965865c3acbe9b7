/* spark_hash.h: Spark's hashes of values, bit for bit. Unlike those of base/hash.h, users see and store them. */
#pragma once
#include "data/vector.h"

/* The hash of each of `count` rows, over flat or constant columns. Each part of a row is hashed with the hash so far as
 * its seed, and a null leaves that as it is. */
void nh_xxhash64_rows(const nh_vector *columns, size_t column_count, size_t count, uint64_t *hashes);
/* The same, in the low 32 bits. */
void nh_murmur3_rows(const nh_vector *columns, size_t column_count, size_t count, uint64_t *hashes);

/* The 32-bit Murmur3 of the eight bytes of the word, the lowest first. */
uint32_t nh_murmur3_word(uint64_t word, uint32_t seed);
