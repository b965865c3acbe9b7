/* values.c: see values.h. */
#include "formats/parquet/write/values.h"
#include "data/decimal.h"
#include "data/gather.h"
#include "formats/parquet/write/packing.h"

enum { MAX_PRECISION_32 = 9, SHORT_COPY = 32 };

static uint8_t wide_decimal_bytes(const nh_type *type) {
    uint8_t bytes = 1;
    while (nh_powers_of_ten[type->precision] >> (8 * bytes - 1) != 0)
        bytes++;
    return bytes;
}

nh_pqw_values nh_pqw_values_empty(const nh_type *type, nh_budget *budget) {
    if (type->kind == NH_NULL || type->kind == NH_INT8 || type->kind == NH_INT16 ||
        (type->kind == NH_DECIMAL && type->precision <= MAX_PRECISION_32))
        type = nh_type_of(NH_INT32);
    uint8_t plain_width = type->layout == NH_LAYOUT_STRING ? sizeof(uint32_t)
                          : type->layout == NH_LAYOUT_I128 ? wide_decimal_bytes(type)
                                                           : type->width;
    return (nh_pqw_values){.layout = type->layout,
                           .width = type->width,
                           .plain_width = plain_width,
                           .items = {.budget = budget},
                           .text = {.budget = budget}};
}

nh_pq_physical nh_pqw_physical(const nh_pqw_values *self) {
    switch (self->layout) {
    case NH_LAYOUT_I8: return NH_PQ_BOOLEAN;
    case NH_LAYOUT_I32: return NH_PQ_INT32;
    case NH_LAYOUT_I64: return NH_PQ_INT64;
    case NH_LAYOUT_F32: return NH_PQ_FLOAT;
    case NH_LAYOUT_F64: return NH_PQ_DOUBLE;
    case NH_LAYOUT_STRING: return NH_PQ_BYTE_ARRAY;
    default: return NH_PQ_FIXED_LEN_BYTE_ARRAY;
    }
}

void nh_pqw_values_clear(nh_pqw_values *self) { self->count = self->items.size = self->text.size = 0; }

void nh_pqw_values_free(nh_pqw_values *self) {
    self->count = 0;
    nh_bytes_free(&self->items);
    nh_bytes_free(&self->text);
}

/* May write SHORT_COPY bytes whatever the size, which spares most strings a call and a branch that is hard to predict.
 */
static NH_ALWAYS_INLINE char *copy_text(char *out, nh_slice text) {
    if (NH_LIKELY(text.size <= SHORT_COPY))
        memcpy(out, text.data, SHORT_COPY);
    else
        memcpy(out, text.data, text.size);
    return out + text.size;
}

static NH_ALWAYS_INLINE nh_slice slice_without_branch(const nh_string *string) {
    uintptr_t inside = (uintptr_t)string->bytes, is_long = 0 - (uintptr_t)(string->length > NH_STRING_INLINE);
    return (nh_slice){(const char *)(inside ^ ((inside ^ string->words[1]) & is_long)), string->length};
}

static nh_status append_strings(nh_pqw_values *self, const nh_string *strings, size_t count, nh_error *err) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strings[i].length;
    uint32_t *ends = (uint32_t *)nh_bytes_reserve(&self->items, count * sizeof *ends);
    char *out = nh_bytes_reserve(&self->text, size + SHORT_COPY), *start = self->text.data;
    NH_TRY(nh_check_allocated(ends, err));
    NH_TRY(nh_check_allocated(out, err));
    for (size_t i = 0; i < count; i++) {
        out = copy_text(out, slice_without_branch(&strings[i]));
        ends[i] = (uint32_t)(out - start);
    }
    self->items.size += count * sizeof *ends;
    self->text.size += size;
    return NH_OK;
}

nh_status nh_pqw_values_append(nh_pqw_values *self, const void *source, size_t count, nh_error *err) {
    self->count += count;
    if (self->layout == NH_LAYOUT_STRING)
        return append_strings(self, source, count, err);
    nh_bytes_append(&self->items, source, count * self->width);
    return nh_bytes_check(&self->items, err);
}

nh_status nh_pqw_values_append_picked(nh_pqw_values *self, nh_arena *scratch, const nh_pqw_values *source,
                                      const uint32_t *indices, size_t count, nh_error *err) {
    void *picked = nh_arena_take_array(scratch, count, self->width, false);
    NH_TRY(nh_check_allocated(picked, err));
    if (self->layout == NH_LAYOUT_STRING) {
        for (size_t i = 0; i < count; i++) {
            nh_slice text = nh_pqw_string_at(source, indices[i]);
            ((nh_string *)picked)[i] = nh_string_view(text.data, text.size);
        }
    } else {
        nh_gather_values(self->width, source->items.data, indices, count, picked);
    }
    return nh_pqw_values_append(self, picked, count, err);
}

nh_pqw_values nh_pqw_values_sample(const nh_pqw_values *self, size_t bytes) {
    nh_pqw_values sample = *self;
    sample.count = nh_min(self->count, 1 + self->count * bytes / nh_pqw_plain_size(self));
    if (self->layout == NH_LAYOUT_STRING)
        sample.text.size = ((const uint32_t *)self->items.data)[sample.count - 1];
    return sample;
}

/* The lengths of strings are worked out behind the place of their encoding. */
size_t nh_pqw_values_room(const nh_pqw_values *self) {
    size_t lengths = self->layout == NH_LAYOUT_STRING ? (self->count + 1) * sizeof(int32_t) : 0;
    return nh_pqw_packed_room(self->count, 8 * self->plain_width) + lengths + self->text.size;
}

char *nh_pqw_put_wide_decimal(char *out, nh_int128 value, size_t width) {
    nh_uint128 shifted = (nh_uint128)value << 8 * (sizeof value - width);
    uint64_t words[] = {__builtin_bswap64((uint64_t)(shifted >> 64)), __builtin_bswap64((uint64_t)shifted)};
    memcpy(out, words, sizeof words);
    return out + width;
}

static char *put_booleans(char *out, const uint8_t *values, size_t count) {
    for (size_t i = 0; i < count; i += 64) {
        uint64_t bits = nh_pack_booleans(values + i) & UINT64_MAX >> (64 - nh_min(count - i, 64));
        memcpy(out + i / 8, &bits, sizeof bits);
    }
    return out + (count + 7) / 8;
}

char *nh_pqw_put_plain(char *out, const nh_pqw_values *self) {
    const nh_pqw_values values = *self; /* A copy, which the stores cannot alias. */
    switch (values.layout) {
    case NH_LAYOUT_I8: return put_booleans(out, (const uint8_t *)values.items.data, values.count);
    case NH_LAYOUT_I128:
        for (size_t i = 0; i < values.count; i++)
            out = nh_pqw_put_wide_decimal(out, ((const nh_int128 *)values.items.data)[i], values.plain_width);
        return out;
    case NH_LAYOUT_STRING:
        for (size_t i = 0; i < values.count; i++) {
            nh_slice text = nh_pqw_string_at(&values, i);
            memcpy(out, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
            out = copy_text(out + sizeof(uint32_t), text);
        }
        return out;
    default: nh_copy(out, values.items.data, values.count * values.width); return out + values.count * values.width;
    }
}

char *nh_pqw_put_deltas(char *out, const nh_pqw_values *self) {
    if (self->layout == NH_LAYOUT_I32)
        return nh_pqw_put_deltas32(out, (const int32_t *)self->items.data, self->count);
    if (self->layout == NH_LAYOUT_I64)
        return nh_pqw_put_deltas64(out, (const int64_t *)self->items.data, self->count);
    int32_t *lengths = (int32_t *)nh_round_up((uintptr_t)out + nh_pqw_packed_room(self->count, 32), sizeof *lengths);
    for (size_t i = 0; i < self->count; i++)
        lengths[i] = (int32_t)nh_pqw_string_at(self, i).size;
    out = nh_pqw_put_deltas32(out, lengths, self->count);
    nh_copy(out, self->text.data, self->text.size);
    return out + self->text.size;
}
