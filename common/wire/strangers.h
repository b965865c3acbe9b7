/* strangers.h: ends TCP connections that never finish their TLS handshake. NNG's own timeout does not reach one that
 * is waiting to read, and NNG does not show it to us, so we look for them among the process's descriptors. */
#pragma once
#include "base/error.h"
#include <dirent.h>

/* Holds the descriptors that a search needs, since strangers may have used up all the others. Start as {0}. */
typedef struct {
    DIR *descriptors;
    int spare;
} nh_strangers;

NH_MUST_USE nh_status nh_strangers_open(nh_strangers *self, nh_error *err);
void nh_strangers_close(nh_strangers *self);

typedef struct {
    uint16_t port;     /* On which they were accepted. */
    uint32_t grace_ms; /* Since the handshake last moved on. */
    bool (*is_known)(void *context, uint16_t peers_port);
    void *context;
} nh_stranger_rule;

void nh_strangers_drop(nh_strangers *self, const nh_stranger_rule *rule);
