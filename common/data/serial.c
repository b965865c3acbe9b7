/* serial.c: a struct is its fields; a list or map is a count and then the fields of each element. */
#include "data/serial.h"

static const uint32_t NULL_PART = UINT32_MAX;

/* The rows of the children that make up a nested value. */
static nh_span child_rows(const nh_vector *vector, size_t slot) {
    if (vector->type->layout == NH_LAYOUT_SPAN)
        return ((const nh_span *)vector->values)[slot];
    return (nh_span){slot, 1};
}

size_t nh_serial_size(const nh_vector *vector, size_t row) {
    const nh_type *type = vector->type;
    size_t slot = nh_vector_slot(vector, row);
    if (type->layout == NH_LAYOUT_STRING)
        return ((const nh_string *)vector->values)[slot].length;
    if (!nh_type_is_nested(type))
        return type->width;
    nh_span span = child_rows(vector, slot);
    size_t size = type->layout == NH_LAYOUT_SPAN ? sizeof span.length : 0;
    for (size_t field = 0; field < type->field_count; field++) {
        const nh_vector *child = &vector->children[field];
        for (size_t i = span.offset; i < (size_t)span.offset + span.length; i++)
            size += sizeof(uint32_t) + (nh_vector_is_null(child, i) ? 0 : nh_serial_size(child, i));
    }
    return size;
}

static char *put(char *out, const void *bytes, size_t size) {
    memcpy(out, bytes, size);
    return out + size;
}

static char *write_part(const nh_vector *vector, size_t row, bool canonical, char *out) {
    if (nh_vector_is_null(vector, row))
        return put(out, &NULL_PART, sizeof NULL_PART);
    char *start = out + sizeof(uint32_t);
    char *end = nh_serial_write(vector, row, canonical, start);
    put(out, &(uint32_t){end - start}, sizeof(uint32_t));
    return end;
}

char *nh_serial_write(const nh_vector *vector, size_t row, bool canonical, char *out) {
    const nh_type *type = vector->type;
    size_t slot = nh_vector_slot(vector, row);
    if (type->layout == NH_LAYOUT_STRING) {
        nh_slice text = nh_string_slice((const nh_string *)vector->values + slot);
        return put(out, text.data, text.size);
    }
    if (canonical && type->layout == NH_LAYOUT_F32)
        return put(out, &(float){nh_canonical_double(((const float *)vector->values)[slot])}, sizeof(float));
    if (canonical && type->layout == NH_LAYOUT_F64)
        return put(out, &(double){nh_canonical_double(((const double *)vector->values)[slot])}, sizeof(double));
    if (!nh_type_is_nested(type))
        return put(out, (const char *)vector->values + slot * type->width, type->width);
    nh_span span = child_rows(vector, slot);
    if (type->layout == NH_LAYOUT_SPAN)
        out = put(out, &span.length, sizeof span.length);
    for (size_t field = 0; field < type->field_count; field++)
        for (size_t i = 0; i < span.length; i++)
            out = write_part(&vector->children[field], span.offset + i, canonical, out);
    return out;
}

static uint32_t take_number(nh_slice *value) {
    uint32_t number;
    memcpy(&number, value->data, sizeof number);
    value->data += sizeof number;
    return number;
}

static nh_slice take_part(nh_slice *value) {
    uint32_t size = value->data ? take_number(value) : NULL_PART;
    if (size == NULL_PART)
        return (nh_slice){0};
    value->data += size;
    return (nh_slice){value->data - size, size};
}

static nh_status read_children(nh_arena *arena, nh_slice *values, nh_vector *out, nh_error *err) {
    size_t total = out->count;
    if (out->type->layout == NH_LAYOUT_SPAN) {
        nh_span *spans = out->values;
        total = 0;
        for (size_t i = 0; i < out->count; i++) {
            spans[i] = (nh_span){total, values[i].data ? take_number(&values[i]) : 0};
            total += spans[i].length;
        }
        NH_TRY(nh_check_elements(total, err));
    }
    nh_slice *parts;
    NH_TAKE(arena, parts, total, err);
    for (size_t field = 0; field < out->type->field_count; field++) {
        for (size_t i = 0; i < out->count; i++) {
            nh_span span = child_rows(out, i);
            for (size_t element = 0; element < span.length; element++)
                parts[span.offset + element] = take_part(&values[i]);
        }
        NH_TRY(nh_serial_read(arena, out->type->fields[field].type, parts, total, &out->children[field], err));
    }
    return NH_OK;
}

nh_status nh_serial_read(nh_arena *arena, const nh_type *type, nh_slice *values, size_t count, nh_vector *out,
                         nh_error *err) {
    NH_TRY(nh_vector_new(arena, type, count, out, err));
    NH_TRY(nh_vector_own_validity(arena, out, err));
    for (size_t i = 0; i < count; i++)
        if (!values[i].data)
            nh_bit_clear(out->validity, i);
    if (nh_type_is_nested(type))
        return read_children(arena, values, out, err);
    for (size_t i = 0; i < count; i++) {
        char *value = (char *)out->values + i * type->width;
        if (!values[i].data)
            memset(value, 0, type->width);
        else if (type->layout == NH_LAYOUT_STRING)
            *(nh_string *)value = nh_string_view(values[i].data, values[i].size);
        else
            memcpy(value, values[i].data, type->width);
    }
    return NH_OK;
}
