/* server.c: a REP socket, with a context for each request until its reply is on its way. */
#include "wire/server.h"
#include "wire/client.h"
#include "wire/codec.h"
#include "wire/handoff.h"
#include "wire/monitor.h"
#include "wire/pulse.h"
#include "wire/socket.h"
#include "wire/strangers.h"
#include <nng/protocol/reqrep0/rep.h>
#include <sys/stat.h>

typedef struct connection {
    nng_pipe pipe;
    uint16_t port; /* The peer's, over TLS. */
    struct connection *partner;
    uint64_t request_count;
    int64_t idle_ms;
    int64_t replied_by_ms; /* When even the slowest link will have carried its replies. */
    LIST_ENTRY(connection) link;
} connection;
LIST_HEAD(connection_list, connection);

struct nh_request {
    nh_server *server;
    nng_ctx context;
    nng_aio *operation; /* The receive or the send that is under way, if any. */
    nng_msg *arrived;   /* A frame that was received with no operation. */
    nng_pipe pipe;
    nh_message message;
    LIST_ENTRY(nh_request) link;
};
LIST_HEAD(request_list, nh_request);

struct nh_server {
    nh_address address; /* As it was given; NNG's threads read it. */
    nh_address bound;
    nng_socket socket;
    int64_t next_checkup_ms, next_search_ms, most_idle_ms;
    nh_strangers strangers;
    nh_request *receiving;
    _Atomic(connection *) reserve;
    pthread_mutex_t requests_lock; /* Guards these lists. */
    struct request_list unanswered, sending;
    nh_monitor monitor; /* Guards the rest. */
    struct connection_list connected, disconnected;
    bool received, stopped;
};

static connection *find_connection(nh_server *server, nh_connection_id id) {
    connection *peer;
    LIST_FOREACH(peer, &server->connected, link) {
        if (nng_pipe_id(peer->pipe) == id)
            break;
    }
    return peer;
}

/* A peer that is turned away cannot be told why, so one is let in even when memory has run out. */
static connection *new_connection(nh_server *server) {
    connection *peer = nh_allocate(NULL, sizeof *peer);
    return peer ? peer : atomic_exchange(&server->reserve, NULL);
}

static void add_connection(nh_server *server, nng_pipe pipe) {
    connection *peer = nh_socket_trusts(&server->address, pipe) ? new_connection(server) : NULL;
    if (!peer) {
        nng_pipe_close(pipe);
        return;
    }
    nh_endpoint far;
    bool has_port = nh_address_is_tls(&server->address) && nh_socket_endpoint(pipe, NNG_OPT_REMADDR, &far) == 0;
    *peer = (connection){.pipe = pipe, .port = has_port ? far.port : 0};
    nh_lock(&server->monitor);
    LIST_INSERT_HEAD(&server->connected, peer, link);
    nh_unlock(&server->monitor);
}

static void remove_connection(nh_server *server, nng_pipe pipe) {
    nh_lock(&server->monitor);
    connection *peer = find_connection(server, nng_pipe_id(pipe));
    if (peer) {
        if (peer->partner) {
            nng_pipe_close(peer->partner->pipe);
            peer->partner->partner = NULL;
        }
        LIST_REMOVE(peer, link);
        LIST_INSERT_HEAD(&server->disconnected, peer, link);
        nh_notify(&server->monitor);
    }
    nh_unlock(&server->monitor);
}

static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *server) {
    (event == NNG_PIPE_EV_ADD_PRE ? add_connection : remove_connection)(server, pipe);
}

/* All interfaces are those of IPv6, which takes IPv4 too, on a machine that has it. */
static int listen_on_port(nh_server *server) {
    nh_endpoint wanted = nh_address_endpoint(&server->address);
    bool everywhere = strcmp(wanted.host, "*") == 0;
    nh_address place = nh_address_at(&server->address, everywhere ? "::" : wanted.host, wanted.port);
    nng_listener listener;
    int port, result = nh_socket_listen(server->socket, &place, &listener);
    if (everywhere && result != 0 && result != NNG_EADDRINUSE) {
        place = nh_address_at(&server->address, "0.0.0.0", wanted.port);
        result = nh_socket_listen(server->socket, &place, &listener);
    }
    if (result == 0)
        result = nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port);
    if (result == 0)
        server->bound = nh_address_at(&server->address, wanted.host, (uint16_t)port);
    return result;
}

static nh_status start_listening(nh_server *server, nh_error *err) {
    /* NNG would delete any file that refuses a connection, taking it for a stale socket. */
    const char *path = nh_address_path(&server->address);
    struct stat status;
    if (path && lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return nh_fail(err, "ADDRESS_IN_USE", "cannot listen on %s: a file is in the way", server->address.url);
    NH_TRY(nh_socket_open(&server->address, nng_rep0_open, on_pipe, server, &server->socket, err));
    if (nh_address_is_tls(&server->address))
        NH_TRY(nh_strangers_open(&server->strangers, err));
    nng_listener listener;
    int result = nh_address_is_tls(&server->address) ? listen_on_port(server)
                                                     : nh_socket_listen(server->socket, &server->address, &listener);
    return nh_socket_check(result, "listen on", &server->address, err);
}

const nh_address *nh_server_address(const nh_server *server) { return &server->bound; }

nh_status nh_server_open(const nh_address *address, nh_server **out, nh_error *err) {
    nh_server *server = nh_allocate(NULL, sizeof *server);
    NH_TRY(nh_check_allocated(server, err));
    *server = (nh_server){.address = *address,
                          .bound = *address,
                          .most_idle_ms = NH_NEVER,
                          .requests_lock = PTHREAD_MUTEX_INITIALIZER,
                          .monitor = NH_MONITOR_INITIAL};
    server->reserve = nh_allocate(NULL, sizeof(connection));
    if (nh_check_allocated(server->reserve, err) != NH_OK || start_listening(server, err) != NH_OK) {
        nh_server_close(server);
        return NH_FAILED;
    }
    *out = server;
    return NH_OK;
}

/* Gives the frame that was received, or that could not be sent, if any. */
static nng_msg *end_operation(nh_request *request, bool sending) {
    if (!request->operation) {
        nng_msg *arrived = request->arrived;
        request->arrived = NULL;
        return arrived;
    }
    nng_aio_stop(request->operation);
    bool failed = nng_aio_result(request->operation) != 0;
    nng_msg *frame = failed == sending ? nng_aio_get_msg(request->operation) : NULL;
    nng_aio_free(request->operation);
    request->operation = NULL;
    return frame;
}

static void free_request(nh_request *request) {
    nng_msg *frame = end_operation(request, request != request->server->receiving);
    if (frame)
        nng_msg_free(frame);
    nng_ctx_close(request->context);
    nh_message_free(&request->message);
    nh_free(request);
}

static void free_requests(struct request_list *requests, bool even_if_busy) {
    for (nh_request *request = LIST_FIRST(requests), *next; request; request = next) {
        next = LIST_NEXT(request, link);
        if (even_if_busy || !request->operation || !nng_aio_busy(request->operation)) {
            LIST_REMOVE(request, link);
            free_request(request);
        }
    }
}

static void free_connections(struct connection_list *connections) {
    for (connection *peer = LIST_FIRST(connections), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        nh_free(peer);
    }
}

void nh_server_close(nh_server *server) {
    if (!server)
        return;
    if (server->receiving)
        free_request(server->receiving);
    free_requests(&server->unanswered, true);
    free_requests(&server->sending, true);
    if (nng_socket_id(server->socket) > 0)
        nng_close(server->socket);
    nh_strangers_close(&server->strangers);
    free_connections(&server->connected);
    free_connections(&server->disconnected);
    nh_free(server->reserve);
    nh_free(server);
}

void nh_server_stop(nh_server *server) {
    nh_lock(&server->monitor);
    server->stopped = true;
    nh_notify(&server->monitor);
    nh_unlock(&server->monitor);
}

void nh_server_disconnect(nh_server *server, nh_connection_id id) {
    nh_lock(&server->monitor);
    const connection *peer = find_connection(server, id);
    nng_pipe pipe = peer ? peer->pipe : (nng_pipe)NNG_PIPE_INITIALIZER;
    nh_unlock(&server->monitor);
    nng_pipe_close(pipe);
}

void nh_server_limit_idleness(nh_server *server, int64_t ms) { server->most_idle_ms = ms; }

/* With the lock held. */
static nh_status pair(connection *guard, connection *guarded, nh_error *err) {
    if (!guard || !guarded)
        return nh_fail(err, "CONNECTION_FAILED", "the connection that the heartbeat is for has ended");
    if (guard->partner != guarded && (guard == guarded || guard->partner || guarded->partner))
        return nh_fail(err, "INVALID_REQUEST", "heartbeats need one connection of their own");
    guard->partner = guarded;
    guarded->partner = guard;
    guarded->idle_ms = 0;
    return NH_OK;
}

/* NNG tells only that it has taken a reply, not when that has gone out. */
static void allow_for_reply(const nh_request *request, size_t bytes) {
    int64_t carrying_ms = nh_carrying_ms(bytes);
    if (carrying_ms < NH_CHECKUP_MS)
        return;
    nh_lock(&request->server->monitor);
    connection *peer = find_connection(request->server, nng_pipe_id(request->pipe));
    if (peer && peer->replied_by_ms < nh_now_ms() + carrying_ms)
        peer->replied_by_ms = nh_now_ms() + carrying_ms;
    nh_unlock(&request->server->monitor);
}

nh_status nh_request_answer_heartbeat(nh_request *request, nh_connection_id guarded_id, nh_error *err) {
    nh_server *server = request->server;
    nh_lock(&server->monitor);
    connection *guarded = find_connection(server, guarded_id);
    nh_status status = pair(find_connection(server, nng_pipe_id(request->pipe)), guarded, err);
    uint64_t request_count = guarded ? guarded->request_count : 0;
    int64_t replying_ms = guarded ? guarded->replied_by_ms - nh_now_ms() : 0;
    nh_unlock(&server->monitor);
    NH_TRY(status);
    nh_packer reply = {0};
    nh_pack_uint(&reply, request_count);
    nh_pack_uint(&reply, replying_ms > 0 ? (uint64_t)replying_ms : 0);
    nh_request_reply(request, &reply);
    return NH_OK;
}

static nh_status send_reply(nh_request *request, nh_draft draft, nh_error *err) {
    draft.ticket = request->message.ticket;
    draft.compressed = nh_address_is_tls(&request->server->address);
    if (draft.ticket && draft.body && draft.body->chunks.count > 0)
        NH_TRY(nh_handoff_give_reply(draft.ticket, &draft.body->chunks, err));
    nng_msg *frame;
    NH_TRY(nh_message_encode(&draft, &frame, err));
    if (nh_socket_check(nng_aio_alloc(&request->operation, NULL, NULL), "reply", NULL, err) != NH_OK) {
        nng_msg_free(frame);
        return NH_FAILED;
    }
    allow_for_reply(request, nng_msg_len(frame));
    nng_aio_set_msg(request->operation, frame);
    nng_ctx_send(request->context, request->operation);
    return NH_OK;
}

/* The next wait frees it. */
static void retire(nh_request *request) {
    nh_server *server = request->server;
    nh_message_free(&request->message);
    pthread_mutex_lock(&server->requests_lock);
    LIST_REMOVE(request, link);
    LIST_INSERT_HEAD(&server->sending, request, link);
    pthread_mutex_unlock(&server->requests_lock);
}

void nh_request_fail(nh_request *request, const nh_error *error) {
    nh_packer body = {0};
    nh_pack_error(&body, error);
    nh_error ignored;
    if (send_reply(request, (nh_draft){.kind = NH_REPLY_FAILED, .body = &body}, &ignored) != NH_OK)
        nng_pipe_close(request->pipe); /* The one way left to keep the caller from waiting for ever. */
    nh_packer_free(&body);
    retire(request);
}

static void reply(nh_request *request, nh_packer *body, nh_slice parcel) {
    nh_error error;
    if (send_reply(request, (nh_draft){.kind = NH_REPLY, .body = body, .parcel = parcel}, &error) == NH_OK)
        retire(request);
    else
        nh_request_fail(request, &error);
    if (body)
        nh_packer_free(body);
}

void nh_request_reply(nh_request *request, nh_packer *body) { reply(request, body, (nh_slice){0}); }

void nh_request_pass_on(nh_request *request, nh_packer *body, nh_parcel *parcel) {
    body->chunks = parcel->chunks;
    parcel->chunks = (nh_chunk_list){0};
    reply(request, body, (nh_slice){parcel->stored.data, parcel->stored.size});
    nh_parcel_free(parcel);
}

static void on_received(void *context) {
    nh_server *server = context;
    nh_lock(&server->monitor);
    server->received = true;
    nh_unlock(&server->monitor);
    nh_notify(&server->monitor);
}

/* Leaves `receiving` NULL if memory runs out. */
static void start_receiving(nh_server *server) {
    nh_request *request = nh_allocate_zeroed(NULL, sizeof *request);
    if (!request)
        return;
    request->server = server;
    /* A busy server finds the next request waiting, and needs no turn on another thread to get it. */
    if (nng_ctx_open(&request->context, server->socket) != 0 ||
        (nng_ctx_recvmsg(request->context, &request->arrived, NNG_FLAG_NONBLOCK) != 0 &&
         nng_aio_alloc(&request->operation, on_received, server) != 0)) {
        free_request(request);
        return;
    }
    server->receiving = request;
    if (request->arrived)
        on_received(server);
    else
        nng_ctx_recv(request->context, request->operation);
}

static nh_status read_request(nh_request *request, nng_msg *frame, nh_error *err) {
    nh_server *server = request->server;
    nh_message *message = &request->message;
    NH_TRY(nh_message_decode(frame, nh_address_is_in_process(&server->address), message, err));
    if (message->ticket)
        NH_TRY(nh_handoff_take_request(message->ticket, &message->chunks, err));
    nh_lock(&server->monitor);
    connection *peer = find_connection(server, nng_pipe_id(request->pipe));
    if (peer) {
        peer->request_count++;
        peer->idle_ms = 0;
    }
    nh_unlock(&server->monitor);
    return peer ? NH_OK : nh_fail(err, "CONNECTION_FAILED", "the caller is gone");
}

/* False if what arrived is not worth an event. */
static bool accept_request(nh_server *server, nh_event *event) {
    nh_request *request = server->receiving;
    server->receiving = NULL;
    nng_msg *frame = end_operation(request, false);
    if (!frame) {
        free_request(request);
        return false;
    }
    request->pipe = nng_msg_get_pipe(frame);
    pthread_mutex_lock(&server->requests_lock);
    LIST_INSERT_HEAD(&server->unanswered, request, link);
    pthread_mutex_unlock(&server->requests_lock);
    nh_error error;
    if (read_request(request, frame, &error) != NH_OK) {
        nh_request_fail(request, &error);
        return false;
    }
    *event = (nh_event){NH_EVENT_REQUEST, nng_pipe_id(request->pipe), request, &request->message};
    return true;
}

static nh_event wait_for_news(nh_server *server, int64_t deadline_ms) {
    nh_event event = {.kind = NH_EVENT_TIMEOUT};
    nh_lock(&server->monitor);
    while (!server->stopped && !server->received && LIST_EMPTY(&server->disconnected) &&
           nh_wait(&server->monitor, deadline_ms))
        ;
    connection *gone = LIST_FIRST(&server->disconnected);
    if (server->stopped) {
        event.kind = NH_EVENT_STOP;
    } else if (gone) {
        event = (nh_event){.kind = NH_EVENT_DISCONNECT, .connection = nng_pipe_id(gone->pipe)};
        LIST_REMOVE(gone, link);
        nh_free(gone);
    } else if (server->received) {
        server->received = false;
        event.kind = NH_EVENT_REQUEST;
    }
    nh_unlock(&server->monitor);
    return event;
}

static bool is_known(void *context, uint16_t port) {
    nh_server *server = context;
    nh_lock(&server->monitor);
    const connection *peer = LIST_FIRST(&server->connected);
    while (peer && peer->port != port)
        peer = LIST_NEXT(peer, link);
    nh_unlock(&server->monitor);
    return peer;
}

/* By then, one of our own would have given up its dial. */
static void drop_strangers(nh_server *server) {
    nh_stranger_rule rule = {nh_address_endpoint(&server->bound).port, NH_DIAL_MS, is_known, server};
    nh_strangers_drop(&server->strangers, &rule);
    server->next_search_ms = nh_now_ms() + NH_DIAL_MS / 2;
}

/* Gives the time at which it is next due. Closing a connection calls back only later, on another thread. */
static int64_t check_connections(nh_server *server) {
    if (!nh_address_is_tls(&server->address))
        return NH_NEVER;
    if (nh_now_ms() >= server->next_search_ms)
        drop_strangers(server);
    if (nh_now_ms() >= server->next_checkup_ms) {
        nh_lock(&server->monitor);
        connection *peer;
        LIST_FOREACH(peer, &server->connected, link) {
            peer->idle_ms += NH_CHECKUP_MS;
            if (peer->idle_ms > server->most_idle_ms)
                nng_pipe_close(peer->pipe);
            else
                nh_socket_close_if_dead(peer->pipe);
        }
        nh_unlock(&server->monitor);
        server->next_checkup_ms = nh_now_ms() + NH_CHECKUP_MS;
    }
    return server->next_checkup_ms;
}

nh_event nh_server_wait(nh_server *server, int64_t deadline_ms) {
    enum { OUT_OF_MEMORY_PAUSE_MS = 10 };
    for (;;) {
        pthread_mutex_lock(&server->requests_lock);
        free_requests(&server->sending, false);
        pthread_mutex_unlock(&server->requests_lock);
        if (!server->receiving)
            start_receiving(server);
        int64_t until_ms = server->receiving ? deadline_ms : nh_now_ms() + OUT_OF_MEMORY_PAUSE_MS;
        int64_t checkup_ms = check_connections(server);
        nh_event event = wait_for_news(server, checkup_ms < until_ms ? checkup_ms : until_ms);
        if (event.kind == NH_EVENT_TIMEOUT && checkup_ms < until_ms)
            continue;
        if (event.kind != NH_EVENT_REQUEST || accept_request(server, &event))
            return event;
    }
}
