/* portions.c: estimates the memory that objects keep alive, and Portion, which reads an iterator up to so many bytes.
 * Both work from samples, so that their cost depends little on how large the objects are. */
#include "hosted.h"

#include "base/hash.h"

enum {
    SAMPLED_PARTS = 32,
    MOST_VISITS = 1000, /* After these, one part of each object is sampled. */
    MOST_DEPTH = 12,
    FEW_OWNERS = 4, /* An object with more references is shared, and would stay if its holder went. */
    SLOT_BYTES = 8, /* Of the reference to an object. */
    NUMBER_BYTES = 32,
    BYTES_PER_SAMPLE = 64 << 10,
    MOST_SKIPPED = 128,
};

typedef struct {
    PyObject *parts[SAMPLED_PARTS];
    size_t count, wanted;
} sample;

static int take_part(PyObject *part, void *context) {
    sample *taken = context;
    if (taken->count < taken->wanted)
        taken->parts[taken->count++] = Py_NewRef(part);
    return taken->count == taken->wanted;
}

/* Returns how many parts there are in all. */
static size_t take_sample(PyObject *object, sample *taken) {
    if (PyDict_Check(object)) {
        PyObject *key, *value;
        for (Py_ssize_t at = 0; PyDict_Next(object, &at, &key, &value);)
            if (take_part(value, taken) || take_part(key, taken))
                break;
        return 2 * (size_t)PyDict_Size(object);
    }
    if (PyType_Check(object) || !PyType_IS_GC(Py_TYPE(object)))
        return 0;
    ((traverseproc)PyType_GetSlot(Py_TYPE(object), Py_tp_traverse))(object, take_part, taken);
    if (PyList_Check(object) || PyTuple_Check(object))
        return (size_t)Py_SIZE(object);
    Py_ssize_t length = taken->count == taken->wanted ? PyObject_Size(object) : 0;
    return nh_max(length > 0 ? (size_t)length : 0, taken->count);
}

/* An object that will not tell its size is not a reason to fail. Returns false if an exception must be raised. */
static bool excuse(void) {
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear();
    return !PyErr_Occurred();
}

static double own_size(PyObject *object) {
    PyObject *size_of = nh_py_class_of(NH_PY_SIZE_OF);
    PyObject *size = size_of ? PyObject_Vectorcall(size_of, &object, 1, NULL) : NULL;
    double bytes = size ? PyLong_AsDouble(size) : NUMBER_BYTES;
    Py_XDECREF(size);
    return bytes;
}

static double measure(PyObject *object, unsigned depth, size_t *visits) {
    if (PyFloat_CheckExact(object))
        return NUMBER_BYTES;
    double bytes = own_size(object), in_parts = 0;
    if (!excuse() || depth == MOST_DEPTH)
        return bytes;
    sample taken;
    taken.count = 0;
    taken.wanted = *visits < MOST_VISITS ? SAMPLED_PARTS : 1;
    size_t part_count = take_sample(object, &taken);
    *visits += taken.count;
    for (size_t i = 0; i < taken.count; i++) {
        /* The sample holds a reference too. */
        if (Py_REFCNT(taken.parts[i]) <= FEW_OWNERS + 1 && excuse())
            in_parts += measure(taken.parts[i], depth + 1, visits);
        Py_DECREF(taken.parts[i]);
    }
    return taken.count ? bytes + in_parts * (double)part_count / (double)taken.count : bytes;
}

/* Zero with an exception. */
static double footprint(PyObject *object) {
    size_t visits = 0;
    double bytes = measure(object, 0, &visits) + SLOT_BYTES;
    return excuse() ? bytes : 0;
}

PyObject *nh_py_footprint(PyObject *module NH_UNUSED, PyObject *item) {
    double bytes = footprint(item);
    return bytes > 0 ? PyLong_FromDouble(bytes) : NULL;
}

typedef struct {
    PyObject ob_base;
    PyObject *input;
    bool has_ended;
    double room_bytes, item_bytes;
    size_t unmeasured; /* How many more items are taken to have `item_bytes`. */
    size_t sample_count;
    uint64_t random;
} portion;

static PyObject *new_portion(PyTypeObject *type, PyObject *args, PyObject *keywords NH_UNUSED) {
    PyObject *input;
    double most_bytes;
    if (!PyArg_ParseTuple(args, "Od", &input, &most_bytes) || !nh_py_is_iterator(input))
        return NULL;
    portion *self = (portion *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->input = Py_NewRef(input);
        self->room_bytes = most_bytes > 0 ? most_bytes : 0;
    }
    return (PyObject *)self;
}

/* The gaps are random, so that a pattern in the items cannot hide the large ones, and at first short. */
static bool resample(portion *self, PyObject *item) {
    if ((self->item_bytes = footprint(item)) == 0)
        return false;
    size_t gap = nh_min((size_t)(BYTES_PER_SAMPLE / self->item_bytes), nh_min(self->sample_count++, MOST_SKIPPED));
    self->unmeasured = nh_random_next(&self->random) % (gap + 1);
    return PyErr_CheckSignals() == 0;
}

static PyObject *next_item(PyObject *object) {
    portion *self = (portion *)object;
    if (self->has_ended || self->room_bytes < 0)
        return NULL;
    PyObject *item = PyIter_Next(self->input);
    if (!item)
        self->has_ended = !PyErr_Occurred();
    else if (self->unmeasured > 0)
        self->unmeasured--;
    else if (!resample(self, item))
        Py_CLEAR(item);
    self->room_bytes -= self->item_bytes;
    return item;
}

static PyObject *is_last(PyObject *object, PyObject *unused NH_UNUSED) {
    return PyBool_FromLong(((portion *)object)->has_ended);
}

static int traverse_portion(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(((portion *)object)->input);
    return 0;
}

static void free_portion(PyObject *object) {
    PyObject_GC_UnTrack(object);
    Py_DECREF(((portion *)object)->input);
    nh_py_free(object);
}

static PyMethodDef methods[] = {{"is_last", is_last, METH_NOARGS, NULL}, {0}};

PyType_Spec nh_py_portion_spec = {
    .name = "_nohassle.Portion",
    .basicsize = sizeof(portion),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .slots = (PyType_Slot[]){{Py_tp_new, new_portion},
                             {Py_tp_iter, PyObject_SelfIter},
                             {Py_tp_iternext, next_item},
                             {Py_tp_methods, methods},
                             {Py_tp_traverse, traverse_portion},
                             {Py_tp_dealloc, free_portion},
                             {0}},
};
