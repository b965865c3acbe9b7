/* parallel.c: threads take indices in order and finish what they take, so none below a failure is left out. */
#include "base/parallel.h"
#include "base/system.h"

/* Such loops mostly fill memory, which more threads do no faster. */
enum { MOST_THREADS = 8 };

typedef struct {
    nh_loop_body *body;
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t lock; /* For the rest. */
    size_t failed;        /* `count` while none has. */
    nh_error *err;
} loop;

static void note_failure(loop *self, size_t index, const nh_error *err) {
    self->next = self->count;
    pthread_mutex_lock(&self->lock);
    if (index < self->failed) {
        self->failed = index;
        *self->err = *err;
    }
    pthread_mutex_unlock(&self->lock);
}

static void *take_turns(void *argument) {
    loop *self = argument;
    nh_arena scratch = nh_arena_empty(NULL);
    nh_error err;
    for (size_t index = self->next++; index < self->count; index = self->next++) {
        if (self->body(self->context, index, &scratch, &err) != NH_OK)
            note_failure(self, index, &err);
        nh_arena_reset(&scratch);
    }
    nh_arena_free(&scratch);
    return NULL;
}

nh_status nh_loop_in_parallel(size_t count, size_t most_threads, nh_loop_body *body, void *context, nh_error *err) {
    loop self = {.body = body,
                 .context = context,
                 .count = count,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .failed = count,
                 .err = err};
    size_t wanted = nh_min(nh_min(count, most_threads), MOST_THREADS), started = 0;
    if (wanted > 1)
        wanted = nh_min(wanted, nh_system_cores());
    pthread_t helpers[MOST_THREADS];
    nh_error ignored; /* The threads that there are do the work. */
    while (started + 1 < wanted && nh_thread_start(&helpers[started], take_turns, &self, &ignored) == NH_OK)
        started++;
    take_turns(&self);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    pthread_mutex_destroy(&self.lock);
    return self.failed == count ? NH_OK : NH_FAILED;
}
