/* scratch.c: Scratch, numbered blocks of bytes in the kind of file that the workers spill to. */
#include "hosted.h"

#include "worker/spool.h"

typedef struct {
    PyObject ob_base;
    nh_spool *spool;
} scratch;

static PyObject *new_scratch(PyTypeObject *type, PyObject *args NH_UNUSED, PyObject *keywords NH_UNUSED) {
    nh_error err;
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (!self || nh_spool_new(NULL, &((scratch *)self)->spool, &err) == NH_OK)
        return self;
    Py_DECREF(self);
    return nh_py_raise(&err);
}

static nh_status store(nh_arena *arena, nh_spool *spool, PyObject *block, nh_error *err) {
    char *bytes;
    Py_ssize_t size;
    nh_vector column;
    NH_TRY(nh_py_check(PyBytes_AsStringAndSize(block, &bytes, &size) == 0, err));
    NH_TRY(nh_vector_new(arena, nh_type_of(NH_BINARY), 1, &column, err));
    NH_TRY(nh_string_copy(arena, bytes, (size_t)size, column.values, err));
    return nh_spool_append(spool, 0, &(nh_batch){1, 1, &column}, err);
}

static PyObject *append(PyObject *self, PyObject *block) {
    nh_spool *spool = ((scratch *)self)->spool;
    nh_error err;
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = store(&arena, spool, block, &err);
    nh_arena_free(&arena);
    return status == NH_OK ? PyLong_FromSize_t(nh_spool_chunk_count(spool, 0) - 1) : nh_py_raise(&err);
}

static PyObject *read_block(PyObject *self, PyObject *number) {
    const nh_spool *spool = ((scratch *)self)->spool;
    size_t index = PyLong_AsSize_t(number);
    if (index >= nh_spool_chunk_count(spool, 0))
        return PyErr_Format(PyExc_IndexError, "there is no block %R", number);
    nh_error err;
    nh_chunk *chunk;
    if (nh_spool_read(spool, 0, index, NULL, &chunk, &err) != NH_OK)
        return nh_py_raise(&err);
    nh_slice bytes = nh_string_slice(nh_chunk_batch(chunk)->columns[0].values);
    PyObject *block = PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
    nh_chunk_release(chunk);
    return block;
}

static void free_scratch(PyObject *self) {
    nh_spool_free(((scratch *)self)->spool);
    nh_py_free(self);
}

static PyMethodDef methods[] = {{"append", append, METH_O, NULL}, {"read", read_block, METH_O, NULL}, {0}};

PyType_Spec nh_py_scratch_spec = {
    .name = "_nohassle.Scratch",
    .basicsize = sizeof(scratch),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){{Py_tp_new, new_scratch}, {Py_tp_methods, methods}, {Py_tp_dealloc, free_scratch}, {0}},
};
