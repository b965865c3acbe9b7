/* pulse.c: see pulse.h. Each reply tells how many requests the coordinator has had on the main connection, and how long
 * its replies there may still take. */
#include "wire/pulse.h"
#include "wire/monitor.h"

enum {
    NEWS_MS = 100,
    BEATS_PER_PATIENCE = 10,
    SLOWEST_BYTES_PER_MS = 100, /* Below this, a link counts as cut. */
};

/* Of the call that waits on the main connection. */
typedef struct {
    bool is_waiting;
    int64_t request_ms, reply_ms; /* What their sizes may need. */
    int64_t stalled_ms;
} awaited_call;

struct nh_pulse {
    nh_pulse_options options;
    pthread_t thread;
    uint64_t requests_heard;
    nh_monitor monitor; /* Guards the rest. */
    nh_client *heartbeats;
    awaited_call call;
    bool stopping;
};

int64_t nh_carrying_ms(uint64_t bytes) { return (int64_t)(bytes / SLOWEST_BYTES_PER_MS); }

static nh_status count_down(void *context, nh_error *err) {
    nh_countdown *self = context;
    if (self->inner.tick)
        NH_TRY(self->inner.tick(self->inner.context, err));
    self->left_ms -= NH_TICK_MS;
    return self->left_ms > 0 ? NH_OK : nh_fail(err, "CONNECTION_FAILED", "the coordinator does not answer");
}

nh_waiter nh_countdown_waiter(nh_countdown *countdown) { return (nh_waiter){count_down, countdown}; }

/* False once the pulse is stopped or has nothing left to guard. */
static bool rest(nh_pulse *self, int64_t ms) {
    int64_t deadline = nh_now_ms() + ms;
    nh_lock(&self->monitor);
    while (!self->stopping && ms > 0 && nh_wait(&self->monitor, deadline))
        ;
    bool stopping = self->stopping;
    nh_unlock(&self->monitor);
    return !stopping && nh_client_is_connected(self->options.client);
}

static nh_status check_wanted(void *self, nh_error *err) {
    return rest(self, 0) ? NH_OK : nh_fail(err, "CANCELLED", "the connection has ended");
}

static nh_status dial(nh_pulse *self, nh_waiter waiter, nh_error *err) {
    nh_client *client;
    NH_TRY(nh_client_dial(&self->options.address, waiter, &client, err));
    nh_lock(&self->monitor);
    self->heartbeats = client;
    nh_unlock(&self->monitor);
    return NH_OK;
}

static nh_status check_moving(nh_pulse *self, nh_message *reply, int64_t elapsed_ms, nh_error *err) {
    uint64_t requests_heard = nh_unpack_uint(&reply->fields);
    int64_t replying_ms = (int64_t)nh_unpack_below(&reply->fields, INT32_MAX);
    NH_TRY(nh_message_finish(reply, err));
    nh_lock(&self->monitor);
    awaited_call *call = &self->call;
    call->reply_ms = replying_ms > call->reply_ms ? replying_ms : call->reply_ms;
    call->stalled_ms = call->is_waiting && requests_heard == self->requests_heard ? call->stalled_ms + elapsed_ms : 0;
    bool is_stuck =
        call->stalled_ms > NH_STALL_PATIENCES * self->options.patience_ms + call->request_ms + call->reply_ms;
    nh_unlock(&self->monitor);
    self->requests_heard = requests_heard;
    return is_stuck ? nh_fail(err, "CONNECTION_FAILED", "the connection carries nothing") : NH_OK;
}

/* Frees the heartbeat. */
static nh_status beat(nh_pulse *self, nh_packer *heartbeat, int64_t elapsed_ms, nh_error *err) {
    const nh_pulse_options *options = &self->options;
    nh_countdown countdown = {options->never_gives_up ? NH_NEVER : options->patience_ms, {check_wanted, self}};
    nh_waiter waiter = nh_countdown_waiter(&countdown);
    if (!self->heartbeats && dial(self, waiter, err) != NH_OK) {
        nh_packer_free(heartbeat);
        return NH_FAILED;
    }
    nh_message reply = {0};
    nh_status status = nh_client_call(self->heartbeats, options->kind, heartbeat, waiter, &reply, err);
    if (status == NH_OK && !options->never_gives_up)
        status = check_moving(self, &reply, elapsed_ms, err);
    nh_message_free(&reply);
    return status;
}

static void *keep_beating(void *argument) {
    nh_pulse *self = argument;
    const nh_pulse_options *options = &self->options;
    int64_t interval_ms = options->patience_ms / BEATS_PER_PATIENCE;
    int64_t step_ms = options->add_news && interval_ms > NEWS_MS ? NEWS_MS : interval_ms;
    for (int64_t silent_ms = step_ms; rest(self, step_ms); silent_ms += step_ms) {
        nh_packer heartbeat = {0};
        nh_pack_uint(&heartbeat, options->id);
        bool has_news = options->add_news && options->add_news(options->context, &heartbeat);
        if (self->heartbeats && !has_news && silent_ms < interval_ms) {
            nh_packer_free(&heartbeat);
            continue;
        }
        nh_error error;
        if (beat(self, &heartbeat, silent_ms, &error) != NH_OK && !nh_error_is(&error, "OUT_OF_MEMORY") &&
            !options->never_gives_up)
            nh_client_hang_up(options->client);
        silent_ms = 0;
    }
    if (self->heartbeats)
        nh_client_hang_up(self->heartbeats);
    return NULL;
}

nh_status nh_pulse_start(const nh_pulse_options *options, nh_pulse **out, nh_error *err) {
    nh_pulse *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (nh_pulse){.options = *options, .monitor = NH_MONITOR_INITIAL};
    if (nh_thread_start(&self->thread, keep_beating, self, err) != NH_OK) {
        nh_free(self);
        return NH_FAILED;
    }
    *out = self;
    return NH_OK;
}

void nh_pulse_stop(nh_pulse *pulse) {
    if (!pulse)
        return;
    nh_lock(&pulse->monitor);
    pulse->stopping = true;
    if (pulse->heartbeats)
        nh_client_hang_up(pulse->heartbeats);
    nh_notify(&pulse->monitor);
    nh_unlock(&pulse->monitor);
    pthread_join(pulse->thread, NULL);
    nh_client_close(pulse->heartbeats);
    nh_free(pulse);
}

static uint64_t size_of(const nh_packer *body) {
    uint64_t bytes = body->bytes.size;
    for (size_t i = 0; i < body->chunks.count; i++)
        bytes += nh_chunk_bytes(body->chunks.items[i]);
    return bytes;
}

static void await(nh_pulse *pulse, awaited_call call) {
    nh_lock(&pulse->monitor);
    pulse->call = call;
    nh_unlock(&pulse->monitor);
}

void nh_pulse_await(nh_pulse *pulse, bool is_waiting) {
    if (pulse)
        await(pulse, (awaited_call){.is_waiting = is_waiting});
}

nh_status nh_pulse_call(nh_pulse *pulse, nh_client *client, nh_message_kind kind, nh_packer *body, nh_waiter waiter,
                        nh_message *reply, nh_error *err) {
    if (pulse)
        await(pulse, (awaited_call){.is_waiting = true, .request_ms = nh_carrying_ms(size_of(body))});
    nh_status status = nh_client_call(client, kind, body, waiter, reply, err);
    nh_pulse_await(pulse, false);
    return status;
}
