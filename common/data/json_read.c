/* json_read.c: turns the values on a tape into vectors. */
#include "data/json_read.h"
#include "base/base64.h"
#include "base/map.h"
#include "data/calendar.h"
#include "data/json_write.h"
#include "data/parse.h"

nh_status nh_json_check_type(const nh_type *type, nh_error *err) {
    if (type->kind == NH_MAP && type->fields[0].type->kind != NH_STRING)
        return nh_fail(err, "DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", "the keys of JSON are strings, so not %s",
                       nh_type_label(type).text);
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(nh_json_check_type(type->fields[i].type, err));
    if (nh_type_is_nested(type) || nh_is_parsable(type))
        return NH_OK;
    return nh_fail(err, "UNSUPPORTED_DATATYPE", "JSON cannot be read as %s", nh_type_label(type).text);
}

/* A bit for each kind of token whose text is parsed for the type. */
static unsigned accepted_kinds(const nh_type *type) {
    if (type->kind == NH_BOOLEAN || nh_type_is_integer(type))
        return 1U << (type->kind == NH_BOOLEAN ? NH_JSON_BOOLEAN : NH_JSON_INTEGER);
    if (type->kind == NH_STRING)
        return 1U << NH_JSON_STRING | 1U << NH_JSON_INTEGER | 1U << NH_JSON_BOOLEAN;
    return 1U << NH_JSON_STRING | (nh_type_is_numeric(type) ? 1U << NH_JSON_INTEGER | 1U << NH_JSON_REAL : 0);
}

static nh_status copy_as_text(const nh_json_source *source, uint32_t token, nh_slice *out, nh_error *err) {
    const nh_json_token *value = &source->tape->tokens[token];
    if (source->keeps_spelling) {
        *out = (nh_slice){value->text, value->kind >= NH_JSON_ARRAY ? value->text_size : value->size};
        return NH_OK;
    }
    nh_bytes text = {.budget = source->arena->budget};
    nh_json_put_token(&text, source->tape, token);
    out->size = text.size;
    NH_TRY(nh_bytes_finish(&text, source->arena, &out->data, err));
    return nh_check_string_size(out->size, err);
}

/* For strings that stand for another type. Leaves no data if the text cannot be one. */
static nh_status prepare_quoted(nh_arena *arena, nh_kind kind, nh_slice *text, nh_error *err) {
    if (kind == NH_BINARY) {
        char *bytes;
        NH_TAKE(arena, bytes, text->size, err);
        text->data = nh_base64_decode(*text, true, bytes, &text->size) ? bytes : NULL;
    } else if (kind == NH_DECIMAL) {
        char *digits;
        size_t size = 0;
        NH_TAKE(arena, digits, text->size, err);
        for (size_t i = 0; i < text->size; i++) {
            digits[size] = text->data[i];
            size += text->data[i] != ',';
        }
        *text = (nh_slice){digits, size};
    } else if ((kind == NH_FLOAT || kind == NH_DOUBLE) && (text->size == 0 || text->data[text->size - 1] <= '9')) {
        text->data = NULL; /* Only NaN and the infinities may be in quotes. */
    }
    return NH_OK;
}

static void read_seconds(const nh_json_tape *tape, const uint32_t *tokens, nh_vector *out) {
    for (size_t row = 0; row < out->count; row++) {
        if (!nh_json_is(tape, tokens[row], NH_JSON_INTEGER))
            continue;
        const nh_json_token *token = &tape->tokens[tokens[row]];
        int64_t seconds;
        if (nh_parse_int64((nh_slice){token->text, token->size}, &seconds) &&
            !__builtin_mul_overflow(seconds, NH_MICROS_PER_SECOND, (int64_t *)out->values + row))
            nh_bit_set(out->validity, row);
    }
}

static nh_status convert_scalars(const nh_json_source *source, const uint32_t *tokens, size_t count,
                                 const nh_type *type, nh_vector *out, nh_error *err) {
    unsigned accepted = accepted_kinds(type);
    nh_slice *texts;
    NH_NEW(source->arena, texts, count, err);
    for (size_t row = 0; row < count; row++) {
        if (tokens[row] == NH_JSON_ABSENT)
            continue;
        const nh_json_token *token = &source->tape->tokens[tokens[row]];
        if (accepted >> token->kind & 1)
            NH_TRY(nh_json_text(source->arena, token, &texts[row], err));
        else if (type->kind == NH_STRING && token->kind != NH_JSON_NULL)
            NH_TRY(copy_as_text(source, tokens[row], &texts[row], err));
        if (type->kind != NH_STRING && token->kind == NH_JSON_STRING)
            NH_TRY(prepare_quoted(source->arena, type->kind, &texts[row], err));
    }
    NH_TRY(nh_parse_styled(source->arena, source->style, texts, count, type, out, err));
    if (type->kind == NH_TIMESTAMP)
        read_seconds(source->tape, tokens, out);
    return NH_OK;
}

/* Finds the field of a key. Objects tend to repeat one order, so the field after the last one is tried first. */
typedef struct {
    nh_slice *names;
    size_t count;
    nh_map by_hash; /* To the name. */
} field_index;

static nh_status index_fields(nh_arena *arena, const nh_type *type, field_index *out, nh_error *err) {
    *out = (field_index){.count = type->field_count};
    NH_TAKE(arena, out->names, out->count, err);
    for (size_t i = 0; i < out->count; i++) {
        nh_slice name = out->names[i] = nh_slice_of(type->fields[i].name);
        uint64_t place;
        nh_json_find_named(&out->by_hash, name, &place);
        NH_TRY(nh_map_put(arena, &out->by_hash, place, &out->names[i], err));
    }
    return NH_OK;
}

static size_t find_field(const field_index *index, nh_slice key, size_t guess) {
    if (guess < index->count && nh_json_same_text(index->names[guess], key))
        return guess;
    const nh_slice *name = nh_json_find_named(&index->by_hash, key, &(uint64_t){0});
    return name ? (size_t)(name - index->names) : index->count;
}

/* Lists the token of each field in each row, field after field. */
static nh_status deal_members(const nh_json_source *source, const uint32_t *tokens, nh_vector *structs, uint32_t **out,
                              nh_error *err) {
    const nh_json_token *tape = source->tape->tokens;
    field_index index;
    NH_TRY(index_fields(source->arena, structs->type, &index, err));
    if (source->most_cells && index.count * structs->count > source->most_cells)
        return nh_fail(err, "LIMIT_EXCEEDED",
                       "%zu objects of %zu fields each are over the limit of %zu values; give a schema that has fewer "
                       "fields there, or a map",
                       structs->count, index.count, source->most_cells);
    NH_TAKE(source->arena, *out, index.count * structs->count, err);
    memset(*out, 0xff, index.count * structs->count * sizeof **out);
    for (size_t row = 0; row < structs->count; row++) {
        if (!nh_json_is(source->tape, tokens[row], NH_JSON_OBJECT))
            continue;
        nh_bit_set(structs->validity, row);
        for (size_t key = tokens[row] + 1, guess = 0; key < tape[tokens[row]].end; key = tape[key + 1].end) {
            nh_slice name;
            NH_TRY(nh_json_text(source->arena, &tape[key], &name, err));
            size_t field = find_field(&index, name, guess);
            if (field < index.count) {
                (*out)[field * structs->count + row] = (uint32_t)key + 1;
                guess = field + 1;
            }
        }
    }
    return NH_OK;
}

static nh_status convert_structs(const nh_json_source *source, const uint32_t *tokens, nh_vector *out, uint8_t *fits,
                                 nh_error *err) {
    uint32_t *members;
    uint8_t *field_fits;
    NH_TRY(deal_members(source, tokens, out, &members, err));
    NH_TAKE(source->arena, field_fits, out->count, err);
    for (size_t field = 0; field < out->type->field_count; field++) {
        NH_TRY(nh_json_convert(source, members + field * out->count, out->count, out->type->fields[field].type,
                               &out->children[field], field_fits, err));
        for (size_t row = 0; row < out->count; row++)
            fits[row] |= field_fits[row] != NH_JSON_FITS;
    }
    return NH_OK;
}

/* Lists the tokens of one child: the elements, the keys or the values. */
static void list_items(const nh_json_token *tape, const uint32_t *tokens, const nh_vector *collections, size_t child,
                       uint32_t *items) {
    size_t value_offset = collections->type->kind == NH_MAP;
    for (size_t row = 0; row < collections->count; row++) {
        uint32_t length = ((const nh_span *)collections->values)[row].length;
        for (uint32_t i = 0, item = tokens[row] + 1; i < length; i++, item = tape[item + value_offset].end)
            *items++ = item + (uint32_t)child;
    }
}

/* One element that does not fit at all spoils its array or map. */
static nh_status convert_collections(const nh_json_source *source, const uint32_t *tokens, nh_vector *out,
                                     uint8_t *fits, nh_error *err) {
    nh_span *spans = out->values;
    uint32_t total = 0, *items;
    for (size_t row = 0; row < out->count; row++) {
        bool is_one = nh_json_is(source->tape, tokens[row], out->type->kind == NH_MAP ? NH_JSON_OBJECT : NH_JSON_ARRAY);
        spans[row] = (nh_span){total, is_one ? source->tape->tokens[tokens[row]].size : 0};
        total += spans[row].length;
        out->validity[row / 64] |= (uint64_t)is_one << row % 64;
    }
    uint8_t *item_fits;
    NH_TAKE(source->arena, items, total, err);
    NH_NEW(source->arena, item_fits, total, err);
    for (size_t child = 0; child < out->type->field_count; child++) {
        list_items(source->tape->tokens, tokens, out, child, items);
        NH_TRY(nh_json_convert(source, items, total, out->type->fields[child].type, &out->children[child], item_fits,
                               err));
    }
    for (size_t row = 0; row < out->count; row++) {
        for (uint32_t i = 0; i < spans[row].length; i++)
            fits[row] = nh_max(fits[row], item_fits[spans[row].offset + i]);
        if (fits[row] == NH_JSON_MISFIT)
            nh_bit_clear(out->validity, row);
    }
    return NH_OK;
}

static nh_status convert_nested(const nh_json_source *source, const uint32_t *tokens, size_t count, const nh_type *type,
                                nh_vector *out, uint8_t *fits, nh_error *err) {
    *out = (nh_vector){
        .type = type, .count = count, .values = nh_arena_take_array(source->arena, count, type->width, false)};
    NH_TRY(nh_check_allocated(out->values, err));
    NH_NEW(source->arena, out->validity, nh_bitmap_words(count), err);
    NH_TAKE(source->arena, out->children, type->field_count, err);
    return (type->kind == NH_STRUCT ? convert_structs : convert_collections)(source, tokens, out, fits, err);
}

nh_status nh_json_convert(const nh_json_source *source, const uint32_t *tokens, size_t count, const nh_type *type,
                          nh_vector *out, uint8_t *fits, nh_error *err) {
    memset(fits, NH_JSON_FITS, count);
    NH_TRY(nh_type_is_nested(type) ? convert_nested(source, tokens, count, type, out, fits, err)
                                   : convert_scalars(source, tokens, count, type, out, err));
    bool has_nulls = false;
    for (size_t row = 0; row < count; row++) {
        if (nh_bit(out->validity, row))
            continue;
        has_nulls = true;
        if (tokens[row] != NH_JSON_ABSENT && !nh_json_is(source->tape, tokens[row], NH_JSON_NULL))
            fits[row] = NH_JSON_MISFIT;
    }
    out->validity = has_nulls ? out->validity : NULL;
    return NH_OK;
}
