/* packing.h: Parquet's encodings of integers. Each function writes at `out` and returns where it ended. */
#pragma once
#include "base/compiler.h"

enum { NH_PQW_VARINT_BYTES = 10 };

static inline char *nh_pqw_put_varint(char *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}
static inline char *nh_pqw_put_zigzag(char *out, int64_t value) {
    return nh_pqw_put_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}
static inline unsigned nh_pqw_bit_width(uint64_t value) { return value ? 64 - (unsigned)__builtin_clzll(value) : 0; }

/* The room that any encoding here needs for values of so many bits. */
static inline size_t nh_pqw_packed_room(size_t count, size_t bits) { return count * bits / 8 + count / 4 + 512; }

/* The hybrid of runs and bit-packing, for values of 1 to 32 bits. */
char *nh_pqw_put_run(char *out, uint32_t value, size_t count, unsigned bits);
char *nh_pqw_put_levels(char *out, const uint8_t *levels, size_t count, unsigned bits);
char *nh_pqw_put_indices(char *out, const uint32_t *indices, size_t count, unsigned bits);

/* DELTA_BINARY_PACKED, of at least one value. */
char *nh_pqw_put_deltas32(char *out, const int32_t *values, size_t count);
char *nh_pqw_put_deltas64(char *out, const int64_t *values, size_t count);
