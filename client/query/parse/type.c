/* type.c: type names and DDL schemas. */
#include "data/parse.h"
#include "query/parse/grammar.h"

static nh_status parse_whole_number(nh_parser *p, int64_t *out) {
    if (p->token->kind != NH_TOKEN_NUMBER || !nh_parse_int64(p->token->text, out))
        return nh_fail_syntax(p, "a whole number");
    p->token++;
    return NH_OK;
}

/* The lexer may have read the bracket as the start of an operator such as >>. */
static nh_status expect_closing_angle(nh_parser *p) {
    nh_slice *text = &p->token->text;
    if (p->token->kind != NH_TOKEN_SYMBOL || text->size == 1 || text->data[0] != '>')
        return nh_expect(p, ">");
    text->data++;
    text->size--;
    return NH_OK;
}

static nh_status parse_decimal(nh_parser *p, nh_place place, const nh_type **out) {
    int64_t precision = 10, scale = 0;
    if (nh_accept(p, "(")) {
        NH_TRY(parse_whole_number(p, &precision));
        if (nh_accept(p, ","))
            NH_TRY(parse_whole_number(p, &scale));
        NH_TRY(nh_expect(p, ")"));
    }
    if (precision < 1 || precision > NH_MAX_PRECISION || scale > precision)
        return nh_fail_at(p->err, place, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                          "a decimal has 1 to %d digits, and a scale of at most that many", NH_MAX_PRECISION);
    *out = nh_type_decimal((int)precision, (int)scale);
    return NH_OK;
}

/* Outside a table's definition, Spark too ignores the length. */
static nh_status parse_varchar(nh_parser *p, NH_UNUSED nh_place place, const nh_type **out) {
    int64_t length;
    NH_TRY(nh_expect(p, "("));
    NH_TRY(parse_whole_number(p, &length));
    *out = nh_type_of(NH_STRING);
    return nh_expect(p, ")");
}

static nh_status parse_array(nh_parser *p, nh_place place, const nh_type **out) {
    const nh_type *element;
    NH_TRY(nh_expect(p, "<"));
    NH_TRY(nh_parse_type(p, &element));
    NH_TRY(expect_closing_angle(p));
    return nh_located(nh_type_list(element, out, p->err), place, p->err);
}

static nh_status parse_map(nh_parser *p, nh_place place, const nh_type **out) {
    const nh_type *key, *value;
    NH_TRY(nh_expect(p, "<"));
    NH_TRY(nh_parse_type(p, &key));
    NH_TRY(nh_expect(p, ","));
    NH_TRY(nh_parse_type(p, &value));
    NH_TRY(expect_closing_angle(p));
    return nh_located(nh_type_map(key, value, out, p->err), place, p->err);
}

static nh_status parse_struct(nh_parser *p, NH_UNUSED nh_place place, const nh_type **out) {
    if (nh_accept(p, "<>") || nh_accept_pair(p, "<", ">"))
        return nh_type_struct(NULL, 0, out, p->err);
    NH_TRY(nh_expect(p, "<"));
    NH_TRY(nh_parse_fields(p, out));
    return expect_closing_angle(p);
}

/* Every type is nullable and has no comment, so those two notes are passed over. */
static nh_status parse_field(nh_parser *p, nh_field *field) {
    nh_slice comment;
    NH_TRY(nh_parse_name(p, &field->name));
    nh_accept(p, ":");
    NH_TRY(nh_parse_type(p, &field->type));
    nh_accept_pair(p, "not", "null");
    return nh_accept(p, "comment") ? nh_parse_string(p, &comment) : NH_OK;
}

nh_status nh_parse_fields(nh_parser *p, const nh_type **out) {
    nh_place place = nh_here(p);
    nh_field *fields = NULL, field;
    size_t count = 0;
    do {
        NH_TRY(parse_field(p, &field));
        NH_PUSH(&p->scratch, fields, count, field, p->err);
    } while (nh_accept(p, ","));
    return nh_located(nh_type_struct(fields, count, out, p->err), place, p->err);
}

static const struct {
    const char *names;
    nh_kind kind;
    nh_status (*parse_rest)(nh_parser *p, nh_place place, const nh_type **out);
} types[] = {
    {"void", .kind = NH_NULL},
    {"boolean", .kind = NH_BOOLEAN},
    {"tinyint byte", .kind = NH_INT8},
    {"smallint short", .kind = NH_INT16},
    {"int integer", .kind = NH_INT32},
    {"bigint long", .kind = NH_INT64},
    {"float real", .kind = NH_FLOAT},
    {"double", .kind = NH_DOUBLE},
    {"string", .kind = NH_STRING},
    {"binary", .kind = NH_BINARY},
    {"date", .kind = NH_DATE},
    {"timestamp timestamp_ltz", .kind = NH_TIMESTAMP},
    {"timestamp_ntz", .kind = NH_TIMESTAMP_NTZ},
    {"decimal dec numeric", .parse_rest = parse_decimal},
    {"varchar char character", .parse_rest = parse_varchar},
    {"interval", .parse_rest = nh_parse_interval_type},
    {"array", .parse_rest = parse_array},
    {"map", .parse_rest = parse_map},
    {"struct", .parse_rest = parse_struct},
};

nh_status nh_parse_type(nh_parser *p, const nh_type **out) {
    nh_place place = nh_here(p);
    const nh_token *token = p->token;
    const char *name;
    if (!nh_token_is_name(token))
        return nh_fail_syntax(p, "a type");
    NH_TRY(nh_parse_name(p, &name));
    for (size_t i = 0; i < NH_COUNT_OF(types); i++) {
        if (!nh_token_is_one_of(token, types[i].names))
            continue;
        *out = nh_type_of(types[i].kind);
        NH_TRY(nh_descend(p));
        NH_TRY(types[i].parse_rest ? types[i].parse_rest(p, place, out) : NH_OK);
        p->nesting--;
        return NH_OK;
    }
    return nh_fail_at(p->err, place, "UNSUPPORTED_DATATYPE", "the type \"%s\" is not supported", name);
}
