/* desk.c: see desk.h. One monitor serves every desk, so that a task that was left behind never uses a freed one. */
#include "desk.h"

#include "wire/monitor.h"
#include <sys/queue.h>

typedef struct visit {
    nh_guest guest;
    nh_py_port port;
    const nh_py_desk *desk;
    const atomic_bool *cancelled;
    enum { NOTHING, REQUEST, ANSWER } holds;
    nh_guest_message message;
    bool is_queued, task_has_left, server_has_left;
    TAILQ_ENTRY(visit) link;
} visit;

static nh_monitor monitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
static TAILQ_HEAD(, visit) queue = TAILQ_HEAD_INITIALIZER(queue);

static visit *visit_of(nh_py_port *port) { return (visit *)((char *)port - offsetof(visit, port)); }

static void move_message(nh_guest_message *from, nh_guest_message *to) {
    nh_guest_message_free(to);
    *to = *from;
    *from = (nh_guest_message){0};
}

static nh_status exchange(nh_guest *guest, nh_guest_message *message, nh_error *err) {
    visit *self = (visit *)guest;
    nh_lock(&monitor);
    /* An answer is there already if a signal handler raised while a transform was hungry. */
    if (self->holds == NOTHING) {
        move_message(message, &self->message);
        self->holds = REQUEST;
        nh_notify(&monitor);
    }
    while (self->holds != ANSWER && !self->server_has_left && !*self->cancelled)
        nh_wait(&monitor, nh_now_ms() + NH_GUEST_PATIENCE_MS);
    bool is_answered = self->holds == ANSWER;
    move_message(&self->message, message);
    self->holds = NOTHING;
    nh_unlock(&monitor);
    return is_answered ? NH_OK : nh_fail(err, "CANCELLED", "the function was interrupted");
}

static nh_status receive(nh_py_port *port, nh_guest_message *out, nh_error *err) {
    visit *self = visit_of(port);
    nh_lock(&monitor);
    /* A request wakes it at once. The deadline lets the server hear Ctrl-C. */
    int64_t deadline = nh_now_ms() + NH_GUEST_PATIENCE_MS;
    while (self->holds != REQUEST && !self->task_has_left && nh_wait(&monitor, deadline))
        ;
    bool has_request = self->holds == REQUEST, has_left = self->task_has_left;
    if (has_request) {
        move_message(&self->message, out);
        self->holds = NOTHING;
    }
    nh_unlock(&monitor);
    return has_request ? NH_OK : nh_fail(err, has_left ? "CONNECTION_LOST" : "NOT_YET", "the task has no request");
}

static nh_status reply(nh_py_port *port, nh_guest_message *message, nh_error *err NH_UNUSED) {
    visit *self = visit_of(port);
    nh_lock(&monitor);
    move_message(message, &self->message);
    self->holds = ANSWER;
    nh_unlock(&monitor);
    nh_notify(&monitor);
    return NH_OK;
}

/* The last of the two to leave frees it. */
static void leave(visit *self, bool *has_left) {
    nh_lock(&monitor);
    *has_left = true;
    if (self->is_queued)
        TAILQ_REMOVE(&queue, self, link);
    bool is_last = self->is_queued || (self->task_has_left && self->server_has_left);
    nh_notify(&monitor);
    nh_unlock(&monitor);
    if (is_last) {
        nh_guest_message_free(&self->message);
        nh_free(self);
    }
}

static void end_task(nh_guest *guest, bool succeeded NH_UNUSED) {
    leave((visit *)guest, &((visit *)guest)->task_has_left);
}

static void stop_serving(nh_py_port *port) { leave(visit_of(port), &visit_of(port)->server_has_left); }

nh_status nh_py_desk_visit(nh_py_desk *desk, const atomic_bool *cancelled, nh_guest **out, nh_error *err) {
    visit *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (visit){.guest = {.exchange = exchange, .close = end_task},
                    .port = {receive, reply, stop_serving},
                    .desk = desk,
                    .cancelled = cancelled,
                    .is_queued = true};
    nh_lock(&monitor);
    TAILQ_INSERT_TAIL(&queue, self, link);
    nh_unlock(&monitor);
    *out = &self->guest;
    return NH_OK;
}

static nh_py_port *call_next(const nh_py_desk *desk) {
    visit *next;
    TAILQ_FOREACH(next, &queue, link) {
        if (next->desk == desk && next->holds == REQUEST) {
            TAILQ_REMOVE(&queue, next, link);
            next->is_queued = false;
            return &next->port;
        }
    }
    return NULL;
}

bool nh_py_desk_wait(nh_py_desk *desk, int64_t deadline_ms, nh_py_port **task) {
    nh_lock(&monitor);
    while (!desk->action_is_over && !(task && (*task = call_next(desk))) && nh_wait(&monitor, deadline_ms))
        ;
    bool is_over = desk->action_is_over;
    nh_unlock(&monitor);
    return is_over;
}

void nh_py_desk_set_over(nh_py_desk *desk, bool is_over) {
    nh_lock(&monitor);
    desk->action_is_over = is_over;
    nh_notify(&monitor);
    nh_unlock(&monitor);
}
