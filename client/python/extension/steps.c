/* steps.c: Step, an iterator that calls a function on each item of another. The last of a chain of steps runs them all
 * in one loop, so a chain of any length needs no more stack than one step. */
#include "hosted.h"

typedef enum { MAP, FILTER, FLAT_MAP, KEYED, DISTINCT } step_kind;

typedef struct step {
    PyObject ob_base;
    step_kind kind;
    PyObject *input, *function, *name;
    PyObject *record, *results; /* Of a flat_map that is part of the way through the results of a record. */
    struct step **chain;        /* First to last, once this step is asked for an item. Each is its successor's input. */
    size_t chain_length;
    unsigned turns;
} step;

PyTypeObject *nh_py_step_type;

static PyObject *new_step(PyTypeObject *type, PyObject *args, PyObject *keywords NH_UNUSED) {
    static const char *const kinds[] = {
        [MAP] = "map", [FILTER] = "filter", [FLAT_MAP] = "flat_map", [KEYED] = "keyed", [DISTINCT] = "distinct"};
    PyObject *items, *function, *name;
    const char *kind_name;
    int kind;
    nh_error err;
    if (!PyArg_ParseTuple(args, "OsOU", &items, &kind_name, &function, &name) ||
        nh_py_choose(kind_name, kinds, NH_COUNT_OF(kinds), &kind, &err) != NH_OK)
        return nh_py_raise(&err);
    step *self = (step *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->kind = (step_kind)kind;
    self->function = Py_NewRef(function);
    self->name = Py_NewRef(name);
    if (!(self->input = PyObject_GetIter(items)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static step *step_before(const step *self) {
    return self->input && Py_IS_TYPE(self->input, nh_py_step_type) ? (step *)self->input : NULL;
}

static bool list_chain(step *last) {
    size_t length = 1;
    for (const step *each = step_before(last); each; each = step_before(each))
        length++;
    if (!(last->chain = nh_allocate(NULL, length * sizeof(step *))))
        return PyErr_NoMemory();
    last->chain_length = length;
    for (step *each = last; each; each = step_before(each))
        last->chain[--length] = each;
    return true;
}

static int forget_results(PyObject *object) {
    step *self = (step *)object;
    PyObject *results = self->results, *record = self->record;
    self->results = self->record = NULL;
    Py_XDECREF(results);
    Py_XDECREF(record);
    return 0;
}

/* NULL at their end, or with an exception. It holds references, since the code that it runs may use the chain too. */
static PyObject *next_result(step *self) {
    PyObject *results = Py_NewRef(self->results), *record = Py_NewRef(self->record);
    PyObject *item = PyIter_Next(results);
    if (!item) {
        if (PyErr_Occurred())
            nh_py_blame(self->name, record);
        forget_results((PyObject *)self);
    }
    Py_DECREF(results);
    Py_DECREF(record);
    return item;
}

typedef enum { PASSED, STOPPED, FAILED } outcome;

static outcome keep_if(PyObject *condition, PyObject *item) {
    int truth = condition == Py_True ? 1 : PyObject_IsTrue(condition);
    Py_DECREF(condition);
    if (truth == 0)
        Py_DECREF(item);
    return truth > 0 ? PASSED : truth == 0 ? STOPPED : FAILED;
}

static outcome keep_if_new(PyObject *seen, PyObject *item) {
    Py_ssize_t count = PySet_Size(seen);
    if (count < 0 || PySet_Add(seen, item) != 0)
        return FAILED;
    return keep_if(PyBool_FromLong(PySet_Size(seen) > count), item);
}

static outcome begin_results(step *self, PyObject *iterable, PyObject *record) {
    PyObject *results = PyObject_GetIter(iterable);
    Py_DECREF(iterable);
    if (!results)
        return FAILED;
    forget_results((PyObject *)self);
    self->results = results;
    self->record = record;
    return STOPPED;
}

/* Replaces the item if it passes, takes it over if it stops here, and leaves it if the function fails. */
static NH_ALWAYS_INLINE outcome apply(step *self, PyObject **item) {
    if (self->kind == DISTINCT)
        return keep_if_new(self->function, *item);
    PyObject *result = PyObject_Vectorcall(self->function, item, 1, NULL);
    if (NH_UNLIKELY(!result))
        return FAILED;
    if (self->kind == FILTER)
        return keep_if(result, *item);
    if (self->kind == FLAT_MAP)
        return begin_results(self, result, *item);
    if (self->kind == KEYED) {
        PyObject *key = result;
        result = PyTuple_Pack(2, key, *item);
        Py_DECREF(key);
        if (!result)
            return FAILED;
    }
    Py_DECREF(*item);
    *item = result;
    return PASSED;
}

static PyObject *next_item(PyObject *object) {
    step *last = (step *)object;
    if (NH_UNLIKELY(!last->chain) && !list_chain(last))
        return NULL;
    step **first = last->chain, **end = first + last->chain_length;
    /* No step from `at` on has results waiting. */
    for (step **at = end; !nh_py_is_interrupted(&last->turns);) {
        while (at > first && !at[-1]->results)
            at--;
        PyObject *item = at > first ? next_result(at[-1]) : PyIter_Next((*first)->input);
        if (!item && (at == first || PyErr_Occurred()))
            return NULL;
        for (outcome done = item ? PASSED : STOPPED; done == PASSED; at++) {
            if (at == end)
                return item;
            if (NH_UNLIKELY((done = apply(*at, &item)) == FAILED)) {
                nh_py_blame((*at)->name, item);
                Py_DECREF(item);
                return NULL;
            }
        }
    }
    return NULL;
}

static int traverse_step(PyObject *object, visitproc visit, void *arg) {
    const step *self = (step *)object;
    PyObject *held[] = {(PyObject *)Py_TYPE(object), self->input, self->function, self->record, self->results};
    for (size_t i = 0; i < NH_COUNT_OF(held); i++)
        Py_VISIT(held[i]);
    return 0;
}

static void free_step(PyObject *object) {
    step *self = (step *)object;
    PyObject_GC_UnTrack(object);
    forget_results(object);
    /* Each step before is cut loose and then freed, or they would be freed by recursion. */
    for (step *before; (before = step_before(self)) && Py_REFCNT((PyObject *)before) == 1;) {
        self->input = before->input;
        before->input = NULL;
        Py_DECREF((PyObject *)before);
    }
    Py_XDECREF(self->input);
    Py_DECREF(self->function);
    Py_DECREF(self->name);
    nh_free(self->chain);
    nh_py_free(object);
}

PyType_Spec nh_py_step_spec = {
    .name = "_nohassle.Step",
    .basicsize = sizeof(step),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .slots = (PyType_Slot[]){{Py_tp_new, new_step},
                             {Py_tp_iter, PyObject_SelfIter},
                             {Py_tp_iternext, next_item},
                             {Py_tp_traverse, traverse_step},
                             {Py_tp_clear, forget_results},
                             {Py_tp_dealloc, free_step},
                             {0}},
};
