/* json.c: see json.h. A batch's leaves are printed a column at a time, and then strung together row by row. */
#include "nhctl/json.h"
#include "data/print.h"

typedef struct {
    nh_writer writer;
    nh_write_request request;
    nh_bytes text;
} json_writer;

typedef struct printed printed;
typedef void put_function(nh_bytes *out, const printed *column, size_t row);

/* A column, ready to be written. */
struct printed {
    put_function *put;
    nh_vector vector; /* Of strings, for a leaf. */
    nh_slice label;   /* What precedes it in an object: ,"name": */
    printed *children;
    size_t child_count;
};

static NH_ALWAYS_INLINE void put(nh_bytes *out, const char *text, size_t size) {
    char *room = nh_bytes_reserve(out, size);
    if (room) {
        memcpy(room, text, size);
        out->size += size;
    }
}

static void put_quoted(nh_bytes *out, nh_slice text) {
    put(out, "\"", 1);
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = text.data[i];
        if (NH_LIKELY(byte >= ' ' && byte != '"' && byte != '\\'))
            continue;
        put(out, text.data + start, i - start);
        start = i + 1;
        if (byte >= ' ')
            put(out, (char[]){'\\', (char)byte}, 2);
        else if (byte >= '\b' && byte <= '\r' && byte != '\v')
            put(out, (char[]){'\\', "btn fr"[byte - '\b']}, 2);
        else
            nh_bytes_printf(out, "\\u%04x", byte);
    }
    put(out, text.data + start, text.size - start);
    put(out, "\"", 1);
}

static nh_slice text_at(const printed *column, size_t row) {
    return nh_string_slice((const nh_string *)column->vector.values + row);
}

static void put_value(nh_bytes *out, const printed *column, size_t row) {
    if (nh_valid(column->vector.validity, row))
        column->put(out, column, row);
    else
        put(out, "null", 4);
}

static void put_string(nh_bytes *out, const printed *column, size_t row) { put_quoted(out, text_at(column, row)); }

static void put_bare(nh_bytes *out, const printed *column, size_t row) {
    nh_slice text = text_at(column, row);
    put(out, text.data, text.size);
}

/* JSON has no number for NaN or Infinity. */
static void put_float(nh_bytes *out, const printed *column, size_t row) {
    nh_slice text = text_at(column, row);
    (text.data[text.size - 1] > '9' ? put_string : put_bare)(out, column, row);
}

static void put_base64(nh_bytes *out, const printed *column, size_t row) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    nh_slice bytes = text_at(column, row);
    put(out, "\"", 1);
    for (size_t i = 0; i < bytes.size; i += 3) {
        unsigned char group[3] = {0};
        size_t count = nh_min(3, bytes.size - i);
        memcpy(group, bytes.data + i, count);
        unsigned bits = group[0] << 16 | group[1] << 8 | group[2];
        for (size_t digit = 0; digit < 4; digit++)
            put(out, digit <= count ? &digits[bits >> (18 - 6 * digit) & 63] : "=", 1);
    }
    put(out, "\"", 1);
}

static void put_struct(nh_bytes *out, const printed *column, size_t row) {
    put(out, "{", 1);
    for (size_t i = 0; i < column->child_count; i++) {
        put(out, column->children[i].label.data, column->children[i].label.size);
        put_value(out, &column->children[i], row);
    }
    put(out, "}", 1);
}

/* A list, or a map, whose keys are the first of two children. */
static void put_collection(nh_bytes *out, const printed *column, size_t row) {
    nh_span span = ((const nh_span *)column->vector.values)[row];
    bool is_map = column->child_count == 2;
    put(out, is_map ? "{" : "[", 1);
    for (size_t i = span.offset; i < (size_t)span.offset + span.length; i++) {
        put(out, ",", i > span.offset);
        if (is_map) {
            put_value(out, column->children, i);
            put(out, ":", 1);
        }
        put_value(out, &column->children[is_map], i);
    }
    put(out, is_map ? "}" : "]", 1);
}

static put_function *put_function_for(const nh_type *type) {
    switch (type->kind) {
    case NH_FLOAT:
    case NH_DOUBLE: return put_float;
    case NH_BINARY: return put_base64;
    case NH_STRUCT: return put_struct;
    case NH_LIST:
    case NH_MAP: return put_collection;
    default: return type->kind == NH_BOOLEAN || nh_type_is_numeric(type) ? put_bare : put_string;
    }
}

static nh_status make_label(nh_arena *arena, const char *name, bool first, nh_slice *out, nh_error *err) {
    nh_bytes label = {0};
    put(&label, ",", !first);
    put_quoted(&label, nh_slice_of(name));
    put(&label, ":", 1);
    out->size = label.size;
    return nh_bytes_finish(&label, arena, &out->data, err);
}

static nh_status print_column(const json_writer *self, nh_arena *arena, const nh_vector *vector, bool as_key,
                              printed *out, nh_error *err) {
    const nh_type *type = vector->type;
    out->put = as_key && type->kind != NH_BINARY ? put_string : put_function_for(type);
    out->vector = *vector;
    if (type->layout == NH_LAYOUT_STRING)
        return NH_OK;
    if (as_key || !nh_type_is_nested(type))
        return nh_print_vector(arena, vector, self->request.zone, &out->vector, err);
    out->child_count = type->field_count;
    NH_NEW(arena, out->children, out->child_count, err);
    for (size_t i = 0; i < out->child_count; i++) {
        NH_TRY(print_column(self, arena, &vector->children[i], type->kind == NH_MAP && i == 0, &out->children[i], err));
        NH_TRY(make_label(arena, type->fields[i].name, i == 0, &out->children[i].label, err));
    }
    return NH_OK;
}

static nh_status write_batch(nh_writer *writer, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    json_writer *self = (json_writer *)writer;
    nh_vector rows = {.type = self->request.schema, .count = batch->row_count, .children = batch->columns};
    printed objects = {0};
    NH_TRY(print_column(self, scratch, &rows, false, &objects, err));
    self->text.size = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        put_struct(&self->text, &objects, row);
        put(&self->text, "\n", 1);
    }
    NH_TRY(nh_bytes_check(&self->text, err));
    return self->request.sink->write(self->request.sink, self->text.data, self->text.size, err);
}

static nh_status finish(nh_writer *writer NH_UNUSED, nh_error *err NH_UNUSED) { return NH_OK; }

static void close_writer(nh_writer *writer) {
    nh_bytes_free(&((json_writer *)writer)->text);
    nh_free(writer);
}

nh_status nh_json_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    json_writer *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (json_writer){{write_batch, finish, close_writer}, *request, {.budget = request->budget}};
    *out = &self->writer;
    return NH_OK;
}
