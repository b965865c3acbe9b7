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
