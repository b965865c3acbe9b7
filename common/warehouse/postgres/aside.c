/* aside.c: waits patiently for a call that blocks. libpq's own way to connect without blocking still blocks to look up
 * a name and cannot move on from a host that is silent, and it has no way to cancel without blocking. */
#include "base/system.h"
#include "warehouse/postgres/connection.h"
#include <time.h>

typedef struct {
    void (*run)(void *), (*discard)(void *);
    void *context;
    atomic_bool one_has_left; /* Whichever thread leaves second cleans up. */
} errand;

static void leave(errand *task) {
    if (!atomic_exchange(&task->one_has_left, true))
        return;
    task->discard(task->context);
    nh_free(task);
}

static void *run_errand(void *argument) {
    errand *task = argument;
    task->run(task->context);
    leave(task);
    return NULL;
}

static bool join_soon(pthread_t thread) {
    enum { WAIT_NS = 50000000, NS_PER_SECOND = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + WAIT_NS) / NS_PER_SECOND;
    until.tv_nsec = (until.tv_nsec + WAIT_NS) % NS_PER_SECOND;
    return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

nh_status nh_pg_aside(void (*run)(void *), void (*discard)(void *), void *context, nh_patience patience,
                      nh_error *err) {
    pthread_t thread;
    errand *task = nh_allocate(NULL, sizeof *task);
    if (task)
        *task = (errand){.run = run, .discard = discard, .context = context};
    if (nh_check_allocated(task, err) != NH_OK || nh_thread_start(&thread, run_errand, task, err) != NH_OK) {
        discard(context);
        nh_free(task);
        return NH_FAILED;
    }
    while (!join_soon(thread)) {
        if (patience.check && patience.check(patience.context, err) != NH_OK) {
            pthread_detach(thread);
            leave(task);
            return NH_FAILED;
        }
    }
    nh_free(task);
    return NH_OK;
}
