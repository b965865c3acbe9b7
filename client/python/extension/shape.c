/* shape.c: see shape.h. */
#include "shape.h"
#include "query/parser.h"

static const char *const nested_names[] = {[NH_LIST] = "array", [NH_STRUCT] = "struct", [NH_MAP] = "map"};

static nh_status read_shape(nh_arena *arena, PyObject *description, unsigned depth, nh_py_shape *out, nh_error *err) {
    *out = (nh_py_shape){.nullable = true};
    const char *name;
    if (PyUnicode_Check(description)) {
        NH_TRY(nh_py_text(description, &name, err));
        NH_TRY(nh_sql_type(arena, name, &out->type, err));
        return nh_type_is_nested(out->type) ? nh_fail(err, "INTERNAL_ERROR", "%s needs a description", name) : NH_OK;
    }
    if (depth > NH_MAX_TYPE_DEPTH)
        return nh_fail(err, "NESTING_TOO_DEEP", "a type is nested more than %d deep", NH_MAX_TYPE_DEPTH);
    PyObject *parts;
    int kind;
    NH_TRY(nh_py_check(PyArg_Parse(description, "(sO!)", &name, &PyTuple_Type, &parts), err));
    NH_TRY(nh_py_choose(name, nested_names, NH_COUNT_OF(nested_names), &kind, err));
    size_t count = kind == NH_STRUCT ? (size_t)PyTuple_Size(parts) : kind == NH_MAP ? 2 : 1;
    nh_field *fields;
    NH_NEW(arena, fields, count, err);
    NH_TAKE(arena, out->fields, count, err);
    for (size_t i = 0; i < count; i++) {
        PyObject *part = PyTuple_GetItem(parts, (Py_ssize_t)i), *inner = NULL;
        int nullable = 1;
        NH_TRY(nh_py_check(part && PyArg_Parse(part, "(sOp)", &fields[i].name, &inner, &nullable), err));
        NH_TRY(read_shape(arena, inner, depth + 1, &out->fields[i], err));
        out->fields[i].nullable = nullable;
        fields[i].type = out->fields[i].type;
    }
    return nh_py_nested_type((nh_kind)kind, fields, count, &out->type, err);
}

nh_status nh_py_nested_type(nh_kind kind, const nh_field *fields, size_t count, const nh_type **out, nh_error *err) {
    if (kind == NH_LIST)
        return nh_type_list(fields[0].type, out, err);
    if (kind == NH_MAP)
        return nh_type_map(fields[0].type, fields[1].type, out, err);
    return nh_type_struct(fields, count, out, err);
}

nh_status nh_py_read_shape(nh_arena *arena, PyObject *description, nh_py_shape *out, nh_error *err) {
    return read_shape(arena, description, 0, out, err);
}

nh_status nh_py_read_type(nh_arena *arena, PyObject *description, const nh_type **out, nh_error *err) {
    nh_py_shape shape;
    NH_TRY(nh_py_read_shape(arena, description, &shape, err));
    *out = shape.type;
    return NH_OK;
}

PyObject *nh_py_describe(const nh_type *type) { return nh_py_describe_columns(type, NULL); }

PyObject *nh_py_describe_columns(const nh_type *type, const bool *never_null) {
    if (!nh_type_is_nested(type))
        return PyUnicode_FromString(nh_type_label(type).text);
    PyObject *parts = PyTuple_New((Py_ssize_t)type->field_count);
    for (size_t i = 0; parts && i < type->field_count; i++) {
        const nh_field *field = &type->fields[i];
        PyObject *nullable = (never_null ? never_null[i] : type->kind == NH_MAP && i == 0) ? Py_False : Py_True;
        PyObject *part = Py_BuildValue("sNO", field->name, nh_py_describe(field->type), nullable);
        if (!part || PyTuple_SetItem(parts, (Py_ssize_t)i, part) != 0)
            Py_CLEAR(parts);
    }
    return Py_BuildValue("sN", nested_names[type->kind], parts);
}
