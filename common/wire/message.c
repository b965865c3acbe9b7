/* message.c: a frame is a header, the fields, and then a parcel of chunks. Numbers are little-endian. */
#include "wire/message.h"
#include "wire/socket.h"
#include <ctype.h>

/* The first two members never change, so that any two versions can tell that they differ. */
typedef struct {
    char magic[8];
    char version[24];
    uint64_t kind, ticket, field_bytes;
} header;

static const header ours = {.magic = "nohassle", .version = NH_WIRE_VERSION};

static nh_status fill(nng_msg *frame, const nh_draft *draft, nh_error *err) {
    static const nh_packer empty;
    const nh_packer *body = draft->body ? draft->body : &empty;
    NH_TRY(nh_packer_check(body, err));
    header head = ours;
    head.kind = draft->kind;
    head.ticket = draft->ticket;
    head.field_bytes = body->bytes.size;
    NH_TRY(nh_frame_append(frame, (nh_slice){(const char *)&head, sizeof head}, err));
    NH_TRY(nh_frame_append(frame, (nh_slice){body->bytes.data, body->bytes.size}, err));
    if (draft->ticket)
        return NH_OK;
    NH_TRY(nh_parcel_write(&body->chunks, draft->compressed, frame, err));
    return nh_frame_append(frame, draft->parcel, err);
}

nh_status nh_message_encode(const nh_draft *draft, nng_msg **out, nh_error *err) {
    NH_TRY(nh_socket_check(nng_msg_alloc(out, 0), "build a message", NULL, err));
    nh_status status = fill(*out, draft, err);
    if (status != NH_OK)
        nng_msg_free(*out);
    return status;
}

static nh_status malformed(nh_error *err) { return nh_fail(err, "CORRUPT_DATA", "received a malformed message"); }

static nh_status cut(nh_slice *rest, uint64_t size, nh_slice *out, nh_error *err) {
    if (size > rest->size)
        return malformed(err);
    *out = (nh_slice){rest->data, size};
    *rest = (nh_slice){rest->data + size, rest->size - size};
    return NH_OK;
}

static nh_status check_version(const header *head, nh_error *err) {
    if (memcmp(head->magic, ours.magic, sizeof ours.magic) != 0)
        return malformed(err);
    if (memcmp(head->version, ours.version, sizeof ours.version) == 0)
        return NH_OK;
    int length = 0;
    while (length < (int)sizeof head->version && isgraph((unsigned char)head->version[length]))
        length++;
    return nh_fail(err, "VERSION_MISMATCH", "the other end is nohassle %.*s and this is %s; they must be the same",
                   length, head->version, ours.version);
}

nh_status nh_message_decode(nng_msg *frame, bool in_process, nh_message *message, nh_error *err) {
    message->frame = frame;
    nh_slice rest = {nng_msg_body(frame), nng_msg_len(frame)}, start;
    header head = {0};
    nh_copy(&head, rest.data, nh_min(sizeof head, rest.size));
    NH_TRY(check_version(&head, err));
    NH_TRY(cut(&rest, sizeof head, &start, err));
    if (head.kind >= NH_MESSAGE_KIND_COUNT || (head.ticket && !in_process))
        return malformed(err);
    message->kind = (nh_message_kind)head.kind;
    message->ticket = head.ticket;
    message->fields = (nh_unpacker){.chunks = &message->chunks, .arena = &message->arena};
    NH_TRY(cut(&rest, head.field_bytes, &message->fields.rest, err));
    if (message->kind != NH_ASK_DELIVER)
        return nh_parcel_read(rest, message->budget, &message->chunks, err);
    message->unread = rest;
    return NH_OK;
}

nh_status nh_message_take_parcel(nh_message *message, nh_parcel *out, nh_error *err) {
    size_t stored_count;
    NH_TRY(nh_parcel_count(message->unread, &stored_count, err));
    if (stored_count > 0)
        nh_bytes_append(&out->stored, message->unread.data, message->unread.size);
    NH_TRY(nh_bytes_check(&out->stored, err));
    out->chunks = message->chunks;
    out->count = out->chunks.count + stored_count;
    message->chunks = (nh_chunk_list){0};
    return NH_OK;
}

nh_status nh_message_finish(const nh_message *message, nh_error *err) {
    NH_TRY(nh_unpacker_check(&message->fields, err));
    return message->fields.rest.size == 0 ? NH_OK : malformed(err);
}

void nh_message_free(nh_message *message) {
    nh_arena_free(&message->arena);
    nh_chunk_list_free(&message->chunks);
    if (message->frame)
        nng_msg_free(message->frame);
    *message = (nh_message){.budget = message->budget};
}
