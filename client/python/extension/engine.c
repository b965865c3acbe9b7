/* engine.c: see engine.h. The GIL guards every field; the lock is only for waiting on. */
#include "engine.h"
#include "pipelines.h"
#include "udfs.h"

#include "base/system.h"
#include <unistd.h>

struct nh_py_engine {
    PyObject ob_base;
    nh_engine *engine; /* NULL once closed. */
    LIST_HEAD(, nh_py_root) roots;
    PyThread_type_lock lock;
    unsigned long holder; /* The thread whose turn it is, or 0. */
    unsigned long caller; /* The thread that handed its turn to the holder and waits for it, or 0. */
    nh_py_functions functions;
    bool closing, interrupted;
    nh_result **abandoned;
    size_t abandoned_count, abandoned_capacity;
    LIST_ENTRY(nh_py_engine) siblings;
};

enum { WAIT_STEP_MICROS = 50000, USUAL_STACK_BYTES = 8 << 20 };

static LIST_HEAD(, nh_py_engine) open_engines;
/* The process in which an engine was first used. Our threads and NNG's do not survive a fork, so in a child of that
 * process no engine can work or even close. */
static pid_t home;
static unsigned long exiting_thread; /* Set once the interpreter has begun to exit. */

static bool is_forked(void) { return home != 0 && home != getpid(); }

/* Python runs signal handlers only when asked, and only on the main thread. */
static nh_status tick(void *context, const nh_progress *progress, nh_error *err) {
    const nh_py_engine *self = context;
    PyGILState_STATE state = PyGILState_Ensure();
    nh_py_show_progress(progress);
    bool interrupted = self->interrupted || PyErr_Occurred() || PyErr_CheckSignals() != 0, stopped = self->closing;
    PyGILState_Release(state);
    if (interrupted || stopped)
        return nh_fail(err, "CANCELLED", stopped ? "the session was stopped" : "the action was interrupted");
    return NH_OK;
}

static bool try_lock(nh_py_engine *self) {
    if (!PyThread_acquire_lock(self->lock, NOWAIT_LOCK))
        return false;
    self->holder = PyThread_get_thread_ident();
    return true;
}

static bool is_our_turn(const nh_py_engine *self) {
    return self->holder == PyThread_get_thread_ident() || self->caller == PyThread_get_thread_ident();
}

static nh_status lock(nh_py_engine *self, nh_error *err) {
    if (is_our_turn(self))
        return nh_fail(
            err, "SESSION_BUSY",
            "a session cannot be used in a function that its action runs, or in a signal handler during that action");
    for (bool locked = try_lock(self); !locked;) {
        NH_TRY(nh_py_check(PyErr_CheckSignals() == 0, err));
        PyThreadState *thread = PyEval_SaveThread();
        locked = PyThread_acquire_lock_timed(self->lock, WAIT_STEP_MICROS, 0) == PY_LOCK_ACQUIRED;
        PyEval_RestoreThread(thread);
    }
    self->holder = PyThread_get_thread_ident();
    return NH_OK;
}

/* Afterwards nothing leads to it but references. */
static void withdraw(nh_py_engine *self) {
    nh_py_root *root;
    LIST_FOREACH(root, &self->roots, siblings) { root->owner = NULL; }
    LIST_INIT(&self->roots);
    LIST_REMOVE(self, siblings);
}

static nh_status list_roots(void *context, nh_arena *arena, nh_relations *roots, nh_error *err) {
    const nh_py_root *root;
    LIST_FOREACH(root, &((nh_py_engine *)context)->roots, siblings) {
        NH_PUSH(arena, roots->items, roots->count, root->relation, err);
    }
    return NH_OK;
}

static void close_engine(nh_py_engine *self) {
    nh_engine *engine = self->engine;
    self->engine = NULL;
    self->abandoned_count = 0;
    withdraw(self);
    PyThreadState *thread = PyEval_SaveThread();
    nh_engine_close(engine);
    PyEval_RestoreThread(thread);
    Py_CLEAR(self->functions.by_number);
}

/* First does what others asked for during the turn. */
static void unlock(nh_py_engine *self) {
    while (self->abandoned_count > 0) {
        nh_result *result = self->abandoned[--self->abandoned_count];
        PyThreadState *thread = PyEval_SaveThread();
        nh_result_close(result);
        PyEval_RestoreThread(thread);
    }
    if (self->closing && self->engine)
        close_engine(self);
    if (self->engine)
        nh_engine_sweep(self->engine, list_roots, self);
    self->holder = 0;
    PyThread_release_lock(self->lock);
}

static nh_status begin_turn(nh_py_engine *self, nh_error *err) {
    if (is_forked())
        return nh_fail(err, "SESSION_FORKED",
                       "sessions cannot be used in a fork of a process that has used one; start the process with "
                       "multiprocessing's \"spawn\" or \"forkserver\" method, or use threads");
    home = getpid();
    NH_TRY(lock(self, err));
    if (!self->closing)
        return NH_OK;
    unlock(self);
    return nh_fail(err, "SESSION_STOPPED", "the session has been stopped");
}

/* That of the main thread grows. */
static bool has_short_stack(void) {
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (size == 0 && gettid() != getpid() && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    if (size == 0)
        size = USUAL_STACK_BYTES;
    return size < USUAL_STACK_BYTES;
}

typedef struct {
    nh_status (*body)(nh_py_turn *turn);
    nh_py_turn *turn;
    nh_status status;
    PyObject *type, *exception, *traceback;
} handed_turn;

static void take_over(const nh_py_turn *turn) {
    if (turn->owner)
        turn->owner->holder = PyThread_get_thread_ident();
}

static void *run_handed_turn(void *argument) {
    handed_turn *handed = argument;
    PyGILState_STATE state = PyGILState_Ensure();
    take_over(handed->turn);
    handed->status = handed->body(handed->turn);
    PyErr_Fetch(&handed->type, &handed->exception, &handed->traceback);
    PyGILState_Release(state);
    if (handed->turn->owner)
        nh_py_desk_set_over(&handed->turn->owner->functions.desk, true);
    return NULL;
}

/* Waits for a handed turn. Meanwhile it runs the functions that tasks ask for, and signal handlers. An exception from
 * those cancels the action, and is left pending. */
static void serve_during_turn(nh_py_engine *self) {
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    for (bool is_over = false; !is_over;) {
        nh_py_port *task = NULL, **wanted = self->interrupted || self->closing ? NULL : &task;
        PyThreadState *thread = PyEval_SaveThread();
        is_over = nh_py_desk_wait(&self->functions.desk, nh_now_ms() + WAIT_STEP_MICROS / 1000, wanted);
        PyEval_RestoreThread(thread);
        if (task)
            nh_py_functions_serve(&self->functions, task);
        if (!self->interrupted && (PyErr_Occurred() || PyErr_CheckSignals() != 0)) {
            self->interrupted = true;
            PyErr_Fetch(&type, &exception, &traceback);
        }
    }
    PyErr_Restore(type, exception, traceback);
}

static bool may_need_serving(const nh_py_turn *turn) {
    return turn->owner && nh_py_functions_are_expected() && nh_engine_is_embedded(turn->engine);
}

/* A turn goes to another thread so that this one is free to run Python functions, or for a deeper stack: the limits on
 * nesting assume the usual one, which threading.stack_size, musl and `ulimit -s unlimited` all cut. */
nh_status nh_py_run_body(nh_status (*body)(nh_py_turn *turn), nh_py_turn *turn) {
    if (!has_short_stack() && !may_need_serving(turn))
        return body(turn);
    nh_py_engine *owner = turn->owner;
    handed_turn handed = {.body = body, .turn = turn};
    pthread_t helper;
    if (owner)
        nh_py_desk_set_over(&owner->functions.desk, false);
    NH_TRY(nh_thread_start(&helper, run_handed_turn, &handed, turn->err));
    if (owner) {
        owner->caller = PyThread_get_thread_ident();
        serve_during_turn(owner);
        owner->caller = 0;
        owner->interrupted = false;
    }
    PyThreadState *thread = PyEval_SaveThread();
    pthread_join(helper, NULL);
    PyEval_RestoreThread(thread);
    take_over(turn);
    if (!PyErr_Occurred()) {
        PyErr_Restore(handed.type, handed.exception, handed.traceback);
        return handed.status;
    }
    Py_XDECREF(handed.type);
    Py_XDECREF(handed.exception);
    Py_XDECREF(handed.traceback);
    return nh_py_check(false, turn->err);
}

/* A daemon thread that printed a traceback while the interpreter shuts down would abort it; SystemExit is silent. */
static PyObject *fail_turn(const nh_error *err) {
    if (!exiting_thread || exiting_thread == PyThread_get_thread_ident())
        return nh_py_raise(err);
    PyErr_SetNone(PyExc_SystemExit);
    return NULL;
}

PyObject *nh_py_take_turn(PyObject *engine, PyObject *args, nh_status (*body)(nh_py_turn *turn)) {
    nh_py_engine *self = (nh_py_engine *)engine;
    nh_error err;
    if (begin_turn(self, &err) != NH_OK)
        return fail_turn(&err);
    nh_arena scratch = nh_arena_empty(NULL);
    nh_py_turn turn = {
        .owner = self,
        .engine = self->engine,
        .args = args,
        .drafter = {.owner = self,
                    .engine = self->engine,
                    .functions = &self->functions,
                    .arena = nh_engine_arena(self->engine),
                    .scratch = &scratch,
                    .err = &err},
        .scratch = &scratch,
        .err = &err,
    };
    nh_status status = nh_py_run_action(body, &turn);
    unlock(self);
    nh_arena_free(&scratch);
    if (status == NH_OK && !PyErr_Occurred())
        return turn.result ? turn.result : Py_NewRef(Py_None);
    Py_XDECREF(turn.result);
    return fail_turn(&err);
}

void nh_py_abandon_result(PyObject *engine, nh_result *result) {
    nh_py_engine *self = (nh_py_engine *)engine;
    nh_error err;
    /* Without memory for the list, the result lasts until the engine closes. */
    if (is_forked() || self->closing ||
        nh_grow(NULL, &self->abandoned, &self->abandoned_capacity, self->abandoned_count + 1, sizeof(nh_result *),
                &err) != NH_OK)
        return;
    self->abandoned[self->abandoned_count++] = result;
    if (try_lock(self))
        unlock(self);
}

nh_status nh_py_root_new(nh_py_engine *owner, const nh_relation *relation, nh_py_root **out, nh_error *err) {
    NH_TRY(nh_check_allocated(*out = nh_allocate(NULL, sizeof **out), err));
    **out = (nh_py_root){.owner = owner, .relation = relation};
    LIST_INSERT_HEAD(&owner->roots, *out, siblings);
    return NH_OK;
}

void nh_py_root_free(nh_py_root *root) {
    nh_py_engine *owner = root->owner;
    if (owner)
        LIST_REMOVE(root, siblings);
    nh_free(root);
    if (owner && !owner->closing && !is_forked() && try_lock(owner))
        unlock(owner);
}

static nh_status open_engine(nh_py_engine *self, PyObject *settings, nh_error *err) {
    nh_config config = {0};
    PyObject *key, *text;
    for (Py_ssize_t position = 0; PyDict_Next(settings, &position, &key, &text);) {
        const char *name, *value;
        NH_TRY(nh_py_text(key, &name, err));
        NH_TRY(nh_py_text(text, &value, err));
        NH_TRY(nh_config_set(&config, name, name, value, err));
    }
    NH_TRY(nh_config_complete(&config, err));
    NH_TRY(nh_check_allocated(self->lock = PyThread_allocate_lock(), err));
    NH_TRY(nh_py_functions_init(&self->functions, err));
    NH_TRY(nh_engine_open(&config, (nh_observer){.watcher = {tick, self}}, &self->engine, err));
    nh_engine_host_guests(self->engine, &self->functions.host);
    LIST_INSERT_HEAD(&open_engines, self, siblings);
    return NH_OK;
}

static PyObject *new_engine(PyTypeObject *type, PyObject *args, PyObject *keywords NH_UNUSED) {
    PyObject *settings;
    PyObject *self = PyArg_ParseTuple(args, "O!", &PyDict_Type, &settings) ? PyType_GenericAlloc(type, 0) : NULL;
    nh_error err;
    if (!self || open_engine((nh_py_engine *)self, settings, &err) == NH_OK)
        return self;
    Py_DECREF(self);
    return nh_py_raise(&err);
}

/* The caller of a handed turn may be in a function that never returns, but it no longer uses the engine once the action
 * is over. Says whether the engine has been closed under it. */
static bool close_under_caller(nh_py_engine *self) {
    bool is_over = false;
    while (self->caller && !is_over) {
        PyThreadState *thread = PyEval_SaveThread();
        is_over = nh_py_desk_wait(&self->functions.desk, nh_now_ms() + WAIT_STEP_MICROS / 1000, NULL);
        PyEval_RestoreThread(thread);
    }
    if (self->caller && self->engine)
        close_engine(self);
    return self->caller;
}

/* An action that is running sees `closing` at its next tick. If that is ours, under a signal handler, the end of its
 * turn closes the engine. */
PyObject *nh_py_engine_close(PyObject *engine, PyObject *unused NH_UNUSED) {
    nh_py_engine *self = (nh_py_engine *)engine;
    nh_error err;
    self->closing = true;
    if (is_forked() || is_our_turn(self) || close_under_caller(self))
        Py_RETURN_NONE;
    if (lock(self, &err) != NH_OK)
        return nh_py_raise(&err);
    unlock(self);
    Py_RETURN_NONE;
}

PyObject *nh_py_engine_name_jobs(PyObject *engine, PyObject *args) {
    nh_py_engine *self = (nh_py_engine *)engine;
    const char *name, *app;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#y#", &name, &size, &app, &size))
        return NULL;
    if (self->engine && !is_forked())
        nh_runner_name_jobs(nh_engine_runner(self->engine), name, app);
    Py_RETURN_NONE;
}

PyObject *nh_py_engine_is_embedded(PyObject *engine, PyObject *unused NH_UNUSED) {
    const nh_engine *open = ((nh_py_engine *)engine)->engine;
    return PyBool_FromLong(!open || is_forked() || nh_engine_is_embedded(open));
}

static void free_engine(PyObject *engine) {
    nh_py_engine *self = (nh_py_engine *)engine;
    if (self->engine && is_forked())
        withdraw(self);
    else if (self->engine)
        close_engine(self);
    if (self->lock)
        PyThread_free_lock(self->lock);
    Py_XDECREF(self->functions.by_number);
    nh_free(self->abandoned);
    nh_py_free(engine);
}

PyObject *nh_py_close_engines(PyObject *module NH_UNUSED, PyObject *unused NH_UNUSED) {
    exiting_thread = PyThread_get_thread_ident();
    PyObject *outcome = Py_NewRef(Py_None);
    while (outcome && !is_forked() && !LIST_EMPTY(&open_engines)) {
        PyObject *engine = Py_NewRef((PyObject *)LIST_FIRST(&open_engines));
        Py_DECREF(outcome);
        outcome = nh_py_engine_close(engine, NULL);
        Py_DECREF(engine);
    }
    return outcome;
}

PyType_Spec nh_py_engine_spec = {
    .name = "_nohassle.Engine",
    .basicsize = sizeof(nh_py_engine),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots =
        (PyType_Slot[]){
            {Py_tp_new, new_engine}, {Py_tp_dealloc, free_engine}, {Py_tp_methods, nh_py_engine_methods}, {0}},
};
