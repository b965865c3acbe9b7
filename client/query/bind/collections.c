/* collections.c: the functions of arrays, JSON and CSV that need more than the values of their arguments. */
#include "data/json_scan.h"
#include "query/bind/resolver.h"
#include "query/parser.h"

/* Schemas in the JSON form of Spark's types. */

typedef struct {
    nh_binder *b;
    nh_json_tape tape;
} type_reader;

static nh_status fail_json_type(const type_reader *self, const char *wanted) {
    return nh_fail(self->b->err, "INVALID_SCHEMA.PARSE_ERROR", "a schema in JSON lacks a valid \"%s\"", wanted);
}

static nh_status find_member(type_reader *self, uint32_t object, const char *name, uint32_t *out) {
    uint32_t key = object + 1;
    if (!nh_json_is(&self->tape, object, NH_JSON_OBJECT))
        return fail_json_type(self, name);
    NH_TRY(nh_json_find_key(&self->b->scratch, &self->tape, object, nh_slice_of(name), &key, self->b->err));
    *out = key + 1;
    return key < self->tape.tokens[object].end ? NH_OK : fail_json_type(self, name);
}

static nh_status read_text(type_reader *self, uint32_t object, const char *name, const char **out) {
    uint32_t token;
    nh_slice text;
    NH_TRY(find_member(self, object, name, &token));
    if (!nh_json_is(&self->tape, token, NH_JSON_STRING))
        return fail_json_type(self, name);
    NH_TRY(nh_json_text(&self->b->scratch, &self->tape.tokens[token], &text, self->b->err));
    *out = nh_arena_text(&self->b->scratch, text.data, text.size);
    return nh_check_allocated(*out, self->b->err);
}

static nh_status read_nested_type(type_reader *self, uint32_t object, const nh_type **out);

static nh_status read_type(type_reader *self, uint32_t object, const char *name, const nh_type **out) {
    uint32_t token;
    const char *text;
    NH_TRY(find_member(self, object, name, &token));
    if (nh_json_is(&self->tape, token, NH_JSON_OBJECT))
        return read_nested_type(self, token, out);
    NH_TRY(read_text(self, object, name, &text));
    return nh_sql_type(&self->b->scratch, text, out, self->b->err);
}

static nh_status read_fields(type_reader *self, uint32_t object, const nh_type **out) {
    const nh_json_token *tape = self->tape.tokens;
    uint32_t list;
    nh_field *fields;
    NH_TRY(find_member(self, object, "fields", &list));
    if (tape[list].kind != NH_JSON_ARRAY)
        return fail_json_type(self, "fields");
    NH_TAKE(&self->b->scratch, fields, tape[list].size, self->b->err);
    for (uint32_t i = 0, field = list + 1; i < tape[list].size; i++, field = tape[field].end) {
        NH_TRY(read_text(self, field, "name", &fields[i].name));
        NH_TRY(read_type(self, field, "type", &fields[i].type));
    }
    return nh_type_struct(fields, tape[list].size, out, self->b->err);
}

static nh_status read_nested_type(type_reader *self, uint32_t object, const nh_type **out) {
    const char *kind;
    const nh_type *key, *value;
    NH_TRY(read_text(self, object, "type", &kind));
    if (strcmp(kind, "struct") == 0)
        return read_fields(self, object, out);
    if (strcmp(kind, "array") == 0) {
        NH_TRY(read_type(self, object, "elementType", &value));
        return nh_type_list(value, out, self->b->err);
    }
    if (strcmp(kind, "map") != 0)
        return fail_json_type(self, "type");
    NH_TRY(read_type(self, object, "keyType", &key));
    NH_TRY(read_type(self, object, "valueType", &value));
    return nh_type_map(key, value, out, self->b->err);
}

/* The text is a type, a list of fields, or JSON. */
static nh_status parse_schema(nh_binder *b, nh_slice text, const nh_type **out) {
    text.data = nh_arena_text(&b->scratch, text.data, text.size);
    NH_TRY(nh_check_allocated(text.data, b->err));
    if (text.data[strspn(text.data, " \t\r\n")] != '{')
        return nh_sql_type(&b->scratch, text.data, out, b->err) == NH_OK
                   ? NH_OK
                   : nh_sql_schema(&b->scratch, text.data, out, b->err);
    type_reader reader = {.b = b};
    uint32_t root;
    nh_status status = nh_json_scan(&reader.tape, &text, &root, b->err);
    if (status == NH_OK)
        status = read_nested_type(&reader, root, out);
    nh_json_tape_free(&reader.tape);
    return status;
}

static nh_status replace_schema(nh_binder *b, nh_place place, const nh_expr **arg) {
    const nh_expr *text = *arg;
    const nh_type *type;
    if (text->kind != NH_EXPR_LITERAL || text->type->kind != NH_STRING || nh_vector_is_null(&text->literal, 0))
        return nh_fail_at(b->err, place, "INVALID_SCHEMA.NON_STRING_LITERAL", "a schema is a constant string");
    NH_TRY(nh_located(parse_schema(b, nh_string_slice(text->literal.values), &type), place, b->err));
    return nh_expr_null(b->planner, type, arg, b->err);
}

/* The fields of arrays_zip are named after the arguments that have names. */
static nh_status name_zipped(nh_binder *b, nh_items args, const nh_expr **zipped) {
    const nh_type *type = (*zipped)->type->fields[0].type;
    nh_field *fields;
    NH_TAKE(&b->scratch, fields, args.count, b->err);
    for (size_t i = 0; i < args.count; i++)
        fields[i] = (nh_field){args.items[i].name ? args.items[i].name : type->fields[i].name, type->fields[i].type};
    NH_TRY(nh_type_struct(fields, args.count, &type, b->err));
    NH_TRY(nh_type_list(type, &type, b->err));
    return nh_expr_cast(b->planner, *zipped, type, zipped, b->err);
}

static const struct {
    const char *name;
    size_t first_constant; /* This argument and those after it are computed now, if they can be. */
    bool takes_schema, takes_names;
} rules[] = {
    {"from_json", 1, .takes_schema = true},  {"to_json", .first_constant = 1},
    {"schema_of_json", .first_constant = 0}, {"from_csv", 1, .takes_schema = true},
    {"to_csv", .first_constant = 1},         {"schema_of_csv", .first_constant = 0},
    {"sort_array", .first_constant = 1},     {"arrays_zip", SIZE_MAX, .takes_names = true},
};

static size_t find_rule(const nh_function *function) {
    size_t rule = 0;
    while (rule < NH_COUNT_OF(rules) && strcmp(rules[rule].name, function->name) != 0)
        rule++;
    return rule;
}

bool nh_is_collection_call(const nh_function *function) { return find_rule(function) < NH_COUNT_OF(rules); }

nh_status nh_resolve_collection_call(nh_resolver *r, const nh_term *call, const nh_function *function, nh_items args,
                                     const nh_expr **out) {
    nh_binder *b = r->b;
    nh_place place = call->place;
    size_t rule = find_rule(function);
    const nh_expr **exprs;
    NH_TAKE(&b->scratch, exprs, args.count, b->err);
    for (size_t i = 0; i < args.count; i++) {
        exprs[i] = args.items[i].expr;
        if (i >= rules[rule].first_constant && nh_is_constant(exprs[i]))
            NH_TRY(nh_fold_constant(b, place, exprs[i]->type, &exprs[i]));
        if (i == 1 && rules[rule].takes_schema)
            NH_TRY(replace_schema(b, place, &exprs[i]));
    }
    NH_TRY(nh_located(nh_expr_call(b->planner, function, exprs, args.count, out, b->err), place, b->err));
    if ((*out)->type->kind == NH_MAP)
        return nh_map_put(&b->scratch, &r->field_terms, (uintptr_t)call, call, b->err);
    return rules[rule].takes_names ? name_zipped(b, args, out) : NH_OK;
}
