/* functions.c: see functions.h. */
#include "functions.h"

#include "data/pack.h"
#include "wire/guest_channel.h"

static bool expected;

bool nh_py_functions_are_expected(void) { return expected; }

PyObject *nh_py_expect_functions(PyObject *module NH_UNUSED, PyObject *unused NH_UNUSED) {
    expected = true;
    Py_RETURN_NONE;
}

/* Takes the arguments, which may be the NULL of a failed call. */
static PyObject *call_in(const char *module_name, const char *name, PyObject *args) {
    PyObject *module = args ? PyImport_ImportModule(module_name) : NULL;
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    PyObject *result = function ? PyObject_CallObject(function, args) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(module);
    Py_XDECREF(args);
    return result;
}

void nh_py_functions_serve(nh_py_functions *functions, nh_py_port *task) {
    PyObject *channel = nh_py_channel_new(task);
    if (!channel)
        return;
    if (functions->by_number)
        Py_XDECREF(call_in("nohassle.serving", "serve_task", Py_BuildValue("OO", channel, functions->by_number)));
    nh_py_channel_close(channel); /* A traceback may keep it alive. */
    Py_DECREF(channel);
}

static nh_status open_guest(nh_guest_host *host, const atomic_bool *cancelled, nh_guest **out, nh_error *err) {
    return nh_py_desk_visit(&((nh_py_functions *)host)->desk, cancelled, out, err);
}

static nh_status pack_library(const nh_py_functions *self, nh_slice numbers, bool is_local, nh_bytes *out,
                              nh_error *err) {
    PyObject *args =
        Py_BuildValue("Oy#N", self->by_number, numbers.data, (Py_ssize_t)numbers.size, PyBool_FromLong(is_local));
    PyObject *parts = call_in("nohassle.packing", "pack_job", args);
    const char *interpreter, *code;
    Py_ssize_t size;
    if (!parts || !PyArg_ParseTuple(parts, "zy#", &interpreter, &code, &size)) {
        Py_XDECREF(parts);
        return nh_fail(err, "CANNOT_SHIP_FUNCTION", "the job's functions cannot be sent to workers");
    }
    nh_packer packer = {0};
    nh_bytes_put(&packer.bytes, NH_PYTHON_LIBRARY_TAG);
    nh_pack_uint(&packer, Py_Version >> 24);
    nh_pack_uint(&packer, Py_Version >> 16 & 0xff);
    nh_pack_text(&packer, interpreter);
    nh_pack_slice(&packer, (nh_slice){code, (size_t)size});
    Py_DECREF(parts);
    *out = packer.bytes;
    return nh_bytes_check(out, err);
}

static nh_status pack(nh_guest_host *host, const uint64_t *functions, size_t count, bool for_local_workers,
                      nh_bytes *out, nh_error *err) {
    PyGILState_STATE state = PyGILState_Ensure();
    nh_slice numbers = {(const char *)functions, count * sizeof *functions};
    nh_status status = pack_library((nh_py_functions *)host, numbers, for_local_workers, out, err);
    PyGILState_Release(state);
    return status;
}

/* Leaves the function's exception pending, so that it wins over the action's error. */
static void note_failure(nh_guest_host *host NH_UNUSED, nh_slice detail) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *error = PyErr_Occurred() ? NULL
                                       : call_in("nohassle.failures", "restore",
                                                 Py_BuildValue("(y#)", detail.data, (Py_ssize_t)detail.size));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    PyGILState_Release(state);
}

static nh_status fingerprint(nh_guest_host *host NH_UNUSED, uint64_t function, nh_bytes *out, bool *is_known,
                             nh_error *err) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *digest =
        call_in("nohassle.mapreduce.recipes", "digest_of_function", Py_BuildValue("(O)", (PyObject *)function));
    *is_known = digest && PyBytes_Check(digest);
    if (*is_known)
        nh_bytes_append(out, PyBytes_AsString(digest), (size_t)PyBytes_Size(digest));
    Py_XDECREF(digest);
    PyGILState_Release(state);
    return nh_py_check(digest, err);
}

nh_status nh_py_functions_init(nh_py_functions *functions, nh_error *err) {
    *functions = (nh_py_functions){.host = {open_guest, pack, note_failure, fingerprint}, .by_number = PyDict_New()};
    return nh_py_check(functions->by_number, err);
}

nh_status nh_py_functions_add(nh_py_functions *functions, PyObject *function, uint64_t *number, nh_error *err) {
    PyObject *body = PyObject_GetAttrString(function, "body");
    NH_TRY(nh_py_check(body, err));
    *number = (uintptr_t)body;
    Py_DECREF(body);
    PyObject *key = PyLong_FromUnsignedLongLong(*number);
    bool is_added = key && PyDict_SetItem(functions->by_number, key, function) == 0;
    Py_XDECREF(key);
    return nh_py_check(is_added, err);
}
