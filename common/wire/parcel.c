/* parcel.c: see parcel.h. */
#include "wire/parcel.h"
#include "wire/socket.h"
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1 };

typedef struct {
    uint64_t stored, encoded;
} sizes;

void nh_parcel_free(nh_parcel *parcel) {
    nh_chunk_list_free(&parcel->chunks);
    nh_bytes_free(&parcel->stored);
    parcel->count = 0;
}

static nh_status check_size(size_t bytes, nh_error *err) {
    if (bytes <= NH_MAX_MESSAGE_BYTES)
        return NH_OK;
    return nh_fail(err, "MESSAGE_TOO_LARGE", "cannot send %zu bytes in one message; the limit is %zu", bytes,
                   NH_MAX_MESSAGE_BYTES);
}

nh_status nh_frame_append(nng_msg *frame, nh_slice bytes, nh_error *err) {
    NH_TRY(check_size(nng_msg_len(frame) + bytes.size, err));
    return nh_socket_check(nng_msg_append(frame, bytes.data, bytes.size), "build a message", NULL, err);
}

typedef struct {
    nng_msg *frame;
    size_t expected_bytes, expanded_bytes;
    ZSTD_CCtx *compressor; /* NULL to store chunks as they are. */
    nh_bytes encoded, compressed;
} writer;

/* Gives the encoded bytes themselves if they do not shrink. */
static nh_slice compress(writer *self) {
    nh_slice encoded = {self->encoded.data, self->encoded.size};
    char *room = self->compressor ? nh_bytes_reserve(&self->compressed, encoded.size) : NULL;
    if (!room)
        return encoded;
    size_t size =
        ZSTD_compressCCtx(self->compressor, room, encoded.size - 1, encoded.data, encoded.size, COMPRESSION_LEVEL);
    return ZSTD_isError(size) ? encoded : (nh_slice){room, size};
}

static nh_status write_chunk(writer *self, const nh_chunk *chunk, nh_error *err) {
    self->encoded.size = 0;
    NH_TRY(nh_chunk_encode(chunk, &self->encoded, err));
    NH_TRY(check_size(self->expanded_bytes += self->encoded.size, err));
    nh_slice stored = compress(self);
    sizes head = {stored.size, self->encoded.size};
    /* NNG grows a message to the exact size, so without this each append would copy all before it. */
    size_t needed = nng_msg_len(self->frame) + sizeof head + stored.size;
    if (needed > nng_msg_capacity(self->frame)) {
        size_t room = nh_min(nh_max(self->expected_bytes, needed + needed / 2), NH_MAX_MESSAGE_BYTES);
        NH_TRY(nh_socket_check(nng_msg_reserve(self->frame, room), "build a message", NULL, err));
    }
    NH_TRY(nh_frame_append(self->frame, (nh_slice){(const char *)&head, sizeof head}, err));
    return nh_frame_append(self->frame, stored, err);
}

nh_status nh_parcel_write(const nh_chunk_list *chunks, bool compressed, nng_msg *frame, nh_error *err) {
    enum { USUAL_RATIO = 3 };
    if (chunks->count == 0)
        return NH_OK;
    writer self = {.frame = frame, .expected_bytes = nng_msg_len(frame)};
    if (compressed)
        NH_TRY(nh_check_allocated(self.compressor = ZSTD_createCCtx(), err));
    for (size_t i = 0; i < chunks->count; i++)
        self.expected_bytes += nh_chunk_bytes(chunks->items[i]) / (compressed ? USUAL_RATIO : 1) + sizeof(sizes);
    nh_status status = NH_OK;
    for (size_t i = 0; i < chunks->count && status == NH_OK; i++)
        status = write_chunk(&self, chunks->items[i], err);
    ZSTD_freeCCtx(self.compressor);
    nh_bytes_free(&self.encoded);
    nh_bytes_free(&self.compressed);
    return status;
}

typedef struct {
    nh_slice rest;
    size_t expanded_bytes;
    nh_slice stored; /* Of the chunk at hand. */
    size_t encoded_size;
    ZSTD_DCtx *decompressor;
    nh_bytes encoded;
} reader;

static nh_status malformed(nh_error *err) { return nh_fail(err, "CORRUPT_DATA", "received malformed rows"); }

/* No block of zstd stands for more than this, and the shortest has four bytes. */
static bool could_expand_to(nh_slice stored, size_t size) {
    return size / ZSTD_BLOCKSIZE_MAX <= stored.size / 4 && ZSTD_getFrameContentSize(stored.data, stored.size) == size;
}

static nh_status advance(reader *self, nh_error *err) {
    sizes head;
    if (self->rest.size < sizeof head)
        return malformed(err);
    memcpy(&head, self->rest.data, sizeof head);
    size_t left = self->rest.size - sizeof head;
    if (head.stored > left || head.stored > head.encoded || head.encoded > NH_MAX_MESSAGE_BYTES - self->expanded_bytes)
        return malformed(err);
    self->stored = (nh_slice){self->rest.data + sizeof head, head.stored};
    self->rest = (nh_slice){self->stored.data + head.stored, left - head.stored};
    self->encoded_size = head.encoded;
    self->expanded_bytes += head.encoded;
    return head.stored == head.encoded || could_expand_to(self->stored, head.encoded) ? NH_OK : malformed(err);
}

nh_status nh_parcel_count(nh_slice stored, size_t *out, nh_error *err) {
    reader self = {.rest = stored};
    for (*out = 0; self.rest.size > 0; ++*out)
        NH_TRY(advance(&self, err));
    return NH_OK;
}

static nh_status expand(reader *self, nh_slice *out, nh_error *err) {
    *out = self->stored;
    if (self->stored.size == self->encoded_size)
        return NH_OK;
    if (!self->decompressor)
        NH_TRY(nh_check_allocated(self->decompressor = ZSTD_createDCtx(), err));
    char *room = nh_bytes_reserve(&self->encoded, self->encoded_size);
    NH_TRY(nh_check_allocated(room, err));
    *out = (nh_slice){room, self->encoded_size};
    size_t size = ZSTD_decompressDCtx(self->decompressor, room, out->size, self->stored.data, self->stored.size);
    return size == out->size ? NH_OK : malformed(err);
}

static nh_status read_chunk(reader *self, nh_budget *budget, nh_chunk_list *out, nh_error *err) {
    nh_slice encoded;
    nh_chunk *chunk;
    NH_TRY(advance(self, err));
    NH_TRY(expand(self, &encoded, err));
    NH_TRY(nh_chunk_decode(budget, encoded, &chunk, err));
    nh_status status = nh_chunk_list_add(out, chunk, err);
    nh_chunk_release(chunk);
    return status;
}

nh_status nh_parcel_read(nh_slice stored, nh_budget *budget, nh_chunk_list *out, nh_error *err) {
    reader self = {.rest = stored};
    nh_status status = NH_OK;
    while (self.rest.size > 0 && status == NH_OK)
        status = read_chunk(&self, budget, out, err);
    ZSTD_freeDCtx(self.decompressor);
    nh_bytes_free(&self.encoded);
    return status;
}
