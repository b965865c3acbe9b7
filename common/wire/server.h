/* server.h: takes requests from processes of the same user or cluster, and answers them in any order without waiting
 * for the peer. One thread waits at a time; any thread may answer a request. */
#pragma once
#include "wire/address.h"
#include "wire/message.h"

typedef struct nh_server nh_server;
typedef struct nh_request nh_request;
typedef int nh_connection_id;

/* Takes the place of a dead process's socket. Fails with ADDRESS_IN_USE at a live one, or at any other file. */
NH_MUST_USE nh_status nh_server_open(const nh_address *address, nh_server **out, nh_error *err);
void nh_server_close(nh_server *server); /* Frees unanswered requests too. Accepts NULL. */
void nh_server_stop(nh_server *server);  /* Any thread: every wait from now on gives NH_EVENT_STOP. */
/* Where it listens, with the port that it got. */
const nh_address *nh_server_address(const nh_server *server);

typedef struct {
    enum { NH_EVENT_TIMEOUT, NH_EVENT_REQUEST, NH_EVENT_DISCONNECT, NH_EVENT_STOP } kind;
    nh_connection_id connection; /* No request of a connection comes after its disconnect. */
    nh_request *request;         /* To be answered once, now or later. */
    nh_message *message;         /* Lasts until then. */
} nh_event;

/* The deadline is by nh_now_ms. A frame that is malformed or of another version is refused here, and is no event. */
nh_event nh_server_wait(nh_server *server, int64_t deadline_ms);
void nh_server_disconnect(nh_server *server, nh_connection_id id);
/* Over TLS, where a peer can vanish unseen: ends connections that have no request or heartbeat for so long. */
void nh_server_limit_idleness(nh_server *server, int64_t ms);

/* Frees the body, which may be NULL. If that cannot be sent, the caller gets the reason instead. */
void nh_request_reply(nh_request *request, nh_packer *body);
/* The same, for a body that has no chunks of its own. Empties the parcel. */
void nh_request_pass_on(nh_request *request, nh_packer *body, nh_parcel *parcel);
void nh_request_fail(nh_request *request, const nh_error *error);
/* Answers a heartbeat (see pulse.h) for another connection, unless it fails. From then on, the two end together. */
NH_MUST_USE nh_status nh_request_answer_heartbeat(nh_request *request, nh_connection_id guarded_id, nh_error *err);
