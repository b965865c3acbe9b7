/* channel.c: see channel.h. */
#include "channel.h"
#include "rows.h"

#include "base/subprocess.h"
#include "wire/guest_channel.h"

typedef struct {
    PyObject ob_base;
    nh_py_port *port;
} channel;

PyTypeObject *nh_py_channel_type;

static const char *const verb_names[NH_GUEST_VERB_COUNT] = {
    [NH_GUEST_LOAD] = "load",     [NH_GUEST_CALL] = "call",       [NH_GUEST_START] = "start",
    [NH_GUEST_RESUME] = "resume", [NH_GUEST_STOP] = "stop",       [NH_GUEST_FEED] = "feed",
    [NH_GUEST_ROWS] = "rows",     [NH_GUEST_HUNGRY] = "hungry",   [NH_GUEST_DONE] = "done",
    [NH_GUEST_FAILED] = "failed", [NH_GUEST_PRINTED] = "printed",
};

PyObject *nh_py_channel_new(nh_py_port *port) {
    channel *self = (channel *)PyType_GenericAlloc(nh_py_channel_type, 0);
    if (self)
        self->port = port;
    else
        port->close(port);
    return (PyObject *)self;
}

void nh_py_channel_close(PyObject *self) {
    nh_py_port *port = ((channel *)self)->port;
    ((channel *)self)->port = NULL;
    if (port)
        port->close(port);
}

static void free_channel(PyObject *self) {
    nh_py_channel_close(self);
    nh_py_free(self);
}

static nh_status take_load(nh_guest_message *message, PyObject **out, nh_error *err) {
    if (!message->schema) {
        *out = PyBytes_FromStringAndSize(message->bytes.data, (Py_ssize_t)message->bytes.size);
        return nh_py_check(*out, err);
    }
    nh_py_rows *rows;
    NH_TRY(nh_py_rows_new(&rows, err));
    rows->schema = message->schema;
    rows->zone = message->zone;
    rows->chunks = message->rows;
    message->rows = (nh_chunk_list){0};
    *out = (PyObject *)rows;
    return NH_OK;
}

static nh_status receive_from(nh_py_port *port, nh_guest_message *message, PyObject **out, nh_error *err) {
    PyObject *load;
    NH_TRY_WITHOUT_GIL(port->receive(port, message, err));
    NH_TRY(take_load(message, &load, err));
    *out =
        Py_BuildValue("skkkN", verb_names[message->verb], message->function, message->stream, message->partition, load);
    return nh_py_check(*out, err);
}

static PyObject *receive(PyObject *self, PyObject *unused NH_UNUSED) {
    nh_error err;
    nh_guest_message message = {0};
    PyObject *request = NULL;
    nh_py_port *port = ((channel *)self)->port;
    if (!port)
        Py_RETURN_NONE;
    nh_status status;
    do
        status = receive_from(port, &message, &request, &err);
    while (status != NH_OK && nh_error_is(&err, "NOT_YET") && PyErr_CheckSignals() == 0);
    nh_guest_message_free(&message);
    return status == NH_OK ? request : nh_py_finish(nh_error_is(&err, "CONNECTION_LOST") ? NH_OK : NH_FAILED, &err);
}

static nh_status reply_on(nh_py_port *port, PyObject *args, nh_guest_message *message, nh_error *err) {
    const char *name;
    PyObject *load = NULL;
    int verb;
    NH_TRY(nh_py_check(PyArg_ParseTuple(args, "s|O", &name, &load), err));
    NH_TRY(nh_py_choose(name, verb_names, NH_COUNT_OF(verb_names), &verb, err));
    message->verb = (nh_guest_verb)verb;
    if (load && verb == NH_GUEST_ROWS) {
        nh_py_rows *rows;
        NH_TRY(nh_py_check(PyArg_Parse(load, "O!", nh_py_rows_type, &rows), err));
        for (size_t i = 0; i < rows->chunks.count; i++)
            NH_TRY(nh_chunk_list_add(&message->rows, rows->chunks.items[i], err));
    } else if (load) {
        char *bytes;
        Py_ssize_t size;
        NH_TRY(nh_py_check(PyBytes_AsStringAndSize(load, &bytes, &size) == 0, err));
        nh_bytes_append(&message->bytes, bytes, (size_t)size);
        NH_TRY(nh_bytes_check(&message->bytes, err));
    }
    if (port)
        NH_TRY_WITHOUT_GIL(port->reply(port, message, err));
    return NH_OK;
}

static PyObject *reply(PyObject *self, PyObject *args) {
    nh_error err;
    nh_guest_message message = {0};
    nh_status status = reply_on(((channel *)self)->port, args, &message, &err);
    nh_guest_message_free(&message);
    return nh_py_finish(status, &err);
}

static PyMethodDef methods[] = {{"receive", receive, METH_NOARGS, NULL}, {"reply", reply, METH_VARARGS, NULL}, {0}};

PyType_Spec nh_py_channel_spec = {
    .name = "_nohassle.Channel",
    .basicsize = sizeof(channel),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, free_channel}, {Py_tp_methods, methods}, {0}},
};

static nh_guest_channel to_worker = {.socket = NH_LIFELINE_FD};

static nh_status receive_from_worker(nh_py_port *port NH_UNUSED, nh_guest_message *out, nh_error *err) {
    return nh_guest_channel_receive(&to_worker, out, err);
}

static nh_status reply_to_worker(nh_py_port *port NH_UNUSED, nh_guest_message *message, nh_error *err) {
    return nh_guest_channel_send(&to_worker, message, err);
}

/* The socket closes only with the process, so that the worker can tell how that ended. */
static void stay_with_worker(nh_py_port *port NH_UNUSED) {}

PyObject *nh_py_join_worker(PyObject *module NH_UNUSED, PyObject *unused NH_UNUSED) {
    static nh_py_port port = {receive_from_worker, reply_to_worker, stay_with_worker};
    nh_error err;
    if (nh_subprocess_follow_parent(&err) != NH_OK)
        return nh_py_raise(&err);
    return nh_py_channel_new(&port);
}
