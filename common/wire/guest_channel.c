/* guest_channel.c: see guest_channel.h. A message is a frame of packed fields and then one for each chunk. A frame is
 * its size in eight bytes, and then its bytes. */
#include "wire/guest_channel.h"
#include "data/pack.h"
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Follows a send or recv that moved nothing. */
static nh_status await(nh_guest_channel *channel, ssize_t result, short events, nh_error *err) {
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        return nh_fail(err, "CONNECTION_LOST", "the link between a worker and its Python process was closed");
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

/* Gives the position of the frame's size, for end_frame. */
static size_t begin_frame(nh_bytes *out) {
    size_t start = out->size;
    nh_bytes_append(out, &(uint64_t){0}, sizeof(uint64_t));
    return start;
}

static nh_status end_frame(nh_bytes *out, size_t start, nh_error *err) {
    NH_TRY(nh_bytes_check(out, err));
    uint64_t size = out->size - start - sizeof size;
    memcpy(out->data + start, &size, sizeof size);
    return NH_OK;
}

static nh_status put_fields(nh_bytes *out, const nh_guest_message *message, nh_error *err) {
    size_t start = begin_frame(out);
    nh_packer packer = {.bytes = *out};
    nh_pack_uint(&packer, message->verb);
    nh_pack_uint(&packer, message->function);
    nh_pack_uint(&packer, message->stream);
    nh_pack_uint(&packer, message->partition);
    nh_pack_bool(&packer, message->schema);
    if (message->schema)
        nh_pack_type(&packer, message->schema);
    nh_pack_text(&packer, message->zone ? nh_zone_name(message->zone) : NULL);
    nh_pack_slice(&packer, (nh_slice){message->bytes.data, message->bytes.size});
    nh_pack_uint(&packer, message->rows.count);
    *out = packer.bytes;
    return end_frame(out, start, err);
}

nh_status nh_guest_channel_send(nh_guest_channel *channel, const nh_guest_message *message, nh_error *err) {
    nh_bytes *out = &channel->buffer;
    out->size = 0;
    NH_TRY(put_fields(out, message, err));
    for (size_t i = 0; i < message->rows.count; i++) {
        size_t start = begin_frame(out);
        NH_TRY(nh_chunk_encode(message->rows.items[i], out, err));
        NH_TRY(end_frame(out, start, err));
    }
    return nh_guest_channel_write(channel, out->data, out->size, err);
}

/* It lasts until the channel is next used. */
static nh_status read_frame(nh_guest_channel *channel, nh_slice *out, nh_error *err) {
    static const uint64_t largest = (uint64_t)16 << 30;
    uint64_t size;
    NH_TRY(nh_guest_channel_read(channel, &size, sizeof size, err));
    if (size > largest)
        return nh_fail(err, "CORRUPT_DATA", "something else wrote to the link between a worker and its Python process");
    channel->buffer.size = 0;
    char *bytes = nh_bytes_reserve(&channel->buffer, size);
    NH_TRY(nh_check_allocated(bytes, err));
    *out = (nh_slice){bytes, size};
    return nh_guest_channel_read(channel, bytes, size, err);
}

static nh_status take_fields(nh_unpacker *fields, nh_guest_message *out, uint64_t *chunk_count, nh_error *err) {
    out->verb = (nh_guest_verb)nh_unpack_below(fields, NH_GUEST_VERB_COUNT);
    out->function = nh_unpack_uint(fields);
    out->stream = nh_unpack_uint(fields);
    out->partition = nh_unpack_uint(fields);
    out->schema = nh_unpack_bool(fields) ? nh_unpack_type(fields) : NULL;
    const char *zone = nh_unpack_optional_text(fields);
    nh_slice bytes = nh_unpack_slice(fields);
    *chunk_count = nh_unpack_uint(fields);
    NH_TRY(nh_unpacker_check(fields, err));
    if (bytes.size > 0)
        nh_bytes_append(&out->bytes, bytes.data, bytes.size);
    NH_TRY(nh_bytes_check(&out->bytes, err));
    out->zone = NULL;
    return zone ? nh_zone_find(zone, &out->zone, err) : NH_OK;
}

nh_status nh_guest_channel_receive(nh_guest_channel *channel, nh_guest_message *out, nh_error *err) {
    nh_slice frame;
    uint64_t chunk_count = 0;
    NH_TRY(read_frame(channel, &frame, err));
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = take_fields(&(nh_unpacker){.rest = frame, .arena = &arena}, out, &chunk_count, err);
    nh_arena_free(&arena);
    while (status == NH_OK && chunk_count-- > 0) {
        nh_chunk *chunk;
        NH_TRY(read_frame(channel, &frame, err));
        NH_TRY(nh_chunk_decode(NULL, frame, &chunk, err));
        status = nh_chunk_list_add(&out->rows, chunk, err);
        nh_chunk_release(chunk);
    }
    return status;
}

void nh_guest_channel_close(nh_guest_channel *channel) {
    if (channel->socket >= 0)
        close(channel->socket);
    channel->socket = -1;
    nh_bytes_free(&channel->buffer);
}
