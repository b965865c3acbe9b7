/* json_write.c: see json_write.h. The leaves of a column are printed a vector at a time, and then strung together row
 * by row. */
#include "data/json_write.h"
#include "base/base64.h"
#include "data/parse.h"
#include "data/print.h"
#include <math.h>

#define EVERY_BYTE UINT64_C(0x0101010101010101)

typedef void put_function(nh_bytes *out, const nh_json_column *column, size_t row);

struct nh_json_column {
    put_function *put;
    nh_vector vector; /* Of strings, for a leaf. */
    nh_slice label;   /* What precedes it in an object: ,"name": */
    nh_json_column *children;
    size_t child_count;
    bool omits_nulls;
};

static NH_ALWAYS_INLINE void put(nh_bytes *out, const char *text, size_t size) {
    char *room = nh_bytes_reserve(out, size);
    if (room) {
        memcpy(room, text, size);
        out->size += size;
    }
}

/* For text that is followed by padding, so that most of it takes one move of a fixed size. */
static NH_ALWAYS_INLINE void put_padded(nh_bytes *out, nh_slice text, bool in_quotes) {
    enum { MOVE_BYTES = 16 };
    char *room = nh_bytes_reserve(out, text.size + MOVE_BYTES + 2);
    if (!room)
        return;
    out->size += text.size + (in_quotes ? 2 : 0);
    if (in_quotes)
        *room++ = '"';
    memcpy(room, text.data, MOVE_BYTES);
    if (text.size > MOVE_BYTES)
        memcpy(room, text.data, text.size);
    if (in_quotes)
        room[text.size] = '"';
}

/* The top bit of the first byte that is less than `limit` is set, and none before it. */
static NH_ALWAYS_INLINE uint64_t bytes_below(uint64_t word, uint8_t limit) {
    return (word - EVERY_BYTE * limit) & ~word & EVERY_BYTE * 0x80;
}

static NH_ALWAYS_INLINE bool needs_escapes(nh_slice padded) {
    for (size_t i = 0; i < padded.size; i += sizeof(uint64_t)) {
        uint64_t word = nh_load64(padded.data + i);
        uint64_t special =
            bytes_below(word, ' ') | bytes_below(word ^ EVERY_BYTE * '"', 1) | bytes_below(word ^ EVERY_BYTE * '\\', 1);
        if (special)
            return i + (size_t)__builtin_ctzll(special) / 8 < padded.size;
    }
    return false;
}

void nh_json_put_quoted(nh_bytes *out, nh_slice text) {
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
            nh_bytes_printf(out, "\\u%04X", byte);
    }
    put(out, text.data + start, text.size - start);
    put(out, "\"", 1);
}

static nh_slice text_at(const nh_json_column *column, size_t row) {
    return nh_string_slice((const nh_string *)column->vector.values + row);
}

void nh_json_put_row(nh_bytes *out, const nh_json_column *column, size_t row) {
    if (nh_valid(column->vector.validity, row))
        column->put(out, column, row);
    else
        put(out, "null", 4);
}

static void put_string(nh_bytes *out, const nh_json_column *column, size_t row) {
    nh_slice text = text_at(column, row);
    if (needs_escapes(text))
        nh_json_put_quoted(out, text);
    else
        put_padded(out, text, true);
}

static void put_bare(nh_bytes *out, const nh_json_column *column, size_t row) {
    put_padded(out, text_at(column, row), false);
}

/* JSON has no number for NaN or Infinity. */
static void put_float(nh_bytes *out, const nh_json_column *column, size_t row) {
    nh_slice text = text_at(column, row);
    (text.data[text.size - 1] > '9' ? put_string : put_bare)(out, column, row);
}

/* As in Java, a decimal with six or more zeros before its first digit has an exponent. */
static void put_decimal(nh_bytes *out, const nh_json_column *column, size_t row) {
    static const char tiny[] = "0.000000";
    nh_slice text = text_at(column, row);
    size_t sign = text.data[0] == '-', first = sign + sizeof tiny - 1;
    if (text.size <= first || memcmp(text.data + sign, tiny, sizeof tiny - 1) != 0) {
        put(out, text.data, text.size);
        return;
    }
    while (first + 1 < text.size && text.data[first] == '0')
        first++;
    int rest = (int)(text.size - first - 1);
    nh_bytes_printf(out, "%s%c%s%.*sE-%zu", sign ? "-" : "", text.data[first], rest > 0 ? "." : "", rest,
                    text.data + first + 1, first - sign - 1);
}

static void put_base64(nh_bytes *out, const nh_json_column *column, size_t row) {
    nh_slice bytes = text_at(column, row);
    put(out, "\"", 1);
    char *room = nh_bytes_reserve(out, nh_base64_size(bytes.size));
    if (room)
        out->size += nh_base64_encode(bytes, room);
    put(out, "\"", 1);
}

static void put_struct(nh_bytes *out, const nh_json_column *column, size_t row) {
    size_t is_first = 1;
    put(out, "{", 1);
    for (size_t i = 0; i < column->child_count; i++) {
        const nh_json_column *field = &column->children[i];
        if (column->omits_nulls && !nh_valid(field->vector.validity, row))
            continue;
        put_padded(out, (nh_slice){field->label.data + is_first, field->label.size - is_first}, false);
        nh_json_put_row(out, field, row);
        is_first = 0;
    }
    put(out, "}", 1);
}

/* A list, or a map, whose keys are the first of two children. */
static void put_collection(nh_bytes *out, const nh_json_column *column, size_t row) {
    nh_span span = ((const nh_span *)column->vector.values)[row];
    bool is_map = column->child_count == 2;
    put(out, is_map ? "{" : "[", 1);
    for (size_t i = span.offset; i < (size_t)span.offset + span.length; i++) {
        put(out, ",", i > span.offset);
        if (is_map) {
            nh_json_put_row(out, column->children, i);
            put(out, ":", 1);
        }
        nh_json_put_row(out, &column->children[is_map], i);
    }
    put(out, is_map ? "}" : "]", 1);
}

static put_function *put_function_for(const nh_type *type) {
    switch (type->kind) {
    case NH_FLOAT:
    case NH_DOUBLE: return put_float;
    case NH_DECIMAL: return put_decimal;
    case NH_BINARY: return put_base64;
    case NH_STRUCT: return put_struct;
    case NH_LIST:
    case NH_MAP: return put_collection;
    default: return type->kind == NH_BOOLEAN || nh_type_is_numeric(type) ? put_bare : put_string;
    }
}

static nh_status make_label(nh_arena *arena, const char *name, nh_slice *out, nh_error *err) {
    nh_bytes label = {0};
    put(&label, ",", 1);
    nh_json_put_quoted(&label, nh_slice_of(name));
    put(&label, ":", 1);
    out->size = label.size;
    return nh_bytes_finish(&label, arena, &out->data, err);
}

/* `out` says already whether it omits nulls. */
static nh_status prepare(nh_arena *arena, const nh_text_style *style, const nh_vector *vector, bool as_key,
                         nh_json_column *out, nh_error *err) {
    const nh_type *type = vector->type;
    out->put = as_key && type->kind != NH_BINARY ? put_string : put_function_for(type);
    out->vector = *vector;
    if (type->layout == NH_LAYOUT_STRING)
        return NH_OK;
    if (as_key || !nh_type_is_nested(type))
        return nh_print_styled(arena, style, vector, &out->vector, err);
    out->child_count = type->field_count;
    NH_NEW(arena, out->children, out->child_count, err);
    for (size_t i = 0; i < out->child_count; i++) {
        out->children[i].omits_nulls = out->omits_nulls;
        NH_TRY(prepare(arena, style, &vector->children[i], type->kind == NH_MAP && i == 0, &out->children[i], err));
        NH_TRY(make_label(arena, type->fields[i].name, &out->children[i].label, err));
    }
    return NH_OK;
}

nh_status nh_json_prepare(nh_arena *arena, const nh_text_style *style, bool omits_nulls, const nh_vector *values,
                          const nh_json_column **out, nh_error *err) {
    nh_json_column *column;
    NH_NEW(arena, column, 1, err);
    column->omits_nulls = omits_nulls;
    *out = column;
    return prepare(arena, style, values, false, column, err);
}

/* Members start lines, and the elements of an array stay on one. */
void nh_json_put_indented(nh_bytes *out, nh_slice compact) {
    bool is_object[NH_MAX_TYPE_DEPTH + 2] = {false}, in_string = false;
    int depth = 0, indent = 0;
    for (const char *at = compact.data; at < compact.data + compact.size; at++) {
        in_string ^= *at == '"';
        if (in_string || !strchr("{}[],:", *at)) {
            put(out, at, 1 + (*at == '\\'));
            at += *at == '\\';
            continue;
        }
        bool opens = *at == '{' || *at == '[', closes = *at == '}' || *at == ']';
        if (opens)
            is_object[++depth] = *at == '{';
        indent += 2 * ((*at == '{') - (*at == '}'));
        bool is_empty = opens && (at[1] == '}' || at[1] == ']');
        bool breaks = is_object[depth] && *at != ':' && !(closes && at[-1] == '{');
        put(out, " ", *at == ':');
        put(out, at, !closes);
        if (!is_empty)
            nh_bytes_printf(out, "%s%*s", breaks ? "\n" : " ", breaks ? indent : 0, "");
        put(out, at, closes);
        depth -= closes;
    }
}

/* Tokens. */

static void put_string_token(nh_bytes *out, const nh_json_token *token) {
    if (!token->has_escapes) {
        nh_json_put_quoted(out, (nh_slice){token->text, token->size});
        return;
    }
    char *text = nh_allocate(out->budget, token->size);
    out->failed |= !text;
    if (text)
        nh_json_put_quoted(out, (nh_slice){text, nh_json_unescape(token, text)});
    nh_free(text);
}

static void put_real_token(nh_bytes *out, const nh_json_token *token) {
    double value = 0;
    char text[NH_PRINT_BYTES];
    nh_parse_double((nh_slice){token->text, token->size}, &value);
    size_t size = nh_print_double(value, text);
    if (isfinite(value))
        put(out, text, size);
    else
        nh_json_put_quoted(out, (nh_slice){text, size});
}

static void put_container_token(nh_bytes *out, const nh_json_tape *tape, uint32_t token) {
    bool is_object = tape->tokens[token].kind == NH_JSON_OBJECT;
    put(out, is_object ? "{" : "[", 1);
    for (uint32_t i = 0, item = token + 1; item < tape->tokens[token].end; i++, item = tape->tokens[item].end) {
        put(out, is_object && i % 2 ? ":" : ",", i > 0);
        nh_json_put_token(out, tape, item);
    }
    put(out, is_object ? "}" : "]", 1);
}

void nh_json_put_token(nh_bytes *out, const nh_json_tape *tape, uint32_t token) {
    const nh_json_token *value = &tape->tokens[token];
    switch (value->kind) {
    case NH_JSON_STRING: put_string_token(out, value); break;
    case NH_JSON_REAL: put_real_token(out, value); break;
    case NH_JSON_ARRAY:
    case NH_JSON_OBJECT: put_container_token(out, tape, token); break;
    default: put(out, value->text, value->size);
    }
}
