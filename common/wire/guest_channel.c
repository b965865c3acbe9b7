/* guest_channel.c: see guest_channel.h. A message is a header, its packed fields and a frame for each chunk. A frame is
 * its size in eight bytes, and then its bytes. */
#include "wire/guest_channel.h"
#include "data/pack.h"
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint64_t mark, field_bytes, chunk_count;
} header;

/* Without it, a few bytes that a job's code wrote to the socket could pass for a size, and both ends wait for ever. */
static const uint64_t header_mark = 0x6e6f686173736c65;

/* Follows a send or recv that moved nothing. */
static nh_status await(nh_guest_channel *channel, ssize_t result, short events, nh_error *err) {
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        return nh_fail(err, "CONNECTION_LOST", "the link between a worker and its child process was closed");
    struct pollfd wanted = {.fd = channel->socket, .events = events};
    bool is_ready = poll(&wanted, 1, channel->check ? NH_GUEST_PATIENCE_MS : -1) > 0;
    return is_ready || !channel->check ? NH_OK : channel->check(channel->context, err);
}

nh_status nh_guest_channel_write(nh_guest_channel *channel, const void *bytes, size_t size, nh_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = send(channel->socket, (const char *)bytes + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved > 0)
            done += (size_t)moved;
        else
            NH_TRY(await(channel, moved, POLLOUT, err));
    }
    return NH_OK;
}

nh_status nh_guest_channel_read(nh_guest_channel *channel, void *bytes, size_t size, nh_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = recv(channel->socket, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (moved > 0)
            done += (size_t)moved;
        else
            NH_TRY(await(channel, moved, POLLIN, err));
    }
    return NH_OK;
}

typedef struct {
    struct msghdr message;
    struct iovec vector;
    char byte; /* A descriptor cannot travel alone. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} envelope;

static struct cmsghdr *open_envelope(envelope *self) {
    *self = (envelope){.vector = {&self->byte, 1},
                       .message = {.msg_iov = &self->vector,
                                   .msg_iovlen = 1,
                                   .msg_control = self->control,
                                   .msg_controllen = sizeof self->control}};
    return (struct cmsghdr *)self->control;
}

nh_status nh_guest_channel_put_descriptor(nh_guest_channel *channel, int fd, nh_error *err) {
    envelope sent;
    struct cmsghdr *rights = open_envelope(&sent);
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    for (ssize_t moved; (moved = sendmsg(channel->socket, &sent.message, MSG_DONTWAIT | MSG_NOSIGNAL)) <= 0;)
        NH_TRY(await(channel, moved, POLLOUT, err));
    return NH_OK;
}

nh_status nh_guest_channel_get_descriptor(nh_guest_channel *channel, int *out, nh_error *err) {
    envelope got;
    struct cmsghdr *rights = open_envelope(&got);
    for (ssize_t moved; (moved = recvmsg(channel->socket, &got.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)) <= 0;)
        NH_TRY(await(channel, moved, POLLIN, err));
    if (rights->cmsg_type != SCM_RIGHTS)
        return nh_fail_errno(err, EMFILE, "cannot take a file from the worker");
    memcpy(out, CMSG_DATA(rights), sizeof *out);
    return NH_OK;
}

static nh_status put_frame(nh_bytes *out, const nh_chunk *chunk, nh_error *err) {
    size_t start = out->size;
    nh_bytes_append(out, &(uint64_t){0}, sizeof(uint64_t));
    NH_TRY(nh_chunk_encode(chunk, out, err));
    uint64_t size = out->size - start - sizeof size;
    memcpy(out->data + start, &size, sizeof size);
    return NH_OK;
}

nh_status nh_guest_channel_put(nh_guest_channel *channel, const nh_bytes *fields, const nh_chunk_list *chunks,
                               nh_error *err) {
    NH_TRY(nh_bytes_check(fields, err));
    nh_bytes *out = &channel->buffer;
    out->size = 0;
    nh_bytes_append(out, &(header){header_mark, fields->size, chunks->count}, sizeof(header));
    nh_bytes_append(out, fields->data, fields->size);
    for (size_t i = 0; i < chunks->count; i++)
        NH_TRY(put_frame(out, chunks->items[i], err));
    NH_TRY(nh_bytes_check(out, err));
    return nh_guest_channel_write(channel, out->data, out->size, err);
}

static nh_status fail_foreign(nh_error *err) {
    return nh_fail(err, "CORRUPT_DATA", "something else wrote to the link between a worker and its child process");
}

static nh_status read_onto(nh_guest_channel *channel, uint64_t size, nh_bytes *out, nh_error *err) {
    static const uint64_t largest = (uint64_t)16 << 30;
    if (size > largest)
        return fail_foreign(err);
    char *bytes = nh_bytes_reserve(out, size);
    NH_TRY(nh_check_allocated(bytes, err));
    out->size += size;
    return nh_guest_channel_read(channel, bytes, size, err);
}

static nh_status get_frame(nh_guest_channel *channel, nh_budget *budget, nh_chunk_list *chunks, nh_error *err) {
    uint64_t size;
    nh_chunk *chunk;
    channel->buffer.size = 0;
    NH_TRY(nh_guest_channel_read(channel, &size, sizeof size, err));
    NH_TRY(read_onto(channel, size, &channel->buffer, err));
    NH_TRY(nh_chunk_decode(budget, (nh_slice){channel->buffer.data, size}, &chunk, err));
    nh_status status = nh_chunk_list_add(chunks, chunk, err);
    nh_chunk_release(chunk);
    return status;
}

nh_status nh_guest_channel_get(nh_guest_channel *channel, nh_budget *budget, nh_bytes *fields, nh_chunk_list *chunks,
                               nh_error *err) {
    header sizes;
    NH_TRY(nh_guest_channel_read(channel, &sizes, sizeof sizes, err));
    if (sizes.mark != header_mark)
        return fail_foreign(err);
    NH_TRY(read_onto(channel, sizes.field_bytes, fields, err));
    for (uint64_t i = 0; i < sizes.chunk_count; i++)
        NH_TRY(get_frame(channel, budget, chunks, err));
    return NH_OK;
}

nh_status nh_guest_channel_send(nh_guest_channel *channel, const nh_guest_message *message, nh_error *err) {
    nh_packer packer = {0};
    nh_pack_uint(&packer, message->verb);
    nh_pack_uint(&packer, message->function);
    nh_pack_uint(&packer, message->stream);
    nh_pack_uint(&packer, message->partition);
    nh_pack_bool(&packer, message->schema);
    if (message->schema)
        nh_pack_type(&packer, message->schema);
    nh_pack_text(&packer, message->zone ? nh_zone_name(message->zone) : NULL);
    nh_pack_slice(&packer, (nh_slice){message->bytes.data, message->bytes.size});
    nh_status status = nh_guest_channel_put(channel, &packer.bytes, &message->rows, err);
    nh_packer_free(&packer);
    return status;
}

static nh_status take_fields(nh_unpacker *fields, nh_guest_message *out, nh_error *err) {
    out->verb = (nh_guest_verb)nh_unpack_below(fields, NH_GUEST_VERB_COUNT);
    out->function = nh_unpack_uint(fields);
    out->stream = nh_unpack_uint(fields);
    out->partition = nh_unpack_uint(fields);
    out->schema = nh_unpack_bool(fields) ? nh_unpack_type(fields) : NULL;
    const char *zone = nh_unpack_optional_text(fields);
    nh_slice bytes = nh_unpack_slice(fields);
    NH_TRY(nh_unpacker_check(fields, err));
    if (bytes.size > 0)
        nh_bytes_append(&out->bytes, bytes.data, bytes.size);
    NH_TRY(nh_bytes_check(&out->bytes, err));
    out->zone = NULL;
    return zone ? nh_zone_find(zone, &out->zone, err) : NH_OK;
}

nh_status nh_guest_channel_receive(nh_guest_channel *channel, nh_guest_message *out, nh_error *err) {
    nh_bytes fields = {0};
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = nh_guest_channel_get(channel, NULL, &fields, &out->rows, err);
    if (status == NH_OK)
        status = take_fields(&(nh_unpacker){.rest = {fields.data, fields.size}, .arena = &arena}, out, err);
    nh_arena_free(&arena);
    nh_bytes_free(&fields);
    return status;
}

void nh_guest_channel_close(nh_guest_channel *channel) {
    if (channel->socket >= 0)
        close(channel->socket);
    channel->socket = -1;
    nh_bytes_free(&channel->buffer);
}
