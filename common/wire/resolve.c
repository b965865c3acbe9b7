/* resolve.c: getaddrinfo cannot be interrupted, so a name is looked up on a thread that can be left behind. */
#include "wire/resolve.h"
#include "wire/monitor.h"
#include <netdb.h>
#include <stdio.h>

typedef struct {
    char host[NH_MAX_HOST_BYTES + 1];
    atomic_int references;
    nh_monitor monitor; /* Guards `finished`, after which the rest does not change. */
    bool finished;
    int result;
    nh_hosts hosts;
} lookup;

static int look_up(const char *host, int flags, nh_hosts *out) {
    struct addrinfo *found;
    int result = getaddrinfo(host, NULL, &(struct addrinfo){.ai_flags = flags, .ai_socktype = SOCK_STREAM}, &found);
    if (result != 0)
        return result;
    out->count = 0;
    for (const struct addrinfo *next = found; next && out->count < NH_COUNT_OF(out->numbers); next = next->ai_next)
        out->count += getnameinfo(next->ai_addr, next->ai_addrlen, out->numbers[out->count], sizeof out->numbers[0],
                                  NULL, 0, NI_NUMERICHOST) == 0;
    freeaddrinfo(found);
    return out->count > 0 ? 0 : EAI_NONAME;
}

static void release(lookup *self) {
    if (atomic_fetch_sub(&self->references, 1) == 1)
        nh_free(self);
}

static void *run_lookup(void *argument) {
    lookup *self = argument;
    self->result = look_up(self->host, AI_ADDRCONFIG, &self->hosts);
    nh_lock(&self->monitor);
    self->finished = true;
    nh_notify(&self->monitor);
    nh_unlock(&self->monitor);
    release(self);
    return NULL;
}

static bool finishes_within_tick(lookup *self) {
    int64_t deadline = nh_now_ms() + NH_TICK_MS;
    nh_lock(&self->monitor);
    while (!self->finished && nh_wait(&self->monitor, deadline))
        ;
    bool finished = self->finished;
    nh_unlock(&self->monitor);
    return finished;
}

static nh_status wait_for_lookup(lookup *self, nh_waiter waiter, nh_hosts *out, nh_error *err) {
    while (!finishes_within_tick(self))
        NH_TRY(waiter.tick(waiter.context, err));
    if (self->result != 0)
        return nh_fail(err, "CONNECTION_FAILED", "cannot find the host \"%s\": %s", self->host,
                       gai_strerror(self->result));
    *out = self->hosts;
    return NH_OK;
}

nh_status nh_resolve_host(const char *host, nh_waiter waiter, nh_hosts *out, nh_error *err) {
    if (look_up(host, AI_NUMERICHOST, out) == 0)
        return NH_OK;
    lookup *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (lookup){.references = 2, .monitor = NH_MONITOR_INITIAL};
    snprintf(self->host, sizeof self->host, "%s", host);
    pthread_t thread;
    if (nh_thread_start(&thread, run_lookup, self, err) != NH_OK) {
        nh_free(self);
        return NH_FAILED;
    }
    pthread_detach(thread);
    nh_status status = wait_for_lookup(self, waiter, out, err);
    release(self);
    return status;
}
