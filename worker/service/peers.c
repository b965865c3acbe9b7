/* peers.c: the shuffle between workers: serves this one's output, and fetches that of others. */
#include "wire/handoff.h"
#include "worker/service/session.h"

/* Larger replies fall out of cache between their copies, and need fresh pages. */
enum { MAX_FETCH_BYTES = 512 << 10 };

typedef struct nh_peer {
    nh_worker_id id;
    nh_client *client;
    size_t users;
    LIST_ENTRY(nh_peer) link;
} nh_peer;

static nh_status serve_fetch(nh_worker_session *session, const nh_event *event, nh_chunk_list *out, nh_error *err) {
    if (event->message->kind != NH_ASK_FETCH)
        return nh_fail(err, "INVALID_REQUEST", "this socket is a worker's, not a coordinator's");
    nh_segment segment = nh_unpack_segment(&event->message->fields);
    size_t max_bytes = nh_unpack_uint(&event->message->fields);
    NH_TRY(nh_message_finish(event->message, err));
    return nh_store_read(session, &segment, nh_min(max_bytes, MAX_FETCH_BYTES), NULL, out, err);
}

static void *serve(void *argument) {
    nh_worker_session *session = argument;
    for (nh_event event; (event = nh_server_wait(session->server, NH_NEVER)).kind != NH_EVENT_STOP;) {
        if (event.kind != NH_EVENT_REQUEST)
            continue;
        nh_packer reply = {0};
        nh_error error;
        if (serve_fetch(session, &event, &reply.chunks, &error) == NH_OK) {
            nh_request_reply(event.request, &reply);
        } else {
            nh_packer_free(&reply);
            nh_request_fail(event.request, &error);
        }
    }
    return NULL;
}

nh_status nh_peers_start_serving(nh_worker_session *session, nh_error *err) {
    nh_address address = nh_address_of_worker(&session->options.coordinator, session->id);
    NH_TRY(nh_server_open(&address, &session->server, err));
    if (nh_thread_start(&session->server_thread, serve, session, err) == NH_OK)
        return NH_OK;
    nh_server_close(session->server);
    session->server = NULL;
    return NH_FAILED;
}

void nh_peers_stop_serving(nh_worker_session *session) {
    if (!session->server)
        return;
    nh_server_stop(session->server);
    pthread_join(session->server_thread, NULL);
    nh_server_close(session->server);
}

static void free_peers(nh_worker_session *session, bool even_if_connected) {
    for (nh_peer *peer = LIST_FIRST(&session->peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        if (peer->users == 0 && (even_if_connected || !nh_client_is_connected(peer->client))) {
            LIST_REMOVE(peer, link);
            nh_client_close(peer->client);
            nh_free(peer);
        }
    }
}

void nh_peers_free(nh_worker_session *session) { free_peers(session, true); }

static nh_peer *borrow_connected(nh_worker_session *session, nh_worker_id id) {
    nh_lock(&session->monitor);
    nh_peer *peer;
    LIST_FOREACH(peer, &session->peers, link) {
        if (peer->id == id && nh_client_is_connected(peer->client)) {
            peer->users++;
            break;
        }
    }
    nh_unlock(&session->monitor);
    return peer;
}

/* Dialing takes no lock, so tasks that meet a new peer at the same moment may each make a connection. */
static nh_status borrow(nh_worker_session *session, nh_worker_id id, nh_peer **out, nh_error *err) {
    if ((*out = borrow_connected(session, id)))
        return NH_OK;
    nh_peer *peer = nh_allocate(NULL, sizeof *peer);
    NH_TRY(nh_check_allocated(peer, err));
    *peer = (nh_peer){.id = id, .users = 1};
    nh_address address = nh_address_of_worker(&session->options.coordinator, id);
    if (nh_client_open(&address, &peer->client, err) != NH_OK) {
        nh_free(peer);
        return NH_FAILED;
    }
    nh_lock(&session->monitor);
    free_peers(session, false);
    LIST_INSERT_HEAD(&session->peers, peer, link);
    nh_unlock(&session->monitor);
    *out = peer;
    return NH_OK;
}

typedef struct {
    const nh_attempt *attempt;
    int64_t waited_ms;
} fetch;

static nh_status keep_waiting(void *context, nh_error *err) {
    fetch *self = context;
    if (self->attempt->host.cancelled)
        return nh_fail(err, "CANCELLED", "the task was cancelled");
    self->waited_ms += NH_TICK_MS;
    if (self->waited_ms > self->attempt->session->patience_ms)
        return nh_fail(err, "WORKER_LOST", "a worker does not answer");
    return NH_OK;
}

static nh_status fetch_remote(const nh_attempt *attempt, const nh_segment *segment, size_t max_bytes, nh_message *reply,
                              nh_error *err) {
    nh_worker_session *session = attempt->session;
    nh_peer *peer;
    NH_TRY(borrow(session, segment->worker, &peer, err));
    nh_packer request = {0};
    nh_pack_segment(&request, segment);
    nh_pack_uint(&request, max_bytes);
    nh_waiter waiter = {keep_waiting, &(fetch){.attempt = attempt}};
    nh_status status = nh_client_call(peer->client, NH_ASK_FETCH, &request, waiter, reply, err);
    nh_lock(&session->monitor);
    peer->users--;
    nh_unlock(&session->monitor);
    NH_TRY(status);
    reply->fields.failed |= reply->chunks.count == 0 || reply->chunks.count > segment->chunk_count;
    return nh_message_finish(reply, err);
}

nh_status nh_peers_fetch(nh_task_host *host, const nh_segment *segment, size_t skip, size_t max_bytes,
                         nh_budget *budget, nh_chunk_list *out, nh_error *err) {
    const nh_attempt *attempt = (const nh_attempt *)host;
    nh_segment rest = *segment;
    rest.first_chunk += skip;
    rest.chunk_count -= skip;
    if (rest.worker == attempt->session->id)
        return nh_store_read(attempt->session, &rest, max_bytes, budget, out, err);
    nh_message reply = {.budget = budget};
    nh_status status = fetch_remote(attempt, &rest, max_bytes, &reply, err);
    if (status == NH_OK)
        status = nh_chunk_list_extend(out, &reply.chunks, err);
    else if (nh_error_is(err, "CONNECTION_FAILED"))
        strcpy(err->condition, "WORKER_LOST");
    nh_message_free(&reply);
    return status;
}
