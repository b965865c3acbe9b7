/* service.c: a worker's life: one session after another, until it is stopped. */
#include "worker/service/session.h"
#include <stdio.h>

enum { RETRY_MS = 100 };

struct nh_worker {
    nh_worker_options options;
    pthread_t thread;
    nh_monitor monitor; /* Guards the rest. */
    nh_worker_session *session;
    bool stopping;
};

static void say(const nh_worker *worker, const char *news, const char *detail) {
    if (worker->options.standing)
        fprintf(stderr, "nh-worker: %s %s\n", news, detail);
}

/* Lets nh_worker_stop interrupt the session. */
static void set_session(nh_worker *worker, nh_worker_session *session) {
    nh_lock(&worker->monitor);
    worker->session = session;
    if (session && worker->stopping)
        nh_client_hang_up(session->coordinator);
    nh_unlock(&worker->monitor);
}

static bool stops_within(nh_worker *worker, int64_t ms) {
    int64_t deadline = nh_now_ms() + ms;
    nh_lock(&worker->monitor);
    while (!worker->stopping && ms > 0 && nh_wait(&worker->monitor, deadline))
        ;
    bool stopping = worker->stopping;
    nh_unlock(&worker->monitor);
    return stopping;
}

static nh_status check_wanted(void *worker, nh_error *err) {
    return stops_within(worker, 0) ? nh_fail(err, "CANCELLED", "the worker is stopping") : NH_OK;
}

/* Fails only if it could not join; either way `err` says why it is over. */
static nh_status run_session(nh_worker *worker, nh_error *err) {
    nh_worker_session *session;
    NH_TRY(nh_worker_session_open(&worker->options, (nh_waiter){check_wanted, worker}, &session, err));
    set_session(worker, session);
    nh_status status = nh_worker_session_join(session, err);
    if (status == NH_OK) {
        say(worker, "joined", worker->options.coordinator.url);
        nh_worker_session_serve(session, err);
    }
    set_session(worker, NULL);
    nh_worker_session_close(session);
    return status;
}

/* Once it has joined, its settings are known to be right, and a coordinator that dies during a handshake can look like
 * one that refuses it. A coordinator in this process outlives the worker, but may drop it before it hears of joining.
 */
static bool may_try_again(const nh_worker *worker, bool has_ever_joined, const nh_error *error) {
    if (nh_address_is_in_process(&worker->options.coordinator))
        return nh_error_is(error, "CONNECTION_FAILED");
    return worker->options.standing &&
           (has_ever_joined ? !nh_error_is(error, "VERSION_MISMATCH") : nh_error_is(error, "CONNECTION_FAILED"));
}

static void *work(void *argument) {
    nh_worker *worker = argument;
    nh_error error, told = {0};
    for (bool has_ever_joined = false;;) {
        bool joined = run_session(worker, &error) == NH_OK;
        has_ever_joined |= joined;
        if (stops_within(worker, 0))
            return NULL;
        if (!joined && !may_try_again(worker, has_ever_joined, &error)) {
            worker->options.gave_up(worker->options.context, &error);
            return NULL;
        }
        if (joined || !nh_error_is(&error, told.condition))
            say(worker, "waiting for a coordinator:", error.message);
        told = error;
        if (!joined && stops_within(worker, RETRY_MS))
            return NULL;
    }
}

nh_status nh_worker_start(const nh_worker_options *options, nh_worker **out, nh_error *err) {
    nh_worker *worker = nh_allocate(NULL, sizeof *worker);
    NH_TRY(nh_check_allocated(worker, err));
    *worker = (nh_worker){.options = *options, .monitor = NH_MONITOR_INITIAL};
    worker->options.threads = nh_min(options->threads ? options->threads : nh_system_cores(), NH_MAX_SLOTS);
    if (nh_thread_start(&worker->thread, work, worker, err) != NH_OK) {
        nh_free(worker);
        return NH_FAILED;
    }
    *out = worker;
    return NH_OK;
}

void nh_worker_stop(nh_worker *worker) {
    if (!worker)
        return;
    nh_lock(&worker->monitor);
    worker->stopping = true;
    if (worker->session)
        nh_client_hang_up(worker->session->coordinator);
    nh_notify(&worker->monitor);
    nh_unlock(&worker->monitor);
    pthread_join(worker->thread, NULL);
    nh_free(worker);
}
