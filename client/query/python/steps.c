/* steps.c: what a pipeline or a UDF asks of a function's value. */
#include "functions/python/guards.h"
#include "functions/text.h"
#include "query/python/lower.h"

/* A group shows the engine's form of its key, where Python keeps the first that it saw. */
static const nh_expr *key(nh_py *py, const nh_py_call *call) {
    if (!nh_py_check_hashable(py, call->args[0]->type))
        return NULL;
    return nh_py_comparable(py, call->args[0], NH_PY_ODD_NONE | NH_PY_ODD_NAN | NH_PY_ODD_MINUS_ZERO);
}

static const nh_expr *sort_key(nh_py *py, const nh_py_call *call) {
    return nh_py_comparable(py, call->args[0], NH_PY_ODD_NONE | NH_PY_ODD_NAN);
}

static const nh_expr *is_instance(nh_py *py, const nh_py_call *call) {
    const nh_expr *value = call->args[0];
    nh_slice names;
    if (nh_py_is(value, NH_PY_SET | NH_PY_RECORD | NH_PY_OTHER) || !nh_py_constant_text(call->args[1], &names))
        return nh_py_refuse_call(py, call->name, nh_py_arguments(call));
    if (nh_text_find(names, 0, nh_slice_of(nh_py_type_name(value->type))) == NH_NO_MATCH)
        return nh_py_bool(py, false);
    return NH_PY(py, "not", NH_PY(py, "is_none", value));
}

static const nh_expr *always_raise(nh_py *py, NH_UNUSED const nh_py_call *call) {
    return NH_FN(py, "py_raise", nh_py_null(py, nh_type_of(NH_NULL)));
}

/* PySpark keeps the low bits. */
static const nh_expr *wrap_int(nh_py *py, const nh_expr *value, const nh_type *type) {
    if (type->kind == NH_INT64 || !value)
        return value;
    if (nh_expr_is_call(value, "cast") && value->args[0]->type == type)
        return value->args[0];
    int64_t half = nh_int_max(type->layout) + 1;
    const nh_expr *low = NH_FN(py, "&", value, nh_py_int(py, 2 * half - 1));
    return nh_py_cast(py, NH_FN(py, "-", NH_FN(py, "^", low, nh_py_int(py, half)), nh_py_int(py, half)), type);
}

static const nh_expr *convert(nh_py *py, const nh_expr *value, const nh_type *type, unsigned depth);

static const nh_expr *convert_elements(nh_py *py, const nh_expr *value, const nh_type *type, unsigned depth) {
    const nh_expr *list = nh_py_is(value, NH_PY_LIST) ? value : nh_py_items(py, value);
    const nh_expr *element = nh_py_element(py, list, depth);
    const nh_expr *converted = convert(py, element, type->fields[0].type, depth + 1);
    return converted && converted == element ? list : nh_py_over(py, "transform", list, element, converted);
}

static const nh_expr *convert_fields(nh_py *py, const nh_expr *value, const nh_type *type, unsigned depth) {
    nh_exprs fields = nh_py_fields(py, value);
    for (size_t i = 0; i < fields.count; i++)
        fields.items[i] = convert(py, fields.items[i], type->fields[i].type, depth);
    const nh_expr *made = nh_py_with_fields(py, type, fields);
    return nh_py_nones(py, value) & NH_PY_IS_NONE ? NH_FN(py, "case", NH_FN(py, "isnotnull", value), made) : made;
}

static const nh_expr *convert(nh_py *py, const nh_expr *value, const nh_type *type, unsigned depth) {
    enum { PLAIN = NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT | NH_PY_STR | NH_PY_BYTES };
    if (!value)
        return NULL;
    unsigned given = nh_py_classify(value->type), wanted = nh_py_classify(type);
    if (given == NH_PY_NONE)
        return nh_py_cast(py, value, type);
    if (given == NH_PY_INT && wanted == NH_PY_INT)
        return wrap_int(py, value, type);
    if (type->kind == NH_LIST && given & (NH_PY_LIST | NH_PY_TUPLE | NH_PY_VARTUPLE))
        return convert_elements(py, value, type, depth);
    if (type->kind == NH_STRUCT && given & (NH_PY_TUPLE | NH_PY_ROW) && value->type->field_count == type->field_count)
        return convert_fields(py, value, type, depth);
    if (value->type == type && !(given & (NH_PY_MATCH | NH_PY_RECORD | NH_PY_MIXED | NH_PY_OTHER)))
        return value;
    if ((given == wanted && given & (NH_PY_FLOAT | NH_PY_DECIMAL)) || (wanted == NH_PY_BYTES && given == NH_PY_STR) ||
        (wanted == NH_PY_STR && given & (NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT)))
        return nh_py_cast(py, value, type);
    if (given & PLAIN && wanted & (NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT))
        return nh_py_null(py, type);
    return nh_py_refuse(py, "it gives %s where %s is declared", nh_py_type_name(value->type), nh_type_label(type).text);
}

const nh_expr *nh_py_to_spark(nh_py *py, const nh_expr *value, const nh_type *type) {
    return nh_py_after(py, value, convert(py, value, type, 0));
}

static const nh_py_rule rules[] = {
    {"value carry", "any", .lower = nh_py_first_argument},
    {"present", "some", .lower = nh_py_first_argument},
    {"only_int", "index", .lower = nh_py_first_argument},
    {"only_number", "bool|int|float", .lower = nh_py_first_argument},
    {"only_str", "str", .lower = nh_py_first_argument},
    {"only_bytes", "bytes", .lower = nh_py_first_argument},
    {"only_list", "list", .lower = nh_py_first_argument},
    {"only_tuple", "tuple|vartuple|row", .lower = nh_py_first_argument},
    {"isinstance", "any str", .lower = is_instance},
    {"key", "some", .lower = key},
    {"sort_key", "some", .lower = sort_key},
    {"raise", "", .lower = always_raise},
};
NH_PY_RULES(nh_py_step_rules, rules);
