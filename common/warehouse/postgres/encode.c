/* encode.c: see encode.h. Each column becomes a run of fields, each a length and a value, in a loop of its own. Rows
 * and arrays are then made of those fields. */
#include "warehouse/postgres/encode.h"
#include "data/decimal.h"
#include "data/interval.h"
#include "warehouse/postgres/forms.h"
#include <endian.h>

/* Field i is the bytes from starts[i] to starts[i + 1]. */
typedef struct {
    char *data;
    size_t *starts;
} fields;

typedef nh_status encode_column(const nh_pg_encoder *self, const nh_vector *values, fields out, nh_error *err);

struct nh_pg_encoder {
    const char *name;
    encode_column *encode; /* In an array, for its elements. */
    uint32_t element;
};

/* The longest field but for a string's bytes is a numeric of 11 digits. Short copies move SLACK bytes. */
enum { LENGTH_BYTES = 4, MOST_FIELD_BYTES = 36, ARRAY_HEADER_BYTES = 20, SLACK = 32 };

static NH_ALWAYS_INLINE char *put16(char *at, uint16_t value) {
    value = htobe16(value);
    return mempcpy(at, &value, sizeof value);
}

static NH_ALWAYS_INLINE char *put32(char *at, uint32_t value) {
    value = htobe32(value);
    return mempcpy(at, &value, sizeof value);
}

static NH_ALWAYS_INLINE char *put64(char *at, uint64_t value) {
    value = htobe64(value);
    return mempcpy(at, &value, sizeof value);
}

/* These write one value and return its end, or NULL if the server's type cannot hold it. */
typedef char *put_value(char *at, const nh_vector *values, size_t row);

static NH_ALWAYS_INLINE char *put_boolean(char *at, const nh_vector *values, size_t row) {
    *at = ((const char *)values->values)[row];
    return at + 1;
}

static NH_ALWAYS_INLINE char *put_tinyint(char *at, const nh_vector *values, size_t row) {
    return put16(at, (uint16_t)nh_int_load(NH_LAYOUT_I8, values->values, row));
}

static NH_ALWAYS_INLINE char *put_two_bytes(char *at, const nh_vector *values, size_t row) {
    return put16(at, ((const uint16_t *)values->values)[row]);
}

static NH_ALWAYS_INLINE char *put_four_bytes(char *at, const nh_vector *values, size_t row) {
    uint32_t bits;
    memcpy(&bits, (const char *)values->values + row * sizeof bits, sizeof bits);
    return put32(at, bits);
}

static NH_ALWAYS_INLINE char *put_eight_bytes(char *at, const nh_vector *values, size_t row) {
    return put64(at, nh_load64((const char *)values->values + row * sizeof(uint64_t)));
}

/* The extremes are the infinities on both sides, and nothing else may become one. */
static NH_ALWAYS_INLINE bool move_epoch(int64_t *value, int64_t shift, int64_t most) {
    int64_t least = -most - 1;
    if (*value == most || *value == least)
        return true;
    if (*value <= least + shift)
        return false;
    *value -= shift;
    return true;
}

static NH_ALWAYS_INLINE char *put_date(char *at, const nh_vector *values, size_t row) {
    int64_t days = ((const int32_t *)values->values)[row];
    return move_epoch(&days, NH_PG_EPOCH_DAYS, INT32_MAX) ? put32(at, (uint32_t)days) : NULL;
}

static NH_ALWAYS_INLINE char *put_timestamp(char *at, const nh_vector *values, size_t row) {
    int64_t micros = ((const int64_t *)values->values)[row];
    return move_epoch(&micros, NH_PG_EPOCH_MICROS, INT64_MAX) ? put64(at, (uint64_t)micros) : NULL;
}

static NH_ALWAYS_INLINE char *put_interval(char *at, const nh_vector *values, size_t row) {
    nh_interval interval = nh_interval_load(values->type->kind, values->values, row);
    return put32(put32(put64(at, (uint64_t)interval.micros), (uint32_t)interval.days), (uint32_t)interval.months);
}

/* Digits are in base 10000 and aligned on the point, so the last may be only partly ours. */
static NH_ALWAYS_INLINE char *put_numeric(char *at, nh_layout layout, const nh_vector *values, size_t row) {
    nh_int128 value = nh_decimal_load(layout, values->values, row);
    nh_uint128 wide = nh_magnitude(value);
    unsigned scale = values->type->scale, count = 0;
    uint16_t digits[11];
    uint64_t unit = (uint64_t)nh_powers_of_ten[scale % 4 ? scale % 4 : 4];
    uint64_t filler = (uint64_t)nh_powers_of_ten[(4 - scale % 4) % 4];
    nh_uint128 rest = layout == NH_LAYOUT_I128 ? wide / unit : (uint64_t)wide / unit;
    digits[count++] = (uint16_t)((uint64_t)(wide - rest * unit) * filler);
    for (; rest > UINT64_MAX; rest /= NH_PG_NUMERIC_BASE)
        digits[count++] = (uint16_t)(rest % NH_PG_NUMERIC_BASE);
    for (uint64_t narrow = (uint64_t)rest; narrow > 0; narrow /= NH_PG_NUMERIC_BASE)
        digits[count++] = (uint16_t)(narrow % NH_PG_NUMERIC_BASE);
    at = put16(put16(at, (uint16_t)count), (uint16_t)(count - 1 - (scale + 3) / 4));
    at = put16(put16(at, value < 0 ? NH_PG_NUMERIC_NEGATIVE : 0), (uint16_t)scale);
    while (count > 0)
        at = put16(at, digits[--count]);
    return at;
}

static NH_ALWAYS_INLINE char *put_decimal(char *at, const nh_vector *values, size_t row) {
    return values->type->layout == NH_LAYOUT_I128 ? put_numeric(at, NH_LAYOUT_I128, values, row)
                                                  : put_numeric(at, NH_LAYOUT_I64, values, row);
}

static NH_ALWAYS_INLINE char *put_bytes(char *at, const nh_vector *values, size_t row) {
    const nh_string *string = (const nh_string *)values->values + row;
    if (string->length <= NH_STRING_INLINE)
        memcpy(at, string->bytes, NH_STRING_INLINE);
    else
        memcpy(at, string->pointer, string->length);
    return at + string->length;
}

static NH_ALWAYS_INLINE char *put_jsonb(char *at, const nh_vector *values, size_t row) {
    *at = 1; /* The version of the format. */
    return put_bytes(at + 1, values, row);
}

static NH_ALWAYS_INLINE int hex_digit(unsigned char letter) {
    unsigned digit = letter - (unsigned)'0', high = (letter | 0x20U) - 'a';
    return digit < 10 ? (int)digit : high < 6 ? (int)high + 10 : -1;
}

/* Takes what the server's own input does: optional braces, and a dash after any four digits. */
static NH_ALWAYS_INLINE char *put_uuid(char *at, const nh_vector *values, size_t row) {
    nh_slice text = nh_string_slice((const nh_string *)values->values + row);
    const char *next = text.data, *end = next + text.size;
    if (text.size >= 2 && *next == '{' && end[-1] == '}') {
        next++;
        end--;
    }
    for (int i = 0; i < 16; i++) {
        next += i > 0 && i % 2 == 0 && next < end && *next == '-';
        if (end - next < 2 || hex_digit(next[0]) < 0 || hex_digit(next[1]) < 0)
            return NULL;
        *at++ = (char)(hex_digit(next[0]) * 16 + hex_digit(next[1]));
        next += 2;
    }
    return next == end ? at : NULL;
}

static nh_status fail_value(const nh_pg_encoder *self, const nh_vector *values, size_t row, nh_error *err) {
    if (values->type->kind != NH_STRING)
        return nh_fail(err, "DATETIME_OVERFLOW", "a value for the column \"%s\" is before the earliest in PostgreSQL",
                       self->name);
    nh_slice text = nh_string_slice((const nh_string *)values->values + row);
    return nh_fail(err, "CAST_INVALID_INPUT", "the column \"%s\" takes a uuid, which \"%.*s\" is not", self->name,
                   (int)nh_min(text.size, 100), text.data);
}

static NH_ALWAYS_INLINE nh_status encode(put_value *put, const nh_pg_encoder *self, const nh_vector *column, fields out,
                                         nh_error *err) {
    const nh_vector values = *column; /* A copy, which the bytes written cannot alias. */
    char *at = out.data;
    out.starts[0] = 0;
    for (size_t row = 0; row < values.count; row++) {
        char *value = at + LENGTH_BYTES;
        bool present = nh_valid(values.validity, row);
        char *end = present ? put(value, &values, row) : value;
        if (NH_UNLIKELY(!end))
            return fail_value(self, column, row, err);
        put32(at, present ? (uint32_t)(end - value) : UINT32_MAX);
        at = end;
        out.starts[row + 1] = (size_t)(at - out.data);
    }
    return NH_OK;
}

#define ENCODER(form)                                                                                                  \
    static nh_status encode_##form(const nh_pg_encoder *self, const nh_vector *values, fields out, nh_error *err) {    \
        return encode(put_##form, self, values, out, err);                                                             \
    }
ENCODER(boolean)
ENCODER(tinyint)
ENCODER(two_bytes)
ENCODER(four_bytes)
ENCODER(eight_bytes)
ENCODER(date)
ENCODER(timestamp)
ENCODER(interval)
ENCODER(decimal)
ENCODER(bytes)
ENCODER(jsonb)
ENCODER(uuid)

static encode_column *string_encoder(nh_pg_stored_type stored) {
    enum { JSON = 114, JSONB = 3802 };
    switch (stored.is_enum ? NH_PG_TEXT : stored.base) {
    case NH_PG_TEXT:
    case NH_PG_VARCHAR:
    case NH_PG_BPCHAR:
    case JSON: return encode_bytes;
    case JSONB: return encode_jsonb;
    case NH_PG_UUID: return encode_uuid;
    default: return NULL;
    }
}

static encode_column *scalar_encoder(nh_kind kind, nh_pg_stored_type stored) {
    static encode_column *const own[NH_KIND_COUNT] = {
        [NH_BOOLEAN] = encode_boolean,     [NH_INT8] = encode_tinyint,        [NH_INT16] = encode_two_bytes,
        [NH_INT32] = encode_four_bytes,    [NH_INT64] = encode_eight_bytes,   [NH_FLOAT] = encode_four_bytes,
        [NH_DOUBLE] = encode_eight_bytes,  [NH_DECIMAL] = encode_decimal,     [NH_BINARY] = encode_bytes,
        [NH_DATE] = encode_date,           [NH_TIMESTAMP] = encode_timestamp, [NH_TIMESTAMP_NTZ] = encode_timestamp,
        [NH_YEAR_MONTH] = encode_interval, [NH_DAY_TIME] = encode_interval,   [NH_INTERVAL] = encode_interval,
    };
    if (kind == NH_STRING)
        return string_encoder(stored);
    return own[kind] && nh_pg_form_of(kind)->oid == stored.base ? own[kind] : NULL;
}

nh_status nh_pg_encoder_new(nh_arena *arena, const char *name, const nh_type *type, nh_pg_stored_type stored,
                            const nh_pg_encoder **out, nh_error *err) {
    bool is_list = type->kind == NH_LIST;
    nh_pg_encoder encoder = {name, scalar_encoder((is_list ? type->fields[0].type : type)->kind, stored),
                             stored.element};
    *out = NULL;
    if (!encoder.encode || is_list != (stored.element != 0))
        return NH_OK;
    return nh_check_allocated(*out = nh_arena_copy(arena, &encoder, sizeof encoder), err);
}

static nh_status take_fields(nh_arena *scratch, size_t count, size_t bytes, fields *out, nh_error *err) {
    NH_TAKE(scratch, out->data, bytes + SLACK, err);
    NH_TAKE(scratch, out->starts, count + 1, err);
    return NH_OK;
}

static nh_status encode_scalars(nh_arena *scratch, const nh_pg_encoder *self, const nh_vector *values, fields *out,
                                nh_error *err) {
    assert(values->encoding == NH_FLAT);
    size_t bytes = values->count * MOST_FIELD_BYTES;
    if (values->type->layout == NH_LAYOUT_STRING)
        for (size_t row = 0; row < values->count; row++)
            bytes += ((const nh_string *)values->values)[row].length;
    NH_TRY(take_fields(scratch, values->count, bytes, out, err));
    return self->encode(self, values, *out, err);
}

static NH_ALWAYS_INLINE nh_slice run_of(fields all, size_t first, size_t count) {
    return (nh_slice){all.data + all.starts[first], all.starts[first + count] - all.starts[first]};
}

static NH_ALWAYS_INLINE char *put_run(char *at, nh_slice run) {
    if (NH_LIKELY(run.size <= SLACK))
        memcpy(at, run.data, SLACK);
    else
        memcpy(at, run.data, run.size);
    return at + run.size;
}

/* One dimension that starts at 1. The server finds the nulls for itself, and makes an empty one its usual {}. */
static nh_status encode_arrays(nh_arena *scratch, const nh_pg_encoder *self, const nh_vector *values, fields *out,
                               nh_error *err) {
    const nh_span *spans = values->values;
    fields elements;
    NH_TRY(encode_scalars(scratch, self, &values->children[0], &elements, err));
    size_t bytes = values->count * (LENGTH_BYTES + ARRAY_HEADER_BYTES);
    for (size_t row = 0; row < values->count; row++)
        bytes += run_of(elements, spans[row].offset, spans[row].length).size;
    NH_TRY(take_fields(scratch, values->count, bytes, out, err));
    char *at = out->data;
    out->starts[0] = 0;
    for (size_t row = 0; row < values->count; row++) {
        nh_slice run = run_of(elements, spans[row].offset, spans[row].length);
        if (nh_valid(values->validity, row)) {
            NH_TRY(nh_check_string_size(run.size, err));
            at = put32(put32(put32(put32(at, (uint32_t)run.size + ARRAY_HEADER_BYTES), 1), 0), self->element);
            at = put_run(put32(put32(at, spans[row].length), 1), run);
        } else {
            at = put32(at, UINT32_MAX);
        }
        out->starts[row + 1] = (size_t)(at - out->data);
    }
    return NH_OK;
}

nh_status nh_pg_encode_rows(nh_arena *scratch, const nh_pg_encoder *const *encoders, const nh_batch *batch,
                            nh_slice *out, nh_error *err) {
    size_t rows = batch->row_count, width = batch->column_count, bytes = rows * sizeof(uint16_t);
    fields *columns;
    NH_TAKE(scratch, columns, width, err);
    for (size_t i = 0; i < width; i++) {
        NH_TRY((encoders[i]->element ? encode_arrays : encode_scalars)(scratch, encoders[i], &batch->columns[i],
                                                                       &columns[i], err));
        bytes += columns[i].starts[rows];
    }
    char *at;
    NH_TAKE(scratch, at, bytes + SLACK, err);
    *out = (nh_slice){at, bytes};
    for (size_t row = 0; row < rows; row++) {
        at = put16(at, (uint16_t)width);
        for (size_t i = 0; i < width; i++)
            at = put_run(at, run_of(columns[i], row, 1));
    }
    return NH_OK;
}
