/* exact.c: finds the type that holds a list of items without changing any of them. Unlike infer.c it converts nothing:
 * each place in the items must have one class, or None. */
#include "values.h"

#include <math.h>

/* Items may share their parts, which columns cannot, so a small list can stand for any amount of data. */
enum { MOST_BYTES = 1 << 30, VALUE_BYTES = 16, MOST_PLACES = 1024, MOST_DEPTH = 16 };

/* What the values seen so far in one place are. */
typedef struct place {
    PyTypeObject *class; /* NULL if all were None. */
    nh_kind kind;
    struct place *fields;
    size_t field_count;
} place;

typedef struct {
    nh_arena *arena;
    nh_error *err;
    bool keeps_identity;
    size_t bytes, place_count;
} checker;

#define refuse(c, ...) nh_fail((c)->err, "INEXACT", __VA_ARGS__)

/* NH_OBJECT if no type holds the class. */
static nh_kind kind_of(const PyTypeObject *class) {
    const PyTypeObject *const classes[] = {
        [NH_BOOLEAN] = &PyBool_Type,   [NH_INT64] = &PyLong_Type,   [NH_DOUBLE] = &PyFloat_Type,
        [NH_STRING] = &PyUnicode_Type, [NH_BINARY] = &PyBytes_Type, [NH_LIST] = &PyList_Type,
        [NH_STRUCT] = &PyTuple_Type,
    };
    for (size_t kind = 0; kind < NH_COUNT_OF(classes); kind++)
        if (classes[kind] == class)
            return (nh_kind)kind;
    return NH_OBJECT;
}

static nh_status settle(checker *c, place *self, PyObject *value, unsigned depth) {
    self->kind = kind_of(Py_TYPE(value));
    if (self->kind == NH_OBJECT)
        return refuse(c, "an item is or holds a %s", nh_py_class_name(value).text);
    if (self->class)
        return refuse(c, "the items mix %s with another type", nh_py_class_name(value).text);
    if (self->kind == NH_LIST && c->keeps_identity)
        return refuse(c, "an item is or holds a list, which a function could change");
    self->class = Py_TYPE(value);
    self->field_count = self->kind == NH_STRUCT ? (size_t)PyTuple_Size(value) : self->kind == NH_LIST;
    if (self->kind == NH_STRUCT && self->field_count == 0)
        return refuse(c, "an item is or holds an empty tuple");
    c->place_count += self->field_count;
    if (depth > MOST_DEPTH || c->place_count > MOST_PLACES)
        return refuse(c, "the items are too wide or too deep");
    NH_NEW(c->arena, self->fields, self->field_count, c->err);
    return NH_OK;
}

static nh_status check_text(checker *c, PyObject *text) {
    Py_ssize_t size;
    if (PyUnicode_AsUTF8AndSize(text, &size)) {
        c->bytes += (size_t)size;
        return NH_OK;
    }
    NH_TRY(nh_py_check(PyErr_ExceptionMatches(PyExc_UnicodeEncodeError), c->err));
    PyErr_Clear();
    return refuse(c, "a str holds a surrogate");
}

static nh_status check(checker *c, place *self, PyObject *value, unsigned depth);

static nh_status check_elements(checker *c, place *element, PyObject *list, unsigned depth) {
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        NH_TRY(check(c, element, PyList_GetItem(list, i), depth));
        if (c->bytes > MOST_BYTES)
            return refuse(c, "a copy of the items would take over 1 GiB");
    }
    return NH_OK;
}

static nh_status check_fields(checker *c, const place *self, PyObject *tuple, unsigned depth) {
    if ((size_t)PyTuple_Size(tuple) != self->field_count)
        return refuse(c, "the tuples differ in length");
    for (size_t i = 0; i < self->field_count; i++)
        NH_TRY(check(c, &self->fields[i], PyTuple_GetItem(tuple, (Py_ssize_t)i), depth));
    return NH_OK;
}

static nh_status check(checker *c, place *self, PyObject *value, unsigned depth) {
    c->bytes += VALUE_BYTES;
    if (value == Py_None)
        return NH_OK;
    if (Py_TYPE(value) != self->class)
        NH_TRY(settle(c, self, value, depth));
    int overflow;
    switch (self->kind) {
    case NH_INT64:
        PyLong_AsLongLongAndOverflow(value, &overflow);
        return overflow ? refuse(c, "an int needs more than 64 bits") : NH_OK;
    case NH_DOUBLE:
        return c->keeps_identity && isnan(PyFloat_AsDouble(value)) ? refuse(c, "a NaN is equal only to itself") : NH_OK;
    case NH_STRING: return check_text(c, value);
    case NH_BINARY: c->bytes += (size_t)PyBytes_Size(value); return NH_OK;
    case NH_LIST: return check_elements(c, self->fields, value, depth + 1);
    case NH_STRUCT: return check_fields(c, self, value, depth + 1);
    default: return NH_OK;
    }
}

static nh_status make_shape(const checker *c, const place *self, nh_py_shape *out) {
    *out = (nh_py_shape){.nullable = true};
    if (self->field_count == 0) {
        out->type = nh_type_of(self->kind);
        return NH_OK;
    }
    nh_field *fields;
    NH_TAKE(c->arena, fields, self->field_count, c->err);
    NH_TAKE(c->arena, out->fields, self->field_count, c->err);
    for (size_t i = 0; i < self->field_count; i++) {
        NH_TRY(make_shape(c, &self->fields[i], &out->fields[i]));
        fields[i] = (nh_field){nh_arena_printf(c->arena, "%zu", i), out->fields[i].type};
        NH_TRY(nh_check_allocated(fields[i].name, c->err));
    }
    return nh_py_nested_type(self->kind, fields, self->field_count, &out->type, c->err);
}

nh_status nh_py_exact_shape(nh_arena *arena, PyObject *items, bool keeps_identity, nh_py_shape *out, nh_error *err) {
    checker c = {.arena = arena, .err = err, .keeps_identity = keeps_identity};
    place item = {0};
    NH_TRY(check_elements(&c, &item, items, 0));
    return make_shape(&c, &item, out);
}
