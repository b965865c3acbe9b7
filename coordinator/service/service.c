/* service.c: the coordinator's loop. */
#include "coordinator/service/state.h"
#include "wire/monitor.h"
#include "wire/pulse.h"

static void greet(const nh_coordinator *self, const nh_event *hello) {
    nh_packer reply = {0};
    nh_pack_uint(&reply, (uint64_t)hello->connection);
    nh_pack_uint(&reply, (uint64_t)self->options.patience_ms);
    nh_request_reply(hello->request, &reply);
}

static nh_status on_hello(nh_coordinator *self, const nh_event *event, nh_error *err) {
    size_t wanted = nh_unpack_uint(&event->message->fields);
    NH_TRY(nh_message_finish(event->message, err));
    if (wanted <= self->member_count) {
        greet(self, event);
        return NH_OK;
    }
    if (self->greeting.request)
        return nh_fail(err, "INVALID_REQUEST", "another submitter is already waiting for workers");
    self->greeting = *event;
    self->awaited_members = wanted;
    return NH_OK;
}

static void end_greeting(nh_coordinator *self) {
    if (self->greeting.request)
        greet(self, &self->greeting);
    self->greeting = (nh_event){0};
}

static nh_status on_pulse(NH_UNUSED nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_connection_id guarded = (nh_connection_id)nh_unpack_below(&event->message->fields, (uint64_t)INT32_MAX + 1);
    NH_TRY(nh_message_finish(event->message, err));
    return nh_request_answer_heartbeat(event->request, guarded, err);
}

static void on_request(nh_coordinator *self, const nh_event *event) {
    static nh_handler *const handlers[NH_MESSAGE_KIND_COUNT] = {
        [NH_ASK_HELLO] = on_hello,          [NH_ASK_SUBMIT] = nh_on_submit,   [NH_ASK_EXPLAIN] = nh_on_explain,
        [NH_ASK_NEXT] = nh_on_next,         [NH_ASK_COMMIT] = nh_on_commit,   [NH_ASK_CANCEL] = nh_on_cancel,
        [NH_ASK_JOIN] = nh_on_join,         [NH_ASK_POLL] = nh_on_poll,       [NH_ASK_HEARTBEAT] = nh_on_heartbeat,
        [NH_ASK_REPORT] = nh_on_report,     [NH_ASK_DELIVER] = nh_on_deliver, [NH_ASK_LEAVE] = nh_on_leave,
        [NH_ASK_ANNOUNCE] = nh_on_announce, [NH_ASK_LOCATE] = nh_on_locate,   [NH_ASK_SERVE] = nh_on_serve,
        [NH_ASK_ERRAND] = nh_on_errand,     [NH_ASK_SHOW] = nh_on_show,       [NH_ASK_STOP] = nh_on_stop,
        [NH_ASK_NOTE] = nh_on_note,         [NH_ASK_PULSE] = on_pulse,
    };
    nh_handler *handler = handlers[event->message->kind];
    nh_error error;
    nh_status status =
        handler ? handler(self, event, &error) : nh_fail(&error, "INVALID_REQUEST", "that is not for a coordinator");
    if (status != NH_OK)
        nh_request_fail(event->request, &error);
}

static void on_disconnect(nh_coordinator *self, nh_connection_id connection) {
    if (self->greeting.connection == connection)
        end_greeting(self);
    nh_control_disconnect(self, connection);
    nh_jobs_disconnect(self, connection);
    nh_members_disconnect(self, connection);
}

/* These are most of the requests. They change no job but the one that a report settles itself. */
static bool is_routine(nh_message_kind kind) {
    return kind == NH_ASK_REPORT || kind == NH_ASK_POLL || kind == NH_ASK_HEARTBEAT;
}

static void settle(nh_coordinator *self, bool every_job) {
    if (every_job)
        nh_jobs_settle(self);
    while (nh_members_drop_failed(self))
        nh_jobs_settle(self);
    nh_members_send_commands(self);
    if (self->member_count >= self->awaited_members)
        end_greeting(self);
}

/* Time passes in ticks, however late they come, so a coordinator that was suspended does not blame its workers. */
static void *serve(void *argument) {
    nh_coordinator *self = argument;
    int64_t last_tick = nh_now_ms();
    for (;;) {
        int64_t interval = LIST_EMPTY(&self->jobs) ? self->options.patience_ms / 10 : NH_TICK_MS;
        nh_event event = nh_server_wait(self->server, last_tick + interval);
        if (event.kind == NH_EVENT_STOP)
            return NULL;
        bool ticks = nh_now_ms() >= last_tick + interval;
        bool settles_every_job = ticks || event.kind != NH_EVENT_REQUEST || !is_routine(event.message->kind);
        if (ticks) {
            nh_members_age(self, interval);
            nh_scheduler_tick(self->scheduler, interval);
            nh_relays_age(self, interval);
            nh_jobs_age(self, interval);
            nh_record_tick(self);
            last_tick = nh_now_ms();
        }
        if (event.kind == NH_EVENT_REQUEST)
            on_request(self, &event);
        else if (event.kind == NH_EVENT_DISCONNECT)
            on_disconnect(self, event.connection);
        settle(self, settles_every_job);
    }
}

static void free_coordinator(nh_coordinator *self) {
    nh_server_close(self->server);
    nh_scheduler_free(self->scheduler);
    nh_relays_free(self);
    nh_jobs_free(self);
    nh_control_free(self);
    nh_members_free(self);
    nh_arena_free(&self->maps);
    nh_free(self);
}

static nh_status start(nh_coordinator *self, nh_error *err) {
    /* Workers' ids name their sockets, so they must differ from those that an earlier coordinator gave. */
    uint32_t first_id;
    NH_TRY(nh_system_random(&first_id, sizeof first_id, err));
    self->last_worker = first_id / 2;
    NH_TRY(nh_scheduler_new(&self->commands, &self->scheduler, err));
    NH_TRY(nh_server_open(&self->options.address, &self->server, err));
    nh_server_limit_idleness(self->server, NH_SUBMITTER_PATIENCES * self->options.patience_ms);
    nh_address_unlink_workers(&self->options.address);
    return nh_thread_start(&self->thread, serve, self, err);
}

nh_status nh_coordinator_start(const nh_coordinator_options *options, nh_coordinator **out, nh_error *err) {
    nh_coordinator *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (nh_coordinator){.commands = {nh_start_task, nh_drop_attempt, nh_end_job}, .options = *options};
    if (options->patience_ms == 0)
        self->options.patience_ms = NH_DEFAULT_PATIENCE_MS;
    if (start(self, err) != NH_OK) {
        free_coordinator(self);
        return NH_FAILED;
    }
    *out = self;
    return NH_OK;
}

const nh_address *nh_coordinator_address(const nh_coordinator *coordinator) {
    return nh_server_address(coordinator->server);
}

void nh_coordinator_stop(nh_coordinator *coordinator) {
    if (!coordinator)
        return;
    nh_server_stop(coordinator->server);
    pthread_join(coordinator->thread, NULL);
    free_coordinator(coordinator);
}
