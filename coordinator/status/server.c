/* server.c: the child process, which runs NNG's HTTP server until its coordinator ends it. So it frees nothing that it
 * makes only once. */
#include "base/subprocess.h"
#include "coordinator/status/police.h"
#include "coordinator/status/routes.h"
#include "coordinator/status/status.h"
#include "wire/socket.h"
#include <arpa/inet.h>
#include <nng/supplemental/tls/tls.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static nh_http_settings settings;

/* NNG closes a TLS connection without sending what it has buffered, so there we write the response ourselves, and
 * wait for the client to close first. */
typedef struct {
    nng_aio *request, *io;
    nng_http_res *response;
    bool is_written;
    char ignored;
} tls_reply;

static void continue_tls_reply(void *argument) {
    tls_reply *self = argument;
    if (!self->is_written && nng_aio_result(self->io) == 0) {
        self->is_written = true;
        nng_aio_set_iov(self->io, 1, &(nng_iov){&self->ignored, 1});
        nng_http_conn_read(nng_aio_get_input(self->request, 2), self->io);
        return;
    }
    nng_aio_reap(self->io);
    nng_http_res_free(self->response);
    nng_aio_finish(self->request, NNG_ECLOSED);
    nh_free(self);
}

static int begin_tls_reply(nng_aio *request, nng_http_res *response) {
    tls_reply *self = nh_allocate(NULL, sizeof *self);
    if (!self)
        return NNG_ENOMEM;
    *self = (tls_reply){.request = request, .response = response};
    int result = nng_aio_alloc(&self->io, continue_tls_reply, self);
    if (result == 0)
        nng_http_conn_write_res(nng_aio_get_input(request, 2), response, self->io);
    else
        nh_free(self);
    return result;
}

static void handle(nng_aio *request) {
    nng_http_res *response = NULL;
    int result = nng_http_res_alloc(&response);
    if (result == 0)
        result = nh_http_respond(&settings, nng_aio_get_input(request, 0), response);
    if (result == 0 && settings.site.is_tls && (result = begin_tls_reply(request, response)) == 0)
        return;
    if (result == 0)
        nng_aio_set_output(request, 0, response);
    else if (response)
        nng_http_res_free(response);
    nng_aio_finish(request, result);
}

static int add_handler(nng_http_server *server) {
    nng_http_handler *handler;
    int result = nng_http_handler_alloc(&handler, "/", handle);
    if (result == 0)
        result = nng_http_handler_set_tree(handler);
    if (result == 0)
        result = nng_http_handler_set_method(handler, NULL);
    if (result == 0)
        result = nng_http_handler_collect_body(handler, false, 0);
    return result == 0 ? nng_http_server_add_handler(server, handler) : result;
}

/* Clients show the token, not a certificate. */
static int secure(nng_http_server *server, const char *certificate, const char *key) {
    nng_tls_config *config;
    int result = nng_tls_config_alloc(&config, NNG_TLS_MODE_SERVER);
    if (result == 0)
        result = nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_NONE);
    if (result == 0)
        result = nng_tls_config_own_cert(config, certificate, key, NULL);
    return result == 0 ? nng_http_server_set_tls(server, config) : result;
}

/* The child of a coordinator that was just killed may still hold the port: on a busy machine it is slow to end. */
static int start_when_free(nng_http_server *server) {
    enum { TRIES = 40, PAUSE_MS = 50 };
    int result;
    for (int tries = 1; (result = nng_http_server_start(server)) == NNG_EADDRINUSE && tries < TRIES; tries++)
        usleep(PAUSE_MS * 1000);
    return result;
}

static int listen_at(const char *address, const char *certificate, const char *key, uint16_t *port) {
    nng_url *url;
    nng_http_server *server;
    nng_sockaddr bound;
    int result = nng_url_parse(&url, address);
    if (result == 0)
        result = nng_http_server_hold(&server, url);
    if (result == 0)
        result = add_handler(server);
    if (result == 0 && settings.site.is_tls)
        result = secure(server, certificate, key);
    if (result == 0)
        result = start_when_free(server);
    if (result == 0 && (result = nng_http_server_get_addr(server, &bound)) == 0)
        *port = ntohs(bound.s_family == NNG_AF_INET6 ? bound.s_in6.sa_port : bound.s_in.sa_port);
    return result;
}

int nh_status_child_main(void) {
    nh_bytes certificate = {0}, key = {0};
    nh_http_greeting greeting = {0};
    if (!nh_pipe_receive(NH_LIFELINE_FD, &settings, sizeof settings) ||
        !nh_pipe_receive_text(NH_LIFELINE_FD, &certificate) || !nh_pipe_receive_text(NH_LIFELINE_FD, &key)) {
        fputs("nh-coordinator: " NH_STATUS_CHILD_OPTION " is only for the process that --http starts\n", stderr);
        _exit(EXIT_FAILURE);
    }
    prctl(PR_SET_NAME, "nh-status");
    signal(SIGPIPE, SIG_IGN);
    nh_http_restrain_process();
    nh_site_url url = nh_site_url_to_listen(&settings.site);
    if (nh_subprocess_follow_parent(&greeting.error) == NH_OK &&
        nh_socket_check(listen_at(url.text, certificate.data, key.data, &greeting.port), "serve the status page", NULL,
                        &greeting.error) != NH_OK)
        nh_error_prefix(&greeting.error, "%s: ", nh_site_url_to_visit(&settings.site).text);
    if (!nh_pipe_send(NH_LIFELINE_FD, &greeting, sizeof greeting) || !greeting.port)
        _exit(EXIT_FAILURE);
    nh_http_police_connections();
}
