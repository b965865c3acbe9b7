/* children.c: all children share one end of a socket pair, the lifeline. They read its end when the parent shuts it
 * or dies, and the parent reads its end when they are all gone. */
#include "link/children.h"
#include "base/system.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_GRACE_MS = 300 };
enum { PARENTS_END, CHILDRENS_END };

struct nh_children {
    char folder[PATH_MAX];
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
    snprintf(url, sizeof url, "ipc://%s/socket", folder);
    return nh_address_parse(url, &self->coordinator, err);
}

nh_status nh_children_new(nh_children **out, nh_address *coordinator, nh_error *err) {
    enum { LONGEST_PARENT = 70 }; /* Leaves room in a socket's path for the rest. */
    nh_children *self = *out = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (nh_children){.lifeline = {-1, -1}};
    const char *parent = nh_temporary_folder();
    NH_TRY(make_folder_in(self, parent[0] == '/' && strlen(parent) <= LONGEST_PARENT ? parent : "/tmp", err));
    *coordinator = self->coordinator;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, self->lifeline) != 0)
        return nh_fail_errno(err, errno, "cannot start workers");
    return NH_OK;
}

static bool sets(const char *variable, const char *prefix) { return strncmp(variable, prefix, strlen(prefix)) == 0; }

/* A worker gets its logins with each job. The caller frees the array; NULL without memory. */
static char **environment_without_passwords(void) {
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **variables = nh_allocate_zeroed(NULL, (count + 1) * sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (!sets(environ[i], "NH_WAREHOUSE=") && !sets(environ[i], "PGPASSWORD="))
            variables[kept++] = environ[i];
    return variables;
}

/* A process group of its own keeps a terminal's Ctrl-C for the parent, which then stops things in order. */
static int spawn(nh_children *self, char *const *arguments, posix_spawn_file_actions_t *files,
                 posix_spawnattr_t *attributes) {
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    char **environment = environment_without_passwords();
    if (!environment)
        return ENOMEM;
    int result = posix_spawn_file_actions_adddup2(files, self->lifeline[CHILDRENS_END], NH_LIFELINE_FD);
    if (result == 0)
        result = posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (result == 0)
        result = posix_spawn(&self->alive[self->alive_count], arguments[0], files, attributes, arguments, environment);
    nh_free((void *)environment);
    return result;
}

nh_status nh_children_spawn(nh_children *children, const char *program, size_t threads, size_t memory, nh_error *err) {
    char threads_text[24], memory_text[24];
    snprintf(threads_text, sizeof threads_text, "%zu", threads);
    snprintf(memory_text, sizeof memory_text, "%zu", memory);
    char *arguments[] = {
        (char *)program, "--child", "--coordinator", children->coordinator.url, "--threads", threads_text, "--memory",
        memory_text,     NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    int result = spawn(children, arguments, &files, &attributes);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (result != 0)
        return nh_fail_errno(err, result, "cannot start the worker \"%s\"", program);
    children->alive_count++;
    return NH_OK;
}

static bool reap_if_dead(pid_t child, nh_error *death) {
    int status = 0;
    pid_t reaped = waitpid(child, &status, WNOHANG);
    if (reaped < 0) /* The host program reaps children itself. */
        nh_error_set(death, "WORKER_LOST", "worker process %d has ended", child);
    else if (reaped > 0 && WIFSIGNALED(status))
        nh_error_set(death, "WORKER_LOST", "worker process %d was killed by signal %d (%s)", child, WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
    else if (reaped > 0)
        nh_error_set(death, "WORKER_LOST", "worker process %d exited with status %d", child, WEXITSTATUS(status));
    return reaped != 0;
}

static void reap_dead(nh_children *self) {
    for (size_t i = self->alive_count; i-- > 0;) {
        if (reap_if_dead(self->alive[i], &self->last_death))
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
    for (size_t i = 0; i < children->alive_count; i++) {
        pid_t child = children->alive[i];
        /* Until we reap it, no other process can take its id. Its group holds whatever user code started. */
        if (waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
            kill(-child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            ;
    }
}

void nh_children_free(nh_children *children) {
    if (children && children->folder[0])
        nh_remove_tree(children->folder);
    nh_free(children);
}
