/* client.c: a REQ socket, with a context for each call. */
#include "wire/client.h"
#include "wire/codec.h"
#include "wire/handoff.h"
#include "wire/monitor.h"
#include "wire/socket.h"
#include <nng/protocol/reqrep0/req.h>

typedef enum { DIALING, CONNECTED, DISTRUSTED, ENDED } connection_state;

struct nh_client {
    nh_address address;
    nng_socket socket;
    nh_monitor monitor; /* Guards the rest, and each call's `finished`. */
    connection_state state;
    nng_pipe pipe;
};

typedef struct {
    nh_client *client;
    nh_waiter waiter;
    nng_ctx context;
    bool finished;
} call;

/* Only the first connection is let in: a server that comes back knows nothing of what the last was told. */
static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *context) {
    nh_client *client = context;
    bool adding = event == NNG_PIPE_EV_ADD_PRE, trusted = adding && nh_socket_trusts(&client->address, pipe);
    nh_lock(&client->monitor);
    if (adding && client->state == DIALING) {
        client->state = trusted ? CONNECTED : DISTRUSTED;
        client->pipe = pipe;
    } else if (client->state == CONNECTED) {
        client->state = ENDED;
    }
    bool refused = adding && client->state != CONNECTED;
    nh_notify(&client->monitor);
    nh_unlock(&client->monitor);
    if (refused)
        nng_pipe_close(pipe);
}

static nh_status dial(nh_client *client, nh_error *err) {
    enum { REDIAL_MS = 24 * 3600 * 1000 }; /* NNG cannot be told not to. */
    NH_TRY(nh_socket_open(nng_req0_open, on_pipe, client, &client->socket, err));
    int result = nng_socket_set_ms(client->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    if (result == 0)
        result = nng_socket_set_ms(client->socket, NNG_OPT_RECONNMINT, REDIAL_MS);
    if (result == 0)
        result = nng_dial(client->socket, client->address.url, NULL, 0);
    nh_lock(&client->monitor);
    bool distrusted = client->state == DISTRUSTED;
    nh_unlock(&client->monitor);
    if (distrusted)
        return nh_fail(err, "PERMISSION_DENIED", "%s belongs to another user", client->address.url);
    return nh_socket_check(result, "connect to", &client->address, err);
}

nh_status nh_client_open(const nh_address *address, nh_client **out, nh_error *err) {
    nh_client *client = nh_allocate(NULL, sizeof *client);
    NH_TRY(nh_check_allocated(client, err));
    *client = (nh_client){.address = *address, .monitor = NH_MONITOR_INITIAL};
    if (dial(client, err) != NH_OK) {
        nh_client_close(client);
        return NH_FAILED;
    }
    *out = client;
    return NH_OK;
}

void nh_client_close(nh_client *client) {
    if (client && nng_socket_id(client->socket) > 0)
        nng_close(client->socket);
    nh_free(client);
}

void nh_client_hang_up(nh_client *client) {
    nh_lock(&client->monitor);
    client->state = ENDED;
    nng_pipe pipe = client->pipe;
    nh_notify(&client->monitor);
    nh_unlock(&client->monitor);
    nng_pipe_close(pipe);
}

bool nh_client_is_connected(nh_client *client) {
    nh_lock(&client->monitor);
    bool connected = client->state <= CONNECTED;
    nh_unlock(&client->monitor);
    return connected;
}

static void on_finished(void *context) {
    call *self = context;
    nh_monitor *monitor = &self->client->monitor;
    nh_lock(monitor);
    self->finished = true;
    nh_unlock(monitor);
    nh_notify(monitor);
}

/* Returns once the operation has finished or the connection has ended. */
static nh_status wait_ticking(call *self, nh_error *err) {
    nh_client *client = self->client;
    for (;;) {
        int64_t deadline = self->waiter.tick ? nh_now_ms() + NH_TICK_MS : NH_NEVER;
        bool over;
        nh_lock(&client->monitor);
        do
            over = self->finished || client->state > CONNECTED;
        while (!over && nh_wait(&client->monitor, deadline));
        nh_unlock(&client->monitor);
        if (over)
            return NH_OK;
        if (self->waiter.tick)
            NH_TRY(self->waiter.tick(self->waiter.context, err));
    }
}

/* Sends *frame, or receives one if that is NULL. Whatever is in *frame afterwards is the caller's. */
static nh_status transfer(call *self, nng_msg **frame, nh_error *err) {
    nng_aio *operation;
    NH_TRY(nh_socket_check(nng_aio_alloc(&operation, on_finished, self), "call", &self->client->address, err));
    bool sending = *frame;
    self->finished = false;
    nng_aio_set_msg(operation, *frame);
    (sending ? nng_ctx_send : nng_ctx_recv)(self->context, operation);
    nh_status status = wait_ticking(self, err);
    nng_aio_stop(operation);
    int result = nng_aio_result(operation);
    if (result == 0)
        *frame = sending ? NULL : nng_aio_get_msg(operation);
    nng_aio_free(operation);
    NH_TRY(status);
    if (result != 0 && result != NNG_ENOMEM)
        return nh_fail(err, "CONNECTION_FAILED", "lost the connection to %s", self->client->address.url);
    return nh_socket_check(result, "call", &self->client->address, err);
}

/* Replaces the request with its reply. */
static nh_status round_trip(call *self, nng_msg **frame, nh_error *err) {
    nh_client *client = self->client;
    NH_TRY(nh_socket_check(nng_ctx_open(&self->context, client->socket), "call", &client->address, err));
    nh_status status = transfer(self, frame, err);
    if (status == NH_OK)
        status = transfer(self, frame, err);
    nng_ctx_close(self->context);
    return status;
}

static nh_status exchange(call *self, nh_message_kind kind, const nh_packer *body, uint64_t ticket, nh_message *reply,
                          nh_error *err) {
    nng_msg *frame;
    NH_TRY(nh_message_encode(kind, body, ticket, &frame, err));
    if (round_trip(self, &frame, err) != NH_OK) {
        reply->frame = frame;
        return NH_FAILED;
    }
    NH_TRY(nh_message_decode(frame, ticket != 0, reply, err));
    if (reply->kind == NH_REPLY)
        return NH_OK;
    nh_unpack_error(&reply->fields, err);
    NH_TRY(nh_message_finish(reply, err));
    return NH_FAILED;
}

nh_status nh_client_call(nh_client *client, nh_message_kind kind, nh_packer *body, nh_waiter waiter, nh_message *reply,
                         nh_error *err) {
    nh_message unwanted = {0};
    if (!reply)
        reply = &unwanted;
    call self = {.client = client, .waiter = waiter};
    nh_handoff handoff = {.request = body ? &body->chunks : NULL, .reply = &reply->chunks};
    if (!nh_address_path(&client->address))
        nh_handoff_open(&handoff);
    nh_status status = exchange(&self, kind, body, handoff.ticket, reply, err);
    if (handoff.ticket)
        nh_handoff_close(&handoff);
    if (body)
        nh_packer_free(body);
    nh_message_free(&unwanted);
    return status;
}
