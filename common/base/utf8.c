/* utf8.c: UTF-8 validation. The vector form follows Keiser and Lemire, "Validating UTF-8 in less than one instruction
 * per byte": three nibbles of each pair of neighbouring bytes are looked up, and a fault is a bit that all share. */
#include "base/utf8.h"
#include "base/cpu.h"

/* The length of the well-formed sequence that starts with a byte above 0x7f, or 0. */
static size_t sequence_length(const uint8_t *bytes, size_t available) {
    uint8_t lead = bytes[0];
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || length > available)
        return 0;
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

size_t nh_utf8_valid_prefix(nh_slice text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
    while (at < text.size) {
        if (text.size - at >= 8 && !(nh_load64(bytes + at) & 0x8080808080808080U)) {
            at += 8;
            continue;
        }
        size_t length = bytes[at] < 0x80 ? 1 : sequence_length(bytes + at, text.size - at);
        if (length == 0)
            break;
        at += length;
    }
    return at;
}

#if NH_X86
#include <immintrin.h>

enum {
    CUT_SHORT = 1,   /* A lead, then no continuation. */
    NO_LEAD = 2,     /* ASCII, then a continuation. */
    OVERLONG_2 = 4,  /* C0 or C1, then a continuation. */
    OVERLONG_3 = 8,  /* E0, then 80..9F. */
    SURROGATE = 16,  /* ED, then A0..BF. */
    BAD_4_LOW = 32,  /* F0 or F5..FF, then 80..8F. */
    BAD_4_HIGH = 64, /* F4..FF, then 90..BF. */
    CONTINUED = 128, /* Two continuations: right only as the third or fourth byte. */
    ANY_LOW = CUT_SHORT | NO_LEAD | CONTINUED,
    BAD_4 = BAD_4_LOW | BAD_4_HIGH,
    FOLLOWER = NO_LEAD | OVERLONG_2 | CONTINUED,
};

/* clang-format off */
static const uint8_t by_first_high[16] = {
    NO_LEAD, NO_LEAD, NO_LEAD, NO_LEAD, NO_LEAD, NO_LEAD, NO_LEAD, NO_LEAD,
    CONTINUED, CONTINUED, CONTINUED, CONTINUED,
    CUT_SHORT | OVERLONG_2, CUT_SHORT, CUT_SHORT | OVERLONG_3 | SURROGATE, CUT_SHORT | BAD_4};
static const uint8_t by_first_low[16] = {
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_4_LOW, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW,
    ANY_LOW | BAD_4_HIGH, ANY_LOW | BAD_4, ANY_LOW | BAD_4, ANY_LOW | BAD_4,
    ANY_LOW | BAD_4, ANY_LOW | BAD_4, ANY_LOW | BAD_4, ANY_LOW | BAD_4,
    ANY_LOW | BAD_4, ANY_LOW | BAD_4 | SURROGATE, ANY_LOW | BAD_4, ANY_LOW | BAD_4};
static const uint8_t by_second_high[16] = {
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
    FOLLOWER | OVERLONG_3 | BAD_4_LOW, FOLLOWER | OVERLONG_3 | BAD_4_HIGH,
    FOLLOWER | SURROGATE | BAD_4_HIGH, FOLLOWER | SURROGATE | BAD_4_HIGH,
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT};
/* clang-format on */

static NH_ALWAYS_INLINE NH_AVX2 __m256i look_up(const uint8_t *table, __m256i nibbles) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)),
                               nibbles & _mm256_set1_epi8(0x0f));
}

/* Not zero if a byte of `current` cannot follow the bytes before it. */
static NH_ALWAYS_INLINE NH_AVX2 __m256i find_faults(__m256i previous, __m256i current) {
    __m256i straddling = _mm256_permute2x128_si256(previous, current, 0x21);
    __m256i first = _mm256_alignr_epi8(current, straddling, 15);
    __m256i pairs = look_up(by_first_high, _mm256_srli_epi16(first, 4)) & look_up(by_first_low, first) &
                    look_up(by_second_high, _mm256_srli_epi16(current, 4));
    __m256i is_third = _mm256_subs_epu8(_mm256_alignr_epi8(current, straddling, 14), _mm256_set1_epi8(0xe0 - 0x80));
    __m256i is_fourth = _mm256_subs_epu8(_mm256_alignr_epi8(current, straddling, 13), _mm256_set1_epi8(0xf0 - 0x80));
    return pairs ^ ((is_third | is_fourth) & _mm256_set1_epi8((char)CONTINUED));
}

static NH_AVX2 bool valid_avx2(nh_slice text) {
    __m256i previous = _mm256_setzero_si256(), faults = previous;
    size_t at = 0;
    for (; text.size - at >= sizeof previous; at += sizeof previous) {
        __m256i current = _mm256_loadu_si256((const __m256i *)(text.data + at));
        faults |= find_faults(previous, current);
        previous = current;
    }
    /* At least one zero follows the rest, which exposes a last sequence that is cut short. */
    __m256i rest = _mm256_setzero_si256();
    memcpy(&rest, text.data + at, text.size - at);
    faults |= find_faults(previous, rest);
    return _mm256_testz_si256(faults, faults);
}
#endif

bool nh_utf8_valid(nh_slice text) {
#if NH_X86
    if (text.size >= sizeof(__m256i) && nh_cpu_has_avx2())
        return valid_avx2(text);
#endif
    return nh_utf8_valid_prefix(text) == text.size;
}
