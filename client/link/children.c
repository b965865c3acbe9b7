/* children.c: all children share one end of a socket pair, the lifeline. They read its end when the parent shuts it
 * or dies, and the parent reads its end when they are all gone. */
#include "link/children.h"
#include "base/claims.h"
#include "base/subprocess.h"
#include "base/system.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { STOP_GRACE_MS = 300 };
enum { PARENTS_END, CHILDRENS_END };

struct nh_children {
    char folder[PATH_MAX];
    nh_claim *claim;
    nh_address coordinator;
    int lifeline[2];
    pid_t alive[NH_MAX_LOCAL_WORKERS];
    size_t alive_count;
    nh_error last_death;
};

static nh_status make_folder_in(nh_children *self, const char *parent, nh_error *err) {
    char folder[PATH_MAX], url[PATH_MAX + 32];
    snprintf(folder, sizeof folder, "%s/nohassle-XXXXXX", parent);
    if (!mkdtemp(folder))
        return nh_fail_errno(err, errno, "cannot make a folder in \"%s\"", parent);
    strcpy(self->folder, folder);
    self->claim = nh_claim_folder(folder);
    snprintf(url, sizeof url, "ipc://%s/socket", folder);
    return nh_address_parse(url, &self->coordinator, err);
}

nh_status nh_children_new(nh_children **out, nh_address *coordinator, nh_error *err) {
    enum { LONGEST_PARENT = 70 }; /* Leaves room in a socket's path for the rest. */
    nh_children *self = *out = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (nh_children){.lifeline = {-1, -1}};
    nh_reclaim_folders();
    const char *parent = nh_temporary_folder();
    NH_TRY(make_folder_in(self, parent[0] == '/' && strlen(parent) <= LONGEST_PARENT ? parent : "/tmp", err));
    *coordinator = self->coordinator;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, self->lifeline) != 0)
        return nh_fail_errno(err, errno, "cannot start workers");
    return NH_OK;
}

nh_status nh_children_spawn(nh_children *children, const char *program, size_t threads, size_t memory, size_t sharers,
                            nh_error *err) {
    char threads_text[24], memory_text[24];
    snprintf(threads_text, sizeof threads_text, "%zu", threads);
    snprintf(memory_text, sizeof memory_text, "%zu", memory ? memory : sharers);
    char *arguments[] = {(char *)program,
                         "--child",
                         "--coordinator",
                         children->coordinator.url,
                         "--threads",
                         threads_text,
                         memory ? "--memory" : "--sharers",
                         memory_text,
                         NULL};
    int result =
        nh_subprocess_start(arguments, children->lifeline[CHILDRENS_END], &children->alive[children->alive_count]);
    if (result != 0)
        return nh_fail_errno(err, result, "cannot start the worker \"%s\"", program);
    children->alive_count++;
    return NH_OK;
}

static void reap_dead(nh_children *self) {
    for (size_t i = self->alive_count; i-- > 0;) {
        if (!nh_subprocess_has_ended(self->alive[i], "WORKER_LOST", "worker process", &self->last_death))
            continue;
        nh_subprocess_reap(self->alive[i]);
        self->alive[i] = self->alive[--self->alive_count];
    }
}

nh_status nh_children_check(nh_children *children, size_t needed, nh_error *err) {
    reap_dead(children);
    if (children->alive_count >= needed)
        return NH_OK;
    *err = children->last_death;
    return NH_FAILED;
}

static void wait_for_hangup(int fd) {
    int64_t deadline = nh_now_ms() + STOP_GRACE_MS;
    for (int64_t left; (left = deadline - nh_now_ms()) > 0;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)left) > 0)
            return;
    }
}

void nh_children_stop(nh_children *children) {
    if (!children || children->lifeline[PARENTS_END] < 0)
        return;
    close(children->lifeline[CHILDRENS_END]);
    shutdown(children->lifeline[PARENTS_END], SHUT_WR);
    wait_for_hangup(children->lifeline[PARENTS_END]);
    close(children->lifeline[PARENTS_END]);
    for (size_t i = 0; i < children->alive_count; i++)
        nh_subprocess_reap(children->alive[i]);
}

void nh_children_free(nh_children *children) {
    if (children && children->folder[0])
        nh_remove_claimed(children->folder, children->claim);
    nh_free(children);
}
