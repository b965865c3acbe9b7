/* compiler.h: attributes and small helpers that every layer uses. */
#pragma once
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NH_MUST_USE __attribute__((warn_unused_result))
#define NH_ALWAYS_INLINE inline __attribute__((always_inline))
#define NH_NOINLINE __attribute__((noinline))
#define NH_UNUSED __attribute__((unused))
#define NH_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define NH_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define NH_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NH_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef __int128 nh_int128;
typedef unsigned __int128 nh_uint128;

static inline size_t nh_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t nh_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t nh_round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

/* memcpy that accepts NULL with a size of zero. */
static inline void nh_copy(void *target, const void *source, size_t size) {
    if (size > 0)
        memcpy(target, source, size);
}

static NH_ALWAYS_INLINE uint64_t nh_load64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}
