/* packing.c: see packing.h. */
#include "formats/parquet/write/packing.h"

enum { GROUP = 8, HYBRID_BLOCK = 64, MINIBLOCK = 32, MINIBLOCKS = 4, DELTA_BLOCK = MINIBLOCK * MINIBLOCKS };
/* A word has room for this many bits beside those of an unfinished byte. */
enum { MOST_BITS_AT_ONCE = 56 };

static NH_ALWAYS_INLINE uint64_t load(size_t width, const void *values, size_t i) {
    return width == 1   ? ((const uint8_t *)values)[i]
           : width == 4 ? ((const uint32_t *)values)[i]
                        : ((const uint64_t *)values)[i];
}

typedef struct {
    char *out;
    uint64_t word;
    unsigned filled;
} bit_writer;

static NH_ALWAYS_INLINE void put_bits(bit_writer *writer, uint64_t value, unsigned bits) {
    writer->word |= value << writer->filled;
    memcpy(writer->out, &writer->word, sizeof writer->word);
    writer->filled += bits;
    writer->out += writer->filled / 8;
    writer->word >>= writer->filled & ~7U;
    writer->filled %= 8;
}

static NH_ALWAYS_INLINE char *pack_together(size_t width, unsigned together, char *out, const void *values,
                                            size_t count, unsigned bits) {
    bit_writer writer = {.out = out};
    for (size_t i = 0; i < count; i += together) {
        uint64_t joined = 0;
        for (unsigned k = together; k-- > 0;)
            joined = joined << bits | load(width, values, i + k);
        put_bits(&writer, joined, together * bits);
    }
    return writer.out;
}

/* The count is of whole groups. */
static NH_ALWAYS_INLINE char *pack(size_t width, char *out, const void *values, size_t count, unsigned bits) {
    if (8 * bits <= MOST_BITS_AT_ONCE)
        return pack_together(width, 8, out, values, count, bits);
    if (4 * bits <= MOST_BITS_AT_ONCE)
        return pack_together(width, 4, out, values, count, bits);
    if (2 * bits <= MOST_BITS_AT_ONCE)
        return pack_together(width, 2, out, values, count, bits);
    if (bits <= MOST_BITS_AT_ONCE)
        return pack_together(width, 1, out, values, count, bits);
    bit_writer writer = {.out = out};
    for (size_t i = 0; i < count; i++) {
        put_bits(&writer, (uint32_t)load(width, values, i), 32);
        put_bits(&writer, load(width, values, i) >> 32, bits - 32);
    }
    return writer.out;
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

/* Differences wrap around in the width of the values, so none needs more bits than they have. */
static NH_ALWAYS_INLINE int64_t delta_at(size_t width, const void *values, size_t i) {
    uint64_t delta = load(width, values, i) - load(width, values, i - 1);
    return width == 4 ? (int32_t)delta : (int64_t)delta;
}

static NH_ALWAYS_INLINE char *put_delta_block(size_t width, char *out, const void *values, size_t first, size_t count) {
    uint64_t excess[DELTA_BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t delta = delta_at(width, values, first + i);
        excess[i] = (uint64_t)delta;
        least = delta < least ? delta : least;
    }
    for (size_t i = count; i < DELTA_BLOCK; i++)
        excess[i] = (uint64_t)least;
    char *widths = nh_pqw_put_zigzag(out, least);
    out = widths + MINIBLOCKS;
    for (uint64_t *miniblock = excess; miniblock < excess + DELTA_BLOCK; miniblock += MINIBLOCK) {
        uint64_t any = 0;
        for (size_t i = 0; i < MINIBLOCK; i++)
            any |= miniblock[i] -= (uint64_t)least;
        unsigned bits = nh_pqw_bit_width(any);
        *widths++ = (char)bits;
        out = pack(sizeof *miniblock, out, miniblock, MINIBLOCK, bits);
    }
    return out;
}

static NH_ALWAYS_INLINE char *put_deltas(size_t width, char *out, const void *values, size_t count, int64_t first) {
    out = nh_pqw_put_varint(nh_pqw_put_varint(out, DELTA_BLOCK), MINIBLOCKS);
    out = nh_pqw_put_zigzag(nh_pqw_put_varint(out, count), first);
    for (size_t at = 1; at < count; at += DELTA_BLOCK)
        out = put_delta_block(width, out, values, at, nh_min(count - at, DELTA_BLOCK));
    return out;
}

char *nh_pqw_put_deltas32(char *out, const int32_t *values, size_t count) {
    return put_deltas(sizeof *values, out, values, count, values[0]);
}

char *nh_pqw_put_deltas64(char *out, const int64_t *values, size_t count) {
    return put_deltas(sizeof *values, out, values, count, values[0]);
}
