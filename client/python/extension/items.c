/* items.c: Items, an iterator over the records of a series of Rows. It makes each item only when that is asked for, so
 * the memory of one serves for the next. */
#include "hosted.h"
#include "rows.h"
#include "values.h"

typedef struct {
    PyObject ob_base;
    PyObject *source;
    nh_py_layout layout;
    nh_py_rows *rows; /* NULL before the first. */
    size_t next_chunk, next_row;
    nh_vector records;
    nh_py_unloader unloader;
    nh_arena arena; /* Of the unloader. */
    bool is_busy;
} items;

static PyObject *new_items(PyTypeObject *type, PyObject *args, PyObject *keywords NH_UNUSED) {
    static const char *const layouts[] = {
        [NH_PY_AS_VALUE] = "value", [NH_PY_AS_TUPLE] = "tuple", [NH_PY_AS_ROW] = "row"};
    PyObject *chunks;
    const char *name;
    int layout;
    nh_error err;
    if (!PyArg_ParseTuple(args, "Os", &chunks, &name) ||
        nh_py_choose(name, layouts, NH_COUNT_OF(layouts), &layout, &err) != NH_OK)
        return nh_py_raise(&err);
    items *self = (items *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->layout = (nh_py_layout)layout;
    if (!(self->source = PyObject_GetIter(chunks)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static nh_status plan_for(items *self, PyObject *rows, nh_error *err) {
    if (!Py_IS_TYPE(rows, nh_py_rows_type))
        return nh_fail(err, "INTERNAL_ERROR", "expected Rows, not %s", nh_py_class_name(rows).text);
    const nh_type *schema = ((nh_py_rows *)rows)->schema;
    if (self->records.type == schema)
        return NH_OK;
    self->records = (nh_vector){0};
    nh_arena_free(&self->arena);
    NH_TRY(nh_py_plan_unload(&self->arena, schema, self->layout, &self->unloader, err));
    self->records.type = schema;
    return NH_OK;
}

/* False at the end, or with an exception. */
static bool enter_chunk(items *self) {
    self->next_row = self->records.count = 0;
    while (!self->rows || self->next_chunk == self->rows->chunks.count) {
        nh_error err;
        Py_CLEAR(self->rows);
        PyObject *rows = PyIter_Next(self->source);
        if (!rows)
            return false;
        if (plan_for(self, rows, &err) != NH_OK) {
            Py_DECREF(rows);
            return nh_py_raise(&err);
        }
        self->rows = (nh_py_rows *)rows;
        self->next_chunk = 0;
    }
    self->records = nh_py_records(self->rows->schema, self->rows->chunks.items[self->next_chunk++]);
    return PyErr_CheckSignals() == 0;
}

static PyObject *fetch_next(items *self) {
    while (NH_UNLIKELY(self->next_row == self->records.count))
        if (!enter_chunk(self))
            return NULL;
    PyObject *item = self->unloader.fetch(&self->unloader, &self->records, self->next_row++);
    /* Unpickling runs any code, whose StopIteration must not pass for the end. */
    return item || !PyErr_ExceptionMatches(PyExc_StopIteration) ? item : nh_py_blame(Py_None, Py_None);
}

/* Another thread could otherwise free the chunk that this one is reading. */
static PyObject *next_item(PyObject *object) {
    items *self = (items *)object;
    if (NH_UNLIKELY(self->is_busy))
        return PyErr_Format(PyExc_ValueError, "the iterator is already running");
    self->is_busy = true;
    PyObject *item = fetch_next(self);
    self->is_busy = false;
    return item;
}

static int traverse_items(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(((items *)object)->source);
    return 0;
}

static void free_items(PyObject *object) {
    items *self = (items *)object;
    PyObject_GC_UnTrack(object);
    Py_CLEAR(self->source);
    Py_CLEAR(self->rows);
    nh_arena_free(&self->arena);
    nh_py_free(object);
}

PyType_Spec nh_py_items_spec = {
    .name = "_nohassle.Items",
    .basicsize = sizeof(items),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .slots = (PyType_Slot[]){{Py_tp_new, new_items},
                             {Py_tp_iter, PyObject_SelfIter},
                             {Py_tp_iternext, next_item},
                             {Py_tp_traverse, traverse_items},
                             {Py_tp_dealloc, free_items},
                             {0}},
};
