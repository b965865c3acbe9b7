/* decode.c: one loop for each type, chosen once for a batch of a column. */
#include "warehouse/postgres/decode.h"
#include "base/utf8.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/interval.h"

typedef enum { FITS, MALFORMED, DOES_NOT_FIT, NOT_A_NUMBER, NOT_UTF8, TOO_LATE, MANY_DIMENSIONS } outcome;

static nh_status fail_value(const nh_pg_values *values, const nh_type *type, outcome fault, nh_error *err) {
    static const struct {
        const char *condition, *reason;
    } faults[] = {
        [MALFORMED] = {"WAREHOUSE_ERROR", "a malformed value"},
        [DOES_NOT_FIT] = {"WAREHOUSE_RAISED", "a value that does not fit"},
        [NOT_A_NUMBER] = {"UNREADABLE_VALUE", "NaN or an infinity"},
        [NOT_UTF8] = {"UNREADABLE_VALUE", "text that is not UTF-8"},
        [TOO_LATE] = {"UNREADABLE_VALUE", "a time after the year 294246"},
        [MANY_DIMENSIONS] = {"UNREADABLE_VALUE", "an array of several dimensions"},
    };
    return nh_fail(err, faults[fault].condition, "column \"%s\", of type %s, has %s", values->name,
                   nh_type_label(type).text, faults[fault].reason);
}

static NH_ALWAYS_INLINE outcome decode_number(nh_layout layout, const nh_type *type, const char *bytes, int32_t size,
                                              void *target, size_t row) {
    int count = nh_pg_load16(bytes), weight = nh_pg_load16(bytes + 2), sign = nh_pg_load16(bytes + 4);
    const char *digits = bytes + 8;
    if (NH_UNLIKELY(count < 0 || size != 8 + 2 * count))
        return MALFORMED;
    if (NH_UNLIKELY(sign & ~NH_PG_NUMERIC_NEGATIVE))
        return NOT_A_NUMBER;
    if (count == 0) {
        nh_decimal_store(layout, target, row, 0);
        return FITS;
    }
    /* The first and last digits are not zero. `room` is how many places the first may fill, and `shift` how many places
     * follow the last. */
    int room = type->precision - type->scale - 4 * weight, shift = type->scale + 4 * (weight - count + 1);
    if (NH_UNLIKELY(room <= 0 || shift <= -4 || (room < 4 && nh_pg_load16(digits) >= (int)nh_powers_of_ten[room])))
        return DOES_NOT_FIT;
    nh_uint128 value = 0;
    for (int i = 0; i < count - 1; i++, digits += 2) {
        value = value * NH_PG_NUMERIC_BASE + (uint16_t)nh_pg_load16(digits);
        value = layout == NH_LAYOUT_I64 ? (uint64_t)value : value;
    }
    unsigned last = (uint16_t)nh_pg_load16(digits);
    if (shift < 0) {
        unsigned dropped = (unsigned)nh_powers_of_ten[-shift];
        if (NH_UNLIKELY(last % dropped != 0))
            return DOES_NOT_FIT;
        value = value * (uint64_t)nh_powers_of_ten[4 + shift] + last / dropped;
    } else {
        value = (value * NH_PG_NUMERIC_BASE + last) * (nh_uint128)nh_powers_of_ten[shift];
    }
    nh_decimal_store(layout, target, row, (nh_int128)(sign ? 0 - value : value));
    return FITS;
}

static NH_ALWAYS_INLINE outcome decode_interval(nh_kind kind, const char *bytes, void *target, size_t row) {
    nh_interval value = {nh_pg_load64(bytes), nh_pg_load32(bytes + 8), nh_pg_load32(bytes + 12)};
    if (kind == NH_INTERVAL) {
        ((nh_interval *)target)[row] = value;
        return FITS;
    }
    if (kind == NH_YEAR_MONTH) {
        ((int32_t *)target)[row] = value.months;
        return value.days == 0 && value.micros == 0 ? FITS : DOES_NOT_FIT;
    }
    nh_int128 micros = (nh_int128)value.days * NH_MICROS_PER_DAY + value.micros;
    ((int64_t *)target)[row] = (int64_t)micros;
    return value.months == 0 && micros == (int64_t)micros ? FITS : DOES_NOT_FIT;
}

static NH_ALWAYS_INLINE outcome decode_date(const char *bytes, int32_t *out) {
    int32_t days = nh_pg_load32(bytes);
    *out = days;
    return nh_is_infinite_date(days) || !__builtin_add_overflow(days, NH_PG_EPOCH_DAYS, out) ? FITS : MALFORMED;
}

static NH_ALWAYS_INLINE outcome decode_timestamp(const char *bytes, int64_t *out) {
    int64_t micros = nh_pg_load64(bytes);
    bool is_infinite = nh_is_infinite_time(micros);
    if (NH_UNLIKELY(!is_infinite && micros >= INT64_MAX - NH_PG_EPOCH_MICROS))
        return TOO_LATE;
    *out = is_infinite ? micros : micros + NH_PG_EPOCH_MICROS;
    return FITS;
}

static NH_ALWAYS_INLINE outcome decode_bytes(nh_kind kind, const char *bytes, size_t size, nh_string *out) {
    const uint64_t high_bits = 0x8080808080808080U;
    *out = nh_string_view(bytes, size);
    bool is_short_ascii = size <= NH_STRING_INLINE && !((out->words[0] | out->words[1]) & high_bits);
    return kind == NH_BINARY || is_short_ascii || nh_utf8_valid((nh_slice){bytes, size}) ? FITS : NOT_UTF8;
}

static NH_ALWAYS_INLINE outcome decode_value(nh_kind kind, const nh_type *type, const char *bytes, int32_t size,
                                             void *target, size_t row) {
    switch (kind) {
    case NH_BOOLEAN: ((uint8_t *)target)[row] = *bytes != 0; return size == 1 ? FITS : MALFORMED;
    case NH_INT8:
        nh_int_store(NH_LAYOUT_I8, target, row, nh_pg_load16(bytes));
        return size != 2 ? MALFORMED : nh_pg_load16(bytes) == (int8_t)nh_pg_load16(bytes) ? FITS : DOES_NOT_FIT;
    case NH_INT16: ((int16_t *)target)[row] = nh_pg_load16(bytes); return size == 2 ? FITS : MALFORMED;
    case NH_INT32: ((int32_t *)target)[row] = nh_pg_load32(bytes); return size == 4 ? FITS : MALFORMED;
    case NH_INT64: ((int64_t *)target)[row] = nh_pg_load64(bytes); return size == 8 ? FITS : MALFORMED;
    case NH_DATE: return size == 4 ? decode_date(bytes, (int32_t *)target + row) : MALFORMED;
    case NH_TIMESTAMP: return size == 8 ? decode_timestamp(bytes, (int64_t *)target + row) : MALFORMED;
    case NH_STRING:
    case NH_BINARY: return decode_bytes(kind, bytes, (size_t)size, (nh_string *)target + row);
    case NH_DECIMAL:
        return type->layout == NH_LAYOUT_I64 ? decode_number(NH_LAYOUT_I64, type, bytes, size, target, row)
                                             : decode_number(NH_LAYOUT_I128, type, bytes, size, target, row);
    default: return size == 16 ? decode_interval(kind, bytes, target, row) : MALFORMED;
    }
}

static NH_ALWAYS_INLINE nh_status decode_all(nh_kind kind, const nh_pg_values *values, nh_vector *out, nh_error *err) {
    const nh_type type = *out->type; /* A copy, which no store in the loop can change. */
    const nh_pg_field *fields = values->fields;
    const char *bytes = values->bytes;
    void *target = out->values;
    for (size_t row = 0, count = values->count; row < count; row++) {
        if (fields[row].size < 0)
            continue;
        outcome result = decode_value(kind, &type, bytes + fields[row].offset, fields[row].size, target, row);
        if (NH_UNLIKELY(result != FITS))
            return fail_value(values, out->type, result, err);
    }
    return NH_OK;
}

/* An array is its number of dimensions, a flag and its element's type; a length and a lower bound for each dimension;
 * and then its elements, as fields. */
enum { ARRAY_HEADER_BYTES = 12, DIMENSION_BYTES = 8 };

static outcome count_elements(const char *bytes, nh_pg_field array, uint32_t *count) {
    if (array.size < ARRAY_HEADER_BYTES)
        return MALFORMED;
    int32_t dimensions = nh_pg_load32(bytes + array.offset);
    if (dimensions > 1)
        return MANY_DIMENSIONS;
    *count = dimensions == 1 ? (uint32_t)nh_pg_load32(bytes + array.offset + ARRAY_HEADER_BYTES) : 0;
    return *count <= (size_t)array.size / sizeof(int32_t) ? FITS : MALFORMED;
}

static bool find_elements(const char *bytes, nh_pg_field array, nh_pg_field *elements, size_t count) {
    size_t offset = (size_t)array.offset + ARRAY_HEADER_BYTES + DIMENSION_BYTES;
    for (size_t i = 0; i < count; i++)
        if (!nh_pg_take_field(bytes, &offset, array.offset + (size_t)array.size, &elements[i]))
            return false;
    return true;
}

static nh_status decode_arrays(const nh_pg_values *values, nh_vector *out, nh_error *err) {
    nh_span *spans = out->values;
    nh_pg_values elements = *values;
    elements.count = 0;
    for (size_t row = 0; row < values->count; row++) {
        spans[row] = (nh_span){.offset = (uint32_t)elements.count};
        outcome result = values->fields[row].size < 0
                             ? FITS
                             : count_elements(values->bytes, values->fields[row], &spans[row].length);
        if (result != FITS)
            return fail_value(values, out->type, result, err);
        elements.count += spans[row].length;
    }
    nh_pg_field *fields;
    NH_TAKE(values->scratch, fields, elements.count, err);
    for (size_t row = 0; row < values->count; row++)
        if (!find_elements(values->bytes, values->fields[row], fields + spans[row].offset, spans[row].length))
            return fail_value(values, out->type, MALFORMED, err);
    elements.fields = fields;
    return nh_pg_decode(&elements, out->type->fields[0].type, out->children, err);
}

/* A flat vector with the values' nulls. If there are any, every slot is zero. */
static nh_status start_vector(const nh_pg_values *values, const nh_type *type, nh_vector *out, nh_error *err) {
    int32_t sizes = 0;
    for (size_t row = 0; row < values->count; row++)
        sizes |= values->fields[row].size;
    if (sizes >= 0)
        return nh_vector_new(values->scratch, type, values->count, out, err);
    NH_TRY(nh_vector_nulls(values->scratch, type, values->count, out, err));
    for (size_t row = 0; row < values->count; row++)
        out->validity[row / 64] |= (uint64_t)(values->fields[row].size >= 0) << row % 64;
    return NH_OK;
}

nh_status nh_pg_decode(const nh_pg_values *values, const nh_type *type, nh_vector *out, nh_error *err) {
    if (type->kind == NH_NULL)
        return nh_vector_nulls(values->scratch, type, values->count, out, err);
    NH_TRY(start_vector(values, type, out, err));
    switch (type->kind) {
    case NH_BOOLEAN: return decode_all(NH_BOOLEAN, values, out, err);
    case NH_INT8: return decode_all(NH_INT8, values, out, err);
    case NH_INT16: return decode_all(NH_INT16, values, out, err);
    case NH_INT32:
    case NH_FLOAT: return decode_all(NH_INT32, values, out, err);
    case NH_INT64:
    case NH_DOUBLE: return decode_all(NH_INT64, values, out, err);
    case NH_DECIMAL: return decode_all(NH_DECIMAL, values, out, err);
    case NH_STRING: return decode_all(NH_STRING, values, out, err);
    case NH_BINARY: return decode_all(NH_BINARY, values, out, err);
    case NH_DATE: return decode_all(NH_DATE, values, out, err);
    case NH_TIMESTAMP:
    case NH_TIMESTAMP_NTZ: return decode_all(NH_TIMESTAMP, values, out, err);
    case NH_YEAR_MONTH: return decode_all(NH_YEAR_MONTH, values, out, err);
    case NH_DAY_TIME: return decode_all(NH_DAY_TIME, values, out, err);
    case NH_INTERVAL: return decode_all(NH_INTERVAL, values, out, err);
    default: return decode_arrays(values, out, err);
    }
}

bool nh_pg_can_decode(Oid oid, const nh_type *type) {
    enum { VARCHAR_ARRAY = 1015 };
    bool is_array = type->kind == NH_LIST;
    nh_kind kind = is_array ? type->fields[0].type->kind : type->kind;
    if (kind == NH_NULL)
        return !is_array || oid == nh_pg_form_of(NH_STRING)->array_oid;
    if (kind == NH_STRING && oid == (is_array ? VARCHAR_ARRAY : NH_PG_VARCHAR))
        return true;
    const nh_pg_form *form = nh_pg_form_of(kind);
    return form && oid == (is_array ? form->array_oid : form->oid);
}
