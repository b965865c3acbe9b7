/* session.c: joins a coordinator, polls it for commands and sends it heartbeats. */
#include "worker/service/session.h"

enum { BUSY_HEARTBEAT_MS = 100 }; /* They carry progress. */

/* A fifth is left for what no budget counts: code, stacks, messages and the allocator's slack. */
static void share_memory(nh_worker_session *session) {
    size_t counted = session->options.memory / 5 * 4;
    nh_budget_init(&session->store_budget, NULL, counted / 3);
    session->task_memory = counted - counted / 3;
}

nh_status nh_worker_session_open(const nh_worker_options *options, nh_worker_session **out, nh_error *err) {
    nh_worker_session *session = nh_allocate(NULL, sizeof *session);
    NH_TRY(nh_check_allocated(session, err));
    *session = (nh_worker_session){.options = *options, .references = 1, .monitor = NH_MONITOR_INITIAL};
    TAILQ_INIT(&session->attempts);
    share_memory(session);
    if (nh_client_open(&options->coordinator, &session->coordinator, err) != NH_OK) {
        nh_free(session);
        return NH_FAILED;
    }
    *out = session;
    return NH_OK;
}

nh_packer nh_worker_session_request(const nh_worker_session *session) {
    nh_packer request = {0};
    nh_pack_uint(&request, session->id);
    return request;
}

static nh_status ask_to_join(nh_worker_session *session, nh_message *reply, nh_error *err) {
    nh_packer request = {0};
    nh_pack_uint(&request, session->options.threads);
    nh_pack_uint(&request, session->task_memory);
    nh_pack_worker_origin(&request, session->options.memory);
    NH_TRY(nh_client_call(session->coordinator, NH_ASK_JOIN, &request, (nh_waiter){0}, reply, err));
    session->id = nh_unpack_uint(&reply->fields);
    session->patience_ms = nh_unpack_int(&reply->fields);
    session->last_heartbeat_ms = nh_now_ms();
    return nh_message_finish(reply, err);
}

nh_status nh_worker_session_join(nh_worker_session *session, nh_error *err) {
    nh_message reply = {0};
    nh_status status = ask_to_join(session, &reply, err);
    nh_message_free(&reply);
    NH_TRY(status);
    bool may_have_peers = !nh_address_is_in_process(&session->options.coordinator);
    return may_have_peers ? nh_peers_start_serving(session, err) : NH_OK;
}

static nh_status check_connected(void *context, nh_error *err) {
    nh_worker_session *session = context;
    if (nh_client_is_connected(session->coordinator))
        return NH_OK;
    return nh_fail(err, "CONNECTION_FAILED", "lost the connection to %s", session->options.coordinator.url);
}

/* Heartbeats have a connection of their own, so that they never queue behind rows. A short job ends before it. */
static nh_status send_heartbeat(nh_worker_session *session, nh_error *err) {
    int64_t silent_ms = nh_now_ms() - session->last_heartbeat_ms;
    if (silent_ms < BUSY_HEARTBEAT_MS)
        return NH_OK;
    if (!session->heartbeats)
        NH_TRY(nh_client_open(&session->options.coordinator, &session->heartbeats, err));
    nh_packer request = nh_worker_session_request(session);
    if (!nh_slots_pack_progress(session, &request) && silent_ms < session->patience_ms / 10) {
        nh_packer_free(&request);
        return NH_OK;
    }
    session->last_heartbeat_ms += silent_ms;
    nh_waiter waiter = {check_connected, session};
    return nh_client_call(session->heartbeats, NH_ASK_HEARTBEAT, &request, waiter, NULL, err);
}

/* Runs between commands, and while waiting for the coordinator. */
static nh_status do_chores(void *context, nh_error *err) {
    nh_worker_session *session = context;
    nh_slots_abandon_stuck(session);
    nh_lock(&session->monitor);
    bool failed = session->failed;
    if (failed)
        *err = session->error;
    nh_unlock(&session->monitor);
    return failed ? NH_FAILED : send_heartbeat(session, err);
}

static nh_status poll_once(nh_worker_session *session, nh_message *commands, nh_error *err) {
    nh_waiter waiter = {do_chores, session};
    nh_packer request = nh_worker_session_request(session);
    NH_TRY(nh_client_call(session->coordinator, NH_ASK_POLL, &request, waiter, commands, err));
    NH_TRY(nh_commands_obey(session, commands, waiter, err));
    return do_chores(session, err);
}

void nh_worker_session_serve(nh_worker_session *session, nh_error *why) {
    for (nh_status status = NH_OK; status == NH_OK;) {
        nh_message commands = {0};
        status = poll_once(session, &commands, why);
        nh_message_free(&commands);
    }
    if (nh_error_is(why, "CONNECTION_FAILED"))
        return;
    nh_packer request = nh_worker_session_request(session);
    nh_pack_error(&request, why);
    nh_error unheard;
    if (nh_client_call(session->coordinator, NH_ASK_LEAVE, &request, (nh_waiter){0}, NULL, &unheard) != NH_OK)
        nh_error_prefix(why, "without the coordinator's knowledge, ");
}

void nh_worker_session_close(nh_worker_session *session) {
    nh_client_hang_up(session->coordinator);
    nh_client_close(session->heartbeats);
    nh_peers_stop_serving(session);
    nh_slots_stop(session);
    for (nh_open_job *job = LIST_FIRST(&session->jobs), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        nh_open_job_release(job);
    }
    nh_spare_connection_close(&session->spare);
    nh_store_free(session);
    nh_worker_session_release(session);
}

void nh_worker_session_release(nh_worker_session *session) {
    if (atomic_fetch_sub(&session->references, 1) > 1)
        return;
    nh_peers_free(session);
    nh_client_close(session->coordinator);
    nh_free(session);
}
