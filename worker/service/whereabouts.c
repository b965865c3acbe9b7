/* whereabouts.c: where a worker serves its output, and where its peers do.
 * Over TLS, a worker's address is the one from which it reaches the coordinator. On the coordinator's own machine that
 * may be of no use to others, so there it listens wherever the coordinator does, and announces the host "*": each peer
 * puts in the address at which it reaches the coordinator. */
#include "worker/service/session.h"

static nh_status ask_place(nh_worker_session *session, nh_worker_id id, nh_waiter waiter, nh_message *reply,
                           nh_endpoint *out, nh_error *err) {
    nh_packer request = {0};
    nh_pack_uint(&request, id);
    NH_TRY(nh_client_call(session->coordinator, NH_ASK_LOCATE, &request, waiter, reply, err));
    const char *url = nh_unpack_text(&reply->fields);
    NH_TRY(nh_message_finish(reply, err));
    nh_address address;
    NH_TRY(nh_address_parse(url, &address, err));
    *out = nh_address_endpoint(&address);
    return NH_OK;
}

static nh_status locate(nh_worker_session *session, nh_worker_id id, nh_waiter waiter, nh_endpoint *out,
                        nh_error *err) {
    nh_message reply = {0};
    nh_status status = ask_place(session, id, waiter, &reply, out, err);
    nh_message_free(&reply);
    return status;
}

nh_status nh_whereabouts_of_peer(nh_worker_session *session, nh_worker_id id, nh_waiter waiter, nh_address *out,
                                 nh_error *err) {
    const nh_address *coordinator = &session->options.coordinator;
    if (!nh_address_is_tls(coordinator)) {
        *out = nh_address_of_worker(coordinator, id);
        return NH_OK;
    }
    nh_endpoint peer, near, far;
    NH_TRY(locate(session, id, waiter, &peer, err));
    NH_TRY(nh_client_ends(session->coordinator, &near, &far, err));
    *out = nh_address_at(coordinator, nh_host_is_everywhere(peer.host) ? far.host : peer.host, peer.port);
    return NH_OK;
}

/* Gives where to listen, and what to announce. A zero port in the second stands for that of the first. */
static nh_status choose_places(nh_worker_session *session, nh_waiter waiter, nh_endpoint *listening,
                               nh_endpoint *announced, nh_error *err) {
    const nh_worker_options *options = &session->options;
    nh_endpoint near, far, coordinator;
    NH_TRY(nh_client_ends(session->coordinator, &near, &far, err));
    NH_TRY(locate(session, 0, waiter, &coordinator, err));
    bool is_loopback = strncmp(near.host, "127.", strlen("127.")) == 0;
    bool is_beside = (is_loopback || strcmp(near.host, far.host) == 0) && nh_host_is_everywhere(coordinator.host);
    *announced = is_beside ? coordinator : near;
    announced->port = 0;
    *listening = *announced;
    if (options->advertise.url[0]) {
        *announced = nh_address_endpoint(&options->advertise);
        *listening = (nh_endpoint){"*", announced->port};
    }
    if (options->listen.url[0])
        *listening = nh_address_endpoint(&options->listen);
    if (!options->advertise.url[0] && !nh_host_is_everywhere(listening->host))
        *announced = *listening;
    return NH_OK;
}

nh_status nh_whereabouts_listen(nh_worker_session *session, nh_waiter waiter, nh_server **out, nh_error *err) {
    const nh_address *coordinator = &session->options.coordinator;
    if (!nh_address_is_tls(coordinator)) {
        nh_address address = nh_address_of_worker(coordinator, session->id);
        return nh_server_open(&address, out, err);
    }
    nh_endpoint listening, announced;
    NH_TRY(choose_places(session, waiter, &listening, &announced, err));
    nh_address address = nh_address_at(coordinator, listening.host, listening.port);
    NH_TRY(nh_server_open(&address, out, err));
    uint16_t port = announced.port ? announced.port : nh_address_endpoint(nh_server_address(*out)).port;
    address = nh_address_at(coordinator, announced.host, port);
    nh_packer request = nh_worker_session_request(session);
    nh_pack_text(&request, address.url);
    return nh_client_call(session->coordinator, NH_ASK_ANNOUNCE, &request, waiter, NULL, err);
}
