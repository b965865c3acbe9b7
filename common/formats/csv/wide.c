/* wide.c: see wide.h. A comparison gives lanes of all ones or none, and a shift by 64 or more gives zero. */
#include "formats/csv/wide.h"
#include "data/string.h"

#if NH_X86
#include <immintrin.h>

#define WIDE static NH_ALWAYS_INLINE NH_AVX2

enum { LANES = 4 };

typedef struct {
    __m256i start, size;
    __m256i head, tail; /* The first eight bytes and the next eight, whatever the size. */
} fields;

WIDE __m256i each(int64_t value) { return _mm256_set1_epi64x(value); }
WIDE __m256i first_byte_is(__m256i words, int byte) { return (words & each(0xff)) == each(byte); }
WIDE __m256i bits_in(__m256i bytes) { return _mm256_slli_epi64(bytes, 3); }
WIDE __m256i keep_bits(__m256i words, __m256i bits) { return ~_mm256_sllv_epi64(each(-1), bits) & words; }

WIDE fields load_fields(const char *block, const uint32_t *marks, uint32_t lead, const uint32_t *records) {
    const uint32_t *at[LANES];
    __m128i text[LANES];
    for (int i = 0; i < LANES; i++) {
        at[i] = marks + records[i];
        text[i] = _mm_loadu_si128((const __m128i *)(block + (uint32_t)(at[i][0] + lead)));
    }
    __m256i bounds = {(int64_t)nh_load64(at[0]), (int64_t)nh_load64(at[1]), (int64_t)nh_load64(at[2]),
                      (int64_t)nh_load64(at[3])};
    __m256i start = (bounds + each(lead)) & each(UINT32_MAX);
    __m256i even = _mm256_set_m128i(text[2], text[0]), odd = _mm256_set_m128i(text[3], text[1]);
    return (fields){start, _mm256_srli_epi64(bounds, 32) - start, _mm256_unpacklo_epi64(even, odd),
                    _mm256_unpackhi_epi64(even, odd)};
}

/* Each of the converters stores four values and returns the lanes whose value is right. */
WIDE __m256i convert_strings(fields in, const char *block, int quote, nh_string *out) {
    __m256i bits = bits_in(in.size), head = keep_bits(in.head, bits);
    __m256i tail = keep_bits(in.tail, _mm256_subs_epu16(bits, each(64)));
    __m256i first = in.size | _mm256_slli_epi64(head, 32);
    __m256i second = _mm256_blendv_epi8(_mm256_srli_epi64(head, 32) | _mm256_slli_epi64(tail, 32),
                                        in.start + each((intptr_t)block), in.size > each(NH_STRING_INLINE));
    __m256i even = _mm256_unpacklo_epi64(first, second), odd = _mm256_unpackhi_epi64(first, second);
    _mm256_storeu_si256((__m256i *)out, _mm256_permute2x128_si256(even, odd, 0x20));
    _mm256_storeu_si256((__m256i *)out + 1, _mm256_permute2x128_si256(even, odd, 0x31));
    return ~first_byte_is(in.head, quote) & (in.size > each(0));
}

WIDE __m256i to_digits(__m256i words) { return words ^ _mm256_set1_epi8('0'); }
WIDE __m256i all_digits(__m256i digits) { return _mm256_subs_epu8(digits, _mm256_set1_epi8(9)) == each(0); }

WIDE __m256i join_digits(__m256i digits) {
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 | 1 << 8));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 | 1 << 16));
    return _mm256_mul_epu32(fours, each(10000)) + _mm256_srli_epi64(fours, 32);
}

typedef struct {
    __m256i negative, magnitude, valid;
} integers;

/* The first `bits` of each word, as an optional minus and digits without a leading zero. */
WIDE integers parse_integers(__m256i words, __m256i bits) {
    __m256i negative = first_byte_is(words, '-'), sign_bits = negative & each(8), digit_bits = bits - sign_bits;
    __m256i unsigned_words = _mm256_srlv_epi64(words, sign_bits);
    __m256i digits = _mm256_sllv_epi64(to_digits(unsigned_words), each(64) - digit_bits);
    __m256i leading_zero = first_byte_is(unsigned_words, '0') & (digit_bits > each(8));
    return (integers){negative, join_digits(digits),
                      ~(leading_zero | (bits > each(64))) & (digit_bits > each(0)) & all_digits(digits)};
}

WIDE __m256i convert_integers(nh_kind kind, fields in, void *values, size_t row) {
    integers parsed = parse_integers(in.head, bits_in(in.size));
    __m256i result = (parsed.magnitude ^ parsed.negative) - parsed.negative;
    if (kind == NH_INT64) {
        _mm256_storeu_si256((__m256i *)((int64_t *)values + row), result);
    } else {
        __m256i narrow = _mm256_permutevar8x32_epi32(result, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0));
        _mm_storeu_si128((__m128i *)((int32_t *)values + row), _mm256_castsi256_si128(narrow));
    }
    return parsed.valid;
}

/* Up to seven characters, then perhaps a point and up to eight digits. With the fraction padded to eight digits the
 * number is below 2^52, so it becomes a double exactly and one division rounds it correctly. */
WIDE __m256i convert_doubles(fields in, char decimal_mark, double *out) {
    const __m256d two_to_52 = _mm256_set1_pd(0x1p52);
    __m256i points = _mm256_cmpeq_epi8(in.head, _mm256_set1_epi8(decimal_mark)), bits = bits_in(in.size);
    __m256i before_point = (points - each(1)) & ~points;
    __m256i whole_bits = _mm256_min_epu32(_mm256_sad_epu8(before_point & _mm256_set1_epi8(8), each(0)), bits);
    integers whole = parse_integers(in.head, whole_bits);
    __m256i skipped = whole_bits + each(8), fraction_bits = bits - _mm256_min_epu32(skipped, bits);
    __m256i rest = _mm256_srlv_epi64(in.head, skipped) | _mm256_sllv_epi64(in.tail, each(64) - skipped);
    __m256i fraction = keep_bits(to_digits(rest), fraction_bits);
    __m256i scaled = _mm256_mul_epu32(whole.magnitude, each(100000000)) + join_digits(fraction);
    __m256d magnitude = ((__m256d)(scaled | (__m256i)two_to_52) - two_to_52) / _mm256_set1_pd(1e8);
    _mm256_storeu_si256((__m256i *)out, (__m256i)magnitude | _mm256_slli_epi64(whole.negative, 63));
    return ~((skipped > each(64)) | (fraction_bits > each(64))) & whole.valid & all_digits(fraction);
}

WIDE uint64_t convert(nh_kind kind, const nh_csv_cells *given, const uint32_t *record_marks, size_t first,
                      size_t count) {
    const nh_csv_cells cells = *given;
    int null_start = (uint8_t)cells.null_value.data[0];
    uint64_t done = 0;
    for (size_t i = 0; i + LANES <= count; i += LANES) {
        size_t row = first + i;
        fields in = load_fields(cells.block, cells.marks, 1 + cells.gap, record_marks + row);
        __m256i valid = kind == NH_STRING
                            ? convert_strings(in, cells.block, cells.quote, (nh_string *)cells.values + row)
                        : kind == NH_DOUBLE ? convert_doubles(in, cells.decimal_mark, (double *)cells.values + row)
                                            : convert_integers(kind, in, cells.values, row);
        if (cells.null_value.size > 0)
            valid &= ~(first_byte_is(in.head, null_start) & (in.size == each((int64_t)cells.null_value.size)));
        done |= (uint64_t)_mm256_movemask_pd((__m256d)valid) << i;
    }
    return done;
}

#define KERNEL(name, kind)                                                                                             \
    static NH_AVX2 uint64_t name(const nh_csv_cells *cells, const uint32_t *marks, size_t first, size_t count) {       \
        return convert(kind, cells, marks, first, count);                                                              \
    }
KERNEL(strings, NH_STRING)
KERNEL(ints, NH_INT32)
KERNEL(bigints, NH_INT64)
KERNEL(doubles, NH_DOUBLE)

nh_csv_wide_kernel *nh_csv_find_wide_kernel(nh_kind kind) {
    static nh_csv_wide_kernel *const kernels[NH_KIND_COUNT] = {
        [NH_STRING] = strings, [NH_INT32] = ints, [NH_INT64] = bigints, [NH_DOUBLE] = doubles};
    return nh_cpu_has_avx2() ? kernels[kind] : NULL;
}
#else
nh_csv_wide_kernel *nh_csv_find_wide_kernel(nh_kind kind NH_UNUSED) { return NULL; }
#endif
