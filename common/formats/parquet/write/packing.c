/* packing.c: see packing.h. */
#include "formats/parquet/write/packing.h"

enum { GROUP = 8, HYBRID_BLOCK = 64, MINIBLOCK = 32, MINIBLOCKS = 4, DELTA_BLOCK = MINIBLOCK * MINIBLOCKS };

static NH_ALWAYS_INLINE uint64_t load(size_t width, const void *values, size_t i) {
    return width == 1   ? ((const uint8_t *)values)[i]
           : width == 4 ? ((const uint32_t *)values)[i]
                        : ((const uint64_t *)values)[i];
}

static NH_ALWAYS_INLINE char *pack_groups(size_t width, unsigned bits, char *out, const void *values, size_t count) {
    for (size_t first = 0; first < count; first += GROUP, out += bits) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < GROUP; i++) {
            uint64_t value = load(width, values, first + i);
            unsigned at = i * bits, filled = at % 64;
            word |= value << filled;
            if (filled + bits >= 64 || i == GROUP - 1) {
                memcpy(out + at / 64 * sizeof word, &word, sizeof word);
                word = value >> 1 >> (63 - filled);
            }
        }
        if (GROUP * bits % 64 != 0 && GROUP * bits % 64 < bits)
            memcpy(out + bits / 8 * sizeof word, &word, sizeof word);
    }
    return out;
}

#define WITH_BITS(n)                                                                                                   \
    case (n):                                                                                                          \
        return (n) <= 8 * width ? pack_groups(width, n, out, values, count) : out;
#define WITH_FOUR_BITS(n) WITH_BITS(n) WITH_BITS((n) + 1) WITH_BITS((n) + 2) WITH_BITS((n) + 3)
#define WITH_SIXTEEN_BITS(n) WITH_FOUR_BITS(n) WITH_FOUR_BITS((n) + 4) WITH_FOUR_BITS((n) + 8) WITH_FOUR_BITS((n) + 12)

/* Each number of bits gets its own loop, in which every shift is a constant. */
static NH_ALWAYS_INLINE char *pack_any(size_t width, char *out, const void *values, size_t count, unsigned bits) {
    switch (bits) {
        WITH_SIXTEEN_BITS(1)
        WITH_SIXTEEN_BITS(17)
        WITH_SIXTEEN_BITS(33)
        WITH_SIXTEEN_BITS(49)
    default: return out;
    }
}

static char *pack8(char *out, const void *values, size_t count, unsigned bits) {
    return pack_any(1, out, values, count, bits);
}

static char *pack32(char *out, const void *values, size_t count, unsigned bits) {
    return pack_any(4, out, values, count, bits);
}

static char *pack64(char *out, const void *values, size_t count, unsigned bits) {
    return pack_any(8, out, values, count, bits);
}

/* The count is of whole groups. */
static NH_ALWAYS_INLINE char *pack(size_t width, char *out, const void *values, size_t count, unsigned bits) {
    return (width == 1 ? pack8 : width == 4 ? pack32 : pack64)(out, values, count, bits);
}

char *nh_pqw_put_run(char *out, uint32_t value, size_t count, unsigned bits) {
    out = nh_pqw_put_varint(out, count << 1);
    memcpy(out, &value, sizeof value);
    return out + (bits + 7) / 8;
}

/* Whether the block at `first` is much smaller as runs than packed, which is quicker to read. */
static NH_ALWAYS_INLINE bool favours_runs(size_t width, const void *values, size_t first, size_t count, unsigned bits) {
    if (count - first <= HYBRID_BLOCK)
        return false;
    unsigned runs = 1;
    for (size_t i = 0; i < HYBRID_BLOCK; i++)
        runs += (uint32_t)load(width, values, first + i) != (uint32_t)load(width, values, first + i + 1);
    return 2 * runs * (1 + (bits + 7) / 8) < HYBRID_BLOCK / 8 * bits;
}

static NH_ALWAYS_INLINE char *put_packed(size_t width, char *out, const char *values, size_t count, unsigned bits) {
    size_t whole = count / GROUP * GROUP;
    out = nh_pqw_put_varint(out, (count + GROUP - 1) / GROUP << 1 | 1);
    out = pack(width, out, values, whole, bits);
    if (whole == count)
        return out;
    uint32_t last[GROUP] = {0};
    memcpy(last, values + whole * width, (count - whole) * width);
    return pack(width, out, last, GROUP, bits);
}

static NH_ALWAYS_INLINE char *put_hybrid(size_t width, char *out, const void *values, size_t count, unsigned bits) {
    for (size_t at = 0; at < count;) {
        size_t first = at;
        while (at < count && !favours_runs(width, values, at, count, bits))
            at = nh_min(at + HYBRID_BLOCK, count);
        if (at > first)
            out = put_packed(width, out, (const char *)values + first * width, at - first, bits);
        for (size_t end = nh_min(at + HYBRID_BLOCK, count); at < end;) {
            uint64_t value = load(width, values, first = at);
            while (at < count && load(width, values, at) == value)
                at++;
            out = nh_pqw_put_run(out, (uint32_t)value, at - first, bits);
        }
    }
    return out;
}

char *nh_pqw_put_levels(char *out, const uint8_t *levels, size_t count, unsigned bits) {
    return put_hybrid(sizeof *levels, out, levels, count, bits);
}

char *nh_pqw_put_indices(char *out, const uint32_t *indices, size_t count, unsigned bits) {
    return put_hybrid(sizeof *indices, out, indices, count, bits);
}

/* Differences wrap around in the width of the values, so none needs more bits than they have. The arithmetic keeps that
 * width too, which lets the compiler use vectors for the narrow one. */
#define DEFINE_DELTA_BLOCK(N)                                                                                          \
    static char *put_delta_block##N(char *out, const uint##N##_t *values, size_t count) {                              \
        uint##N##_t excess[DELTA_BLOCK];                                                                               \
        int##N##_t least = INT##N##_MAX;                                                                               \
        for (size_t i = 0; i < count; i++) {                                                                           \
            int##N##_t delta = (int##N##_t)(excess[i] = values[i + 1] - values[i]);                                    \
            least = delta < least ? delta : least;                                                                     \
        }                                                                                                              \
        for (size_t i = count; i < DELTA_BLOCK; i++)                                                                   \
            excess[i] = (uint##N##_t)least;                                                                            \
        char *widths = nh_pqw_put_zigzag(out, least);                                                                  \
        out = widths + MINIBLOCKS;                                                                                     \
        for (uint##N##_t *miniblock = excess; miniblock < excess + DELTA_BLOCK; miniblock += MINIBLOCK) {              \
            uint##N##_t any = 0;                                                                                       \
            for (size_t i = 0; i < MINIBLOCK; i++)                                                                     \
                any |= miniblock[i] -= (uint##N##_t)least;                                                             \
            unsigned bits = nh_pqw_bit_width(any);                                                                     \
            *widths++ = (char)bits;                                                                                    \
            out = pack##N(out, miniblock, MINIBLOCK, bits);                                                            \
        }                                                                                                              \
        return out;                                                                                                    \
    }
DEFINE_DELTA_BLOCK(32)
DEFINE_DELTA_BLOCK(64)

static NH_ALWAYS_INLINE char *put_deltas(size_t width, char *out, const void *values, size_t count, int64_t first) {
    out = nh_pqw_put_varint(nh_pqw_put_varint(out, DELTA_BLOCK), MINIBLOCKS);
    out = nh_pqw_put_zigzag(nh_pqw_put_varint(out, count), first);
    for (size_t at = 0; at + 1 < count; at += DELTA_BLOCK) {
        size_t deltas = nh_min(count - at - 1, DELTA_BLOCK);
        out = width == 4 ? put_delta_block32(out, (const uint32_t *)values + at, deltas)
                         : put_delta_block64(out, (const uint64_t *)values + at, deltas);
    }
    return out;
}

char *nh_pqw_put_deltas32(char *out, const int32_t *values, size_t count) {
    return put_deltas(sizeof *values, out, values, count, values[0]);
}

char *nh_pqw_put_deltas64(char *out, const int64_t *values, size_t count) {
    return put_deltas(sizeof *values, out, values, count, values[0]);
}
