/* directory.c: where the workers of a TLS cluster serve their output. */
#include "coordinator/service/state.h"

nh_status nh_on_announce(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_member *member;
    NH_TRY(nh_members_identify(self, event, &member, err));
    const char *url = nh_unpack_text(&event->message->fields);
    NH_TRY(nh_message_finish(event->message, err));
    NH_TRY(nh_address_parse(url, &member->address, err));
    nh_request_reply(event->request, NULL);
    return NH_OK;
}

nh_status nh_on_locate(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_worker_id id = nh_unpack_uint(&event->message->fields);
    NH_TRY(nh_message_finish(event->message, err));
    const nh_address *address = id == 0 ? nh_server_address(self->server) : NULL;
    const nh_member *member = nh_map_get(&self->members_by_id, id);
    if (member && member->address.url[0])
        address = &member->address;
    if (!address)
        return nh_fail(err, "WORKER_LOST", "the worker that has the rows has left");
    nh_packer reply = {0};
    nh_pack_text(&reply, address->url);
    nh_request_reply(event->request, &reply);
    return NH_OK;
}
