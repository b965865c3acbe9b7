/* infer.c: works out the schema of Python rows, as PySpark does: from every value, with nulls fitting any type and
 * strings taking over from the other simple ones. */
#include "values.h"

enum { INFERRED_DECIMAL_SCALE = 18 };

/* What the values seen so far in one place have in common. */
typedef struct guess {
    const char *name;
    nh_kind kind;
    const nh_type *scalar;
    struct guess *fields;
    size_t field_count;
    PyObject *positions; /* Of a struct's fields, by name. */
} guess;

typedef struct {
    nh_arena *arena;
    nh_error *err;
    unsigned depth;
} guesser;

const nh_type *nh_py_scalar_type(PyObject *value) {
    if (value == Py_None)
        return nh_type_of(NH_NULL);
    if (PyUnicode_Check(value))
        return nh_type_of(NH_STRING);
    if (PyLong_Check(value))
        return nh_type_of(PyBool_Check(value) ? NH_BOOLEAN : NH_INT64);
    if (PyFloat_Check(value))
        return nh_type_of(NH_DOUBLE);
    if (PyBytes_Check(value) || PyByteArray_Check(value))
        return nh_type_of(NH_BINARY);
    if (PyTuple_Check(value) || PyList_Check(value) || PyDict_Check(value))
        return NULL;
    if (nh_py_is(value, NH_PY_DATE))
        return nh_type_of(nh_py_is(value, NH_PY_DATETIME) ? NH_TIMESTAMP : NH_DATE);
    if (nh_py_is(value, NH_PY_TIMEDELTA))
        return nh_type_of(NH_DAY_TIME);
    return nh_py_is(value, NH_PY_DECIMAL) ? nh_type_decimal(NH_MAX_PRECISION, INFERRED_DECIMAL_SCALE) : NULL;
}

static nh_status fail_to_merge(const guesser *g, const guess *self, PyObject *value) {
    const char *nested = self->kind == NH_LIST ? "array" : self->kind == NH_MAP ? "map" : "struct";
    return nh_fail(g->err, "CANNOT_MERGE_TYPE", "\"%s\" has both %s and Python %s values; give a schema", self->name,
                   self->scalar ? nh_type_label(self->scalar).text : nested, nh_py_class_name(value).text);
}

static nh_status become_nested(guesser *g, guess *self, nh_kind kind, PyObject *value) {
    if (self->kind != NH_NULL)
        return self->kind == kind ? NH_OK : fail_to_merge(g, self, value);
    self->kind = kind;
    if (kind == NH_STRUCT)
        return nh_py_hold(g->arena, self->positions = PyDict_New(), g->err);
    for (size_t i = 0; i < (kind == NH_MAP ? 2 : 1); i++)
        NH_PUSH(g->arena, self->fields, self->field_count, (guess){.name = self->name}, g->err);
    return NH_OK;
}

static nh_status see(guesser *g, guess *self, PyObject *value);

/* Takes over the reference to the value. */
static nh_status see_owned(guesser *g, guess *self, PyObject *value) {
    NH_TRY(nh_py_check(value, g->err));
    nh_status status = see(g, self, value);
    Py_DECREF(value);
    return status;
}

static nh_status see_each(guesser *g, guess *self, PyObject *list) {
    NH_TRY(nh_py_check(list, g->err));
    nh_status status = NH_OK;
    for (Py_ssize_t i = 0; status == NH_OK && i < PyList_Size(list); i++)
        status = see_owned(g, self, PySequence_GetItem(list, i));
    Py_DECREF(list);
    return status;
}

static nh_status add_field(guesser *g, guess *self, PyObject *name) {
    guess field = {0};
    NH_TRY(nh_py_hold(g->arena, Py_NewRef(name), g->err));
    NH_TRY(nh_py_text(name, &field.name, g->err));
    PyObject *position = PyLong_FromSize_t(self->field_count);
    bool stored = position && PyDict_SetItem(self->positions, name, position) == 0;
    Py_XDECREF(position);
    NH_TRY(nh_py_check(stored, g->err));
    NH_PUSH(g->arena, self->fields, self->field_count, field, g->err);
    return NH_OK;
}

static nh_status see_named(guesser *g, guess *self, PyObject *names, PyObject *record) {
    for (Py_ssize_t i = 0; i < PyList_Size(names); i++) {
        PyObject *name = PyList_GetItem(names, i), *known = PyDict_GetItem(self->positions, name);
        size_t position = known ? PyLong_AsSize_t(known) : self->field_count;
        if (!known)
            NH_TRY(add_field(g, self, name));
        NH_TRY(see_owned(g, &self->fields[position], PyObject_GetItem(record, name)));
    }
    return NH_OK;
}

static nh_status see_dict_record(guesser *g, guess *self, PyObject *record) {
    PyObject *names = PyDict_Keys(record);
    nh_status status = nh_py_check(names && PyList_Sort(names) == 0, g->err);
    if (status == NH_OK)
        status = see_named(g, self, names, record);
    Py_XDECREF(names);
    return status;
}

/* A Row or a named tuple names its fields; others are _1, _2 and so on. */
static PyObject *field_name(PyObject *record, Py_ssize_t position) {
    static const char *const attributes[] = {"__fields__", "_fields"};
    for (size_t i = 0; i < NH_COUNT_OF(attributes); i++) {
        if (!PyObject_HasAttrString(record, attributes[i]))
            continue;
        PyObject *names = PyObject_GetAttrString(record, attributes[i]);
        PyObject *name = names ? PySequence_GetItem(names, position) : NULL;
        Py_XDECREF(names);
        return name;
    }
    return PyUnicode_FromFormat("_%zd", position + 1);
}

static nh_status see_sequence_record(guesser *g, guess *self, PyObject *record) {
    for (Py_ssize_t i = 0, count = PySequence_Size(record); i < count; i++) {
        if ((size_t)i == self->field_count) {
            PyObject *name = field_name(record, i);
            NH_TRY(nh_py_hold(g->arena, name, g->err));
            NH_TRY(add_field(g, self, name));
        }
        NH_TRY(see_owned(g, &self->fields[i], PySequence_GetItem(record, i)));
    }
    return NH_OK;
}

static nh_status see_record(guesser *g, guess *self, PyObject *record) {
    bool is_sequence = PyTuple_Check(record) || PyList_Check(record);
    if (!is_sequence && !PyDict_Check(record) && !PyObject_HasAttrString(record, "__dict__")) {
        if (g->depth == 0)
            return nh_fail(g->err, "CANNOT_INFER_SCHEMA_FOR_TYPE", "a row must be a tuple, list, dict or Row, not %s",
                           nh_py_class_name(record).text);
        return nh_fail(g->err, "CANNOT_INFER_TYPE_FOR_FIELD", "\"%s\" holds a Python %s, which has no SQL type",
                       self->name, nh_py_class_name(record).text);
    }
    NH_TRY(become_nested(g, self, NH_STRUCT, record));
    if (is_sequence)
        return see_sequence_record(g, self, record);
    PyObject *fields = PyDict_Check(record) ? Py_NewRef(record) : PyObject_GenericGetDict(record, NULL);
    NH_TRY(nh_py_check(fields, g->err));
    nh_status status = see_dict_record(g, self, fields);
    Py_DECREF(fields);
    return status;
}

static nh_status see_nested(guesser *g, guess *self, PyObject *value) {
    if (g->depth > NH_MAX_TYPE_DEPTH)
        return nh_fail(g->err, "NESTING_TOO_DEEP", "\"%s\" is nested more than %d deep", self->name, NH_MAX_TYPE_DEPTH);
    if (PyList_Check(value)) {
        NH_TRY(become_nested(g, self, NH_LIST, value));
        return see_each(g, &self->fields[0], Py_NewRef(value));
    }
    if (!PyDict_Check(value))
        return see_record(g, self, value);
    NH_TRY(become_nested(g, self, NH_MAP, value));
    NH_TRY(see_each(g, &self->fields[0], PyDict_Keys(value)));
    return see_each(g, &self->fields[1], PyDict_Values(value));
}

static nh_status see(guesser *g, guess *self, PyObject *value) {
    const nh_type *type = nh_py_scalar_type(value);
    if (!type) {
        g->depth++;
        nh_status status = see_nested(g, self, value);
        g->depth--;
        return status;
    }
    if (type == self->scalar || type->kind == NH_NULL || self->kind == NH_STRING)
        return NH_OK;
    if (self->kind != NH_NULL && !(self->scalar && type->kind == NH_STRING))
        return fail_to_merge(g, self, value);
    self->kind = type->kind;
    self->scalar = type;
    return NH_OK;
}

static nh_status conclude(guesser *g, const guess *self, const nh_type **out) {
    if (self->kind == NH_NULL)
        return nh_fail(g->err, "CANNOT_DETERMINE_TYPE", "\"%s\" has no value to take a type from; give a schema",
                       self->name);
    *out = self->scalar;
    if (*out)
        return NH_OK;
    nh_field *fields;
    NH_TAKE(g->arena, fields, self->field_count, g->err);
    for (size_t i = 0; i < self->field_count; i++) {
        fields[i].name = self->fields[i].name;
        NH_TRY(conclude(g, &self->fields[i], &fields[i].type));
    }
    return nh_py_nested_type(self->kind, fields, self->field_count, out, g->err);
}

nh_status nh_py_infer_schema(nh_arena *arena, PyObject *rows, const nh_type **out, nh_error *err) {
    if (PyList_Size(rows) == 0)
        return nh_fail(err, "CANNOT_INFER_EMPTY_SCHEMA", "there are no rows to take a schema from; give one");
    guesser g = {.arena = arena, .err = err};
    guess root = {.name = "row"};
    for (Py_ssize_t i = 0; i < PyList_Size(rows); i++) {
        PyObject *row = Py_NewRef(PyList_GetItem(rows, i));
        nh_status status = see_record(&g, &root, row);
        Py_DECREF(row);
        NH_TRY(status);
    }
    return conclude(&g, &root, out);
}
