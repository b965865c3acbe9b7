/* rows.c: see rows.h. */
#include "rows.h"
#include "values.h"

PyTypeObject *nh_py_rows_type;

static const char stream_capsule[] = "arrow_array_stream";

nh_status nh_py_rows_new(nh_py_rows **out, nh_error *err) {
    *out = (nh_py_rows *)PyType_GenericAlloc(nh_py_rows_type, 0);
    return nh_py_check(*out, err);
}

static void free_rows(PyObject *self) {
    nh_chunk_list_free(&((nh_py_rows *)self)->chunks);
    nh_py_free(self);
}

static nh_status load(nh_arena *arena, PyObject *args, nh_py_rows **out, nh_error *err) {
    PyObject *records, *description;
    int lenient;
    nh_py_shape schema;
    NH_TRY(nh_py_check(PyArg_ParseTuple(args, "O!Op", &PyList_Type, &records, &description, &lenient), err));
    NH_TRY(nh_py_read_shape(arena, description, &schema, err));
    if (schema.type->kind != NH_STRUCT)
        return nh_fail(err, "INTERNAL_ERROR", "a schema is a struct");
    schema.nullable = false;
    NH_TRY(nh_py_rows_new(out, err));
    (*out)->schema = schema.type;
    return nh_py_load_rows(records, &schema, lenient, &(*out)->chunks, err);
}

typedef nh_status loader(nh_arena *arena, PyObject *source, nh_py_rows **out, nh_error *err);

static PyObject *load_with(loader *fill, PyObject *source) {
    nh_error err;
    nh_arena arena = nh_arena_empty(NULL);
    nh_py_rows *rows = NULL;
    nh_status status = fill(&arena, source, &rows, &err);
    nh_arena_free(&arena);
    if (status == NH_OK)
        return (PyObject *)rows;
    Py_DecRef((PyObject *)rows);
    return nh_py_raise(&err);
}

static PyObject *load_rows(PyObject *module NH_UNUSED, PyObject *args) { return load_with(load, args); }

static nh_status load_one(nh_arena *arena, PyObject *value, nh_py_rows **out, nh_error *err) {
    nh_vector vector;
    NH_TRY(nh_py_load_literal(arena, value, &vector, err));
    NH_TRY(nh_py_rows_new(out, err));
    NH_TRY(nh_type_struct(&(nh_field){"value", vector.type}, 1, &(*out)->schema, err));
    return nh_chunk_list_add_copy(&(*out)->chunks, &(nh_batch){1, 1, &vector}, err);
}

static PyObject *load_literal(PyObject *module NH_UNUSED, PyObject *value) { return load_with(load_one, value); }

static nh_status load_stream(nh_arena *arena NH_UNUSED, PyObject *capsule, nh_py_rows **out, nh_error *err) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_capsule);
    NH_TRY(nh_py_check(stream, err));
    NH_TRY(nh_py_rows_new(out, err));
    struct ArrowArrayStream taken = *stream;
    stream->release = NULL;
    NH_TRY_WITHOUT_GIL(nh_arrow_import(&taken, &(*out)->schema, &(*out)->chunks, err));
    return NH_OK;
}

static PyObject *load_arrow(PyObject *module NH_UNUSED, PyObject *capsule) { return load_with(load_stream, capsule); }

static nh_status load_items(PyObject *items, const nh_py_shape *shape, nh_py_rows **out, nh_error *err) {
    NH_TRY(nh_py_rows_new(out, err));
    NH_TRY(nh_type_struct(&(nh_field){"item", shape->type}, 1, &(*out)->schema, err));
    return nh_py_load_column(items, shape, &(*out)->chunks, err);
}

static nh_status load_exact_items(nh_arena *arena, PyObject *args, nh_py_rows **out, nh_error *err) {
    PyObject *items;
    int keeps_identity;
    nh_py_shape shape;
    NH_TRY(nh_py_check(PyArg_ParseTuple(args, "O!p", &PyList_Type, &items, &keeps_identity), err));
    NH_TRY(nh_py_exact_shape(arena, items, keeps_identity, &shape, err));
    return load_items(items, &shape, out, err);
}

static PyObject *load_exact(PyObject *module NH_UNUSED, PyObject *args) { return load_with(load_exact_items, args); }

static nh_status load_typed_items(nh_arena *arena, PyObject *args, nh_py_rows **out, nh_error *err) {
    PyObject *items, *description;
    nh_py_shape shape;
    NH_TRY(nh_py_check(PyArg_ParseTuple(args, "O!O", &PyList_Type, &items, &description), err));
    NH_TRY(nh_py_read_shape(arena, description, &shape, err));
    shape.nullable = true;
    return load_items(items, &shape, out, err);
}

static PyObject *load_column(PyObject *module NH_UNUSED, PyObject *args) { return load_with(load_typed_items, args); }

PyMethodDef nh_py_rows_functions[] = {
    {"load_column", load_column, METH_VARARGS, NULL}, {"load_exact", load_exact, METH_VARARGS, NULL},

    {"load_rows", load_rows, METH_VARARGS, NULL},     {"load_literal", load_literal, METH_O, NULL},
    {"load_arrow", load_arrow, METH_O, NULL},         {0},
};

static PyObject *schema(PyObject *self, PyObject *unused NH_UNUSED) {
    return nh_py_describe(((nh_py_rows *)self)->schema);
}

static PyObject *records(PyObject *self, PyObject *unused NH_UNUSED) {
    const nh_py_rows *rows = (nh_py_rows *)self;
    return nh_py_all_records(rows->schema, &rows->chunks);
}

static PyObject *pandas_column(PyObject *self, PyObject *position) {
    const nh_py_rows *rows = (nh_py_rows *)self;
    size_t column = PyLong_AsSize_t(position);
    if (column >= rows->schema->field_count)
        return PyErr_Format(PyExc_IndexError, "there is no column %R", position);
    return nh_py_pandas_column(&rows->chunks, column, rows->schema->fields[column].type, rows->zone);
}

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream && stream->release)
        stream->release(stream);
    nh_free(stream);
}

static void free_stream_capsule(PyObject *capsule) { free_stream(PyCapsule_GetPointer(capsule, stream_capsule)); }

nh_status nh_py_arrow_stream_new(const nh_type *schema, PyObject **capsule, struct ArrowArrayStream **out,
                                 nh_error *err) {
    NH_TRY(nh_check_allocated(*out = nh_allocate_zeroed(NULL, sizeof **out), err));
    *capsule = PyCapsule_New(*out, stream_capsule, free_stream_capsule);
    if (!*capsule)
        nh_free(*out);
    NH_TRY(nh_py_check(*capsule, err));
    return nh_arrow_export(schema, *out, err);
}

static PyObject *arrow_stream(PyObject *self, PyObject *unused NH_UNUSED) {
    const nh_py_rows *rows = (nh_py_rows *)self;
    nh_error err;
    struct ArrowArrayStream *stream;
    PyObject *capsule = NULL;
    nh_status status = nh_py_arrow_stream_new(rows->schema, &capsule, &stream, &err);
    for (size_t i = 0; status == NH_OK && i < rows->chunks.count; i++)
        status = nh_arrow_append(stream, rows->chunks.items[i], &err);
    if (status == NH_OK)
        return capsule;
    Py_XDECREF(capsule);
    return nh_py_raise(&err);
}

static PyMethodDef methods[] = {
    {"schema", schema, METH_NOARGS, NULL},
    {"records", records, METH_NOARGS, NULL},
    {"pandas_column", pandas_column, METH_O, NULL},
    {"arrow_stream", arrow_stream, METH_NOARGS, NULL},
    {0},
};

PyType_Spec nh_py_rows_spec = {
    .name = "_nohassle.Rows",
    .basicsize = sizeof(nh_py_rows),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, free_rows}, {Py_tp_methods, methods}, {0}},
};
