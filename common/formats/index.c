/* index.c: each 64 bytes become a bitmask for each special character. A running XOR of the quotes tells which bytes
 * are quoted, and the bits that remain are written out as positions. */
#include "formats/index.h"
#include "base/cpu.h"
#include <pthread.h>

enum {
    CHUNK_BYTES = 64,
    /* The arrays grow between stretches, so that their size follows the text's marks rather than its bytes. */
    STRETCH_BYTES = 4096,
};

/* What one chunk tells the next. The masks have their lowest bit set if the byte before the chunk was such. */
typedef struct {
    uint64_t inside; /* All ones or none. */
    uint64_t delimiter, closing_quote, carriage_return, escape;
} carries;

#if NH_X86
#include <immintrin.h>

static inline NH_AVX2 uint64_t top_bits_avx2(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

static inline NH_AVX2 uint64_t match_avx2(const char *chunk, int byte) {
    __m256i wanted = _mm256_set1_epi8((char)byte);
    return top_bits_avx2(_mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)chunk), wanted),
                         _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)chunk + 1), wanted));
}

static inline NH_AVX2 uint64_t non_ascii_avx2(const char *chunk) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)chunk) |
                                          _mm256_loadu_si256((const __m256i *)chunk + 1));
}

static inline NH_AVX2 uint64_t running_xor_avx2(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

/* For each byte, the positions of its set bits. */
static _Alignas(32) uint32_t bit_positions[256][8];

static void fill_bit_positions(void) {
    for (unsigned byte = 0; byte < 256; byte++)
        for (unsigned bits = byte, i = 0; bits; bits &= bits - 1)
            bit_positions[byte][i++] = (uint32_t)__builtin_ctz(bits);
}

/* Takes the same time, with no branch, however many bits are set. */
static inline NH_AVX2 void write_dense_avx2(uint32_t *out, uint64_t bits, uint32_t base) {
    __m256i offset = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++, bits >>= 8) {
        __m256i positions = _mm256_load_si256((const __m256i *)bit_positions[bits & 0xff]);
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(positions, offset));
        offset = _mm256_add_epi32(offset, _mm256_set1_epi32(8));
        out += __builtin_popcountll(bits & 0xff);
    }
}
#define IF_AVX2(avx2, statement)                                                                                       \
    if (avx2)                                                                                                          \
    statement
#else
#define IF_AVX2(avx2, statement) (void)(avx2)
#endif

static const uint64_t every_byte = 0x0101010101010101U, top_of_bytes = 0x8080808080808080U;

static NH_ALWAYS_INLINE uint64_t match(bool avx2, const char *chunk, int byte) {
    IF_AVX2(avx2, return match_avx2(chunk, byte));
    uint64_t bits = 0;
    for (int i = 0; i < CHUNK_BYTES; i += 8) {
        uint64_t differences = nh_load64(chunk + i) ^ every_byte * (uint8_t)byte;
        uint64_t equal = ~(((differences & ~top_of_bytes) + ~top_of_bytes) | differences) & top_of_bytes;
        bits |= (equal * 0x0002040810204081U >> 56) << i; /* The product gathers the top bit of each byte. */
    }
    return bits;
}

/* Not zero if any byte is. */
static NH_ALWAYS_INLINE uint64_t non_ascii(bool avx2, const char *chunk) {
    IF_AVX2(avx2, return non_ascii_avx2(chunk));
    uint64_t any = 0;
    for (int i = 0; i < CHUNK_BYTES; i += 8)
        any |= nh_load64(chunk + i);
    return any & top_of_bytes;
}

static NH_ALWAYS_INLINE uint64_t running_xor(bool avx2, uint64_t bits) {
    IF_AVX2(avx2, return running_xor_avx2(bits));
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* This and the next write four entries at a time, wanted or not, so that the loop's branch is predictable. */
static NH_ALWAYS_INLINE void write_positions(bool dense_avx2, uint32_t *out, uint64_t bits, uint32_t base) {
    IF_AVX2(dense_avx2, {
        write_dense_avx2(out, bits, base);
        return;
    });
    do {
        for (int i = 0; i < 4; i++, bits &= bits - 1)
            *out++ = base + (bits ? (uint32_t)__builtin_ctzll(bits) : 64);
    } while (bits);
}

/* For each of the bits, how many of `among` lie below it. */
static NH_ALWAYS_INLINE void write_ranks(uint32_t *out, uint64_t bits, uint64_t among, uint32_t base) {
    do {
        for (int i = 0; i < 4; i++, bits &= bits - 1)
            *out++ = base + (uint32_t)__builtin_popcountll(among & (bits - 1) & ~bits);
    } while (bits);
}

/* The bytes that follow an escape which is not itself escaped. */
static NH_ALWAYS_INLINE uint64_t find_escaped(uint64_t escapes, carries *carry) {
    uint64_t escaped = carry->escape;
    carry->escape = 0;
    for (; escapes; escapes &= escapes - 1) {
        uint64_t active = escapes & -escapes & ~escaped;
        escaped |= active << 1;
        carry->escape = active >> 63;
    }
    return escaped;
}

/* The bytes from each opening quote up to, but not including, its closing one. A quote opens only at the start of a
 * field, or right after a closing quote, which is how a doubled quote reads. */
static NH_ALWAYS_INLINE uint64_t find_quoted(bool avx2, uint64_t quotes, uint64_t delimiters, size_t position,
                                             carries *carry, nh_findings *found) {
    uint64_t inside, after_closing;
    for (;;) {
        inside = running_xor(avx2, quotes) ^ carry->inside;
        after_closing = (quotes & ~inside) << 1 | carry->closing_quote;
        uint64_t strays = quotes & inside & ~(delimiters << 1 | carry->delimiter | after_closing);
        if (NH_LIKELY(!strays))
            break;
        /* Only the first is sure to be stray: without it, the quotes that follow change their roles. */
        quotes ^= strays & -strays;
        found->stray_quotes = true;
    }
    uint64_t bad = after_closing & ~(delimiters | quotes);
    if (NH_UNLIKELY(bad))
        found->bad_quote = nh_min(found->bad_quote, position + (size_t)__builtin_ctzll(bad));
    found->quotes = true;
    found->escapes |= ((after_closing & quotes) | bad) != 0;
    carry->closing_quote = (quotes & ~inside) >> 63;
    carry->inside = 0 - (inside >> 63);
    return inside;
}

static NH_ALWAYS_INLINE void index_stretch(bool avx2, bool has_fields, nh_index *index, nh_dialect dialect,
                                           const char *text, size_t start, size_t end, carries *carried) {
    carries carry = *carried;
    uint32_t *marks = index->marks, *lines = index->lines + index->line_count;
    size_t mark_count = index->mark_count;
    uint64_t any_non_ascii = 0, any_returns = 0, quote_mask = dialect.quote == NH_NO_BYTE ? 0 : UINT64_MAX;
    for (size_t position = start; position < end; position += CHUNK_BYTES) {
        const char *chunk = text + position;
        uint64_t returns = match(avx2, chunk, '\r'), feeds = match(avx2, chunk, '\n');
        uint64_t breaks = returns | (feeds & ~(returns << 1 | carry.carriage_return));
        uint64_t delimiters = returns | feeds;
        carry.carriage_return = returns >> 63;
        any_returns |= returns;
        any_non_ascii |= non_ascii(avx2, chunk);
        if (has_fields) {
            delimiters |= match(avx2, chunk, dialect.separator);
            uint64_t quotes = match(avx2, chunk, dialect.quote) & quote_mask;
            if (NH_UNLIKELY(dialect.escape != NH_NO_BYTE)) {
                uint64_t escapes = match(avx2, chunk, dialect.escape);
                index->found.escapes |= escapes != 0;
                quotes &= ~find_escaped(escapes, &carry);
            }
            if (quotes | carry.inside | carry.closing_quote) {
                delimiters &= ~find_quoted(avx2, quotes, delimiters, position, &carry, &index->found);
                breaks &= delimiters;
            }
            carry.delimiter = delimiters >> 63;
        }
        write_positions(avx2 && has_fields, marks + mark_count, delimiters, (uint32_t)position);
        write_ranks(lines, breaks, delimiters, (uint32_t)mark_count);
        mark_count += (size_t)__builtin_popcountll(delimiters);
        lines += __builtin_popcountll(breaks);
    }
    index->mark_count = mark_count;
    index->line_count = (size_t)(lines - index->lines);
    index->found.non_ascii |= any_non_ascii != 0;
    index->found.carriage_returns |= any_returns != 0;
    *carried = carry;
}

static NH_ALWAYS_INLINE nh_status index_text(bool avx2, nh_index *index, nh_dialect dialect, nh_slice text,
                                             carries carry, nh_error *err) {
    for (size_t start = 0; start <= text.size; start += STRETCH_BYTES) {
        size_t end = nh_min(start + STRETCH_BYTES, text.size), room = end - start + CHUNK_BYTES;
        NH_GROW(index->budget, index->marks, index->mark_capacity, index->mark_count + room, err);
        NH_GROW(index->budget, index->lines, index->line_capacity, index->line_count + room, err);
        if (dialect.separator == NH_NO_BYTE)
            index_stretch(avx2, false, index, dialect, text.data, start, end, &carry);
        else
            index_stretch(avx2, true, index, dialect, text.data, start, end, &carry);
    }
    index->marks[0] = UINT32_MAX;
    return NH_OK;
}

#if NH_X86
static NH_AVX2 nh_status index_text_avx2(nh_index *index, nh_dialect dialect, nh_slice text, carries carry,
                                         nh_error *err) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_bit_positions);
    return index_text(true, index, dialect, text, carry, err);
}
#endif

nh_status nh_index_build(nh_index *index, nh_dialect dialect, nh_slice text, bool inside_quotes, nh_error *err) {
    assert(text.size < UINT32_MAX - CHUNK_BYTES);
    index->mark_count = 1;
    index->line_count = 0;
    index->found = (nh_findings){.bad_quote = SIZE_MAX};
    carries carry = {.inside = inside_quotes ? UINT64_MAX : 0, .delimiter = 1};
    IF_AVX2(nh_cpu_has_avx2(), return index_text_avx2(index, dialect, text, carry, err));
    return index_text(false, index, dialect, text, carry, err);
}

void nh_index_free(nh_index *index) {
    nh_free(index->marks);
    nh_free(index->lines);
}
