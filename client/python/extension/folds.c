/* folds.c: gathers (key, value) pairs into a dict. */
#include "hosted.h"

/* A tuple of two. */
static PyObject *as_pair(PyObject *item) {
    if (PyTuple_CheckExact(item) && Py_SIZE(item) == 2)
        return Py_NewRef(item);
    if (PyList_CheckExact(item) && Py_SIZE(item) == 2)
        return PyList_AsTuple(item);
    PyObject *unpack = nh_py_class_of(NH_PY_AS_PAIR);
    return unpack ? PyObject_Vectorcall(unpack, &item, 1, NULL) : NULL;
}

/* Takes over the reference, or the NULL of a failed call. */
static bool set_entry(PyObject *table, PyObject *key, PyObject *value) {
    bool is_set = value && PyDict_SetItem(table, key, value) == 0;
    Py_XDECREF(value);
    return is_set;
}

static bool fold_pair(PyObject *table, PyObject *pair, PyObject *function) {
    PyObject *key = PyTuple_GetItem(pair, 0), *value = PyTuple_GetItem(pair, 1);
    PyObject *folded = PyDict_GetItemWithError(table, key);
    if (!folded)
        return !PyErr_Occurred() &&
               set_entry(table, key, function == Py_None ? Py_BuildValue("[O]", value) : Py_NewRef(value));
    if (function == Py_None)
        return PyList_Append(folded, value) == 0;
    PyObject *result = PyObject_Vectorcall(function, (PyObject *[]){Py_NewRef(folded), value}, 2, NULL);
    Py_DECREF(folded);
    return set_entry(table, key, result);
}

PyObject *nh_py_fold_by_key(PyObject *module NH_UNUSED, PyObject *args) {
    PyObject *table, *pairs, *function, *name;
    if (!PyArg_ParseTuple(args, "O!OOU", &PyDict_Type, &table, &pairs, &function, &name) || !nh_py_is_iterator(pairs))
        return NULL;
    unsigned turns = 0;
    for (PyObject *item; !nh_py_is_interrupted(&turns) && (item = PyIter_Next(pairs));) {
        PyObject *pair = as_pair(item);
        bool is_folded = pair && fold_pair(table, pair, function);
        if (!is_folded)
            nh_py_blame(name, item);
        Py_XDECREF(pair);
        Py_DECREF(item);
        if (!is_folded)
            return NULL;
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}
