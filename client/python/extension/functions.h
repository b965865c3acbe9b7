/* functions.h: the Python functions in an engine's plans, each a nohassle.shipping.Function. */
#pragma once
#include "desk.h"

#include "session/natives.h"

typedef struct {
    nh_guest_host host;
    PyObject *by_number; /* A dict, which keeps them until the engine closes. */
    nh_py_desk desk;
} nh_py_functions;

NH_MUST_USE nh_status nh_py_functions_init(nh_py_functions *functions, nh_error *err);
/* Functions with the same body get the same number. */
NH_MUST_USE nh_status nh_py_functions_add(nh_py_functions *functions, PyObject *function, uint64_t *number,
                                          nh_error *err);
/* Answers a task's requests until it ends. Takes the port. If that is interrupted, an exception is pending. */
void nh_py_functions_serve(nh_py_functions *functions, nh_py_port *task);

/* Whether this process has made any function. Until then, no action needs serving. */
bool nh_py_functions_are_expected(void);
PyObject *nh_py_expect_functions(PyObject *module, PyObject *unused);
