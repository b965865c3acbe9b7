/* values.h: the values of a page or a dictionary, none of them null, and their encodings. */
#pragma once
#include "data/string.h"
#include "data/type.h"
#include "formats/parquet/spec.h"

typedef struct {
    nh_layout layout;    /* I8 is for booleans only; I16 and the nested ones do not occur. */
    uint8_t width;       /* Of a value in that layout. */
    uint8_t plain_width; /* Of a number in the file, or of a string's length. */
    size_t count;
    nh_bytes items; /* The values; for strings, a uint32_t that says where each ends in the text. */
    nh_bytes text;
} nh_pqw_values;

/* For values of a type that is not nested. */
nh_pqw_values nh_pqw_values_empty(const nh_type *type, nh_budget *budget);
nh_pq_physical nh_pqw_physical(const nh_pqw_values *self);
void nh_pqw_values_clear(nh_pqw_values *self);
void nh_pqw_values_free(nh_pqw_values *self); /* Leaves them empty and usable. */
/* `source` is an array in their layout. */
NH_MUST_USE nh_status nh_pqw_values_append(nh_pqw_values *self, const void *source, size_t count, nh_error *err);
NH_MUST_USE nh_status nh_pqw_values_append_picked(nh_pqw_values *self, nh_arena *scratch, const nh_pqw_values *source,
                                                  const uint32_t *indices, size_t count, nh_error *err);

static NH_ALWAYS_INLINE nh_slice nh_pqw_string_at(const nh_pqw_values *self, size_t index) {
    const uint32_t *ends = (const uint32_t *)self->items.data;
    uint32_t start = index > 0 ? ends[index - 1] : 0;
    return (nh_slice){self->text.data + start, ends[index] - start};
}
static inline size_t nh_pqw_plain_size(const nh_pqw_values *self) {
    return self->count * self->plain_width + self->text.size;
}
/* A view of the first values, at least one, that fill about so many bytes. */
nh_pqw_values nh_pqw_values_sample(const nh_pqw_values *self, size_t bytes);

/* The encoders write at `out`, where they need this much room, and return where they ended. */
size_t nh_pqw_values_room(const nh_pqw_values *self);
char *nh_pqw_put_plain(char *out, const nh_pqw_values *self);
/* A wide decimal as the file has it: the low bytes, most significant first. */
char *nh_pqw_put_wide_decimal(char *out, nh_int128 value, size_t width);
/* DELTA_BINARY_PACKED for integers, and DELTA_LENGTH_BYTE_ARRAY for strings. There is at least one value. */
static inline bool nh_pqw_has_deltas(const nh_pqw_values *self) {
    return self->layout == NH_LAYOUT_I32 || self->layout == NH_LAYOUT_I64 || self->layout == NH_LAYOUT_STRING;
}
char *nh_pqw_put_deltas(char *out, const nh_pqw_values *self);
