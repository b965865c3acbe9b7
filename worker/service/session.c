/* session.c: joins a coordinator, polls it for commands and sends it heartbeats. */
#include "worker/service/session.h"
#include "base/claims.h"
#include "base/system.h"

/* A fifth is left for what no budget counts: code, stacks, messages and the allocator's slack. A limit that nobody
 * chose says when to spill, but is no reason to refuse a group that the machine can hold. */
static void share_memory(nh_worker_session *session) {
    enum { LEAST_GROUP_BYTES = 16 << 20 };
    nh_worker_options *options = &session->options;
    size_t machine = options->memory ? 0 : nh_system_memory();
    if (!options->memory)
        options->memory = machine / 5 * 3 / nh_max(options->sharers, 1);
    size_t counted = options->memory / 5 * 4;
    nh_budget_init(&session->store_budget, NULL, counted / 3);
    session->task_memory = counted - counted / 3;
    session->most_group_bytes = machine ? machine : nh_max(session->task_memory, LEAST_GROUP_BYTES);
}

nh_status nh_worker_session_open(const nh_worker_options *options, nh_waiter waiter, nh_worker_session **out,
                                 nh_error *err) {
    nh_worker_session *session = nh_allocate(NULL, sizeof *session);
    NH_TRY(nh_check_allocated(session, err));
    *session = (nh_worker_session){
        .options = *options, .references = 1, .polls.lock = PTHREAD_MUTEX_INITIALIZER, .monitor = NH_MONITOR_INITIAL};
    TAILQ_INIT(&session->attempts);
    share_memory(session);
    if (nh_client_dial(&options->coordinator, waiter, &session->coordinator, err) != NH_OK) {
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
    nh_countdown countdown = {.left_ms = session->options.standing ? NH_DIAL_MS : NH_NEVER};
    NH_TRY(nh_client_call(session->coordinator, NH_ASK_JOIN, &request, nh_countdown_waiter(&countdown), reply, err));
    session->id = nh_unpack_uint(&reply->fields);
    session->patience_ms = nh_unpack_int(&reply->fields);
    session->joined_at_ms = nh_now_ms();
    return nh_message_finish(reply, err);
}

static bool add_progress(void *session, nh_packer *heartbeat) { return nh_slots_pack_progress(session, heartbeat); }

/* A coordinator that started this worker may be suspended for any time, and its end is the worker's too. */
static nh_status start_pulse(nh_worker_session *session, nh_error *err) {
    nh_pulse_options options = {.address = session->options.coordinator,
                                .client = session->coordinator,
                                .patience_ms = session->patience_ms,
                                .never_gives_up = !session->options.standing,
                                .kind = NH_ASK_HEARTBEAT,
                                .id = session->id,
                                .add_news = add_progress,
                                .context = session};
    return nh_pulse_start(&options, &session->pulse, err);
}

nh_status nh_worker_session_join(nh_worker_session *session, nh_error *err) {
    nh_message reply = {0};
    nh_status status = ask_to_join(session, &reply, err);
    nh_message_free(&reply);
    NH_TRY(status);
    if (nh_address_is_in_process(&session->options.coordinator))
        return NH_OK;
    NH_TRY(start_pulse(session, err));
    return nh_peers_start_serving(session, err);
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
    if (failed)
        return NH_FAILED;
    /* Within a process heartbeats only carry progress, which a short job can do without. */
    enum { SHORT_JOB_MS = 100 };
    return session->pulse || nh_now_ms() - session->joined_at_ms < SHORT_JOB_MS ? NH_OK : start_pulse(session, err);
}

/* A submitter on this machine that was killed cannot remove its staging folders. */
static void reclaim_now_and_then(nh_worker_session *session) {
    if (!session->options.standing || nh_now_ms() - session->reclaimed_at_ms < session->patience_ms / 4)
        return;
    nh_reclaim_folders();
    session->reclaimed_at_ms = nh_now_ms();
}

static nh_status poll_once(nh_worker_session *session, nh_message *commands, nh_error *err) {
    nh_waiter waiter = {do_chores, session};
    NH_TRY(nh_polls_next(session, waiter, commands, err));
    NH_TRY(nh_commands_obey(session, commands, waiter, err));
    reclaim_now_and_then(session);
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
    nh_pack_uint(&request, session->serving);
    nh_pack_error(&request, why);
    nh_error unheard;
    if (nh_pulse_call(session->pulse, session->coordinator, NH_ASK_LEAVE, &request, (nh_waiter){0}, NULL, &unheard) !=
        NH_OK)
        nh_error_prefix(why, "without the coordinator's knowledge, ");
}

void nh_worker_session_close(nh_worker_session *session) {
    nh_client_hang_up(session->coordinator);
    nh_pulse_stop(session->pulse);
    nh_peers_stop_serving(session);
    nh_slots_stop(session);
    nh_polls_free(session);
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
