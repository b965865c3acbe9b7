/* greedy.c: measures each run of a set's members, 32 bytes at a time where the processor can. */
#include "functions/python/greedy.h"
#include "base/cpu.h"
#if NH_X86
#include <immintrin.h>
#endif

static NH_ALWAYS_INLINE bool is_member(const nh_byte_class *set, uint8_t byte) {
    return set->ascii[byte % 16] >> byte / 16 & 1;
}

/* How many bytes in a row belong to the set. It may count on past the limit. */
typedef size_t run_measure(const nh_byte_class *set, const char *bytes, size_t limit);

static NH_ALWAYS_INLINE bool match(run_measure *measure, const nh_greedy *pattern, nh_slice text, size_t *offsets) {
    size_t offset = 0, count = pattern->step_count;
    for (size_t i = 0; i < count; i++) {
        const nh_greedy_step *step = &pattern->steps[i];
        offsets[i] = offset;
        /* Here the next step need not wait to learn where it starts. */
        if (step->fewest == 1 && step->most == 1) {
            if (offset == text.size || !is_member(&step->set, text.data[offset++]))
                return false;
            continue;
        }
        size_t limit = nh_min(step->most, text.size - offset);
        size_t length = measure(&step->set, text.data + offset, limit);
        if (length >= limit)
            length = limit;
        else if (text.data[offset + length] & 0x80)
            return false;
        if (length < step->fewest)
            return false;
        offset += length;
    }
    offsets[count] = offset;
    return !pattern->must_end || offset == text.size;
}

static inline size_t measure_run(const nh_byte_class *set, const char *bytes, size_t limit) {
    size_t length = 0;
    while (length < limit && is_member(set, bytes[length]))
        length++;
    return length;
}

static bool match_portably(const nh_greedy *pattern, nh_slice text, size_t *offsets) {
    return match(measure_run, pattern, text, offsets);
}

#if NH_X86
NH_AVX2 static inline size_t measure_run_avx2(const nh_byte_class *set, const char *bytes, size_t limit) {
    __m256i rows = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->ascii));
    __m256i bits = _mm256_set1_epi64x((int64_t)0x8040201008040201U);
    for (size_t length = 0;; length += sizeof rows) {
        __m256i block = _mm256_loadu_si256((const __m256i *)(bytes + length));
        __m256i high = _mm256_and_si256(_mm256_srli_epi16(block, 4), _mm256_set1_epi8(7));
        __m256i found = _mm256_and_si256(_mm256_shuffle_epi8(rows, block), _mm256_shuffle_epi8(bits, high));
        uint32_t others = _mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256()));
        if (others || length + sizeof rows >= limit)
            return length + _tzcnt_u32(others);
    }
}

NH_AVX2 static bool match_avx2(const nh_greedy *pattern, nh_slice text, size_t *offsets) {
    return match(measure_run_avx2, pattern, text, offsets);
}
#endif

nh_greedy_matcher *nh_greedy_matcher_for_cpu(void) {
#if NH_X86
    if (nh_cpu_has_avx2())
        return match_avx2;
#endif
    return match_portably;
}
