/* tokenizer.c: lays the strings out on one line of positions, with a bit for each, and works on whole words of bits.
 * Strings that follow each other in memory, as the lines of a file do, form one run and share blocks of 64 positions,
 * so that short ones waste nothing. */
#include "functions/tokenizer.h"
#include "functions/characters.h"
#if NH_X86
#include <immintrin.h>
#endif

enum {
    BLOCK = 64,
    WIDEST_GAP = 2,    /* CR LF */
    STRETCH = 32,      /* Blocks whose pieces are listed at once. */
    USUAL_PIECES = 12, /* Few blocks of prose have more. */
};

typedef struct {
    const char *data;
    size_t start, end; /* Positions. It starts a block. */
} run;

typedef struct {
    const nh_string *strings;
    size_t string_count;
    size_t *positions; /* Of each string. */
    run *runs;
    size_t run_count, block_count;
    uint64_t *stops;   /* Separators; later also whatever is outside the strings. */
    uint64_t *outside; /* Set where a string ends, and on to the next. */
    uint64_t *starts;  /* Of the strings; later of the pieces. */
    size_t *ranks;     /* The pieces that start before each block. */
} sheet;

static void lay_out(sheet *page) {
    size_t end = 0;
    uintptr_t previous_end = 0;
    for (size_t i = 0; i < page->string_count; i++) {
        nh_slice text = nh_string_slice(&page->strings[i]);
        size_t gap = (uintptr_t)text.data - previous_end, start = end + gap;
        if (gap == 0 || gap > WIDEST_GAP) {
            start = i == 0 ? 0 : nh_round_up(end + 1, BLOCK);
            page->runs[page->run_count++] = (run){.data = text.data, .start = start};
        }
        page->positions[i] = start;
        page->runs[page->run_count - 1].end = end = start + text.size;
        previous_end = (uintptr_t)text.data + text.size;
    }
    page->block_count = end / BLOCK + 1;
}

typedef uint64_t (*classifier)(const nh_byte_class *class, const char *block);

/* Whether a byte of the run, or just after it, is beyond ASCII. */
static NH_ALWAYS_INLINE bool has_high_byte(run part) {
    uint8_t seen[BLOCK / 2] = {0}, all = 0;
    for (size_t offset = 0; offset < part.end - part.start; offset += sizeof seen)
        for (size_t i = 0; i < sizeof seen; i++)
            seen[i] |= part.data[offset + i];
    for (size_t i = 0; i < sizeof seen; i++)
        all |= seen[i];
    return all >> 7;
}

static void mark_wide_separators(sheet *page, run part, bool (*has_wide)(int32_t)) {
    nh_slice text = {part.data, part.end - part.start};
    for (size_t offset = 0; offset < text.size; offset += 8) {
        uint64_t word = nh_text_word(text, offset);
        for (uint64_t leads = word & word << 1 & NH_HIGH_BITS; leads; leads &= leads - 1) {
            size_t start = offset + __builtin_ctzll(leads) / 8;
            int32_t character = nh_code_point(text, start); /* Negative for a stray byte between strings. */
            if (character > 0 && has_wide(character))
                for (size_t i = start; i < nh_next_character(text, start); i++)
                    nh_bit_set(page->stops, part.start + i);
        }
    }
}

static NH_ALWAYS_INLINE void mark_separators(sheet *page, const nh_byte_class *class, classifier classify) {
    const nh_byte_class separators = *class;
    for (size_t i = 0; i < page->run_count; i++) {
        run part = page->runs[i];
        for (size_t position = part.start; position <= part.end; position += BLOCK)
            page->stops[position / BLOCK] = classify(&separators, part.data + (position - part.start));
        page->outside[part.end / BLOCK] = UINT64_MAX << part.end % BLOCK;
        if (separators.has_wide && has_high_byte(part))
            mark_wide_separators(page, part, separators.has_wide);
    }
}

static NH_ALWAYS_INLINE void mark_strings(sheet *page, nh_cut cut) {
    for (size_t i = 0; i < page->string_count; i++) {
        size_t start = page->positions[i];
        nh_bit_set(page->outside, start + page->strings[i].length);
        if (start > 0)
            nh_bit_set(page->outside, start - 1);
        if (cut != NH_CUT_INTO_WORDS)
            nh_bit_set(page->starts, start);
    }
}

/* Returns how many pieces there are. */
static NH_ALWAYS_INLINE size_t mark_pieces(sheet *page, nh_cut cut) {
    size_t count = 0;
    uint64_t carry = cut == NH_CUT_INTO_WORDS;
    for (size_t block = 0; block < page->block_count; block++) {
        uint64_t stops = page->stops[block] | page->outside[block];
        uint64_t separators = cut == NH_CUT_INTO_WORDS ? stops : stops & ~page->outside[block];
        uint64_t following = separators << 1 | carry;
        carry = separators >> 63;
        page->starts[block] |= cut == NH_CUT_AT_EACH ? following : following & ~separators;
        page->stops[block] = stops;
        page->ranks[block] = count;
        count += __builtin_popcountll(page->starts[block]);
    }
    return count;
}

static NH_ALWAYS_INLINE void write_spans(const sheet *page, size_t piece_count, nh_span *spans) {
    for (size_t i = page->string_count, end = piece_count; i-- > 0;) {
        size_t block = page->positions[i] / BLOCK;
        uint64_t earlier = page->starts[block] & ((1ULL << page->positions[i] % BLOCK) - 1);
        size_t first = page->ranks[block] + __builtin_popcountll(earlier);
        spans[i] = (nh_span){first, end - first};
        end = first;
    }
}

static size_t distance_to_stop(const uint64_t *stops, size_t position) {
    size_t block = position / BLOCK;
    uint64_t ahead = stops[block] & UINT64_MAX << position % BLOCK;
    while (!ahead)
        ahead = stops[++block];
    return block * BLOCK + __builtin_ctzll(ahead) - position;
}

/* Lists the set bits of some blocks, and writes up to USUAL_PIECES more. A count that varies would be mispredicted in
 * every block, so the usual number are written whether they are there or not. */
static NH_ALWAYS_INLINE size_t list_starts(const uint64_t *blocks, size_t block_count, uint32_t *starts) {
    size_t count = 0;
    for (size_t block = 0; block < block_count; block++) {
        uint64_t bits = blocks[block];
        uint32_t *next = starts + count;
        count += __builtin_popcountll(bits);
        do {
#pragma GCC unroll 12
            for (size_t i = 0; i < USUAL_PIECES; i++, bits &= bits - 1) {
                uint32_t start = block * BLOCK + __builtin_ctzll(bits | 1ULL << 63);
                *(volatile uint32_t *)next++ = start; /* Volatile, since packing these into vectors is slower. */
            }
        } while (bits);
    }
    return count;
}

/* May also write over the view after `out`. */
typedef void (*viewer)(const char *data, size_t length, nh_string *out);

static NH_ALWAYS_INLINE void write_pieces(const sheet *page, nh_string *out, viewer view) {
    uint32_t starts[STRETCH * BLOCK + USUAL_PIECES];
    for (size_t i = 0; i < page->run_count; i++) {
        run part = page->runs[i];
        for (size_t block = part.start / BLOCK, end = part.end / BLOCK + 1; block < end; block += STRETCH) {
            const char *data = part.data + (block * BLOCK - part.start);
            const uint64_t *stops = page->stops + block;
            size_t count = list_starts(page->starts + block, nh_min(STRETCH, end - block), starts);
            for (size_t piece = 0; piece < count; piece++) {
                size_t start = starts[piece];
                uint64_t ahead = nh_load64((const char *)stops + start / 8) >> start % 8;
                view(data + start, NH_LIKELY(ahead) ? (size_t)__builtin_ctzll(ahead) : distance_to_stop(stops, start),
                     out++);
            }
        }
    }
}

static NH_ALWAYS_INLINE nh_status cut_sheet(nh_arena *arena, sheet *page, const nh_byte_class *separators, nh_cut cut,
                                            nh_vector *out, nh_error *err, classifier classify, viewer view) {
    mark_separators(page, separators, classify);
    mark_strings(page, cut);
    size_t count = mark_pieces(page, cut);
    NH_TRY(nh_check_elements(count, err));
    write_spans(page, count, out->values);
    NH_TRY(nh_vector_new(arena, out->children->type, count + 1, out->children, err));
    out->children->count = count;
    write_pieces(page, out->children->values, view);
    return NH_OK;
}

static inline uint64_t classify_portable(const nh_byte_class *class, const char *block) {
    uint64_t members = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        uint8_t byte = block[i];
        members |= (uint64_t)(byte < 128 ? class->ascii[byte % 16] >> byte / 16 & 1 : class->others) << i;
    }
    return members;
}

static inline void view_portable(const char *data, size_t length, nh_string *out) {
    *out = nh_string_view(data, length);
}

#if NH_X86
static inline NH_AVX2 uint64_t classify_avx2(const nh_byte_class *class, const char *block) {
    __m256i by_low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)class->ascii));
    __m256i by_high = _mm256_set1_epi64x((int64_t)0x8040201008040201U);
    uint64_t members = 0;
    for (size_t half = 0; half < BLOCK; half += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + half));
        __m256i bit = _mm256_shuffle_epi8(by_high, _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(7)));
        __m256i found = _mm256_cmpeq_epi8(_mm256_and_si256(_mm256_shuffle_epi8(by_low, bytes), bit), bit);
        found = _mm256_or_si256(found, _mm256_and_si256(bytes, _mm256_set1_epi8((char)-class->others)));
        members |= (uint64_t)(uint32_t)_mm256_movemask_epi8(found) << half;
    }
    return members;
}

static inline NH_AVX2 void view_avx2(const char *data, size_t length, nh_string *out) {
    __m128i bytes = _mm_slli_si128(_mm_loadu_si128((const __m128i *)data), offsetof(nh_string, bytes));
    __m128i mask = _mm_loadu_si128((const __m128i *)nh_string_masks[nh_min(length, NH_STRING_INLINE)]);
    _mm_storeu_si128((__m128i *)out, _mm_and_si128(bytes, mask));
    out->length = length;
    out[length <= NH_STRING_INLINE].pointer = data; /* Without a branch: a short piece's goes where it does no harm. */
}

static NH_AVX2 nh_status cut_sheet_avx2(nh_arena *arena, sheet *page, const nh_byte_class *separators, nh_cut cut,
                                        nh_vector *out, nh_error *err) {
    return cut_sheet(arena, page, separators, cut, out, err, classify_avx2, view_avx2);
}
#endif

nh_status nh_tokenize(nh_arena *arena, const nh_vector *strings, const nh_byte_class *separators, nh_cut cut,
                      nh_vector *out, nh_error *err) {
    sheet page = {.strings = strings->values, .string_count = strings->encoding == NH_CONSTANT ? 1 : strings->count};
    NH_TAKE(arena, page.positions, page.string_count, err);
    NH_TAKE(arena, page.runs, page.string_count, err);
    lay_out(&page);
    NH_TAKE(arena, page.stops, page.block_count, err);
    NH_NEW(arena, page.outside, page.block_count, err);
    NH_NEW(arena, page.starts, page.block_count, err);
    NH_TAKE(arena, page.ranks, page.block_count, err);
    out->encoding = strings->encoding;
#if NH_X86
    if (nh_cpu_has_avx2())
        return cut_sheet_avx2(arena, &page, separators, cut, out, err);
#endif
    return cut_sheet(arena, &page, separators, cut, out, err, classify_portable, view_portable);
}
