/* formats.c: str(), repr() and the fields of f-strings, as which `%` and str.format arrive too. */
#include "functions/python/format.h"
#include "query/python/lower.h"

static const nh_expr *or_none(nh_py *py, const nh_expr *value, const nh_expr *text) {
    return nh_py_nones(py, value) & NH_PY_IS_NONE ? NH_FN(py, "coalesce", text, nh_py_str(py, nh_slice_of("None")))
                                                  : text;
}

static const nh_expr *repr(nh_py *py, const nh_py_call *call) {
    const nh_expr *value = call->args[0];
    if (nh_py_is(value, NH_PY_INT))
        return or_none(py, value, nh_py_as(py, value, NH_STRING));
    if (!nh_py_has_repr(value->type))
        return nh_py_refuse(py, "no kernel writes this %s as text", nh_py_type_name(value->type));
    return NH_FN(py, "py_repr", value);
}

static const nh_expr *str(nh_py *py, const nh_py_call *call) {
    const nh_expr *value = call->args[0];
    if (nh_py_is(value, NH_PY_DATE)) {
        const nh_expr *year = NH_FN(py, "year", value);
        const nh_expr *is_beyond =
            NH_FN(py, "or", NH_FN(py, "<", year, nh_py_int(py, 1)), NH_FN(py, ">", year, nh_py_int(py, 9999)));
        return nh_py_unless(py, is_beyond, or_none(py, value, nh_py_as(py, value, NH_STRING)));
    }
    return nh_py_is(value, NH_PY_STR) ? or_none(py, value, value) : repr(py, call);
}

static const nh_expr *format(nh_py *py, const nh_py_call *call) {
    const nh_expr *value = call->args[0];
    nh_slice conversion, spec;
    if (!nh_py_constant_text(call->args[1], &conversion) || !nh_py_constant_text(call->args[2], &spec))
        return nh_py_refuse(py, "it has a format specification that is not constant");
    if (conversion.size > 0 && conversion.data[0] == 'a')
        return nh_py_refuse(py, "no kernel matches ascii()");
    if (conversion.size > 0 || spec.size == 0)
        value = NH_PY(py, conversion.size > 0 && conversion.data[0] == 'r' ? "repr" : "str", value);
    if (!value || spec.size == 0)
        return value;
    nh_kind kind = nh_py_is(value, NH_PY_BOOL) ? NH_INT64 : value->type->kind;
    nh_py_spec read;
    if (!nh_py_is(value, NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT | NH_PY_STR) || !nh_py_read_spec(spec, kind, &read))
        return nh_py_refuse(py, "no kernel formats %s as \"%.*s\"", nh_py_type_name(value->type), (int)spec.size,
                            spec.data);
    return NH_FN(py, "py_format", nh_py_as(py, nh_py_present(py, value), kind), call->args[2]);
}

static const nh_expr *only_item(nh_py *py, const nh_py_call *call) {
    return NH_PY(py, "getitem", NH_PY(py, "unpack", call->args[0], nh_py_int(py, 1)), nh_py_int(py, 0));
}

static const nh_py_rule rules[] = {
    {"str", "any", .lower = str},
    {"repr", "any", .lower = repr},
    {"format", "any str str", .lower = format},
    {"concat", "str str*", .function = "concat"},
    /* What stands right of `%`, where the format has one field. */
    {"sole_operand", "tuple|vartuple|row", .lower = only_item},
    {"sole_operand", "any", .lower = nh_py_first_argument},
};
NH_PY_RULES(nh_py_format_rules, rules);
