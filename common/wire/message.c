/* message.c: a frame is a header, the fields, and then each chunk after its size. Numbers are little-endian. */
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

static nh_status check_size(size_t bytes, nh_error *err) {
    if (bytes <= NH_MAX_MESSAGE_BYTES)
        return NH_OK;
    return nh_fail(err, "MESSAGE_TOO_LARGE", "cannot send %zu bytes in one message; the limit is %zu", bytes,
                   NH_MAX_MESSAGE_BYTES);
}

static nh_status append(nng_msg *frame, const void *bytes, size_t size, nh_error *err) {
    NH_TRY(check_size(nng_msg_len(frame) + size, err));
    return nh_socket_check(nng_msg_append(frame, bytes, size), "build a message", NULL, err);
}

static nh_status append_chunks(nng_msg *frame, const nh_chunk_list *chunks, nh_bytes *encoded, nh_error *err) {
    /* NNG grows a message to the exact size, so without this each append would copy all before it. */
    size_t expected = nng_msg_len(frame);
    for (size_t i = 0; i < chunks->count; i++)
        expected += nh_chunk_bytes(chunks->items[i]) + sizeof(uint64_t);
    for (size_t i = 0; i < chunks->count; i++) {
        encoded->size = 0;
        NH_TRY(nh_chunk_encode(chunks->items[i], encoded, err));
        uint64_t size = encoded->size;
        size_t needed = nng_msg_len(frame) + sizeof size + size;
        if (needed > nng_msg_capacity(frame)) {
            size_t room = nh_min(nh_max(expected, needed + needed / 2), NH_MAX_MESSAGE_BYTES);
            NH_TRY(nh_socket_check(nng_msg_reserve(frame, room), "build a message", NULL, err));
        }
        NH_TRY(append(frame, &size, sizeof size, err));
        NH_TRY(append(frame, encoded->data, size, err));
    }
    return NH_OK;
}

static nh_status fill(nng_msg *frame, header head, const nh_packer *body, nh_bytes *encoded, nh_error *err) {
    NH_TRY(nh_packer_check(body, err));
    head.field_bytes = body->bytes.size;
    NH_TRY(append(frame, &head, sizeof head, err));
    NH_TRY(append(frame, body->bytes.data, body->bytes.size, err));
    return head.ticket ? NH_OK : append_chunks(frame, &body->chunks, encoded, err);
}

nh_status nh_message_encode(nh_message_kind kind, const nh_packer *body, uint64_t ticket, nng_msg **out,
                            nh_error *err) {
    static const nh_packer empty;
    header head = ours;
    head.kind = kind;
    head.ticket = ticket;
    NH_TRY(nh_socket_check(nng_msg_alloc(out, 0), "build a message", NULL, err));
    nh_bytes encoded = {0};
    nh_status status = fill(*out, head, body ? body : &empty, &encoded, err);
    nh_bytes_free(&encoded);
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

static nh_status read_chunks(nh_slice rest, nh_message *message, nh_error *err) {
    while (rest.size > 0) {
        nh_slice size, encoded;
        nh_chunk *chunk;
        NH_TRY(cut(&rest, sizeof(uint64_t), &size, err));
        NH_TRY(cut(&rest, nh_load64(size.data), &encoded, err));
        NH_TRY(nh_chunk_decode(message->budget, encoded, &chunk, err));
        nh_status status = nh_chunk_list_add(&message->chunks, chunk, err);
        nh_chunk_release(chunk);
        NH_TRY(status);
    }
    return NH_OK;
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
    return read_chunks(rest, message, err);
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
