/* hash.h: fast hashes for tables and shuffles. Equal in every process of one version; never stored. */
#pragma once
#include "base/compiler.h"

/* Both halves of a wide product, folded, so that every input bit reaches every output bit. */
static NH_ALWAYS_INLINE uint64_t nh_hash_fold(uint64_t a, uint64_t b) {
    nh_uint128 product = (nh_uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
static NH_ALWAYS_INLINE uint64_t nh_hash_word(uint64_t word) {
    return nh_hash_fold(word ^ 0x2d358dccaa6c78a5U, 0x9e3779b97f4a7c15U);
}
static NH_ALWAYS_INLINE uint64_t nh_hash_pair(uint64_t first, uint64_t second) {
    return nh_hash_fold(nh_hash_word(first) ^ second, 0xd6e8feb86659fd93U);
}
uint64_t nh_hash_bytes(const void *bytes, size_t size);

/* A small seeded generator: the same state gives the same numbers everywhere. */
static inline uint64_t nh_random_next(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    return nh_hash_fold(*state, *state ^ 0xd6e8feb86659fd93U);
}
