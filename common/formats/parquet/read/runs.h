/* runs.h: bit-packed numbers, and the mix of those and repeated ones that holds levels, indices and booleans. */
#pragma once
#include "formats/parquet/read/input.h"

/* An output array has room for this many numbers more than are asked for. */
enum { NH_PQ_SLACK = 8 };

/* Number `index` of those of `width` bits, at most 64, that start at the low bit of `bytes`. Padding follows them. */
static NH_ALWAYS_INLINE uint64_t nh_pq_packed_at(const char *bytes, size_t index, unsigned width) {
    nh_uint128 window;
    memcpy(&window, bytes + index * width / 8, sizeof window);
    return (uint64_t)(window >> index * width % 8) & (width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX);
}
/* The same for `count` numbers from `first`, of at most 32 bits. */
void nh_pq_unpack(const char *bytes, size_t first, size_t count, unsigned width, uint32_t *out);

typedef struct {
    nh_pq_input in;
    unsigned width;
    size_t left;        /* Of the current run. */
    const char *packed; /* NULL if the run repeats `value`. */
    size_t index;
    uint32_t value;
    bool is_high_bit_first;
} nh_pq_runs;

static inline nh_pq_runs nh_pq_runs_of(nh_slice bytes, unsigned width) {
    return (nh_pq_runs){.in = nh_pq_input_of(bytes), .width = width};
}
/* One packed run that has no header. The deprecated BIT_PACKED starts each byte at its high bit. */
nh_pq_runs nh_pq_runs_packed(nh_slice bytes, unsigned width, bool is_high_bit_first);

/* Fails unless there are so many more numbers, each below the limit. */
NH_MUST_USE nh_status nh_pq_runs_take(nh_pq_runs *runs, size_t count, size_t limit, uint32_t *out, nh_error *err);
/* Passes over so many numbers if one run says that they all equal the value, as it does of a page without nulls. */
bool nh_pq_runs_pass(nh_pq_runs *runs, size_t count, uint32_t value);
