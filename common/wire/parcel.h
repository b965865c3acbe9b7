/* parcel.h: chunks as they cross a socket. Each is its stored size, its encoded size, and the stored bytes, which are a
 * zstd frame if they are the fewer. */
#pragma once
#include "data/chunk.h"

#define NH_MAX_MESSAGE_BYTES ((size_t)2 << 30)

/* Chunks that are only passing through, in the form in which they came. Start as {0}. */
typedef struct {
    size_t count;
    nh_chunk_list chunks; /* From within the process, */
    nh_bytes stored;      /* or from a socket. */
} nh_parcel;

void nh_parcel_free(nh_parcel *parcel); /* Leaves it empty and usable. */

struct nng_msg;

/* Fails with MESSAGE_TOO_LARGE past the limit. */
NH_MUST_USE nh_status nh_frame_append(struct nng_msg *frame, nh_slice bytes, nh_error *err);
NH_MUST_USE nh_status nh_parcel_write(const nh_chunk_list *chunks, bool compressed, struct nng_msg *frame,
                                      nh_error *err);
/* These fail with CORRUPT_DATA, also if the chunks would expand past the limit. The first checks only their sizes. */
NH_MUST_USE nh_status nh_parcel_count(nh_slice stored, size_t *out, nh_error *err);
NH_MUST_USE nh_status nh_parcel_read(nh_slice stored, nh_budget *budget, nh_chunk_list *out, nh_error *err);
