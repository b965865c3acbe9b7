/* convert.c: see convert.h. */
#include "formats/json/convert.h"
#include "data/parse.h"
#include "formats/csv/quick.h"

static NH_ALWAYS_INLINE bool convert_value(nh_kind kind, nh_arena *arena, const nh_json_token *token, void *values,
                                           size_t row) {
    nh_slice text = {token->text, token->size};
    if (kind == NH_INT64) {
        int64_t *value = (int64_t *)values + row;
        return token->kind == NH_JSON_INTEGER && (nh_quick_integer(text, value) || nh_parse_int64(text, value));
    }
    if (kind == NH_DOUBLE) {
        double *value = (double *)values + row;
        return (token->kind == NH_JSON_REAL || token->kind == NH_JSON_INTEGER) &&
               (nh_quick_double(text, '.', value) || (token->kind == NH_JSON_REAL && nh_parse_double(text, value)));
    }
    if (token->kind != NH_JSON_STRING)
        return false;
    if (NH_UNLIKELY(token->has_escapes)) {
        char *plain = nh_arena_take(arena, text.size);
        if (!plain)
            return false;
        text = (nh_slice){plain, nh_json_unescape(token, plain)};
    }
    ((nh_string *)values)[row] = nh_string_view(text.data, text.size);
    return true;
}

static NH_ALWAYS_INLINE nh_status convert_values(nh_kind kind, nh_arena *arena, const nh_json_token *tape,
                                                 const uint32_t *tokens, nh_vector *out, nh_error *err) {
    void *values = out->values;
    size_t width = kind == NH_STRING ? sizeof(nh_string) : sizeof(int64_t);
    for (size_t row = 0, count = out->count; row < count; row++) {
        if (tokens[row] == NH_JSON_ABSENT || tape[tokens[row]].kind == NH_JSON_NULL) {
            NH_TRY(out->validity ? NH_OK : nh_vector_own_validity(arena, out, err));
            nh_bit_clear(out->validity, row);
            memset((char *)values + row * width, 0, width);
        } else if (NH_UNLIKELY(!convert_value(kind, arena, &tape[tokens[row]], values, row))) {
            out->type = NULL;
            break;
        }
    }
    return NH_OK;
}

nh_status nh_json_convert_plain(nh_arena *arena, const nh_json_tape *tape, const uint32_t *tokens, size_t count,
                                const nh_type *type, nh_vector *out, nh_error *err) {
    out->type = NULL;
    if (type->kind != NH_INT64 && type->kind != NH_DOUBLE && type->kind != NH_STRING)
        return NH_OK;
    NH_TRY(nh_vector_new(arena, type, count, out, err));
    return type->kind == NH_INT64    ? convert_values(NH_INT64, arena, tape->tokens, tokens, out, err)
           : type->kind == NH_DOUBLE ? convert_values(NH_DOUBLE, arena, tape->tokens, tokens, out, err)
                                     : convert_values(NH_STRING, arena, tape->tokens, tokens, out, err);
}
