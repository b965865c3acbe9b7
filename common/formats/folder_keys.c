/* folder_keys.c: see folder_keys.h. */
#include "formats/folder_keys.h"
#include "base/text.h"
#include "base/utf8.h"
#include "data/gather.h"
#include "data/parse.h"
#include "data/print.h"
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

size_t nh_find_field_named(const nh_type *schema, const char *name) {
    size_t field = 0;
    while (field < schema->field_count && !nh_names_equal(schema->fields[field].name, name))
        field++;
    return field;
}

/* The result ends in NUL. A "%" without two hexadecimal digits stands for itself. */
static nh_status unescape(nh_arena *arena, nh_slice text, nh_slice *out, nh_error *err) {
    char *bytes;
    size_t size = 0;
    NH_TAKE(arena, bytes, text.size + 1, err);
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        bool is_escape = *at == '%' && end - at > 2 && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        bytes[size++] = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    bytes[size] = '\0';
    *out = (nh_slice){bytes, size};
    return NH_OK;
}

static void put_escaped(nh_slice text, bool escapes_first, nh_bytes *out) {
    bool is_text = nh_utf8_valid(text);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte < ' ' || (byte > 0x7f && !is_text) || strchr("\"#%'*/:=?\\\x7f{[]^", byte) ||
            (i == 0 && escapes_first))
            nh_bytes_printf(out, "%%%02X", byte);
        else
            nh_bytes_append(out, &byte, 1);
    }
}

static bool spells_null(nh_slice value) { return nh_slice_compare(value, nh_slice_of(NULL_VALUE)) == 0; }

nh_status nh_put_key_folder(nh_arena *scratch, const char *key, const nh_vector *values, size_t row,
                            const nh_zone *zone, nh_bytes *out, nh_error *err) {
    nh_vector value;
    NH_TRY(nh_vector_gather(scratch, values, &(uint32_t){(uint32_t)row}, 1, &value, err));
    if (value.type->layout != NH_LAYOUT_STRING)
        NH_TRY(nh_print_vector(scratch, &value, zone, &value, err));
    nh_slice text = nh_vector_is_null(&value, 0) ? nh_slice_of("") : nh_string_slice(value.values);
    size_t start = out->size;
    /* A leading dot would hide the folder. */
    put_escaped(nh_slice_of(key), key[0] == '.', out);
    nh_bytes_put(out, text.size > 0 ? "=" : "=" NULL_VALUE);
    put_escaped((nh_slice){text.data, nh_min(text.size, NAME_MAX)}, spells_null(text), out);
    NH_TRY(nh_bytes_check(out, err));
    if (out->size - start > NAME_MAX)
        return nh_fail(err, "INVALID_PARTITION_VALUE",
                       "the value of \"%s\" that starts \"%.*s\" needs a folder name of more than %d bytes", key,
                       (int)nh_utf8_valid_prefix((nh_slice){text.data, nh_min(text.size, 40)}), text.data, NAME_MAX);
    nh_bytes_put(out, "/");
    return nh_bytes_check(out, err);
}

nh_status nh_key_of_folder(nh_arena *arena, nh_slice name, const char **out, nh_error *err) {
    const char *equals = memchr(name.data, '=', name.size);
    nh_slice key;
    NH_TRY(unescape(arena, (nh_slice){name.data, (size_t)(equals - name.data)}, &key, err));
    if (!nh_utf8_valid(key) || strlen(key.data) != key.size)
        return nh_fail(err, "UNSUPPORTED_PATH", "the key of the folder \"%.*s\" is not UTF-8 text", (int)name.size,
                       name.data);
    *out = key.data;
    return NH_OK;
}

nh_status nh_check_key_type(nh_field key, nh_error *err) {
    if (key.type->kind == NH_NULL || key.type->kind > NH_TIMESTAMP_NTZ)
        return nh_fail(err, "INVALID_PARTITION_COLUMN_DATA_TYPE", "\"%s\" is %s, which cannot name folders", key.name,
                       nh_type_label(key.type).text);
    return NH_OK;
}

static bool parse_value(nh_slice text, const nh_zone *zone, nh_vector *out, size_t row) {
    const nh_type *type = out->type;
    void *slot = (char *)out->values + row * type->width;
    int64_t integer = 0;
    nh_int128 unscaled = 0;
    switch (type->kind) {
    case NH_BOOLEAN: return nh_parse_boolean(text, slot);
    case NH_FLOAT: return nh_parse_float(text, slot);
    case NH_DOUBLE: return nh_parse_double(text, slot);
    case NH_DATE: return nh_parse_date(text, slot);
    case NH_TIMESTAMP: return nh_parse_timestamp(text, zone, slot);
    case NH_TIMESTAMP_NTZ: return nh_parse_timestamp_ntz(text, slot);
    case NH_STRING:
    case NH_BINARY:
        *(nh_string *)slot = nh_string_view(text.data, text.size);
        return type->kind == NH_BINARY || nh_utf8_valid(text);
    case NH_DECIMAL:
        if (!nh_parse_decimal(text, type->precision, type->scale, &unscaled))
            return false;
        memcpy(slot, &unscaled, type->width);
        return true;
    default:
        if (!nh_parse_int64(text, &integer))
            return false;
        nh_int_store(type->layout, out->values, row, integer);
        return nh_int_load(type->layout, out->values, row) == integer;
    }
}

nh_status nh_key_values(nh_arena *arena, nh_folder_keys keys, size_t key, size_t first_file, size_t count,
                        const nh_zone *zone, nh_vector *out, nh_error *err) {
    nh_field field = keys.schema->fields[key];
    bool has_nulls = false;
    NH_TRY(nh_vector_nulls(arena, field.type, count, out, err));
    for (size_t row = 0; row < count; row++) {
        const char *spelt = keys.values[(first_file + row) * keys.schema->field_count + key];
        if (!spelt || (!*spelt && field.type->layout != NH_LAYOUT_STRING)) {
            has_nulls = true;
            continue;
        }
        nh_slice text;
        NH_TRY(unescape(arena, nh_slice_of(spelt), &text, err));
        if (!parse_value(text, zone, out, row))
            return nh_fail(err, "INVALID_PARTITION_VALUE", "the value in the folder \"%s=%s\" is not of the type %s",
                           field.name, spelt, nh_type_label(field.type).text);
        nh_bit_set(out->validity, row);
    }
    if (!has_nulls)
        out->validity = NULL;
    return NH_OK;
}

/* The types that can hold a value, narrowest first. */
enum { AS_INT = 1, AS_BIGINT = 2, AS_DECIMAL = 4, AS_DOUBLE = 8, AS_DATE = 16, AS_TIMESTAMP = 32, AS_STRING = 64 };

static bool is_printed(nh_slice text, const char *printed, size_t size) {
    return nh_slice_compare(text, (nh_slice){printed, size}) == 0;
}

/* A value has a type only if that spells it the same way, so that 007, +1 and 1.10 lose nothing. */
static unsigned types_holding(nh_slice text) {
    const nh_int128 exact_in_double = INT64_C(1) << 53;
    char printed[NH_PRINT_BYTES];
    nh_int128 integer;
    double real;
    int32_t days;
    int64_t local;
    if (nh_parse_decimal(text, NH_MAX_PRECISION, 0, &integer) &&
        is_printed(text, printed, nh_print_decimal(integer, 0, printed)))
        return AS_STRING | AS_DECIMAL | (integer == (int32_t)integer ? AS_INT : 0) |
               (integer == (int64_t)integer ? AS_BIGINT : 0) |
               (integer >= -exact_in_double && integer <= exact_in_double ? AS_DOUBLE : 0);
    if (nh_parse_double(text, &real) && is_printed(text, printed, nh_print_double(real, printed)))
        return AS_STRING | AS_DOUBLE;
    if (nh_parse_date(text, &days) && is_printed(text, printed, nh_print_date(days, printed)))
        return AS_STRING | AS_DATE | AS_TIMESTAMP;
    if (nh_parse_timestamp_ntz(text, &local) && is_printed(text, printed, nh_print_timestamp(local, printed)))
        return AS_STRING | AS_TIMESTAMP;
    return nh_utf8_valid(text) ? AS_STRING : 0;
}

/* `values` has one for each file, `stride` apart. */
static nh_status infer_type(nh_arena *arena, const char *const *values, size_t stride, size_t count,
                            const nh_type **out, nh_error *err) {
    static const nh_kind kinds[] = {NH_INT32, NH_INT64, NH_DECIMAL, NH_DOUBLE, NH_DATE, NH_TIMESTAMP, NH_STRING};
    unsigned types = UINT_MAX;
    size_t digits = 0;
    for (size_t i = 0; i < count; i++) {
        nh_slice text;
        if (!values[i * stride])
            continue;
        NH_TRY(unescape(arena, nh_slice_of(values[i * stride]), &text, err));
        types &= types_holding(text);
        digits = nh_max(digits, text.size - (text.data[0] == '-'));
    }
    nh_kind kind = types == UINT_MAX ? NH_STRING : types == 0 ? NH_BINARY : kinds[__builtin_ctz(types)];
    *out = kind == NH_DECIMAL ? nh_type_decimal((int)digits, 0) : nh_type_of(kind);
    return NH_OK;
}

/* The keys and values in one path. */
typedef struct {
    nh_field fields[NH_MAX_FOLDER_KEYS];
    nh_slice values[NH_MAX_FOLDER_KEYS];
    size_t count;
} path_keys;

static nh_status split_keys(nh_arena *scratch, const char *path, size_t start, path_keys *out, nh_error *err) {
    out->count = 0;
    for (const char *at = path + start, *slash; (slash = strchr(at, '/')); at = slash + 1) {
        nh_slice name = {at, (size_t)(slash - at)};
        if (!nh_is_key_folder(name))
            continue;
        if (out->count == NH_MAX_FOLDER_KEYS)
            return nh_fail(err, "LIMIT_EXCEEDED", "there are more than %d keys in \"%s\"", NH_MAX_FOLDER_KEYS, path);
        NH_TRY(nh_key_of_folder(scratch, name, &out->fields[out->count].name, err));
        const char *value = strchr(at, '=') + 1;
        out->values[out->count++] = (nh_slice){value, (size_t)(slash - value)};
    }
    return NH_OK;
}

static bool have_same_keys(const path_keys *a, const path_keys *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = nh_names_equal(a->fields[i].name, b->fields[i].name);
    return same;
}

typedef struct {
    nh_arena *arena, scratch;
    const nh_file *files;
    const size_t *starts;
    size_t count;
    path_keys first;
    const char **values;
} key_search;

static nh_status collect_values(key_search *self, nh_error *err) {
    NH_NEW(self->arena, self->values, self->count * self->first.count, err);
    const char **value = self->values;
    nh_arena_mark mark = nh_arena_here(&self->scratch);
    for (size_t i = 0; i < self->count; i++) {
        path_keys own;
        NH_TRY(split_keys(&self->scratch, self->files[i].path, self->starts[i], &own, err));
        if (!have_same_keys(&own, &self->first))
            return nh_fail(err, "CONFLICTING_PARTITION_COLUMN_NAMES",
                           "\"%s\" and \"%s\" are not in key=value folders of the same keys; read them apart, or set "
                           "recursiveFileLookup to read them without the keys",
                           self->files[0].path, self->files[i].path);
        for (const nh_slice *text = own.values; text < own.values + own.count; text++, value++)
            if (!spells_null(*text))
                NH_TRY(nh_check_allocated(*value = nh_arena_text(self->arena, text->data, text->size), err));
        nh_arena_rewind(&self->scratch, mark);
    }
    return NH_OK;
}

static nh_status type_key(key_search *self, size_t key, const nh_type *given, nh_error *err) {
    nh_field *field = &self->first.fields[key];
    for (size_t i = 0; i < key; i++)
        if (nh_names_equal(self->first.fields[i].name, field->name))
            return nh_fail(err, "COLUMN_ALREADY_EXISTS", "\"%s\" has the key \"%s\" twice", self->files[0].path,
                           field->name);
    size_t position = given ? nh_find_field_named(given, field->name) : 0;
    if (!given || position == given->field_count)
        return infer_type(&self->scratch, self->values + key, self->first.count, self->count, &field->type, err);
    *field = given->fields[position];
    return nh_check_key_type(*field, err);
}

static nh_status find_keys(key_search *self, const nh_type *given, nh_folder_keys *out, nh_error *err) {
    NH_TRY(split_keys(&self->scratch, self->files[0].path, self->starts[0], &self->first, err));
    NH_TRY(collect_values(self, err));
    if (self->first.count == 0)
        return NH_OK;
    for (size_t key = 0; key < self->first.count; key++)
        NH_TRY(type_key(self, key, given, err));
    out->values = self->values;
    NH_TRY(nh_type_struct(self->first.fields, self->first.count, &out->schema, err));
    /* Whether a value that does not fit is noticed must not depend on the filters. */
    for (size_t key = 0; given && key < self->first.count; key++)
        NH_TRY(nh_key_values(&self->scratch, *out, key, 0, self->count, NULL, &(nh_vector){0}, err));
    return NH_OK;
}

nh_status nh_find_folder_keys(nh_arena *arena, const nh_file *files, const size_t *starts, size_t count,
                              const nh_type *given, nh_folder_keys *out, nh_error *err) {
    key_search self = {
        .arena = arena, .scratch = nh_arena_empty(arena->budget), .files = files, .starts = starts, .count = count};
    *out = (nh_folder_keys){0};
    nh_status status = count > 0 ? find_keys(&self, given, out, err) : NH_OK;
    nh_arena_free(&self.scratch);
    return status;
}
