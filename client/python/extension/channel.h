/* channel.h: Channel, on which nohassle/serving.py takes a task's requests and answers them. */
#pragma once
#include "glue.h"

#include "functions/guest.h"

/* Where the messages go. The first two are called without the GIL. */
typedef struct nh_py_port {
    /* Waits for a request. Fails with CONNECTION_LOST if no more will come, or with NOT_YET to be called again. */
    nh_status (*receive)(struct nh_py_port *port, nh_guest_message *out, nh_error *err);
    /* May take what the message owns. */
    nh_status (*reply)(struct nh_py_port *port, nh_guest_message *message, nh_error *err);
    void (*close)(struct nh_py_port *port);
} nh_py_port;

/* Takes the port, even on failure. */
PyObject *nh_py_channel_new(nh_py_port *port);
/* Lets go of the port. The channel then has no more requests, and takes no notice of answers. */
void nh_py_channel_close(PyObject *self);

/* For a worker's child: the channel to its worker. The process is killed as soon as that closes. */
PyObject *nh_py_join_worker(PyObject *module, PyObject *unused);

extern PyType_Spec nh_py_channel_spec;
extern PyTypeObject *nh_py_channel_type;
