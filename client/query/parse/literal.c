/* literal.c: numbers, strings and typed literals, with the types that Spark gives them. */
#include "data/decimal.h"
#include "data/parse.h"
#include "query/parse/grammar.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Room for one value of any numeric type. */
typedef union {
    nh_int128 exact;
    double as_double;
    float as_float;
} number;

static bool read_integer(nh_slice text, const nh_type *type, number *out) {
    int64_t value;
    if (!nh_parse_int64(text, &value))
        return false;
    nh_int_store(type->layout, out, 0, value);
    return nh_int_load(type->layout, out, 0) == value;
}

/* The narrowest decimal type that keeps every written digit, or NULL. */
static const nh_type *read_decimal(nh_slice text, number *out) {
    int64_t digits = 0, scale = 0, exponent = 0;
    size_t at = 0;
    for (bool in_fraction = false; at < text.size && tolower(text.data[at]) != 'e'; at++) {
        char c = text.data[at];
        digits += isdigit(c) && (digits > 0 || c != '0');
        scale += in_fraction;
        in_fraction |= c == '.';
    }
    if (at < text.size && !nh_parse_int64((nh_slice){text.data + at + 1, text.size - at - 1}, &exponent))
        return NULL;
    if (exponent < INT32_MIN || exponent > INT32_MAX)
        return NULL;
    scale -= exponent;
    int64_t precision = scale < 0 ? digits - scale : (int64_t)nh_max(nh_max(digits, scale), 1);
    scale = scale < 0 ? 0 : scale;
    nh_int128 value;
    if (precision > NH_MAX_PRECISION || !nh_parse_decimal(text, (int)precision, (int)scale, &value))
        return NULL;
    const nh_type *type = nh_type_decimal((int)precision, (int)scale);
    nh_decimal_store(type->layout, out, 0, value);
    return type;
}

static bool read_number(nh_slice text, nh_kind kind, number *value, const nh_type **type) {
    *type = kind == NH_DECIMAL ? read_decimal(text, value) : nh_type_of(kind);
    switch (kind) {
    case NH_DECIMAL: return *type != NULL;
    case NH_DOUBLE: return nh_parse_double(text, &value->as_double) && isfinite(value->as_double);
    case NH_FLOAT: return nh_parse_float(text, &value->as_float) && isfinite(value->as_float);
    default: return read_integer(text, *type, value);
    }
}

/* Cuts the suffix off, and gives the kind that the spelling asks for, or NH_NULL if it is no number. */
static nh_kind number_kind(nh_slice *text) {
    static const struct {
        const char *suffix;
        nh_kind kind;
    } suffixes[] = {{"y", NH_INT8},  {"s", NH_INT16},  {"l", NH_INT64},
                    {"f", NH_FLOAT}, {"d", NH_DOUBLE}, {"bd", NH_DECIMAL}};
    text->size = strspn(text->data, "0123456789.eE+-");
    bool has_exponent = strcspn(text->data, "eE") < text->size, is_whole = !has_exponent && !strchr(text->data, '.');
    const char *suffix = text->data + text->size;
    number ignored;
    if (!nh_parse_double(*text, &ignored.as_double))
        return NH_NULL;
    for (size_t i = 0; i < NH_COUNT_OF(suffixes); i++)
        if (strcasecmp(suffix, suffixes[i].suffix) == 0 && (is_whole || suffixes[i].kind > NH_INT64))
            return suffixes[i].kind;
    if (*suffix)
        return NH_NULL;
    if (!is_whole)
        return has_exponent ? NH_DOUBLE : NH_DECIMAL;
    if (read_integer(*text, nh_type_of(NH_INT32), &ignored))
        return NH_INT32;
    return read_integer(*text, nh_type_of(NH_INT64), &ignored) ? NH_INT64 : NH_DECIMAL;
}

static nh_status parse_number(nh_parser *p, nh_vector *out) {
    nh_place place = nh_here(p);
    const char *sign = nh_accept(p, "-") ? "-" : "";
    nh_slice text = {nh_arena_printf(&p->scratch, "%s%.*s", sign, (int)p->token->text.size, p->token->text.data), 0};
    NH_TRY(nh_check_allocated(text.data, p->err));
    nh_kind kind = number_kind(&text);
    if (kind == NH_NULL)
        return nh_fail_syntax(p, "a number");
    p->token++;
    number value;
    const nh_type *type;
    if (read_number(text, kind, &value, &type))
        return nh_vector_scalar(&p->scratch, type, &value, out, p->err);
    if (kind == NH_DECIMAL)
        return nh_fail_at(p->err, place, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                          "this number has more than %d digits", NH_MAX_PRECISION);
    return nh_fail_at(p->err, place, "INVALID_NUMERIC_LITERAL_RANGE", "this number does not fit a %s",
                      nh_type_label(type).text);
}

static nh_status parse_binary(nh_parser *p, nh_place place, nh_vector *out) {
    nh_slice hex;
    NH_TRY(nh_parse_string(p, &hex));
    char *bytes;
    size_t size = (hex.size + 1) / 2;
    NH_NEW(&p->scratch, bytes, size, p->err);
    for (size_t i = 0; i < hex.size; i++) {
        if (!isxdigit((unsigned char)hex.data[i]))
            return nh_fail_at(p->err, place, "INVALID_TYPED_LITERAL", "a binary literal takes hexadecimal digits");
        char *byte = &bytes[(i + hex.size % 2) / 2];
        *byte = (char)(*byte * 16 + strtol((char[]){hex.data[i], '\0'}, NULL, 16));
    }
    return nh_vector_text(&p->scratch, NH_BINARY, (nh_slice){bytes, size}, out, p->err);
}

/* The binder reads the text, because a timestamp depends on the session's time zone. */
static nh_status parse_typed(nh_parser *p, nh_term *draft) {
    nh_slice text;
    draft->kind = NH_TERM_TYPED;
    NH_TRY(nh_parse_type(p, &draft->type));
    NH_TRY(nh_parse_string(p, &text));
    draft->name = text.data;
    if (strlen(text.data) < text.size)
        return nh_fail_at(p->err, draft->place, "INVALID_TYPED_LITERAL", "this literal holds a NUL character");
    return NH_OK;
}

static nh_status parse_draft(nh_parser *p, nh_term *draft) {
    if (p->token->kind == NH_TOKEN_NUMBER || nh_at(p, "-"))
        return parse_number(p, &draft->literal);
    if (p->token->kind == NH_TOKEN_STRING) {
        nh_slice text;
        NH_TRY(nh_parse_string(p, &text));
        return nh_vector_text(&p->scratch, NH_STRING, text, &draft->literal, p->err);
    }
    if (nh_accept(p, "null"))
        return nh_vector_null(&p->scratch, nh_type_of(NH_NULL), &draft->literal, p->err);
    int8_t truth = nh_accept(p, "true");
    if (truth || nh_accept(p, "false"))
        return nh_vector_scalar(&p->scratch, nh_type_of(NH_BOOLEAN), &truth, &draft->literal, p->err);
    return nh_accept(p, "x") ? parse_binary(p, draft->place, &draft->literal) : parse_typed(p, draft);
}

bool nh_at_literal(const nh_parser *p) {
    const nh_token *token = p->token;
    return token->kind == NH_TOKEN_NUMBER || token->kind == NH_TOKEN_STRING ||
           (nh_at(p, "-") && token[1].kind == NH_TOKEN_NUMBER) || nh_token_is_one_of(token, "null true false") ||
           (token[1].kind == NH_TOKEN_STRING &&
            nh_token_is_one_of(token, "x date timestamp timestamp_ltz timestamp_ntz"));
}

nh_status nh_parse_literal(nh_parser *p, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_LITERAL, .place = nh_here(p)};
    NH_TRY(parse_draft(p, &draft));
    return nh_term_make(p->arena, &draft, out, p->err);
}

nh_status nh_make_string(nh_parser *p, nh_place place, nh_slice text, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_LITERAL, .place = place};
    NH_TRY(nh_vector_text(&p->scratch, NH_STRING, text, &draft.literal, p->err));
    return nh_term_make(p->arena, &draft, out, p->err);
}
