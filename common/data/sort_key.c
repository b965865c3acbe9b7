/* sort_key.c: a key is its columns' encodings end to end. Ascending, a value is encoded as follows; descending, every
 * byte is inverted. No value starts with 0x00 or 0xff, so one of those alone is a null.
 *
 *   integer  one byte that holds a small magnitude or the size of a larger one, which follows; inverted if negative
 *   float    PRESENT, then bits that order as the numbers do
 *   string   each byte plus TEXT_SHIFT, which cannot overflow in UTF-8, then END
 *   binary   each byte, with those up to MORE behind an escape, then END
 *   list     MORE before each element, then END
 *   struct   PRESENT, then the fields
 *
 * Each row has room for its longest possible key and a word more, so writers may store whole words. */
#include "data/sort_key.h"
#include <math.h>

enum {
    NULL_FIRST = 0x00,
    NULL_LAST = 0xff,
    END = 1,
    PRESENT = 1,
    MORE = 2,
    TEXT_SHIFT = 2,
    ZERO = 0x80,
    LARGEST_SMALL = 103,
    WORD = sizeof(uint64_t),
};

static const uint64_t sign_bit = 1ULL << 63, each_byte = 0x0101010101010101U;

static NH_ALWAYS_INLINE void store_word(char *out, uint64_t word) { memcpy(out, &word, WORD); }

/* The writers return the end of what they wrote. `flip` is all ones to invert it, else zero. */
static NH_ALWAYS_INLINE char *put_int(char *out, int64_t value, uint64_t flip) {
    uint64_t negative = 0 - (uint64_t)(value < 0), magnitude = (uint64_t)value ^ negative;
    unsigned size = magnitude > LARGEST_SMALL ? (71 - (unsigned)__builtin_clzll(magnitude | 1)) / 8 : 0;
    flip ^= negative;
    *out = (char)((ZERO + nh_min(magnitude, LARGEST_SMALL) + size) ^ flip);
    store_word(out + 1, __builtin_bswap64(magnitude << ((64 - 8 * size) & 63)) ^ flip);
    return out + 1 + size;
}

static char *put_int128(char *out, nh_int128 value) {
    if (value == (int64_t)value)
        return put_int(out, (int64_t)value, 0);
    *out = (char)((ZERO + LARGEST_SMALL + sizeof value) ^ (value < 0 ? 0xff : 0));
    store_word(out + 1, __builtin_bswap64((uint64_t)((nh_uint128)value >> 64)));
    store_word(out + 1 + WORD, __builtin_bswap64((uint64_t)value));
    return out + 1 + sizeof value;
}

static NH_ALWAYS_INLINE uint64_t float_rank(nh_layout layout, const void *values, size_t slot) {
    /* Adding zero turns -0.0 into 0.0. */
    double value = (layout == NH_LAYOUT_F32 ? ((const float *)values)[slot] : ((const double *)values)[slot]) + 0.0;
    uint64_t bits = nh_load64(&value);
    return isnan(value) ? UINT64_MAX : bits ^ ((0 - (bits >> 63)) | sign_bit);
}

static NH_ALWAYS_INLINE char *put_float(char *out, uint64_t rank, uint64_t flip) {
    *out = (char)(PRESENT ^ flip);
    store_word(out + 1, __builtin_bswap64(rank ^ flip));
    return out + 1 + WORD;
}

static NH_ALWAYS_INLINE char *put_text(char *out, const nh_string *text, uint64_t flip) {
    const uint64_t shift = TEXT_SHIFT * each_byte;
    size_t length = text->length;
    if (length <= NH_STRING_INLINE) {
        store_word(out, (nh_load64(text->bytes) + shift) ^ flip);
        uint32_t rest = (uint32_t)(((text->words[1] >> 32) + shift) ^ flip);
        memcpy(out + WORD, &rest, sizeof rest);
    } else {
        const char *bytes = text->pointer;
        for (size_t i = 0; i < length; i += WORD)
            store_word(out + i, (nh_load64(bytes + i) + shift) ^ flip);
    }
    out[length] = (char)(END ^ flip);
    return out + length + 1;
}

/* The first byte must not be 0xff, hence PRESENT. */
static char *put_binary(char *out, nh_slice bytes) {
    *out++ = PRESENT;
    for (size_t i = 0; i < bytes.size; i++) {
        if ((unsigned char)bytes.data[i] <= MORE)
            *out++ = MORE;
        *out++ = bytes.data[i];
    }
    *out++ = END;
    return out;
}

/* Any value, ascending with nulls first. */
static char *put_value(char *out, const nh_vector *vector, size_t slot) {
    const nh_type *type = vector->type;
    if (!nh_valid(vector->validity, slot)) {
        *out++ = NULL_FIRST;
        return out;
    }
    switch (type->layout) {
    case NH_LAYOUT_I128: return put_int128(out, ((const nh_int128 *)vector->values)[slot]);
    case NH_LAYOUT_F32:
    case NH_LAYOUT_F64: return put_float(out, float_rank(type->layout, vector->values, slot), 0);
    case NH_LAYOUT_STRING: {
        const nh_string *string = (const nh_string *)vector->values + slot;
        return type->kind == NH_STRING ? put_text(out, string, 0) : put_binary(out, nh_string_slice(string));
    }
    case NH_LAYOUT_SPAN: {
        nh_span span = ((const nh_span *)vector->values)[slot];
        for (size_t i = 0; i < span.length; i++) {
            *out++ = MORE;
            out = put_value(out, &vector->children[0], span.offset + i);
        }
        *out++ = END;
        return out;
    }
    case NH_LAYOUT_FIELDS:
        *out++ = PRESENT;
        for (size_t i = 0; i < type->field_count; i++)
            out = put_value(out, &vector->children[i], slot);
        return out;
    default: return put_int(out, nh_int_load(type->layout, vector->values, slot), 0);
    }
}

static size_t room_for_number(const nh_type *type) { return 1 + nh_max(type->width, WORD); }
static NH_ALWAYS_INLINE size_t room_for_text(const nh_string *text) {
    return nh_max(text->length, NH_STRING_INLINE) + 1;
}

static size_t room_for_value(const nh_vector *vector, size_t slot) {
    const nh_type *type = vector->type;
    size_t room = 1;
    if (!nh_valid(vector->validity, slot))
        return room;
    switch (type->layout) {
    case NH_LAYOUT_STRING: {
        const nh_string *string = (const nh_string *)vector->values + slot;
        return type->kind == NH_STRING ? room_for_text(string) : 2 * (size_t)string->length + 2;
    }
    case NH_LAYOUT_SPAN: {
        nh_span span = ((const nh_span *)vector->values)[slot];
        for (size_t i = 0; i < span.length; i++)
            room += 1 + room_for_value(&vector->children[0], span.offset + i);
        return room;
    }
    case NH_LAYOUT_FIELDS:
        for (size_t i = 0; i < type->field_count; i++)
            room += room_for_value(&vector->children[i], slot);
        return room;
    default: return room_for_number(type);
    }
}

/* Adds to each key's size the room that differs by row, and returns the room that every row needs. */
static size_t measure_column(const nh_vector *column, size_t first, size_t count, nh_slice *keys) {
    if (column->type->layout < NH_LAYOUT_STRING)
        return room_for_number(column->type);
    if (column->type->kind == NH_STRING && column->encoding == NH_FLAT) {
        const nh_string *texts = (const nh_string *)column->values + first;
        for (size_t i = 0; i < count; i++)
            keys[i].size += room_for_text(&texts[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            keys[i].size += room_for_value(column, nh_vector_slot(column, first + i));
    }
    return 0;
}

/* Stands for the types that have no loop of their own. */
#define ANY_LAYOUT NH_LAYOUT_COUNT

static nh_layout loop_for(const nh_type *type) {
    bool has_loop = type->kind == NH_STRING || (type->layout < NH_LAYOUT_STRING && type->layout != NH_LAYOUT_I128);
    return has_loop ? type->layout : ANY_LAYOUT;
}

static NH_ALWAYS_INLINE char *put_present(nh_layout layout, char *out, const nh_vector *column, size_t slot,
                                          uint64_t flip) {
    switch (layout) {
    case NH_LAYOUT_F32:
    case NH_LAYOUT_F64: return put_float(out, float_rank(layout, column->values, slot), flip);
    case NH_LAYOUT_STRING: return put_text(out, (const nh_string *)column->values + slot, flip);
    case ANY_LAYOUT: {
        char *end = put_value(out, column, slot);
        for (; flip && out < end; out++)
            *out = (char)~*out;
        return end;
    }
    default: return put_int(out, nh_int_load(layout, column->values, slot), flip);
    }
}

static NH_ALWAYS_INLINE void put_rows(nh_layout layout, const nh_vector *source, nh_ordered_column order, size_t first,
                                      size_t count, nh_slice *keys) {
    /* A copy, which stores through `char *` cannot be thought to change. */
    const nh_vector column = *source;
    uint64_t flip = 0 - (uint64_t)order.descending;
    bool is_plain = column.encoding == NH_FLAT && !column.validity;
    for (size_t i = 0; i < count; i++) {
        nh_slice key = keys[i];
        char *out = (char *)key.data + key.size;
        size_t slot = is_plain ? first + i : nh_vector_slot(&column, first + i);
        if (is_plain || nh_valid(column.validity, slot))
            out = put_present(layout, out, &column, slot, flip);
        else
            *out++ = (char)(order.nulls_first ? NULL_FIRST : NULL_LAST);
        store_word(out, 0);
        keys[i].size = (size_t)(out - key.data);
    }
}

static void put_column(const nh_vector *column, nh_ordered_column order, size_t first, size_t count, nh_slice *keys) {
    switch (loop_for(column->type)) {
    case NH_LAYOUT_I8: put_rows(NH_LAYOUT_I8, column, order, first, count, keys); break;
    case NH_LAYOUT_I16: put_rows(NH_LAYOUT_I16, column, order, first, count, keys); break;
    case NH_LAYOUT_I32: put_rows(NH_LAYOUT_I32, column, order, first, count, keys); break;
    case NH_LAYOUT_I64: put_rows(NH_LAYOUT_I64, column, order, first, count, keys); break;
    case NH_LAYOUT_F32: put_rows(NH_LAYOUT_F32, column, order, first, count, keys); break;
    case NH_LAYOUT_F64: put_rows(NH_LAYOUT_F64, column, order, first, count, keys); break;
    case NH_LAYOUT_STRING: put_rows(NH_LAYOUT_STRING, column, order, first, count, keys); break;
    default: put_rows(ANY_LAYOUT, column, order, first, count, keys); break;
    }
}

nh_status nh_sort_keys(nh_arena *arena, nh_ordering ordering, const nh_batch *batch, size_t first, size_t count,
                       nh_slice **out, nh_error *err) {
    nh_slice *keys;
    NH_NEW(arena, keys, count, err);
    size_t common_room = WORD, total = 0;
    for (size_t i = 0; i < ordering.count; i++)
        common_room += measure_column(&batch->columns[ordering.columns[i].position], first, count, keys);
    for (size_t i = 0; i < count; i++)
        total += keys[i].size + common_room;

    char *next;
    NH_TAKE(arena, next, total, err);
    for (size_t i = 0; i < count; i++) {
        size_t room = keys[i].size + common_room;
        keys[i] = (nh_slice){next, 0};
        if (ordering.count == 0)
            store_word(next, 0);
        next += room;
    }
    for (size_t i = 0; i < ordering.count; i++)
        put_column(&batch->columns[ordering.columns[i].position], ordering.columns[i], first, count, keys);
    *out = keys;
    return NH_OK;
}

static NH_ALWAYS_INLINE uint64_t rank_of(nh_layout layout, const void *values, size_t slot) {
    switch (layout) {
    case NH_LAYOUT_F32:
    case NH_LAYOUT_F64: return float_rank(layout, values, slot);
    case NH_LAYOUT_STRING: return __builtin_bswap64(nh_load64(nh_string_data((const nh_string *)values + slot)));
    case NH_LAYOUT_I128: {
        nh_int128 value = ((const nh_int128 *)values)[slot];
        return value == (int64_t)value ? (uint64_t)value ^ sign_bit : value < 0 ? 0 : UINT64_MAX;
    }
    case ANY_LAYOUT: return sign_bit;
    default: return (uint64_t)nh_int_load(layout, values, slot) ^ sign_bit;
    }
}

static NH_ALWAYS_INLINE void rank_rows(nh_layout layout, const nh_vector *source, nh_ordered_column order, size_t count,
                                       uint64_t *restrict ranks) {
    const nh_vector column = *source;
    uint64_t flip = 0 - (uint64_t)order.descending, null_rank = order.nulls_first ? 0 : UINT64_MAX;
    if (column.encoding == NH_FLAT && !column.validity) {
        for (size_t i = 0; i < count; i++)
            ranks[i] = rank_of(layout, column.values, i) ^ flip;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t slot = nh_vector_slot(&column, i);
        ranks[i] = nh_valid(column.validity, slot) ? rank_of(layout, column.values, slot) ^ flip : null_rank;
    }
}

void nh_sort_ranks(nh_ordered_column order, const nh_batch *batch, uint64_t *ranks) {
    const nh_vector *column = &batch->columns[order.position];
    size_t count = batch->row_count;
    switch (column->type->layout) {
    case NH_LAYOUT_I8: rank_rows(NH_LAYOUT_I8, column, order, count, ranks); break;
    case NH_LAYOUT_I16: rank_rows(NH_LAYOUT_I16, column, order, count, ranks); break;
    case NH_LAYOUT_I32: rank_rows(NH_LAYOUT_I32, column, order, count, ranks); break;
    case NH_LAYOUT_I64: rank_rows(NH_LAYOUT_I64, column, order, count, ranks); break;
    case NH_LAYOUT_I128: rank_rows(NH_LAYOUT_I128, column, order, count, ranks); break;
    case NH_LAYOUT_F32: rank_rows(NH_LAYOUT_F32, column, order, count, ranks); break;
    case NH_LAYOUT_F64: rank_rows(NH_LAYOUT_F64, column, order, count, ranks); break;
    case NH_LAYOUT_STRING: rank_rows(NH_LAYOUT_STRING, column, order, count, ranks); break;
    default: rank_rows(ANY_LAYOUT, column, order, count, ranks); break;
    }
}
