/* vector.h: columns and batches. Both are borrowed views: they own nothing, are never changed once filled, and last
 * as long as the arena or chunk behind them. A batch that is pushed to you lasts until the call returns; copy what
 * you keep (chunk.h, builder.h). All arrays come from our allocators, so they are followed by padding. */
#pragma once
#include "data/string.h"
#include "data/type.h"

/* The usual rows in a batch, so that its columns stay in cache. Code must accept any count. */
enum { NH_BATCH_ROWS = 2048 };

typedef enum {
    NH_FLAT,       /* Row i is slot i. */
    NH_CONSTANT,   /* Every row is slot 0. */
    NH_DICTIONARY, /* Row i is slot indices[i]. */
} nh_encoding;

/* The elements of one list or map: rows of the children. Spans may overlap and come in any order. */
typedef struct {
    uint32_t offset, length;
} nh_span;

/* Fails unless spans can address this many elements. */
static inline NH_MUST_USE nh_status nh_check_elements(size_t count, nh_error *err) {
    if (count > INT32_MAX)
        return nh_fail(err, "COLLECTION_SIZE_LIMIT_EXCEEDED", "one batch of lists would hold %zu elements", count);
    return NH_OK;
}

typedef struct nh_vector {
    const nh_type *type;
    nh_encoding encoding;
    size_t count;
    /* A bit for each slot, set if it is not null; NULL if none is. Bits past the last slot are arbitrary. A null slot
     * holds an arbitrary value that is safe to read: a real view, a span inside the children, a boolean of 0 or 1. */
    uint64_t *validity;
    void *values;
    struct nh_vector *children; /* One for each field of the type, always flat. */
    const uint32_t *indices;    /* Dictionary only. */
    size_t dictionary_size;
} nh_vector;

typedef struct {
    size_t row_count;
    size_t column_count; /* May be zero, as under count(*). */
    nh_vector *columns;
} nh_batch;

static inline size_t nh_bitmap_words(size_t bits) { return (bits + 63) / 64; }
static NH_ALWAYS_INLINE bool nh_bit(const uint64_t *bits, size_t index) { return bits[index / 64] >> (index % 64) & 1; }
static NH_ALWAYS_INLINE void nh_bit_set(uint64_t *bits, size_t index) { bits[index / 64] |= 1ULL << (index % 64); }
static NH_ALWAYS_INLINE void nh_bit_clear(uint64_t *bits, size_t index) { bits[index / 64] &= ~(1ULL << (index % 64)); }
static NH_ALWAYS_INLINE bool nh_valid(const uint64_t *validity, size_t slot) {
    return !validity || nh_bit(validity, slot);
}

/* A bit for each of 64 booleans. It may read into the padding. */
static NH_ALWAYS_INLINE uint64_t nh_pack_booleans(const uint8_t *values) {
    uint64_t bits = 0;
    /* The product gathers the low bit of each of eight bytes into its top byte. */
    for (size_t i = 0; i < 8; i++)
        bits |= (nh_load64(values + 8 * i) & 0x0101010101010101U) * 0x0102040810204080U >> 56 << 8 * i;
    return bits;
}

/* For a flat or constant vector, row i is slot (i & mask): one loop serves both without a branch. */
static inline size_t nh_vector_mask(const nh_vector *vector) { return vector->encoding == NH_CONSTANT ? 0 : SIZE_MAX; }
/* For any encoding; for control paths. */
static inline size_t nh_vector_slot(const nh_vector *vector, size_t row) {
    return vector->encoding == NH_DICTIONARY ? vector->indices[row] : row & nh_vector_mask(vector);
}
static inline bool nh_vector_is_null(const nh_vector *vector, size_t row) {
    return !nh_valid(vector->validity, nh_vector_slot(vector, row));
}

/* With a constant layout (I8 to I64) these compile to one load or store. */
static NH_ALWAYS_INLINE int64_t nh_int_load(nh_layout layout, const void *values, size_t slot) {
    switch (layout) {
    case NH_LAYOUT_I8: return ((const int8_t *)values)[slot];
    case NH_LAYOUT_I16: return ((const int16_t *)values)[slot];
    case NH_LAYOUT_I32: return ((const int32_t *)values)[slot];
    default: return ((const int64_t *)values)[slot];
    }
}
static NH_ALWAYS_INLINE void nh_int_store(nh_layout layout, void *values, size_t slot, int64_t value) {
    switch (layout) {
    case NH_LAYOUT_I8: ((int8_t *)values)[slot] = (int8_t)value; break;
    case NH_LAYOUT_I16: ((int16_t *)values)[slot] = (int16_t)value; break;
    case NH_LAYOUT_I32: ((int32_t *)values)[slot] = (int32_t)value; break;
    default: ((int64_t *)values)[slot] = value; break;
    }
}

/* A flat vector with no nulls and uninitialised values. Children of a struct get `count` rows, others' none. */
NH_MUST_USE nh_status nh_vector_new(nh_arena *arena, const nh_type *type, size_t count, nh_vector *out, nh_error *err);
/* The same with every row null and every value zero. */
NH_MUST_USE nh_status nh_vector_nulls(nh_arena *arena, const nh_type *type, size_t count, nh_vector *out,
                                      nh_error *err);
/* Gives a flat vector a bitmap of its own, with the same nulls, so that bits can be cleared. */
NH_MUST_USE nh_status nh_vector_own_validity(nh_arena *arena, nh_vector *vector, nh_error *err);
/* One-row constants. `value` points at one value in the layout of a type that is not nested. */
NH_MUST_USE nh_status nh_vector_null(nh_arena *arena, const nh_type *type, nh_vector *out, nh_error *err);
NH_MUST_USE nh_status nh_vector_scalar(nh_arena *arena, const nh_type *type, const void *value, nh_vector *out,
                                       nh_error *err);
NH_MUST_USE nh_status nh_vector_text(nh_arena *arena, nh_kind kind, nh_slice text, nh_vector *out, nh_error *err);
bool nh_vector_has_nulls(const nh_vector *vector);
/* Writes a byte for each row of a flat or constant vector: 1 unless it is null. `set` has room for a multiple of 8. */
void nh_vector_find_present(const nh_vector *vector, uint8_t *restrict set);
NH_MUST_USE nh_status nh_batch_new(nh_arena *arena, size_t column_count, size_t row_count, nh_batch *out,
                                   nh_error *err);
