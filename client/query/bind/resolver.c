/* resolver.c: a typed expression for each kind of term. */
#include "data/parse.h"
#include "eval/eval.h"
#include "query/bind/subquery.h"
#include "query/bind/times.h"
#include "query/bind/windows.h"
#include <ctype.h>

nh_status nh_exprs_add(nh_binder *b, nh_exprs *exprs, const nh_expr *expr) {
    NH_PUSH(&b->scratch, exprs->items, exprs->count, expr, b->err);
    return NH_OK;
}

nh_status nh_call_of(nh_binder *b, nh_place place, const char *name, nh_exprs args, const nh_expr **out) {
    return nh_located(nh_expr_call_named(b->planner, name, args.items, args.count, out, b->err), place, b->err);
}

static bool uses_input(const nh_expr *expr) {
    bool found = expr->kind == NH_EXPR_COLUMN || expr->kind == NH_EXPR_USER || nh_stand_in_of(expr, NH_FOR_SUBQUERY) ||
                 nh_stand_in_of(expr, NH_FOR_OUTER_VALUE);
    for (size_t i = 0; !found && i < expr->arg_count; i++)
        found = uses_input(expr->args[i]);
    return found;
}

bool nh_is_constant(const nh_expr *expr) {
    return !(expr->flags & NH_VOLATILE) && !expr->free_parameters && !uses_input(expr);
}

nh_status nh_get_field(nh_binder *b, nh_place place, size_t position, const nh_expr **value) {
    const nh_expr *literal;
    NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_INT32), &(int32_t){(int32_t)position}, &literal, b->err));
    return nh_call_of(b, place, "get_field", NH_EXPRS(*value, literal), value);
}

/* The fields of an array of structs are arrays. */
static const nh_type *holder_of_fields(const nh_type *type) {
    return type->kind == NH_LIST ? type->fields[0].type : type;
}

static bool takes_field(const nh_type *type, const nh_expr *key) {
    bool by_name = key->kind == NH_EXPR_LITERAL && key->type->kind == NH_STRING && !nh_vector_is_null(&key->literal, 0);
    return by_name && holder_of_fields(type)->kind == NH_STRUCT;
}

static nh_status extract_field(nh_binder *b, nh_place place, const char *name, const nh_expr **value) {
    const nh_type *type = holder_of_fields((*value)->type);
    size_t position = NH_NOT_FOUND;
    for (size_t i = 0; i < type->field_count; i++) {
        if (!nh_names_equal(type->fields[i].name, name))
            continue;
        if (position != NH_NOT_FOUND)
            return nh_fail_at(b->err, place, "AMBIGUOUS_REFERENCE_TO_FIELDS", "more than one field is called \"%s\"",
                              name);
        position = i;
    }
    if (position == NH_NOT_FOUND)
        return nh_fail_at(b->err, place, "FIELD_NOT_FOUND", "there is no field \"%s\" in %s", name,
                          nh_type_label(type).text);
    return nh_get_field(b, place, position, value);
}

static NH_NOINLINE nh_status extract(nh_binder *b, nh_place place, const nh_expr *key, const nh_expr **value) {
    const nh_type *type = (*value)->type;
    if (!nh_type_is_nested(type))
        return nh_fail_at(b->err, place, "INVALID_EXTRACT_BASE_FIELD_TYPE",
                          "a value of type %s has no fields or elements", nh_type_label(type).text);
    if (type->kind != NH_STRUCT && !takes_field(type, key))
        return nh_call_of(b, place, "get_item", NH_EXPRS(*value, key), value);
    if (!takes_field(type, key))
        return nh_fail_at(b->err, place, "INVALID_EXTRACT_FIELD_TYPE", "a struct's field is named by a string literal");
    nh_slice text = nh_string_slice(key->literal.values);
    const char *name = nh_arena_text(&b->scratch, text.data, text.size);
    NH_TRY(nh_check_allocated(name, b->err));
    return extract_field(b, place, name, value);
}

nh_status nh_add_fields(nh_binder *b, nh_place place, const nh_expr *value, nh_items *items) {
    if (value->type->kind != NH_STRUCT)
        return nh_fail_at(b->err, place, "CANNOT_RESOLVE_STAR_EXPAND", "only a struct spreads into columns, not %s",
                          nh_type_label(value->type).text);
    for (size_t i = 0; i < value->type->field_count; i++) {
        nh_item item = {.expr = value, .name = value->type->fields[i].name};
        NH_TRY(nh_get_field(b, place, i, &item.expr));
        NH_TRY(nh_items_add(b, items, item));
    }
    return NH_OK;
}

static nh_status resolve_column(nh_resolver *r, const nh_term *term, nh_item *out) {
    nh_found found;
    NH_TRY(nh_find_column(r, term, &found));
    *out = (nh_item){.expr = found.expr, .source = found.used == term->names.count ? found.attribute : NULL};
    for (size_t i = found.used; i < term->names.count; i++) {
        const nh_expr *name;
        NH_TRY(nh_expr_text(r->b->planner, nh_slice_of(term->names.items[i]), &name, r->b->err));
        NH_TRY(extract(r->b, term->place, name, &out->expr));
    }
    return NH_OK;
}

static NH_NOINLINE nh_status resolve_typed(nh_binder *b, const nh_term *term, const nh_expr **out) {
    union {
        int32_t days;
        int64_t micros;
    } value;
    nh_slice text = nh_slice_of(term->name + strspn(term->name, " "));
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    bool valid = term->type->kind == NH_DATE        ? nh_parse_date(text, &value.days)
                 : term->type->kind == NH_TIMESTAMP ? nh_parse_timestamp(text, b->settings->zone, &value.micros)
                                                    : nh_parse_timestamp_ntz(text, &value.micros);
    if (!valid)
        return nh_fail_at(b->err, term->place, "INVALID_TYPED_LITERAL", "\"%s\" is not a %s", term->name,
                          nh_type_label(term->type).text);
    return nh_expr_scalar(b->planner, term->type, &value, out, b->err);
}

static nh_status cast(nh_binder *b, nh_place place, const nh_type *type, bool lenient, const nh_expr **value) {
    return nh_located((lenient ? nh_expr_try_cast : nh_expr_cast)(b->planner, *value, type, value, b->err), place,
                      b->err);
}

/* The name that an argument gives to a field of a struct; it stays NULL if there is none. */
static nh_status argument_name(nh_resolver *r, const nh_term *arg, const char **out) {
    const nh_term *key = arg->kind == NH_TERM_EXTRACT ? arg->args.items[1] : NULL;
    *out = nh_term_own_name(r, arg);
    if (*out || !key || key->kind != NH_TERM_LITERAL || key->literal.type->kind != NH_STRING)
        return NH_OK;
    return nh_term_text(r, key, out);
}

nh_status nh_resolve_arguments(nh_resolver *r, const nh_term *call, nh_items *out) {
    bool takes_stars = call->kind == NH_TERM_CALL ? isalpha((unsigned char)call->name[0]) : call->user.reason != NULL;
    for (size_t i = 0; i < call->args.count; i++) {
        const nh_term *arg = call->args.items[i];
        nh_item item = {0};
        if (arg->kind == NH_TERM_STAR && takes_stars) {
            NH_TRY(nh_resolve_star(r, arg, out));
        } else {
            NH_TRY(nh_resolve(r, arg, &item.expr));
            NH_TRY(argument_name(r, arg, &item.name));
            NH_TRY(nh_items_add(r->b, out, item));
        }
    }
    return NH_OK;
}

/* Forms are calls that the binder spells with the catalog's functions. */

nh_status nh_make_struct(nh_binder *b, nh_place place, nh_items fields, const nh_expr **out) {
    nh_exprs args = {0};
    for (size_t i = 0; i < fields.count; i++) {
        const char *name = fields.items[i].name ? fields.items[i].name : nh_arena_printf(&b->scratch, "col%zu", i + 1);
        const nh_expr *literal;
        NH_TRY(nh_check_allocated(name, b->err));
        NH_TRY(nh_expr_text(b->planner, nh_slice_of(name), &literal, b->err));
        NH_TRY(nh_exprs_add(b, &args, literal));
        NH_TRY(nh_exprs_add(b, &args, fields.items[i].expr));
    }
    return nh_call_of(b, place, "named_struct", args, out);
}

typedef nh_status (*form)(nh_binder *b, nh_place place, nh_items args, const nh_expr **out);

static form find_form(const char *name) {
    return strcasecmp(name, "between") == 0 ? nh_make_between : strcasecmp(name, "struct") == 0 ? nh_make_struct : NULL;
}

/* Nobody wrote this cast, so it must not lose anything silently: text may fail to parse, but 2.5 never becomes 2. */
static nh_status pass_to_user(nh_binder *b, const nh_term *call, size_t index, const nh_expr **arg) {
    const nh_type *given = (*arg)->type, *wanted = call->user.parameters[index], *common;
    NH_TRY(nh_common_type(given, wanted, &common, b->err));
    bool is_whole = given->kind == NH_DECIMAL && given->scale == 0 && nh_type_is_integer(wanted);
    if (common != wanted && !is_whole && given->kind != NH_STRING && wanted->kind != NH_STRING)
        return nh_fail_at(b->err, call->place, "DATATYPE_MISMATCH",
                          "input %zu of function \"%s\" takes %s, not %s; cast the column first", index + 1,
                          call->user.function.name, nh_type_label(wanted).text, nh_type_label(given).text);
    return cast(b, call->place, wanted, false, arg);
}

/* Where a function needs a literal, any constant will do. The first of several arguments is the data. */
static nh_status call_folding(nh_binder *b, const nh_function *function, const nh_expr **args, size_t count,
                              const nh_expr **out) {
    if (nh_expr_call(b->planner, function, args, count, out, b->err) == NH_OK)
        return NH_OK;
    if (!nh_error_is(b->err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT") &&
        !nh_error_is(b->err, "SEED_EXPRESSION_IS_UNFOLDABLE"))
        return NH_FAILED;
    for (size_t i = count > 1; i < count; i++)
        if (nh_is_constant(args[i]))
            NH_TRY(nh_eval_constant(b->planner, b->settings, args[i], &args[i], b->err));
    return nh_expr_call(b->planner, function, args, count, out, b->err);
}

nh_status nh_apply(nh_resolver *r, const nh_term *call, const nh_function *function, const nh_expr **out) {
    nh_binder *b = r->b;
    nh_items items = {0};
    const nh_expr **args;
    NH_TRY(nh_resolve_arguments(r, call, &items));
    if (function && nh_is_collection_call(function))
        return nh_resolve_collection_call(r, call, function, items, out);
    NH_TAKE(&b->scratch, args, items.count, b->err);
    for (size_t i = 0; i < items.count; i++) {
        args[i] = items.items[i].expr;
        if (!function && call->user.parameters)
            NH_TRY(pass_to_user(b, call, i, &args[i]));
    }
    if (!function) {
        NH_TRY(nh_compile_udf(r, call, (nh_exprs){args, items.count}, out));
        if (*out)
            return NH_OK;
    }
    nh_status status = function ? call_folding(b, function, args, items.count, out)
                                : nh_expr_user(b->planner, &call->user.function, args, items.count, out, b->err);
    NH_TRY(nh_located(status, call->place, b->err));
    const char *spelling = function ? nh_time_operator_spelling(function->name, items) : NULL;
    if (spelling)
        NH_TRY(nh_map_put(&b->scratch, &r->spellings, (uintptr_t)call, spelling, b->err));
    return nh_use_time_window(r, call->place, out);
}

static nh_status resolve_call(nh_resolver *r, const nh_term *call, const nh_expr **out) {
    if (nh_is_python_call(call))
        return nh_resolve_python(r, call, out);
    if (nh_generator_find(call->name))
        return nh_fail_at(r->b->err, call->place,
                          r->clause == NH_IN_SELECT ? "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS"
                                                    : "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
                          "%s must stand alone in a select list", call->name);
    if (nh_is_grouping_call(call))
        return nh_resolve_grouping_call(r, call, out);
    if (nh_is_case_of_subject(call))
        return nh_resolve_case_of_subject(r, call, out);
    form make = find_form(call->name);
    if (make || nh_is_shorthand(call)) {
        nh_items args = {0};
        NH_TRY(nh_resolve_arguments(r, call, &args));
        return make ? make(r->b, call->place, args, out) : nh_resolve_shorthand(r->b, call, args, out);
    }
    const nh_function *function;
    NH_TRY(nh_function_of(r->b, call, &function));
    if (function->kind == NH_AGGREGATE)
        return nh_resolve_aggregate(r, call, out);
    if (function->kind == NH_WINDOW)
        return nh_fail_at(r->b->err, call->place, "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE",
                          "the window function \"%s\" needs a window", call->name);
    if (call->distinct || call->ignore_nulls)
        return nh_fail_call_syntax(r->b, call, call->distinct ? "DISTINCT" : "IGNORE NULLS");
    if (nh_takes_lambdas(function, call))
        return nh_resolve_higher_order(r, call, function, out);
    return nh_apply(r, call, function, out);
}

static nh_status resolve_by_kind(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_binder *b = r->b;
    nh_item item;
    switch (term->kind) {
    case NH_TERM_LITERAL: return nh_expr_literal(b->planner, &term->literal, out, b->err);
    case NH_TERM_TYPED: return resolve_typed(b, term, out);
    case NH_TERM_COLUMN:
    case NH_TERM_POSITION:
        NH_TRY(resolve_column(r, term, &item));
        *out = item.expr;
        return NH_OK;
    case NH_TERM_CALL: return resolve_call(r, term, out);
    case NH_TERM_USER:
        return term->user.function.kind == NH_AGGREGATE ? nh_resolve_aggregate(r, term, out)
                                                        : nh_apply(r, term, NULL, out);
    case NH_TERM_FILTERED: return nh_resolve_aggregate(r, term, out);
    case NH_TERM_WINDOW: return nh_resolve_window(r, term, out);
    case NH_TERM_CAST:
        NH_TRY(nh_resolve(r, term->args.items[0], out));
        return cast(b, term->place, term->type, term->lenient, out);
    case NH_TERM_EXTRACT:
        NH_TRY(nh_resolve(r, term->args.items[0], out));
        NH_TRY(nh_resolve(r, term->args.items[1], &item.expr));
        if (takes_field((*out)->type, item.expr))
            NH_TRY(nh_map_put(&b->scratch, &r->field_terms, (uintptr_t)term, term, b->err));
        return extract(b, term->place, item.expr, out);
    case NH_TERM_ALIAS:
        if (term->names.count != 1)
            return nh_fail_at(b->err, term->place, "MULTI_ALIAS_WITHOUT_GENERATOR",
                              "only a generator such as posexplode takes several names");
        return nh_resolve(r, term->args.items[0], out);
    case NH_TERM_LAMBDA:
        return nh_fail_at(b->err, term->place, "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION",
                          "a lambda can only be an argument of a function such as transform");
    case NH_TERM_SCALAR_QUERY:
    case NH_TERM_EXISTS:
    case NH_TERM_IN_QUERY: return nh_resolve_subquery(r, term, out);
    case NH_TERM_STAR:
    case NH_TERM_SPREAD:
        return nh_fail_at(b->err, term->place, "INVALID_USAGE_OF_STAR_OR_REGEX", "only one column can stand here");
    default: return nh_fail_at(b->err, term->place, "UNSUPPORTED_EXPR_FOR_OPERATOR", "a sort key cannot stand here");
    }
}

/* In HAVING, a term that spells a key means the key, even where a selected column has taken one of its names. */
static NH_NOINLINE nh_status match_key(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_resolver attempt = {.b = r->b, .clause = NH_IN_GROUP_KEY, .scope = r->grouping->input};
    const nh_expr *expr;
    if (nh_resolve(&attempt, term, &expr) != NH_OK)
        return r->b->wanted || nh_error_is(r->b->err, "OUT_OF_MEMORY") ? NH_FAILED : NH_OK;
    if (expr->kind != NH_EXPR_LITERAL)
        *out = nh_computed_find(&r->grouping->keys, expr);
    r->saw_hidden |= *out != NULL;
    return NH_OK;
}

nh_status nh_resolve(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    const nh_expr *expr = NULL;
    if (r->clause == NH_IN_HAVING && !r->in_aggregate && !r->lambda && term->depth <= r->grouping->keys.depth + 1)
        NH_TRY(match_key(r, term, &expr));
    if (!expr)
        NH_TRY(resolve_by_kind(r, term, &expr));
    *out = expr;
    return nh_check_term_size(expr->size, term->place, r->b->err);
}

nh_status nh_resolve_item(nh_resolver *r, const nh_term *term, nh_item *out) {
    *out = (nh_item){0};
    if (term->kind == NH_TERM_COLUMN || term->kind == NH_TERM_POSITION)
        NH_TRY(resolve_column(r, term, out));
    else
        NH_TRY(nh_resolve(r, term, &out->expr));
    return nh_term_default_name(r, term, &out->name);
}

nh_status nh_resolve_constant(nh_binder *b, const nh_term *term, const nh_expr **out) {
    nh_scope nothing = {.index = &(nh_scope_index){0}};
    return nh_resolve(&(nh_resolver){.b = b, .clause = NH_IN_CONSTANT, .scope = &nothing}, term, out);
}

nh_status nh_fold_constant(nh_binder *b, nh_place place, const nh_type *type, const nh_expr **expr) {
    NH_TRY(cast(b, place, type, false, expr));
    if ((*expr)->kind == NH_EXPR_LITERAL)
        return NH_OK;
    if ((*expr)->flags & NH_VOLATILE)
        return nh_fail_at(b->err, place, "NON_FOLDABLE_ARGUMENT", "this must be a constant");
    return nh_located(nh_eval_constant(b->planner, b->settings, *expr, expr, b->err), place, b->err);
}
