/* hosted.h: the work that nohassle.mapreduce does for each item in the job's own interpreter. _nohassle.pyi says what
 * each of these takes and gives. */
#pragma once
#include "glue.h"

extern PyType_Spec nh_py_items_spec, nh_py_step_spec, nh_py_portion_spec, nh_py_scratch_spec;
extern PyTypeObject *nh_py_step_type;

PyObject *nh_py_fold_by_key(PyObject *module, PyObject *args);
PyObject *nh_py_footprint(PyObject *module, PyObject *item);
PyObject *nh_py_write_lines(PyObject *module, PyObject *args);
PyObject *nh_py_fork_child(PyObject *module, PyObject *unused);

/* Raises if it is not. */
static inline bool nh_py_is_iterator(PyObject *object) {
    return PyIter_Check(object) || PyErr_Format(PyExc_TypeError, "expected an iterator");
}

/* Python hears Ctrl-C only while it runs bytecode, which a loop over builtins never does. */
static inline bool nh_py_is_interrupted(unsigned *turns) {
    enum { TURNS_PER_CHECK = 64 };
    return NH_UNLIKELY(++*turns % TURNS_PER_CHECK == 0) && PyErr_CheckSignals() != 0;
}

/* Python 3.11 exports this too, but only 3.12 declares it in the limited API. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
PyAPI_FUNC(PyObject *) PyObject_Vectorcall(PyObject *callable, PyObject *const *args, size_t count, PyObject *names);
