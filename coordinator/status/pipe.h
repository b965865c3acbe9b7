/* pipe.h: what passes between the coordinator and its HTTP server. The server is sent its settings, then its
 * certificate and key, and answers with a greeting. From then on it sends requests, and gets a report for each. */
#pragma once
#include "base/bytes.h"
#include "coordinator/status/site.h"
#include "coordinator/status/token.h"

typedef struct {
    nh_site site;
    nh_token token;
} nh_http_settings;

typedef struct {
    uint16_t port; /* Zero if it cannot serve. */
    nh_error error;
} nh_http_greeting;

/* All of these block, and return whether the other end is still there. */
bool nh_pipe_send(int socket, const void *bytes, size_t size);
bool nh_pipe_receive(int socket, void *bytes, size_t size);
bool nh_pipe_send_text(int socket, nh_slice text);
/* Into empty bytes, with a NUL after them. */
bool nh_pipe_receive_text(int socket, nh_bytes *out);
