/* resolve.h: turns a host's name into numbers, without holding up a caller that wants to stop. */
#pragma once
#include "wire/client.h"

typedef struct {
    char numbers[4][64]; /* The best first. */
    size_t count;        /* At least one. */
} nh_hosts;

/* The waiter must have a tick. Fails with CONNECTION_FAILED, since a name that is unknown now may be known later. */
NH_MUST_USE nh_status nh_resolve_host(const char *host, nh_waiter waiter, nh_hosts *out, nh_error *err);
