/* convert.c: values first become the column's own type, and then the wanted one. */
#include "formats/parquet/read/convert.h"
#include "base/utf8.h"
#include "data/decimal.h"
#include "data/interval.h"
#include <math.h>

enum {
    JULIAN_DAY_OF_1970 = 2440588,
    FIRST_GREGORIAN_DAY = -141427,
    FIRST_DAY_OF_1900 = -25567,
    INT96_BYTES = 12,
    UUID_CHARACTERS = 36,
};

static nh_status check_range(bool fits, const nh_type *type, nh_error *err) {
    return fits ? NH_OK : nh_fail(err, "CORRUPT_DATA", "a value does not fit %s", nh_type_label(type).text);
}

static NH_ALWAYS_INLINE bool copy_integers(nh_layout from, nh_layout to, bool is_unsigned, const void *restrict raw,
                                           size_t count, void *restrict out) {
    uint64_t lost = 0, mask = is_unsigned && from == NH_LAYOUT_I32 ? UINT32_MAX : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)((uint64_t)nh_int_load(from, raw, i) & mask);
        nh_decimal_store(to, out, i, is_unsigned ? (nh_int128)(uint64_t)value : value);
        lost |= (uint64_t)((int64_t)nh_decimal_load(to, out, i) ^ value);
    }
    return lost == 0;
}

/* From 32 or 64 bits to another width. Returns whether each value was kept. */
static bool resize_integers(const nh_pq_leaf *leaf, const void *raw, nh_vector *out) {
    bool is_unsigned = leaf->is_unsigned;
    size_t count = out->count;
    if (leaf->physical == NH_PQ_INT64)
        return copy_integers(NH_LAYOUT_I64, NH_LAYOUT_I128, is_unsigned, raw, count, out->values);
    switch (out->type->layout) {
    case NH_LAYOUT_I8: return copy_integers(NH_LAYOUT_I32, NH_LAYOUT_I8, false, raw, count, out->values);
    case NH_LAYOUT_I16: return copy_integers(NH_LAYOUT_I32, NH_LAYOUT_I16, is_unsigned, raw, count, out->values);
    case NH_LAYOUT_I64: return copy_integers(NH_LAYOUT_I32, NH_LAYOUT_I64, is_unsigned, raw, count, out->values);
    default: return copy_integers(NH_LAYOUT_I32, NH_LAYOUT_I128, false, raw, count, out->values);
    }
}

/* Big-endian, in two's complement. Bytes beyond sixteen must only extend the sign. */
static NH_ALWAYS_INLINE bool load_big_endian(nh_slice bytes, nh_int128 *out) {
    size_t extra = bytes.size > sizeof *out ? bytes.size - sizeof *out : 0, size = bytes.size - extra;
    const char *start = bytes.data + extra;
    nh_uint128 word = (nh_uint128)__builtin_bswap64(nh_load64(start)) << 64 | __builtin_bswap64(nh_load64(start + 8));
    *out = size > 0 ? (nh_int128)word >> 8 * (sizeof *out - size) : 0;
    bool fits = true;
    for (size_t i = 0; i < extra; i++)
        fits &= (int8_t)bytes.data[i] == -(*out < 0);
    return fits;
}

static NH_ALWAYS_INLINE bool load_decimals(nh_layout layout, size_t length, const void *raw, nh_vector *out) {
    bool fits = true;
    nh_int128 most = nh_powers_of_ten[out->type->precision] - 1;
    void *values = out->values;
    for (size_t i = 0, count = out->count; i < count; i++) {
        char padded[2 * sizeof(nh_string)] = {0};
        nh_slice bytes = {(const char *)raw + i * length, length};
        nh_int128 value;
        if (length == 0)
            bytes = nh_string_slice(memcpy(padded, (const nh_string *)raw + i, sizeof(nh_string)));
        fits &= load_big_endian(bytes, &value);
        fits &= (nh_uint128)value + (nh_uint128)most <= 2 * (nh_uint128)most;
        nh_decimal_store(layout, values, i, value);
    }
    return fits;
}

/* Arithmetic relies on a decimal keeping to its precision. */
static bool decimals_fit(const nh_vector *vector) {
    uint64_t signs = 0, most = (uint64_t)nh_powers_of_ten[vector->type->precision] - 1;
    const uint64_t *values = vector->values;
    for (size_t i = 0, count = vector->type->layout == NH_LAYOUT_I64 ? vector->count : 0; i < count; i++)
        signs |= (most - values[i]) | (most + values[i]);
    return signs >> 63 == 0;
}

/* As in Spark, the sum wraps around, which undoes what Spark does in writing far years. */
static void load_int96(const char *raw, size_t count, uint64_t *out) {
    for (size_t i = 0; i < count; i++, raw += INT96_BYTES) {
        int64_t day = (int32_t)nh_load64(raw + 8);
        out[i] = (uint64_t)(day - JULIAN_DAY_OF_1970) * NH_MICROS_PER_DAY + (uint64_t)((int64_t)nh_load64(raw) / 1000);
    }
}

static nh_status scale_to_micros(nh_pq_time_unit unit, int64_t *values, size_t count, nh_error *err) {
    bool overflows = false;
    for (size_t i = 0; unit == NH_PQ_MILLIS && i < count; i++)
        overflows |= __builtin_mul_overflow(values[i], 1000, &values[i]);
    for (size_t i = 0; unit == NH_PQ_NANOS && i < count; i++)
        values[i] = nh_floor_div(values[i], 1000);
    return overflows ? nh_fail(err, "DATETIME_OVERFLOW", "a timestamp is too far from 1970") : NH_OK;
}

static float half_to_float(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                 : exponent == 0 ? (float)fraction * 0x1p-24F
                                 : (float)(fraction + 1024) * 0x1p-25F * (float)(1 << exponent);
    return bits >> 15 ? -size : size;
}

static nh_status spell_uuids(nh_arena *arena, const uint8_t *raw, size_t count, nh_string *out, nh_error *err) {
    char *text;
    NH_TAKE(arena, text, count * UUID_CHARACTERS, err);
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < 16; byte++, raw++) {
            if (byte >= 4 && byte <= 10 && byte % 2 == 0)
                *text++ = '-';
            *text++ = "0123456789abcdef"[*raw >> 4];
            *text++ = "0123456789abcdef"[*raw & 15];
        }
        out[i] = nh_string_view(text - UUID_CHARACTERS, UUID_CHARACTERS);
    }
    return NH_OK;
}

static nh_status load_fixed(const nh_pq_conversion *conversion, nh_arena *arena, const char *raw, nh_vector *out,
                            nh_error *err) {
    const nh_pq_leaf *leaf = &conversion->node->leaf;
    if (leaf->logical == NH_PQ_LOGICAL_UUID && conversion->wanted->kind == NH_STRING)
        return spell_uuids(arena, (const uint8_t *)raw, out->count, out->values, err);
    for (size_t i = 0; i < out->count; i++, raw += leaf->length) {
        if (leaf->logical == NH_PQ_LOGICAL_FLOAT16) {
            ((float *)out->values)[i] = half_to_float((uint16_t)nh_load64(raw));
        } else if (leaf->logical == NH_PQ_LOGICAL_INTERVAL) {
            ((nh_interval *)out->values)[i] = (nh_interval){.months = (int32_t)nh_load64(raw),
                                                            .days = (int32_t)nh_load64(raw + 4),
                                                            .micros = (int64_t)(uint32_t)nh_load64(raw + 8) * 1000};
        } else {
            if (conversion->wanted->kind == NH_STRING && !nh_utf8_valid((nh_slice){raw, leaf->length}))
                return nh_fail(err, "INVALID_UTF8_STRING", "a string is not UTF-8");
            ((nh_string *)out->values)[i] = nh_string_view(raw, leaf->length);
        }
    }
    return NH_OK;
}

static bool is_stored_as_is(const nh_pq_node *node) {
    switch (node->leaf.physical) {
    case NH_PQ_INT32: return node->type->layout == NH_LAYOUT_I32;
    case NH_PQ_INT64: return node->type->layout == NH_LAYOUT_I64;
    case NH_PQ_BYTE_ARRAY: return node->type->layout == NH_LAYOUT_STRING;
    default: return node->leaf.physical == NH_PQ_FLOAT || node->leaf.physical == NH_PQ_DOUBLE;
    }
}

/* Gives the values the layout of their own type. */
static nh_status load(const nh_pq_conversion *conversion, nh_arena *arena, const void *raw, nh_vector *out,
                      nh_error *err) {
    const nh_pq_leaf *leaf = &conversion->node->leaf;
    const nh_type *type = conversion->node->type;
    NH_TRY(nh_vector_new(arena, type, out->count, out, err));
    if (leaf->physical <= NH_PQ_INT64)
        return check_range(resize_integers(leaf, raw, out), type, err);
    if (type->kind == NH_DECIMAL)
        return check_range(type->layout == NH_LAYOUT_I64 ? load_decimals(NH_LAYOUT_I64, leaf->length, raw, out)
                                                         : load_decimals(NH_LAYOUT_I128, leaf->length, raw, out),
                           type, err);
    if (leaf->physical != NH_PQ_INT96)
        return load_fixed(conversion, arena, raw, out, err);
    load_int96(raw, out->count, out->values);
    return NH_OK;
}

/* The day that has the same year, month and day of the month in our calendar. A 29 February that it lacks moves on. */
static int64_t from_julian(int64_t days) {
    enum { DAYS_FROM_JULIAN_MARCH_0 = NH_DAYS_FROM_MARCH_0_TO_1970 + 2 };
    int64_t quarter_days = 4 * (days + DAYS_FROM_JULIAN_MARCH_0) + 3;
    nh_civil march = {(int32_t)nh_floor_div(quarter_days, NH_DAYS_PER_4_YEARS), 3, 1};
    return nh_days_from_civil(march) + nh_floor_mod(quarter_days, NH_DAYS_PER_4_YEARS) / 4;
}

static nh_status rebase(nh_pq_calendar calendar, nh_vector *vector, nh_error *err) {
    bool is_date = vector->type->kind == NH_DATE;
    bool is_known = calendar == NH_PQ_JULIAN || (is_date && calendar == NH_PQ_JULIAN_IN_ZONE);
    int64_t day = is_date ? 1 : NH_MICROS_PER_DAY;
    int64_t first_unchanged = (is_date || is_known ? FIRST_GREGORIAN_DAY : FIRST_DAY_OF_1900) * day;
    for (size_t i = 0; i < vector->count; i++) {
        int64_t value = nh_int_load(vector->type->layout, vector->values, i);
        if (value >= first_unchanged)
            continue;
        if (!is_known)
            return nh_fail(err, "INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME", "%s",
                           calendar == NH_PQ_JULIAN_IN_ZONE
                               ? "timestamps before 1900 in Spark's legacy calendar are supported only in UTC"
                               : "it has a date before 1582-10-15 or a timestamp before 1900, which the rebase mode "
                                 "EXCEPTION refuses");
        int64_t days = nh_floor_div(value, day);
        NH_TRY(
            check_range(!__builtin_add_overflow(value, (from_julian(days) - days) * day, &value), vector->type, err));
        nh_int_store(vector->type->layout, vector->values, i, value);
    }
    return NH_OK;
}

static nh_status widen_to_double(const nh_vector *from, double *out, nh_error *err) {
    for (size_t i = 0; i < from->count; i++) {
        int64_t whole = from->type->kind == NH_FLOAT ? 0 : nh_int_load(from->type->layout, from->values, i);
        out[i] = from->type->kind == NH_FLOAT ? ((const float *)from->values)[i] : (double)whole;
        if ((nh_int128)(double)whole != whole)
            return nh_fail(err, "CAST_OVERFLOW", "the column is read as double, which would round %lld",
                           (long long)whole);
    }
    return NH_OK;
}

static nh_status widen(const nh_type *wanted, nh_arena *arena, nh_vector *vector, nh_error *err) {
    nh_vector from = *vector;
    vector->type = wanted;
    if (wanted->layout == from.type->layout && wanted->scale == from.type->scale && wanted->kind != NH_DECIMAL)
        return NH_OK;
    NH_TRY(nh_vector_new(arena, wanted, from.count, vector, err));
    if (wanted->kind == NH_DOUBLE)
        return widen_to_double(&from, vector->values, err);
    nh_int128 factor =
        from.type->kind == NH_DATE ? NH_MICROS_PER_DAY : nh_powers_of_ten[wanted->scale - from.type->scale];
    bool fits = true;
    for (size_t i = 0; i < from.count; i++) {
        nh_int128 value = nh_decimal_load(from.type->layout, from.values, i) * factor;
        nh_decimal_store(wanted->layout, vector->values, i, value);
        fits &= nh_decimal_load(wanted->layout, vector->values, i) == value;
    }
    return check_range(fits, wanted, err);
}

nh_status nh_pq_convert(const nh_pq_conversion *conversion, nh_arena *arena, void *raw, size_t count, nh_vector *out,
                        nh_error *err) {
    const nh_pq_node *node = conversion->node;
    const nh_type *type = node->type;
    NH_TRY(nh_pq_require(type->kind != NH_NULL, "a column of nulls has a value", err));
    *out = (nh_vector){.type = type, .count = count, .values = raw};
    if (!is_stored_as_is(node))
        NH_TRY(load(conversion, arena, raw, out, err));
    if (type->kind == NH_DECIMAL)
        NH_TRY(check_range(decimals_fit(out), type, err));
    if (node->leaf.logical == NH_PQ_LOGICAL_TIME || node->leaf.logical == NH_PQ_LOGICAL_TIMESTAMP)
        NH_TRY(scale_to_micros(node->leaf.unit, out->values, count, err));
    if (conversion->calendar != NH_PQ_GREGORIAN && (type->kind == NH_DATE || type->kind == NH_TIMESTAMP))
        NH_TRY(rebase(conversion->calendar, out, err));
    return type == conversion->wanted ? NH_OK : widen(conversion->wanted, arena, out, err);
}
