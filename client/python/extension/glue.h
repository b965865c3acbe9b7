/* glue.h: what the files of the extension share. Everything here needs the GIL. Inner functions return nh_status like
 * the rest of our C; a failure may leave a Python exception pending, which then wins over the nh_error. */
#pragma once
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "data/vector.h"

/* Fails if a call to Python did. */
static inline NH_MUST_USE nh_status nh_py_check(bool succeeded, nh_error *err) {
    return succeeded ? NH_OK : nh_fail(err, "PYTHON_EXCEPTION", "Python raised an exception");
}
/* Raises the error as an exception of nohassle.errors. Returns NULL. */
PyObject *nh_py_raise(const nh_error *err);
/* None, or else raises. */
PyObject *nh_py_finish(nh_status status, const nh_error *err);

/* Returns NH_FAILED if the call, which is made without the GIL, does. */
#define NH_TRY_WITHOUT_GIL(call)                                                                                       \
    do {                                                                                                               \
        PyThreadState *thread = PyEval_SaveThread();                                                                   \
        nh_status outcome = (call);                                                                                    \
        PyEval_RestoreThread(thread);                                                                                  \
        NH_TRY(outcome);                                                                                               \
    } while (0)

/* Hands a new reference, or the NULL of a failed call, to the arena, which must be freed under the GIL. */
NH_MUST_USE nh_status nh_py_hold(nh_arena *arena, PyObject *object, nh_error *err);
/* Appends a new reference, or the NULL of a failed call, to a list. Returns whether all went well. */
static inline bool nh_py_append(PyObject *list, PyObject *item) {
    bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended;
}
/* Borrows the UTF-8 of a str. Fails if it holds a NUL. */
NH_MUST_USE nh_status nh_py_text(PyObject *object, const char **out, nh_error *err);
/* The position of a word among `names`, which may have gaps. */
NH_MUST_USE nh_status nh_py_choose(const char *word, const char *const *names, size_t count, int *out, nh_error *err);
/* The name of an object's class, for messages. */
nh_label nh_py_class_name(PyObject *object);
/* Notes on the pending exception which step raised it, and on which record. `step` may be None. Returns NULL. */
PyObject *nh_py_blame(PyObject *step, PyObject *record);
/* The `dealloc` of an object, once it has let go of what it holds. */
void nh_py_free(PyObject *object);

/* Classes and functions. Each is imported when first needed, since importing them all would double the time that
 * start-up takes. */
typedef enum {
    NH_PY_DATE,
    NH_PY_DATETIME,
    NH_PY_TIMEDELTA,
    NH_PY_DECIMAL,
    NH_PY_ROW,
    NH_PY_UNPICKLE,
    NH_PY_SIZE_OF,
    NH_PY_BLAME,
    NH_PY_AS_PAIR,
    NH_PY_CLASS_COUNT
} nh_py_class;
/* Borrowed; NULL with an exception if the import fails. */
PyObject *nh_py_class_of(nh_py_class which);
bool nh_py_is(PyObject *object, nh_py_class which);
