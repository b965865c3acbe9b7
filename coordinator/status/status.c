/* status.c: the coordinator's side: starts the HTTP server, answers it, and starts another if it dies. */
#include "coordinator/status/status.h"
#include "base/subprocess.h"
#include "base/system.h"
#include "coordinator/status/pipe.h"
#include "coordinator/status/reports.h"
#include "wire/monitor.h"
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RESTART_PAUSE_MS = 1000 };

struct nh_status_service {
    nh_arena arena;
    nh_history *history;
    nh_http_settings settings;
    const char *certificate, *key; /* In PEM; empty without TLS. */
    pid_t child;                   /* Zero if there is none. */
    pthread_t thread;
    nh_monitor monitor; /* Guards the rest, though the thread may read `socket` freely. */
    int socket;
    bool is_stopping;
};

static nh_status load_certificate(nh_status_service *self, const nh_status_options *options, nh_error *err) {
    const nh_credentials *credentials = &(nh_credentials){.certificate = "", .key = ""};
    self->settings.site.is_tls |= options->certificate != NULL;
    if (options->certificate)
        NH_TRY(nh_credentials_load_pair(&self->arena, options->certificate, options->key, &credentials, err));
    else if (options->site.is_tls && options->credentials && *options->credentials)
        NH_TRY(nh_credentials_load(&self->arena, options->credentials, &credentials, err));
    else if (options->site.is_tls)
        return nh_fail(err, "INVALID_CREDENTIALS",
                       "the status page at %s needs a certificate: give --credentials, or --http-certificate and "
                       "--http-key; or give --http only a port, for loopback",
                       nh_site_url_to_visit(&options->site).text);
    self->certificate = credentials->certificate;
    self->key = credentials->key;
    return NH_OK;
}

static void end_child(nh_status_service *self) {
    if (self->child)
        nh_subprocess_reap(self->child);
    self->child = 0;
    nh_lock(&self->monitor);
    if (self->socket >= 0)
        close(self->socket);
    self->socket = -1;
    nh_unlock(&self->monitor);
}

/* Call end_child even if it fails. */
static nh_status start_child(nh_status_service *self, nh_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return nh_fail_errno(err, errno, "cannot start the status page");
    nh_lock(&self->monitor);
    self->socket = ends[0];
    if (self->is_stopping)
        shutdown(self->socket, SHUT_RDWR);
    nh_unlock(&self->monitor);
    /* This path stays the same program even if an upgrade replaces the file. */
    char *arguments[] = {"/proc/self/exe", NH_STATUS_CHILD_OPTION, NULL};
    int result = nh_subprocess_start_for_job(arguments, ends[1], &self->child);
    close(ends[1]);
    if (result != 0)
        return nh_fail_errno(err, result, "cannot start the status page");
    nh_http_greeting greeting;
    if (!nh_pipe_send(self->socket, &self->settings, sizeof self->settings) ||
        !nh_pipe_send_text(self->socket, nh_slice_of(self->certificate)) ||
        !nh_pipe_send_text(self->socket, nh_slice_of(self->key)) ||
        !nh_pipe_receive(self->socket, &greeting, sizeof greeting))
        return nh_fail(err, "CONNECTION_FAILED", "the status page's process ended as it started");
    if (!greeting.port) {
        *err = greeting.error;
        return NH_FAILED;
    }
    self->settings.site.endpoint.port = greeting.port;
    return NH_OK;
}

/* Returns whether to go on. */
static bool rest(nh_status_service *self, int64_t pause_ms) {
    int64_t deadline = nh_now_ms() + pause_ms;
    nh_lock(&self->monitor);
    while (!self->is_stopping && nh_wait(&self->monitor, deadline))
        ;
    bool goes_on = !self->is_stopping;
    nh_unlock(&self->monitor);
    return goes_on;
}

/* Scheduling waits while the records are locked, so a pause after each report keeps that to a small share of the time,
 * however many clients ask. An empty report means that memory ran out. */
static bool answer(nh_status_service *self) {
    enum { LEAST_PAUSE_MS = 2, PAUSE_PER_MS_LOCKED = 20 };
    nh_report_request request;
    if (!nh_pipe_receive(self->socket, &request, sizeof request))
        return false;
    nh_bytes report = {0};
    const nh_records *records = nh_history_lock(self->history);
    int64_t locked_at_ms = nh_now_ms();
    nh_report_put(&report, records, request);
    int64_t locked_ms = nh_now_ms() - locked_at_ms;
    nh_history_unlock(self->history);
    bool is_sent = nh_pipe_send_text(self->socket, (nh_slice){report.data, report.failed ? 0 : report.size});
    nh_bytes_free(&report);
    return is_sent && rest(self, nh_min(LEAST_PAUSE_MS + locked_ms * PAUSE_PER_MS_LOCKED, RESTART_PAUSE_MS));
}

static void *serve(void *argument) {
    nh_status_service *self = argument;
    for (bool is_up = true;;) {
        while (is_up && answer(self))
            ;
        end_child(self);
        if (!rest(self, RESTART_PAUSE_MS))
            return NULL;
        nh_error error;
        bool was_up = is_up;
        is_up = start_child(self, &error) == NH_OK;
        if (is_up || was_up)
            fprintf(stderr, "nh-coordinator: the status page's process ended; %s\n",
                    is_up ? "another has started" : error.message);
    }
}

static nh_status start(nh_status_service *self, const nh_status_options *options, nh_error *err) {
    NH_TRY(load_certificate(self, options, err));
    NH_TRY(nh_token_load(&self->arena, options->state_folder, &self->settings.token, err));
    NH_TRY(start_child(self, err));
    nh_site_url url = nh_site_url_to_visit(&self->settings.site);
    NH_TRY(nh_token_write_link(&self->arena, &self->settings.token, options->state_folder, url.text, err));
    NH_TRY(nh_thread_start(&self->thread, serve, self, err));
    fprintf(stderr, "nh-coordinator: status page at %s/ (the link that lets you in is in %s/" NH_LINK_FILE ")\n",
            url.text, options->state_folder);
    return NH_OK;
}

static void free_service(nh_status_service *self) {
    end_child(self);
    nh_arena_free(&self->arena);
    nh_free(self);
}

nh_status nh_status_service_start(const nh_status_options *options, nh_history *history, nh_status_service **out,
                                  nh_error *err) {
    nh_status_service *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (nh_status_service){
        .history = history, .settings.site = options->site, .monitor = NH_MONITOR_INITIAL, .socket = -1};
    if (start(self, options, err) != NH_OK) {
        free_service(self);
        return NH_FAILED;
    }
    *out = self;
    return NH_OK;
}

void nh_status_service_stop(nh_status_service *service) {
    if (!service)
        return;
    nh_lock(&service->monitor);
    service->is_stopping = true;
    if (service->socket >= 0)
        shutdown(service->socket, SHUT_RDWR);
    nh_notify(&service->monitor);
    nh_unlock(&service->monitor);
    pthread_join(service->thread, NULL);
    free_service(service);
}
