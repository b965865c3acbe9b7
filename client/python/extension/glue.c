/* glue.c: see glue.h. */
#include "glue.h"
#include <stdio.h>

PyObject *nh_py_raise(const nh_error *err) {
    if (PyErr_Occurred())
        return NULL;
    PyObject *errors = PyImport_ImportModule("nohassle.errors");
    if (!errors)
        return NULL;
    /* A message that was cut to fit may end inside a character. */
    PyObject *message = PyUnicode_DecodeUTF8(err->message, (Py_ssize_t)strlen(err->message), "replace");
    PyObject *exception = PyObject_CallMethod(errors, "error", "sN", err->condition, message);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_DECREF(errors);
    return NULL;
}

PyObject *nh_py_finish(nh_status status, const nh_error *err) {
    return status == NH_OK ? Py_NewRef(Py_None) : nh_py_raise(err);
}

static void let_go(void *object) { Py_DecRef(object); }

nh_status nh_py_hold(nh_arena *arena, PyObject *object, nh_error *err) {
    NH_TRY(nh_py_check(object, err));
    return nh_arena_defer(arena, let_go, object, err);
}

nh_status nh_py_text(PyObject *object, const char **out, nh_error *err) {
    if (!PyUnicode_Check(object))
        return nh_fail(err, "NOT_STR", "expected a str, not %s", nh_py_class_name(object).text);
    return nh_py_check(PyArg_Parse(object, "s", out), err);
}

nh_status nh_py_choose(const char *word, const char *const *names, size_t count, int *out, nh_error *err) {
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], word) == 0) {
            *out = (int)i;
            return NH_OK;
        }
    return nh_fail(err, "INTERNAL_ERROR", "the extension does not know \"%s\"", word);
}

nh_label nh_py_class_name(PyObject *object) {
    nh_label label;
    PyObject *name = PyType_GetName(Py_TYPE(object));
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    snprintf(label.text, sizeof label.text, "%s", text ? text : "object");
    Py_XDECREF(name);
    return label;
}

PyObject *nh_py_blame(PyObject *step, PyObject *record) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    PyObject *blame = nh_py_class_of(NH_PY_BLAME);
    PyObject *none = blame ? PyObject_CallFunction(blame, "OOO", exception, step, record) : NULL;
    if (none) {
        Py_DECREF(none);
        PyErr_Restore(type, exception, traceback);
        return NULL;
    }
    Py_DECREF(type);
    Py_DECREF(exception);
    Py_XDECREF(traceback);
    return NULL;
}

void nh_py_free(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    (PyType_IS_GC(type) ? PyObject_GC_Del : PyObject_Free)(object);
    Py_DecRef((PyObject *)type);
}

PyObject *nh_py_class_of(nh_py_class which) {
    static const struct {
        const char *module, *name;
    } homes[NH_PY_CLASS_COUNT] = {
        [NH_PY_DATE] = {"datetime", "date"},
        [NH_PY_DATETIME] = {"datetime", "datetime"},
        [NH_PY_TIMEDELTA] = {"datetime", "timedelta"},
        [NH_PY_DECIMAL] = {"decimal", "Decimal"},
        [NH_PY_ROW] = {"nohassle.sql.row", "Row"},
        [NH_PY_UNPICKLE] = {"pickle", "loads"},
        [NH_PY_SIZE_OF] = {"sys", "getsizeof"},
        [NH_PY_BLAME] = {"nohassle.notes", "blame"},
        [NH_PY_AS_PAIR] = {"nohassle.mapreduce.hosted_keys", "as_pair"},
    };
    static PyObject *classes[NH_PY_CLASS_COUNT];
    if (!classes[which]) {
        PyObject *module = PyImport_ImportModule(homes[which].module);
        classes[which] = module ? PyObject_GetAttrString(module, homes[which].name) : NULL;
        Py_XDECREF(module);
    }
    return classes[which];
}

bool nh_py_is(PyObject *object, nh_py_class which) {
    PyObject *class = nh_py_class_of(which);
    return class && PyObject_TypeCheck(object, (PyTypeObject *)class);
}
