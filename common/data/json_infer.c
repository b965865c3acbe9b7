/* json_infer.c: the type of the values on a tape. All that share a place in the type are looked at together. */
#include "data/json_read.h"
#include "data/parse.h"
#include <stdlib.h>

typedef struct {
    nh_slice name;
    uint32_t value;
} member;

static int compare_members(const void *a, const void *b) {
    return nh_slice_compare(((const member *)a)->name, ((const member *)b)->name);
}

/* Those of all the arrays or objects among the tokens. Elements have no names. */
static nh_status list_members(const nh_json_source *source, const uint32_t *tokens, size_t count, member **out,
                              size_t *total, nh_error *err) {
    const nh_json_token *tape = source->tape->tokens;
    for (size_t i = 0; i < count; i++) {
        bool has_keys = tape[tokens[i]].kind == NH_JSON_OBJECT;
        for (uint32_t item = tokens[i] + 1; item < tape[tokens[i]].end; item = tape[item + has_keys].end) {
            member next = {.value = item + has_keys};
            if (has_keys)
                NH_TRY(nh_json_text(source->arena, &tape[item], &next.name, err));
            NH_PUSH(source->arena, *out, *total, next, err);
        }
    }
    return NH_OK;
}

static nh_status infer_members(const nh_json_source *source, const member *members, size_t count, const nh_type **out,
                               nh_error *err) {
    uint32_t *values;
    NH_TAKE(source->arena, values, count, err);
    for (size_t i = 0; i < count; i++)
        values[i] = members[i].value;
    return nh_json_infer(source, values, count, out, err);
}

static nh_status infer_struct(const nh_json_source *source, member *members, size_t count, const nh_type **out,
                              nh_error *err) {
    nh_field *fields = NULL;
    size_t field_count = 0;
    if (count > 0)
        qsort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_members(&members[first], &members[end]) == 0)
            end++;
        nh_field field = {.name = nh_arena_text(source->arena, members[first].name.data, members[first].name.size)};
        NH_TRY(nh_check_allocated(field.name, err));
        NH_TRY(infer_members(source, members + first, end - first, &field.type, err));
        if (field.type)
            NH_PUSH(source->arena, fields, field_count, field, err);
    }
    *out = NULL;
    return field_count > 0 ? nh_type_struct(fields, field_count, out, err) : NH_OK;
}

static const nh_type *infer_integer(const nh_json_tape *tape, const uint32_t *tokens, size_t count) {
    enum { BIGINT_DIGITS = 20 };
    size_t longest = 0;
    bool has_bigint = false;
    for (size_t i = 0; i < count; i++) {
        const nh_json_token *token = &tape->tokens[tokens[i]];
        if (token->kind == NH_JSON_NULL)
            continue;
        if (nh_parse_int64((nh_slice){token->text, token->size}, &(int64_t){0}))
            has_bigint = true;
        else
            longest = nh_max(longest, token->size - (token->text[0] == '-'));
    }
    if (longest == 0 || longest > NH_MAX_PRECISION)
        return nh_type_of(longest == 0 ? NH_INT64 : NH_DOUBLE);
    return nh_type_decimal((int)nh_max(longest, has_bigint ? BIGINT_DIGITS : 0), 0);
}

nh_status nh_json_infer(const nh_json_source *source, const uint32_t *tokens, size_t count, const nh_type **out,
                        nh_error *err) {
    unsigned kinds = 0;
    for (size_t i = 0; i < count; i++)
        kinds |= 1U << source->tape->tokens[tokens[i]].kind;
    member *members = NULL;
    size_t total = 0;
    switch (kinds & ~(1U << NH_JSON_NULL)) {
    case 1U << NH_JSON_OBJECT:
        NH_TRY(list_members(source, tokens, count, &members, &total, err));
        return infer_struct(source, members, total, out, err);
    case 1U << NH_JSON_ARRAY:
        NH_TRY(list_members(source, tokens, count, &members, &total, err));
        NH_TRY(infer_members(source, members, total, out, err));
        return *out ? nh_type_list(*out, out, err) : NH_OK;
    case 1U << NH_JSON_BOOLEAN: *out = nh_type_of(NH_BOOLEAN); break;
    case 1U << NH_JSON_INTEGER: *out = infer_integer(source->tape, tokens, count); break;
    case 1U << NH_JSON_REAL:
    case 1U << NH_JSON_REAL | 1U << NH_JSON_INTEGER: *out = nh_type_of(NH_DOUBLE); break;
    default: *out = nh_type_of(NH_STRING);
    }
    return NH_OK;
}
