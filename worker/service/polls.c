/* polls.c: keeps a request waiting at the coordinator, which answers them in order with commands. A report serves as
 * one, so a busy worker needs one message each way for a task. */
#include "worker/service/session.h"

/* With the lock held. Frees the request. */
static nh_status send_in_order(nh_worker_session *session, nh_message_kind kind, nh_packer *request, nh_error *err) {
    nh_polls *polls = &session->polls;
    if (nh_grow(NULL, &polls->items, &polls->capacity, polls->count + 1, sizeof *polls->items, err) != NH_OK) {
        nh_packer_free(request);
        return NH_FAILED;
    }
    NH_TRY(nh_client_send(session->coordinator, kind, request, (nh_waiter){0}, &polls->items[polls->count], err));
    polls->count++;
    return NH_OK;
}

nh_status nh_polls_report(nh_worker_session *session, const nh_task_report *report, nh_error *err) {
    nh_packer request = nh_worker_session_request(session);
    nh_pack_report(&request, report);
    pthread_mutex_lock(&session->polls.lock);
    nh_status status = send_in_order(session, NH_ASK_REPORT, &request, err);
    pthread_mutex_unlock(&session->polls.lock);
    return status;
}

/* With the lock held. */
static nh_status take_oldest(nh_worker_session *session, nh_pending **out, nh_error *err) {
    nh_polls *polls = &session->polls;
    if (polls->count == 0) {
        nh_packer request = nh_worker_session_request(session);
        NH_TRY(send_in_order(session, NH_ASK_POLL, &request, err));
    }
    *out = polls->items[0];
    memmove(polls->items, polls->items + 1, --polls->count * sizeof *polls->items);
    return NH_OK;
}

nh_status nh_polls_next(nh_worker_session *session, nh_waiter waiter, nh_message *commands, nh_error *err) {
    nh_pulse_await(session->pulse, true);
    nh_pending *oldest;
    pthread_mutex_lock(&session->polls.lock);
    nh_status status = take_oldest(session, &oldest, err);
    pthread_mutex_unlock(&session->polls.lock);
    if (status == NH_OK) {
        nh_pending_set_waiter(oldest, waiter);
        status = nh_pending_receive(oldest, commands, err);
    }
    nh_pulse_await(session->pulse, false);
    return status;
}

void nh_polls_free(nh_worker_session *session) {
    for (size_t i = 0; i < session->polls.count; i++)
        nh_pending_drop(session->polls.items[i]);
    nh_free(session->polls.items);
}
