/* spark_hash.h: hashes values as Spark does, for the functions whose answers depend on it. */
#pragma once
#include "data/vector.h"

typedef uint64_t (*nh_bytes_hasher)(const void *bytes, size_t size, uint64_t seed);

enum { NH_SPARK_HASH_SEED = 42 };

uint64_t nh_xxhash64(const void *bytes, size_t size, uint64_t seed);
/* Each part of a nested value is hashed with the hash so far as its seed, and a null leaves that as it is. */
uint64_t nh_spark_hash(nh_bytes_hasher hasher, const nh_vector *vector, size_t row, uint64_t seed);
