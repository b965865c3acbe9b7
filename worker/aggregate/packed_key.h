/* packed_key.h: the key columns of a row as a few 64-bit words, so that one probe loop serves every type.
 * Keys are equal if their words are, and otherwise only through long strings. Those come first, as views; a nested
 * value is serialised into one. Every other column takes one or two words, with a pattern set aside for null. */
#pragma once
#include "data/vector.h"

typedef struct {
    const nh_type *type;
    size_t word;
} nh_key_column;

typedef struct {
    nh_key_column *columns;
    size_t column_count;
    size_t words;
    size_t strings;
} nh_key_layout;

NH_MUST_USE nh_status nh_key_layout_make(nh_arena *arena, const nh_type *const *types, size_t count, nh_key_layout *out,
                                         nh_error *err);
/* Gives layout->words words for each row, which may point into the columns or be the only one's own values. */
NH_MUST_USE nh_status nh_keys_pack(const nh_key_layout *layout, nh_arena *arena, const nh_vector *columns,
                                   const uint64_t **out, nh_error *err);
/* Flat columns from the keys at base + rows[i] * stride words. They point at the keys' long strings. */
NH_MUST_USE nh_status nh_keys_unpack(const nh_key_layout *layout, nh_arena *arena, const uint64_t *base, size_t stride,
                                     const uint32_t *rows, size_t count, nh_vector *columns, nh_error *err);

/* Hashes the first `strings` pairs of words as views, and the rest as they are. */
static NH_ALWAYS_INLINE uint64_t nh_key_hash(const uint64_t *key, size_t words, size_t strings) {
    uint64_t hash = 0xa0761d6478bd642fU;
    for (size_t i = 0; i < words; i += 2) {
        uint64_t second = i + 1 < words ? key[i + 1] : 0;
        const nh_string *string = (const nh_string *)(key + i);
        if (i + 1 < words && i / 2 < strings && string->length > NH_STRING_INLINE)
            second = nh_hash_bytes(string->pointer, string->length);
        hash = nh_hash_fold(key[i] ^ hash, second ^ 0xe7037ed1a0b428dbU);
    }
    return hash;
}

static NH_ALWAYS_INLINE bool nh_words_differ(const uint64_t *a, const uint64_t *b, size_t words) {
    uint64_t difference = 0;
    for (size_t i = 0; i < words; i++)
        difference |= a[i] ^ b[i];
    return difference != 0;
}

/* Past the prefix, two words that may overlap cover most long keys, and cost less than a call to memcmp. */
static NH_ALWAYS_INLINE bool nh_key_strings_equal(const nh_string *a, const nh_string *b) {
    size_t length = a->length;
    if (a->words[0] != b->words[0] || length <= NH_STRING_INLINE || length > sizeof a->prefix + 16)
        return nh_string_equal(a, b);
    return nh_load64(a->pointer + 4) == nh_load64(b->pointer + 4) &&
           nh_load64(a->pointer + length - 8) == nh_load64(b->pointer + length - 8);
}

static NH_ALWAYS_INLINE bool nh_keys_equal(const uint64_t *a, const uint64_t *b, size_t words, size_t strings) {
    for (size_t i = 0; i < strings; i++) {
        const nh_string *left = (const nh_string *)a + i, *right = (const nh_string *)b + i;
        if (!nh_key_strings_equal(left, right))
            return false;
    }
    return !nh_words_differ(a + 2 * strings, b + 2 * strings, words - 2 * strings);
}
