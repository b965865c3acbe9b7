/* children.c: see children.h. */
#include "worker/children.h"
#include "base/subprocess.h"
#include "base/system.h"
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static nh_child *idle; /* Of all pools; the one that was busy last comes first. */

static bool has_ended(const nh_child *child, nh_error *death) {
    const nh_child_kind *kind = child->kind;
    if (!child->process || !nh_subprocess_has_ended(child->process, kind->lost_condition, kind->role, death))
        return false;
    size_t length = strlen(death->message);
    if (nh_subprocess_status(child->process) == 128 + SIGKILL)
        snprintf(death->message + length, sizeof death->message - length, ", perhaps for lack of memory");
    return true;
}

/* What the child forked may keep its socket open, so its death is looked for too. */
nh_status nh_child_check(const nh_child *child, nh_error *err) {
    if (child->cancelled && *child->cancelled)
        return nh_fail(err, "CANCELLED", "the task was cancelled");
    return has_ended(child, err) ? NH_FAILED : NH_OK;
}

static nh_status check_while_waiting(void *child, nh_error *err) { return nh_child_check(child, err); }

/* A socket closes a moment before its process has ended. */
void nh_child_find_cause(const nh_child *child, nh_error *err) {
    enum { MOST_WAIT_MS = 2000, STEP_US = 250 };
    for (int64_t deadline = nh_now_ms() + MOST_WAIT_MS; nh_error_is(err, "CONNECTION_LOST") && nh_now_ms() < deadline;)
        if (nh_child_check(child, err) == NH_OK)
            usleep(STEP_US);
}

bool nh_child_was_lost(const nh_error *error) {
    return nh_error_is(error, NH_PYTHON_LOST) || nh_error_is(error, NH_EXECUTOR_LOST);
}

int nh_child_spawn(nh_child *child, char *const *arguments) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    child->channel.socket = ends[0];
    pid_t process;
    int result = nh_subprocess_start_for_job(arguments, ends[1], &process);
    close(ends[1]);
    if (result == 0)
        child->process = process;
    return result;
}

void nh_child_kill(nh_child *child) {
    if (child->process)
        nh_subprocess_reap(child->process);
    nh_guest_channel_close(&child->channel);
    if (child->kind->release)
        child->kind->release(child);
    nh_free(child);
}

void nh_child_kill_all(nh_child *list) {
    for (nh_child *next; list; list = next) {
        next = list->next_idle;
        nh_child_kill(list);
    }
}

/* Of the pool's idle children, or the others of its kind, passes over the first `kept` and takes up to `most`. */
static nh_child *take_some(const nh_child_pool *pool, bool own, size_t kept, size_t most) {
    nh_child *taken = NULL;
    size_t seen = 0;
    pthread_mutex_lock(&lock);
    for (nh_child **link = &idle, *child; most > 0 && (child = *link);) {
        if (child->kind != pool->kind || (child->pool == pool) != own || seen++ < kept) {
            link = &child->next_idle;
            continue;
        }
        *link = child->next_idle;
        child->next_idle = taken;
        taken = child;
        most--;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

nh_child *nh_child_take_idle(const nh_child_pool *pool) { return take_some(pool, true, 0, SIZE_MAX); }
nh_child *nh_child_take_surplus(const nh_child_pool *pool, size_t kept) {
    return take_some(pool, false, kept, SIZE_MAX);
}

nh_status nh_child_take(const nh_child_pool *pool, const atomic_bool *cancelled, nh_child **out, nh_error *err) {
    nh_child *child;
    /* No task is to blame for one that died while it was idle. */
    for (nh_error ignored; (child = take_some(pool, true, 0, 1)) && has_ended(child, &ignored);)
        nh_child_kill(child);
    if (!child) {
        NH_TRY(nh_check_allocated(child = nh_allocate_zeroed(NULL, pool->kind->bytes), err));
        *child = (nh_child){.kind = pool->kind,
                            .pool = pool,
                            .channel = {.socket = -1, .check = check_while_waiting, .context = child}};
    }
    child->cancelled = cancelled;
    *out = child;
    return NH_OK;
}

void nh_child_give_back(nh_child *child) {
    child->cancelled = NULL;
    nh_bytes_free(&child->channel.buffer);
    pthread_mutex_lock(&lock);
    child->next_idle = idle;
    idle = child;
    pthread_mutex_unlock(&lock);
}
