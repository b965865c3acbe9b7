/* handoff.c: the list of waiting calls, which is no longer than the number of threads. */
#include "wire/handoff.h"
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, nh_handoff) waiting;
static uint64_t last_ticket;

void nh_handoff_open(nh_handoff *handoff) {
    pthread_mutex_lock(&mutex);
    handoff->ticket = ++last_ticket;
    LIST_INSERT_HEAD(&waiting, handoff, link);
    pthread_mutex_unlock(&mutex);
}

void nh_handoff_close(nh_handoff *handoff) {
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(handoff, link);
    pthread_mutex_unlock(&mutex);
}

nh_status nh_chunk_list_extend(nh_chunk_list *list, const nh_chunk_list *more, nh_error *err) {
    for (size_t i = 0; more && i < more->count; i++)
        NH_TRY(nh_chunk_list_add(list, more->items[i], err));
    return NH_OK;
}

static nh_status find(uint64_t ticket, nh_handoff **out, nh_error *err) {
    LIST_FOREACH(*out, &waiting, link) {
        if ((*out)->ticket == ticket)
            return NH_OK;
    }
    return nh_fail(err, "CANCELLED", "the caller no longer waits");
}

nh_status nh_handoff_take_request(uint64_t ticket, nh_chunk_list *out, nh_error *err) {
    nh_handoff *handoff;
    pthread_mutex_lock(&mutex);
    nh_status status = find(ticket, &handoff, err);
    if (status == NH_OK)
        status = nh_chunk_list_extend(out, handoff->request, err);
    pthread_mutex_unlock(&mutex);
    return status;
}

nh_status nh_handoff_give_reply(uint64_t ticket, const nh_chunk_list *chunks, nh_error *err) {
    nh_handoff *handoff;
    pthread_mutex_lock(&mutex);
    nh_status status = find(ticket, &handoff, err);
    if (status == NH_OK)
        status = nh_chunk_list_extend(handoff->reply, chunks, err);
    pthread_mutex_unlock(&mutex);
    return status;
}
