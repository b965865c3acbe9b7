/* records.c: dicts with constant keys, and named tuples. Each is an opaque struct: a marker, which tells the two apart,
 * and then a field for each key or name. */
#include "query/python/lower.h"

static const nh_expr *make(nh_py *py, const nh_py_call *call) {
    nh_exprs args = nh_py_room(py, call->count + 2);
    if (!args.items)
        return NULL;
    args.items[0] = nh_py_str(py, nh_slice_of(call->rule->function));
    args.items[1] = nh_py_bool(py, true);
    for (size_t i = 0; i < call->count; i++)
        args.items[i + 2] = call->args[i];
    return nh_py_function(py, "named_struct", args);
}

/* The field that the key names, or zero. False, and refused, unless the record has the rule's marker. */
static bool find(nh_py *py, const nh_py_call *call, const nh_expr *record, const nh_expr *key, size_t *out) {
    const nh_type *type = record->type;
    nh_slice name;
    if (strcmp(type->fields[0].name, call->rule->function) != 0 || !nh_py_constant_text(key, &name))
        return nh_py_refuse_call(py, call->name, nh_py_arguments(call));
    for (*out = type->field_count - 1; *out > 0; --*out)
        if (nh_slice_compare(name, nh_slice_of(type->fields[*out].name)) == 0)
            break;
    return true;
}

static const nh_expr *value_of(nh_py *py, const nh_py_call *call) {
    size_t field = 0;
    if (!find(py, call, call->args[0], call->args[1], &field))
        return NULL;
    return field ? nh_py_field(py, call->args[0], field) : nh_py_refuse(py, "it asks for a field that is not there");
}

static const nh_expr *value_or_default(nh_py *py, const nh_py_call *call) {
    size_t field = 0;
    if (!find(py, call, call->args[0], call->args[1], &field))
        return NULL;
    if (field)
        return nh_py_field(py, call->args[0], field);
    return call->count > 2 ? call->args[2] : nh_py_null(py, nh_type_of(NH_NULL));
}

static const nh_expr *has_key(nh_py *py, const nh_py_call *call) {
    size_t field = 0;
    return find(py, call, call->args[1], call->args[0], &field) ? nh_py_bool(py, field > 0) : NULL;
}

/* The same call on a plain tuple of its fields. */
static const nh_expr *as_tuple(nh_py *py, const nh_py_call *call) {
    nh_exprs fields = nh_py_fields(py, call->args[0]);
    if (!fields.items || strcmp(call->args[0]->type->fields[0].name, call->rule->function) != 0)
        return fields.items ? nh_py_refuse_call(py, call->name, nh_py_arguments(call)) : NULL;
    return NH_PY(py, call->name, nh_py_tuple(py, (nh_exprs){fields.items + 1, fields.count - 1}), call->args[1]);
}

static const nh_py_rule rules[] = {
    {"record", "any*", "*record", make},
    {"named_tuple", "any*", "*named", make},
    {"getitem", "record str", "*record", value_of},
    {"attribute", "record str", "*named", value_of},
    {"getitem unpack", "record int", "*named", as_tuple},
    {"method.get", "record str any?", "*record", value_or_default},
    {"in", "str record", "*record", has_key},
};
NH_PY_RULES(nh_py_record_rules, rules);
