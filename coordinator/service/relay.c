/* relay.c: hands workers' errands to the requests that a job's submitter keeps waiting here, and its answers back.
 * It reads neither and never waits. What it holds is bounded by how far each task reads ahead or writes behind. */
#include "coordinator/service/state.h"

/* The submitter may be busy with a slow disk, so it gets longer than a worker. */
enum { SUBMITTER_PATIENCES = 3 };

/* A request that waits: a worker's for its answer, or the submitter's for an errand. */
typedef struct caller {
    nh_request *request;
    uint64_t number;
    nh_slice errand; /* In the request's message. */
    TAILQ_ENTRY(caller) link;
} caller;
TAILQ_HEAD(callers, caller);

typedef struct nh_relay {
    nh_job_id job;
    struct callers queued, handed_over, servers;
    uint64_t last_number;
    int64_t silent_ms;
    LIST_ENTRY(nh_relay) link;
} nh_relay;

static bool is_running(const nh_hosted_job *job) { return job && job->scheduled && !job->disowned; }

static nh_status fail_ended(nh_error *err) { return nh_fail(err, "CANCELLED", "the job has ended"); }

static nh_status find_relay(nh_coordinator *self, const nh_hosted_job *job, nh_relay **out, nh_error *err) {
    if (!is_running(job))
        return fail_ended(err);
    LIST_FOREACH(*out, &self->relays, link) {
        if ((*out)->job == job->id)
            return NH_OK;
    }
    nh_relay *relay = *out = nh_allocate_zeroed(NULL, sizeof *relay);
    NH_TRY(nh_check_allocated(relay, err));
    relay->job = job->id;
    TAILQ_INIT(&relay->queued);
    TAILQ_INIT(&relay->handed_over);
    TAILQ_INIT(&relay->servers);
    LIST_INSERT_HEAD(&self->relays, relay, link);
    return NH_OK;
}

static nh_status add_caller(struct callers *callers, caller value, nh_error *err) {
    caller *added = nh_allocate(NULL, sizeof *added);
    NH_TRY(nh_check_allocated(added, err));
    *added = value;
    TAILQ_INSERT_TAIL(callers, added, link);
    return NH_OK;
}

static nh_request *remove_caller(struct callers *callers, caller *removed) {
    nh_request *request = removed->request;
    TAILQ_REMOVE(callers, removed, link);
    nh_free(removed);
    return request;
}

static void hand_over(nh_relay *relay) {
    caller *asker = TAILQ_FIRST(&relay->queued), *server = TAILQ_FIRST(&relay->servers);
    if (!asker || !server)
        return;
    TAILQ_REMOVE(&relay->queued, asker, link);
    TAILQ_INSERT_TAIL(&relay->handed_over, asker, link);
    nh_packer reply = {0};
    nh_pack_uint(&reply, asker->number);
    nh_bytes_append(&reply.bytes, asker->errand.data, asker->errand.size);
    nh_request_reply(remove_caller(&relay->servers, server), &reply);
}

nh_status nh_on_errand(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_unpacker *fields = &event->message->fields;
    nh_job_id job = nh_unpack_uint(fields);
    NH_TRY(nh_unpacker_check(fields, err));
    nh_relay *relay;
    NH_TRY(find_relay(self, nh_jobs_find(self, job), &relay, err));
    caller asker = {.request = event->request, .number = ++relay->last_number, .errand = fields->rest};
    NH_TRY(add_caller(&relay->queued, asker, err));
    hand_over(relay);
    return NH_OK;
}

/* `failure` is NULL if the errand was done. */
static nh_status pass_back(nh_relay *relay, uint64_t number, const nh_error *failure, nh_slice answer, nh_error *err) {
    caller *asker;
    TAILQ_FOREACH(asker, &relay->handed_over, link) {
        if (asker->number == number)
            break;
    }
    if (!asker)
        return nh_fail(err, "INVALID_REQUEST", "no worker waits for that answer");
    nh_request *request = remove_caller(&relay->handed_over, asker);
    if (failure) {
        nh_request_fail(request, failure);
        return NH_OK;
    }
    nh_packer reply = {0};
    nh_bytes_append(&reply.bytes, answer.data, answer.size);
    nh_request_reply(request, &reply);
    return NH_OK;
}

nh_status nh_on_serve(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_unpacker *fields = &event->message->fields;
    uint64_t job = nh_unpack_uint(fields), number = nh_unpack_uint(fields);
    bool has_failed = nh_unpack_bool(fields);
    nh_error failure;
    if (has_failed)
        nh_unpack_error(fields, &failure);
    NH_TRY(nh_unpacker_check(fields, err));
    nh_relay *relay;
    NH_TRY(find_relay(self, nh_jobs_find_submitted(self, event->connection, job), &relay, err));
    relay->silent_ms = 0;
    if (number != 0)
        NH_TRY(pass_back(relay, number, has_failed ? &failure : NULL, fields->rest, err));
    NH_TRY(add_caller(&relay->servers, (caller){.request = event->request}, err));
    hand_over(relay);
    return NH_OK;
}

/* With no reason, the requests are gone already. */
static void end_relay(nh_relay *relay, const nh_error *reason) {
    struct callers *lists[] = {&relay->queued, &relay->handed_over, &relay->servers};
    for (size_t i = 0; i < NH_COUNT_OF(lists); i++) {
        for (caller *each = TAILQ_FIRST(lists[i]), *next; each; each = next) {
            next = TAILQ_NEXT(each, link);
            if (reason)
                nh_request_fail(each->request, reason);
            nh_free(each);
        }
    }
    LIST_REMOVE(relay, link);
    nh_free(relay);
}

void nh_relays_settle(nh_coordinator *self) {
    for (nh_relay *relay = LIST_FIRST(&self->relays), *next; relay; relay = next) {
        next = LIST_NEXT(relay, link);
        if (!is_running(nh_jobs_find(self, relay->job))) {
            nh_error reason;
            fail_ended(&reason);
            end_relay(relay, &reason);
        }
    }
}

/* Tasks that wait for a frozen submitter keep other jobs from their slots. */
void nh_relays_age(nh_coordinator *self, int64_t elapsed_ms) {
    nh_relay *relay;
    LIST_FOREACH(relay, &self->relays, link) {
        const nh_hosted_job *job = nh_jobs_find(self, relay->job);
        bool is_awaited = !TAILQ_EMPTY(&relay->queued) || !TAILQ_EMPTY(&relay->handed_over);
        relay->silent_ms = is_awaited && is_running(job) && !job->next ? relay->silent_ms + elapsed_ms : 0;
        if (relay->silent_ms > SUBMITTER_PATIENCES * self->options.patience_ms)
            nh_server_disconnect(self->server, job->submitter);
    }
}

void nh_relays_free(nh_coordinator *self) {
    for (nh_relay *relay = LIST_FIRST(&self->relays), *next; relay; relay = next) {
        next = LIST_NEXT(relay, link);
        end_relay(relay, NULL);
    }
}
