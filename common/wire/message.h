/* message.h: the frame around every request and reply: a header with the version, packed fields, and chunks. */
#pragma once
#include "data/pack.h"
#include "wire/parcel.h"
#include "wire/protocol.h"

/* A message that was received. Start as {0}, or with `budget` set. It must not move once it is read. */
typedef struct {
    nh_budget *budget; /* For chunks that have to be decoded. */
    nh_message_kind kind;
    nh_unpacker fields;
    nh_chunk_list chunks;
    nh_slice unread; /* The chunks of a delivery from a socket, which the coordinator only passes on. */
    nh_arena arena;  /* The unpacker's, unless the reader gives it another. */
    uint64_t ticket;
    struct nng_msg *frame;
} nh_message;

/* Checks that the fields were well formed and that all have been read. */
NH_MUST_USE nh_status nh_message_finish(const nh_message *message, nh_error *err);
void nh_message_free(nh_message *message);

/* Takes the chunks of a delivery, into a parcel that is empty. The caller frees that either way. */
NH_MUST_USE nh_status nh_message_take_parcel(nh_message *message, nh_parcel *out, nh_error *err);

/* A message that is to be sent. */
typedef struct {
    nh_message_kind kind;
    const nh_packer *body; /* NULL is an empty one. */
    nh_slice parcel;       /* Stored chunks, which follow those of the body. */
    uint64_t ticket;       /* With one (see handoff.h), the chunks stay out of the frame. */
    bool compressed;       /* It pays on a network, but costs more than a local socket does. */
} nh_draft;

NH_MUST_USE nh_status nh_message_encode(const nh_draft *draft, struct nng_msg **out, nh_error *err);
/* The message takes the frame, even on failure. Fails with VERSION_MISMATCH or CORRUPT_DATA; a ticket is corrupt
 * unless the frame came from within this process. */
NH_MUST_USE nh_status nh_message_decode(struct nng_msg *frame, bool in_process, nh_message *message, nh_error *err);
