/* runs.c: see runs.h. */
#include "formats/parquet/read/runs.h"
#include "base/cpu.h"

#if NH_X86
#include <immintrin.h>

/* Wider numbers may span five bytes. */
enum { MOST_VECTOR_WIDTH = 25 };

/* Eight numbers fill `width` bytes. Each half of the vector loads the bytes of four, and shuffles them into lanes. */
static NH_AVX2 void unpack_avx2(const char *bytes, size_t count, unsigned width, uint32_t *out) {
    int step = (int)width, odd = step % 2 * 4;
    __m256i bits = _mm256_setr_epi32(0, step, 2 * step, 3 * step, odd, odd + step, odd + 2 * step, odd + 3 * step);
    __m256i places = _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi8(1)),
                                      _mm256_set1_epi32(0x03020100));
    __m256i shifts = bits & _mm256_set1_epi32(7), mask = _mm256_set1_epi32((1 << width) - 1);
    for (size_t i = 0; i < count; i += 8, bytes += width) {
        __m256i halves = _mm256_loadu2_m128i((const __m128i *)(bytes + width / 2), (const __m128i *)bytes);
        _mm256_storeu_si256((__m256i *)(out + i),
                            _mm256_srlv_epi32(_mm256_shuffle_epi8(halves, places), shifts) & mask);
    }
}
#endif

static void unpack_portable(const char *bytes, size_t first, size_t count, unsigned width, uint32_t *out) {
    uint64_t mask = ((uint64_t)1 << width) - 1;
    for (size_t i = 0, bit = first * width; i < count; i++, bit += width)
        out[i] = (uint32_t)(nh_load64(bytes + bit / 8) >> bit % 8 & mask);
}

void nh_pq_unpack(const char *bytes, size_t first, size_t count, unsigned width, uint32_t *out) {
    size_t head = count;
#if NH_X86
    if (width <= MOST_VECTOR_WIDTH && nh_cpu_has_avx2())
        head = nh_min(count, (0 - first) % 8);
#endif
    unpack_portable(bytes, first, head, width, out);
#if NH_X86
    if (head < count)
        unpack_avx2(bytes + (first + head) / 8 * width, count - head, width, out + head);
#endif
}

static void unpack_high_bit_first(const char *bytes, size_t first, size_t count, unsigned width, uint32_t *out) {
    for (size_t i = 0, bit = first * width; i < count; i++, bit += width)
        out[i] = (uint32_t)(__builtin_bswap64(nh_load64(bytes + bit / 8)) << bit % 8 >> (64 - width));
}

nh_pq_runs nh_pq_runs_packed(nh_slice bytes, unsigned width, bool is_high_bit_first) {
    return (nh_pq_runs){.in = nh_pq_input_of((nh_slice){bytes.data, 0}),
                        .width = width,
                        .left = bytes.size * 8 / width,
                        .packed = bytes.data,
                        .is_high_bit_first = is_high_bit_first};
}

/* Some writers leave out the unused end of the last packed run. */
static void start_run(nh_pq_runs *runs) {
    uint32_t header = (uint32_t)nh_pq_get_varint(&runs->in);
    size_t length = header >> 1;
    if (header & 1) {
        size_t size = length * runs->width, available = nh_pq_bytes_left(&runs->in);
        runs->packed = nh_pq_get_bytes(&runs->in, nh_min(size, available)).data;
        runs->left = size <= available ? length * 8 : available * 8 / runs->width;
        runs->index = 0;
        return;
    }
    nh_slice value = nh_pq_get_bytes(&runs->in, (runs->width + 7) / 8);
    runs->value = (uint32_t)(nh_load64(value.data) & (((uint64_t)1 << 8 * value.size) - 1));
    runs->packed = NULL;
    runs->left = runs->in.failed ? 0 : length;
}

/* The limit is from 1 to 2^31. Signs tell, so that it needs no unsigned comparison to be vectorised. */
static bool all_below(const uint32_t *values, size_t count, uint32_t limit) {
    uint32_t signs = 0;
    for (size_t i = 0; i < count; i++)
        signs |= values[i] | (limit - 1 - values[i]);
    return signs >> 31 == 0;
}

nh_status nh_pq_runs_take(nh_pq_runs *runs, size_t count, size_t limit, uint32_t *out, nh_error *err) {
    for (size_t done = 0; done < count;) {
        if (runs->left == 0)
            start_run(runs);
        NH_TRY(nh_pq_require(!runs->in.failed, "a page is cut short", err));
        size_t step = nh_min(runs->left, count - done);
        uint32_t value = runs->value;
        if (runs->packed)
            (runs->is_high_bit_first ? unpack_high_bit_first : nh_pq_unpack)(runs->packed, runs->index, step,
                                                                             runs->width, out + done);
        else
            for (size_t i = 0; i < step; i++)
                out[done + i] = value;
        runs->index += step;
        runs->left -= step;
        done += step;
    }
    return nh_pq_require(all_below(out, count, (uint32_t)limit), "a level or a dictionary index is out of range", err);
}

bool nh_pq_runs_pass(nh_pq_runs *runs, size_t count, uint32_t value) {
    if (runs->left == 0)
        start_run(runs);
    bool passes = !runs->packed && runs->value == value && runs->left >= count;
    runs->left -= passes ? count : 0;
    return passes;
}
