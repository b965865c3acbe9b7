/* engine.h: Engine, a session's engine shared between Python threads. A call takes its turn, and lets go of the GIL
 * whenever it waits or the engine works. */
#pragma once
#include "drafts.h"

#include <sys/queue.h>

/* A relation that Python holds. It does not keep its engine open. */
typedef struct nh_py_root {
    nh_py_engine *owner; /* NULL once that has closed. */
    const nh_relation *relation;
    LIST_ENTRY(nh_py_root) siblings;
} nh_py_root;

NH_MUST_USE nh_status nh_py_root_new(nh_py_engine *owner, const nh_relation *relation, nh_py_root **out, nh_error *err);
/* Frees the rows that only it led to: now or, if the engine is busy, at the end of that turn. */
void nh_py_root_free(nh_py_root *root);

/* One call, during its turn. */
typedef struct {
    nh_py_engine *owner;
    nh_engine *engine;
    PyObject *args;
    PyObject *result; /* A new reference; None if it stays NULL. */
    nh_py_drafter drafter;
    nh_arena *scratch;
    nh_error *err;
} nh_py_turn;

/* Makes a new reference, or the NULL of a failed call, the turn's result. */
static inline NH_MUST_USE nh_status nh_py_give(nh_py_turn *turn, PyObject *result) {
    turn->result = result;
    return nh_py_check(result, turn->err);
}

/* Runs the body on a stack that is deep enough for it. One that needs no engine may have a turn with no owner. */
NH_MUST_USE nh_status nh_py_run_body(nh_status (*body)(nh_py_turn *turn), nh_py_turn *turn);
/* Runs the body in a turn, and gives its result or raises its error. */
PyObject *nh_py_take_turn(PyObject *engine, PyObject *args, nh_status (*body)(nh_py_turn *turn));
/* Closes a result now or, if the engine is busy, at the end of that turn. Never waits for one. */
void nh_py_abandon_result(PyObject *engine, nh_result *result);

PyObject *nh_py_engine_close(PyObject *engine, PyObject *unused);
/* These two need no turn. */
PyObject *nh_py_engine_is_embedded(PyObject *engine, PyObject *unused);
PyObject *nh_py_engine_name_jobs(PyObject *engine, PyObject *args);
PyObject *nh_py_close_engines(PyObject *module, PyObject *unused);

extern PyMethodDef nh_py_engine_methods[];
extern PyType_Spec nh_py_engine_spec, nh_py_cursor_spec;
extern PyTypeObject *nh_py_cursor_type;
