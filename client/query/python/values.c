/* values.c: Python's classes as the engine's types, and short ways to make expressions. */
#include "eval/eval.h"
#include "query/python/lower.h"
#include <stdio.h>

static bool has_numbered_fields(const nh_type *type) {
    for (size_t i = 0; i < type->field_count; i++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%zu", i);
        if (strcmp(type->fields[i].name, number) != 0)
            return false;
    }
    return true;
}

static nh_py_class class_of_struct(const nh_type *type) {
    const char *first = type->field_count > 0 ? type->fields[0].name : "";
    if (first[0] != '*')
        return has_numbered_fields(type) ? NH_PY_TUPLE : NH_PY_ROW;
    bool wraps_list = type->field_count == 1 && type->fields[0].type->kind == NH_LIST;
    if (strcmp(first, "*record") == 0 || strcmp(first, "*named") == 0)
        return NH_PY_RECORD;
    if (strcmp(first, "*is_int") == 0)
        return NH_PY_MIXED;
    return wraps_list && !first[1]        ? NH_PY_VARTUPLE
           : strcmp(first, "*set") == 0   ? NH_PY_SET
           : strcmp(first, "*dict") == 0  ? NH_PY_DICT
           : strcmp(first, "*match") == 0 ? NH_PY_MATCH
                                          : NH_PY_ROW;
}

nh_py_class nh_py_classify(const nh_type *type) {
    switch (type->kind) {
    case NH_NULL: return NH_PY_NONE;
    case NH_BOOLEAN: return NH_PY_BOOL;
    case NH_DECIMAL: return NH_PY_DECIMAL;
    case NH_STRING: return NH_PY_STR;
    case NH_BINARY: return NH_PY_BYTES;
    case NH_DATE: return NH_PY_DATE;
    case NH_TIMESTAMP:
    case NH_TIMESTAMP_NTZ: return NH_PY_DATETIME;
    case NH_LIST: return NH_PY_LIST;
    case NH_MAP: return NH_PY_MAP;
    case NH_STRUCT: return class_of_struct(type);
    default: return nh_type_is_integer(type) ? NH_PY_INT : nh_type_is_float(type) ? NH_PY_FLOAT : NH_PY_OTHER;
    }
}

const char *nh_py_type_name(const nh_type *type) {
    static const char *const names[] = {"None",  "bool",  "int",   "float",   "str",    "bytes",    "list",
                                        "tuple", "tuple", "Row",   "Decimal", "date",   "datetime", "dict",
                                        "set",   "dict",  "Match", "record",  "number", "object"};
    return names[__builtin_ctz(nh_py_classify(type))];
}

nh_exprs nh_py_room(nh_py *py, size_t count) {
    const nh_expr **items = nh_arena_take_array(&py->b->scratch, count + 1, sizeof *items, true);
    return nh_check_allocated(items, py->b->err) == NH_OK ? (nh_exprs){items, count} : (nh_exprs){0};
}

/* A call that fails is left to fail if a row reaches it. Constructors stay, so that their parts can be taken. */
static const nh_expr *fold(nh_py *py, const nh_expr *call) {
    if (call->kind != NH_EXPR_CALL || call->binding.function->kind != NH_SCALAR || call->flags & NH_VOLATILE ||
        nh_type_is_nested(call->type))
        return call;
    for (size_t i = 0; i < call->arg_count; i++)
        if (call->args[i]->kind != NH_EXPR_LITERAL)
            return call;
    const nh_expr *value;
    nh_error ignored;
    return nh_eval_constant(py->b->planner, py->b->settings, call, &value, &ignored) == NH_OK ? value : call;
}

const nh_expr *nh_py_evaluate(nh_py *py, const nh_expr *constant) {
    if (!constant || nh_eval_constant(py->b->planner, py->b->settings, constant, &constant, py->b->err) == NH_OK)
        return constant;
    return nh_error_is(py->b->err, "OUT_OF_MEMORY") ? NULL
                                                    : nh_py_refuse(py, "it has a constant that only CPython computes");
}

const nh_expr *nh_py_function(nh_py *py, const char *name, nh_exprs args) {
    const nh_expr *call;
    if (!nh_py_all_made(args) ||
        nh_expr_call_named(py->b->planner, name, args.items, args.count, &call, py->b->err) != NH_OK)
        return NULL;
    return fold(py, call);
}

static const nh_expr *make_struct(nh_py *py, const nh_field *names, nh_exprs values) {
    nh_exprs args = values.items ? nh_py_room(py, 2 * values.count) : (nh_exprs){0};
    for (size_t i = 0; args.items && i < values.count; i++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%zu", i);
        args.items[2 * i] = nh_py_str(py, nh_slice_of(names ? names[i].name : number));
        args.items[2 * i + 1] = values.items[i];
    }
    return nh_py_function(py, "named_struct", args);
}

const nh_expr *nh_py_tuple(nh_py *py, nh_exprs items) { return make_struct(py, NULL, items); }

const nh_expr *nh_py_wrap(nh_py *py, const char *field, const nh_expr *value) {
    return make_struct(py, &(nh_field){.name = field}, NH_EXPRS(value));
}

const nh_expr *nh_py_with_fields(nh_py *py, const nh_type *like, nh_exprs fields) {
    return make_struct(py, like->fields, fields);
}

const nh_expr *nh_py_field(nh_py *py, const nh_expr *value, size_t position) {
    if (value && nh_expr_is_call(value, "named_struct"))
        return value->args[2 * position + 1];
    return value && nh_get_field(py->b, (nh_place){0}, position, &value) == NH_OK ? fold(py, value) : NULL;
}

nh_exprs nh_py_fields(nh_py *py, const nh_expr *value) {
    nh_exprs fields = value ? nh_py_room(py, value->type->field_count) : (nh_exprs){0};
    for (size_t i = 0; i < fields.count; i++)
        fields.items[i] = nh_py_field(py, value, i);
    return nh_py_all_made(fields) ? fields : (nh_exprs){0};
}

/* A constructor stays one. */
const nh_expr *nh_py_cast(nh_py *py, const nh_expr *value, const nh_type *type) {
    if (!value || value->type == type)
        return value;
    if (nh_expr_is_call(value, "py_raise"))
        return NH_FN(py, "py_raise", nh_py_null(py, type));
    if (value->kind == NH_EXPR_LITERAL && nh_vector_is_null(&value->literal, 0))
        return nh_py_null(py, type);
    if (nh_expr_is_call(value, "named_struct") && type->kind == NH_STRUCT &&
        type->field_count == value->type->field_count) {
        nh_exprs fields = nh_py_fields(py, value);
        for (size_t i = 0; i < fields.count; i++)
            fields.items[i] = nh_py_cast(py, fields.items[i], type->fields[i].type);
        return nh_py_with_fields(py, type, fields);
    }
    return nh_expr_cast(py->b->planner, value, type, &value, py->b->err) == NH_OK ? fold(py, value) : NULL;
}

const nh_expr *nh_py_as(nh_py *py, const nh_expr *value, nh_kind kind) {
    return nh_py_cast(py, value, nh_type_of(kind));
}

const nh_expr *nh_py_null(nh_py *py, const nh_type *type) {
    const nh_expr *literal;
    return nh_expr_null(py->b->planner, type, &literal, py->b->err) == NH_OK ? literal : NULL;
}

static const nh_expr *scalar(nh_py *py, nh_kind kind, const void *value) {
    const nh_expr *literal;
    return nh_expr_scalar(py->b->planner, nh_type_of(kind), value, &literal, py->b->err) == NH_OK ? literal : NULL;
}
const nh_expr *nh_py_bool(nh_py *py, bool value) { return scalar(py, NH_BOOLEAN, &value); }
const nh_expr *nh_py_int(nh_py *py, int64_t value) { return scalar(py, NH_INT64, &value); }
const nh_expr *nh_py_float(nh_py *py, double value) { return scalar(py, NH_DOUBLE, &value); }

const nh_expr *nh_py_str(nh_py *py, nh_slice text) {
    const nh_expr *literal;
    return nh_expr_text(py->b->planner, text, &literal, py->b->err) == NH_OK ? literal : NULL;
}

static bool is_literal_of(const nh_expr *value, unsigned classes) {
    return value && value->kind == NH_EXPR_LITERAL && nh_py_is(value, classes) &&
           !nh_vector_is_null(&value->literal, 0);
}

bool nh_py_constant_int(const nh_expr *value, int64_t *out) {
    if (!is_literal_of(value, NH_PY_BOOL | NH_PY_INT))
        return false;
    *out = nh_int_load(value->type->layout, value->literal.values, 0);
    return true;
}

bool nh_py_constant_float(const nh_expr *value, double *out) {
    if (!is_literal_of(value, NH_PY_FLOAT) || value->type->kind != NH_DOUBLE)
        return false;
    *out = *(const double *)value->literal.values;
    return true;
}

bool nh_py_constant_text(const nh_expr *value, nh_slice *out) {
    if (!is_literal_of(value, NH_PY_STR | NH_PY_BYTES))
        return false;
    *out = nh_string_slice(value->literal.values);
    return true;
}

static nh_status with_parts(const nh_type *like, const nh_field *parts, const nh_type **out, nh_error *err) {
    return like->kind == NH_LIST  ? nh_type_list(parts[0].type, out, err)
           : like->kind == NH_MAP ? nh_type_map(parts[0].type, parts[1].type, out, err)
                                  : nh_type_struct(parts, like->field_count, out, err);
}

static nh_status widen_type(nh_binder *b, const nh_type *type, const nh_type **out) {
    *out = nh_type_is_integer(type) ? nh_type_of(NH_INT64) : nh_type_is_float(type) ? nh_type_of(NH_DOUBLE) : type;
    if (type->field_count == 0)
        return NH_OK;
    nh_field *parts;
    NH_TAKE(&b->scratch, parts, type->field_count, b->err);
    for (size_t i = 0; i < type->field_count; i++) {
        parts[i].name = type->fields[i].name;
        NH_TRY(widen_type(b, type->fields[i].type, &parts[i].type));
    }
    return with_parts(type, parts, out, b->err);
}

const nh_expr *nh_py_widen(nh_py *py, const nh_expr *value) {
    const nh_type *type;
    return value && widen_type(py->b, value->type, &type) == NH_OK ? nh_py_cast(py, value, type) : NULL;
}

nh_status nh_py_common_type(nh_py *py, const nh_type *a, const nh_type *b, const nh_type **out) {
    *out = b->kind == NH_NULL || a == b ? a : a->kind == NH_NULL ? b : NULL;
    if (a->kind != b->kind || a == b)
        return NH_OK;
    if (a->kind == NH_DECIMAL && a->scale == b->scale)
        *out = a->precision > b->precision ? a : b;
    if (!nh_type_is_nested(a) || a->field_count != b->field_count)
        return NH_OK;
    nh_field *parts;
    NH_TAKE(&py->b->scratch, parts, a->field_count, py->b->err);
    for (size_t i = 0; i < a->field_count; i++) {
        parts[i].name = a->fields[i].name;
        NH_TRY(nh_py_common_type(py, a->fields[i].type, b->fields[i].type, &parts[i].type));
        if (!parts[i].type || strcmp(parts[i].name, b->fields[i].name) != 0)
            return NH_OK;
    }
    return with_parts(a, parts, out, py->b->err);
}

bool nh_py_unify(nh_py *py, nh_exprs values, const char *what) {
    if (!nh_py_all_made(values))
        return false;
    const nh_type *type = nh_type_of(NH_NULL), *common;
    for (size_t i = 0; i < values.count; i++, type = common) {
        const nh_type *next = values.items[i]->type;
        if (nh_py_common_type(py, type, next, &common) != NH_OK)
            return false;
        if (common)
            continue;
        if (nh_py_classify(type) == nh_py_classify(next))
            nh_py_refuse(py, "%s are %ss of different shapes", what, nh_py_type_name(type));
        else
            nh_py_refuse(py, "%s mix %s and %s", what, nh_py_type_name(type), nh_py_type_name(next));
        return false;
    }
    for (size_t i = 0; i < values.count; i++)
        values.items[i] = nh_py_cast(py, values.items[i], type);
    return nh_py_all_made(values);
}
