/* packed_key.c: columns to packed keys and back, a column at a time. */
#include "worker/aggregate/packed_key.h"
#include "data/serial.h"

static bool packs_as_string(const nh_type *type) { return type->layout == NH_LAYOUT_STRING || nh_type_is_nested(type); }

/* A 64-bit integer has no pattern to spare for null, so it takes a second word. */
static NH_ALWAYS_INLINE size_t words_of(nh_layout layout) {
    return layout <= NH_LAYOUT_I32 || layout == NH_LAYOUT_F32 || layout == NH_LAYOUT_F64 ? 1 : 2;
}

/* A null is zeros and then this word, which is no small integer, canonical double, decimal or empty string. */
static const uint64_t NULL_WORD = 1ULL << 63;
static const uint64_t ZERO_KEY[2];

nh_status nh_key_layout_make(nh_arena *arena, const nh_type *const *types, size_t count, nh_key_layout *out,
                             nh_error *err) {
    *out = (nh_key_layout){.column_count = count};
    NH_NEW(arena, out->columns, count, err);
    for (size_t i = 0; i < count; i++)
        if (packs_as_string(types[i]))
            out->columns[i] = (nh_key_column){types[i], 2 * out->strings++};
    out->words = 2 * out->strings;
    for (size_t i = 0; i < count; i++) {
        if (packs_as_string(types[i]))
            continue;
        out->columns[i] = (nh_key_column){types[i], out->words};
        out->words += words_of(types[i]->layout);
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE void pack_value(nh_layout layout, const void *values, size_t slot, uint64_t *key) {
    if (layout == NH_LAYOUT_F32 || layout == NH_LAYOUT_F64) {
        double value = layout == NH_LAYOUT_F32 ? ((const float *)values)[slot] : ((const double *)values)[slot];
        key[0] = nh_load64(&(double){nh_canonical_double(value)});
    } else if (layout <= NH_LAYOUT_I64) {
        key[0] = nh_int_load(layout, values, slot);
        if (layout == NH_LAYOUT_I64)
            key[1] = 0;
    } else {
        memcpy(key, (const nh_string *)values + slot, sizeof(nh_string));
    }
}

static NH_ALWAYS_INLINE void pack_values(nh_layout layout, const nh_vector *column, uint64_t *keys, size_t stride) {
    const void *values = column->values;
    size_t count = column->count;
    if (column->encoding == NH_FLAT) {
        for (size_t i = 0; i < count; i++)
            pack_value(layout, values, i, keys + i * stride);
    } else {
        for (size_t i = 0; i < count; i++)
            pack_value(layout, values, nh_vector_slot(column, i), keys + i * stride);
    }
}

static nh_status pack_nested(nh_arena *arena, const nh_vector *column, uint64_t *keys, size_t stride, nh_error *err) {
    for (size_t i = 0; i < column->count; i++) {
        if (nh_vector_is_null(column, i))
            continue;
        size_t size = nh_serial_size(column, i);
        NH_TRY(nh_check_string_size(size, err));
        char *bytes;
        NH_TAKE(arena, bytes, size, err);
        nh_serial_write(column, i, true, bytes);
        nh_string view = nh_string_view(bytes, size);
        memcpy(keys + i * stride, &view, sizeof view);
    }
    return NH_OK;
}

static void pack_null(uint64_t *key, size_t words) {
    key[0] = 0;
    key[words - 1] = NULL_WORD;
}

static void pack_nulls(const nh_vector *column, uint64_t *keys, size_t stride) {
    size_t words = words_of(column->type->layout), count = column->count;
    if (column->encoding != NH_FLAT) {
        for (size_t i = 0; i < count; i++)
            if (nh_vector_is_null(column, i))
                pack_null(keys + i * stride, words);
        return;
    }
    for (size_t start = 0; start < count; start += 64) {
        for (uint64_t nulls = ~column->validity[start / 64]; nulls; nulls &= nulls - 1) {
            size_t row = start + __builtin_ctzll(nulls);
            if (row >= count)
                break;
            pack_null(keys + row * stride, words);
        }
    }
}

static nh_status pack_column(nh_arena *arena, const nh_vector *column, uint64_t *keys, size_t stride, nh_error *err) {
    switch (column->type->layout) {
    case NH_LAYOUT_I8: pack_values(NH_LAYOUT_I8, column, keys, stride); break;
    case NH_LAYOUT_I16: pack_values(NH_LAYOUT_I16, column, keys, stride); break;
    case NH_LAYOUT_I32: pack_values(NH_LAYOUT_I32, column, keys, stride); break;
    case NH_LAYOUT_I64: pack_values(NH_LAYOUT_I64, column, keys, stride); break;
    case NH_LAYOUT_F32: pack_values(NH_LAYOUT_F32, column, keys, stride); break;
    case NH_LAYOUT_F64: pack_values(NH_LAYOUT_F64, column, keys, stride); break;
    case NH_LAYOUT_I128:
    case NH_LAYOUT_STRING: pack_values(NH_LAYOUT_STRING, column, keys, stride); break;
    default: NH_TRY(pack_nested(arena, column, keys, stride, err));
    }
    if (column->validity)
        pack_nulls(column, keys, stride);
    return NH_OK;
}

nh_status nh_keys_pack(const nh_key_layout *layout, nh_arena *arena, const nh_vector *columns, const uint64_t **out,
                       nh_error *err) {
    if (layout->column_count == 1 && columns->type->layout == NH_LAYOUT_STRING && columns->encoding == NH_FLAT &&
        !columns->validity) {
        *out = columns->values;
        return NH_OK;
    }
    uint64_t *keys;
    NH_TAKE(arena, keys, columns->count * layout->words, err);
    for (size_t i = 0; i < layout->column_count; i++)
        NH_TRY(pack_column(arena, &columns[i], keys + layout->columns[i].word, layout->words, err));
    *out = keys;
    return NH_OK;
}

/* One column of some packed keys. */
typedef struct {
    const uint64_t *base;
    size_t stride;
    const uint32_t *rows;
} key_source;

static NH_ALWAYS_INLINE bool is_null(nh_layout layout, const uint64_t *key) {
    return words_of(layout) == 1 ? key[0] == NULL_WORD : key[1] == NULL_WORD && key[0] == 0;
}

static NH_ALWAYS_INLINE nh_status unpack_values(nh_layout layout, nh_arena *arena, key_source source, nh_vector *out,
                                                nh_error *err) {
    for (size_t i = 0; i < out->count; i++) {
        const uint64_t *key = source.base + source.rows[i] * source.stride;
        if (NH_UNLIKELY(is_null(layout, key))) {
            if (!out->validity)
                NH_TRY(nh_vector_own_validity(arena, out, err));
            nh_bit_clear(out->validity, i);
            key = ZERO_KEY;
        }
        if (layout <= NH_LAYOUT_I64) {
            nh_int_store(layout, out->values, i, (int64_t)key[0]);
        } else if (layout == NH_LAYOUT_F32) {
            double value;
            memcpy(&value, key, sizeof value);
            ((float *)out->values)[i] = (float)value;
        } else {
            memcpy((uint64_t *)out->values + i * words_of(layout), key, words_of(layout) * sizeof *key);
        }
    }
    return NH_OK;
}

static nh_status unpack_nested(nh_arena *arena, const nh_type *type, key_source source, size_t count, nh_vector *out,
                               nh_error *err) {
    nh_slice *values;
    NH_NEW(arena, values, count, err);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *key = source.base + source.rows[i] * source.stride;
        if (!is_null(NH_LAYOUT_STRING, key))
            values[i] = nh_string_slice((const nh_string *)key);
    }
    return nh_serial_read(arena, type, values, count, out, err);
}

static nh_status unpack_column(nh_arena *arena, const nh_type *type, key_source source, size_t count, nh_vector *out,
                               nh_error *err) {
    if (nh_type_is_nested(type))
        return unpack_nested(arena, type, source, count, out, err);
    NH_TRY(nh_vector_new(arena, type, count, out, err));
    switch (type->layout) {
    case NH_LAYOUT_I32: return unpack_values(NH_LAYOUT_I32, arena, source, out, err);
    case NH_LAYOUT_I64: return unpack_values(NH_LAYOUT_I64, arena, source, out, err);
    case NH_LAYOUT_STRING: return unpack_values(NH_LAYOUT_STRING, arena, source, out, err);
    default: return unpack_values(type->layout, arena, source, out, err);
    }
}

nh_status nh_keys_unpack(const nh_key_layout *layout, nh_arena *arena, const uint64_t *base, size_t stride,
                         const uint32_t *rows, size_t count, nh_vector *columns, nh_error *err) {
    for (size_t i = 0; i < layout->column_count; i++) {
        key_source source = {base + layout->columns[i].word, stride, rows};
        NH_TRY(unpack_column(arena, layout->columns[i].type, source, count, &columns[i], err));
    }
    return NH_OK;
}
