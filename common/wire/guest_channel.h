/* guest_channel.h: a stream socket between a worker and a child that runs a job's code, and the messages of
 * functions/guest.h on it. */
#pragma once
#include "functions/guest.h"

/* How the library of a job in Python starts. A Python version and an interpreter's path follow, packed, and then the
 * code. With no path, the worker chooses. */
#define NH_PYTHON_LIBRARY_TAG "nohassle python\n"

typedef struct {
    int socket;
    /* Optional. Called while the other end is silent; an error from it ends the wait. */
    nh_status (*check)(void *context, nh_error *err);
    void *context;
    nh_bytes buffer;
} nh_guest_channel;

/* These fail with CONNECTION_LOST if the other end has gone. */
NH_MUST_USE nh_status nh_guest_channel_write(nh_guest_channel *channel, const void *bytes, size_t size, nh_error *err);
NH_MUST_USE nh_status nh_guest_channel_read(nh_guest_channel *channel, void *bytes, size_t size, nh_error *err);
/* Any packed fields, with chunks beside them. Getting appends to both. */
NH_MUST_USE nh_status nh_guest_channel_put(nh_guest_channel *channel, const nh_bytes *fields,
                                           const nh_chunk_list *chunks, nh_error *err);
NH_MUST_USE nh_status nh_guest_channel_get(nh_guest_channel *channel, nh_budget *budget, nh_bytes *fields,
                                           nh_chunk_list *chunks, nh_error *err);
/* The receiver owns its copy, which is closed on exec. */
NH_MUST_USE nh_status nh_guest_channel_put_descriptor(nh_guest_channel *channel, int fd, nh_error *err);
NH_MUST_USE nh_status nh_guest_channel_get_descriptor(nh_guest_channel *channel, int *out, nh_error *err);
NH_MUST_USE nh_status nh_guest_channel_send(nh_guest_channel *channel, const nh_guest_message *message, nh_error *err);
/* The message must be empty. The caller frees it either way. */
NH_MUST_USE nh_status nh_guest_channel_receive(nh_guest_channel *channel, nh_guest_message *out, nh_error *err);
void nh_guest_channel_close(nh_guest_channel *channel);
