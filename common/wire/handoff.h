/* handoff.h: passes chunks by reference within a process. A caller lists its call under a ticket for as long as it
 * waits, and only the ticket travels; so no message holds a pointer, and one that NNG drops leaks nothing. */
#pragma once
#include "data/chunk.h"
#include <sys/queue.h>

typedef struct nh_handoff {
    const nh_chunk_list *request; /* May be NULL. */
    nh_chunk_list *reply;
    uint64_t ticket;
    LIST_ENTRY(nh_handoff) link;
} nh_handoff;

/* For the caller. Opening fills in the ticket, which is never zero. */
void nh_handoff_open(nh_handoff *handoff);
void nh_handoff_close(nh_handoff *handoff);

/* For the server. Both add references, and fail with CANCELLED if the caller no longer waits. */
NH_MUST_USE nh_status nh_handoff_take_request(uint64_t ticket, nh_chunk_list *out, nh_error *err);
NH_MUST_USE nh_status nh_handoff_give_reply(uint64_t ticket, const nh_chunk_list *chunks, nh_error *err);

NH_MUST_USE nh_status nh_chunk_list_extend(nh_chunk_list *list, const nh_chunk_list *more, nh_error *err);
