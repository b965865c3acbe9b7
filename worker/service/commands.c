/* commands.c: obeys the coordinator's commands, and keeps the jobs that they open. */
#include "formats/parquet/read/kept_footers.h"
#include "plan/codec.h"
#include "worker/connections.h"
#include "worker/python_children.h"
#include "worker/service/session.h"

enum { DELIVERY_BYTES = 1 << 20 };

typedef struct {
    nh_worker_session *session;
    nh_unpacker *fields;
    uint64_t subject; /* The command's first field. */
    nh_waiter waiter;
} command;

void nh_open_job_release(nh_open_job *job) {
    if (!job || atomic_fetch_sub(&job->references, 1) > 1)
        return;
    nh_python_children_free(job->python);
    nh_executors_free(job->executors);
    nh_pq_footers_forget_remote();
    nh_arena_free(&job->arena);
    nh_free(job);
}

nh_status nh_open_job_load(nh_open_job *job, nh_error *err) {
    pthread_mutex_lock(&job->loading);
    nh_status status = NH_OK;
    if (job->library.size > 0 && !job->python && !job->executors)
        status = nh_is_python_library(job->library) ? nh_python_children_new(job->library, &job->python, err)
                                                    : nh_executors_new(job->library, &job->executors, err);
    pthread_mutex_unlock(&job->loading);
    return status;
}

static nh_status find_job(nh_worker_session *session, nh_job_id id, nh_open_job **out, nh_error *err) {
    session->serving = id;
    LIST_FOREACH(*out, &session->jobs, link) {
        if ((*out)->id == id)
            return NH_OK;
    }
    return nh_fail(err, "CORRUPT_DATA", "received a command for a job that is not open");
}

static nh_status open_job(const command *self, nh_error *err) {
    self->session->serving = self->subject;
    nh_open_job *job = nh_allocate(NULL, sizeof *job);
    NH_TRY(nh_check_allocated(job, err));
    *job = (nh_open_job){.id = self->subject, .references = 1, .loading = PTHREAD_MUTEX_INITIALIZER};
    LIST_INSERT_HEAD(&self->session->jobs, job, link);
    self->fields->arena = &job->arena;
    job->proofs = nh_unpack_optional_bytes(self->fields);
    job->library = nh_unpack_optional_bytes(self->fields);
    nh_logins logins = nh_unpack_logins(self->fields);
    NH_TRY(nh_unpacker_check(self->fields, err));
    NH_TRY(nh_connections_new(&job->arena, logins, &job->connections, err));
    nh_connections_adopt(job->connections, &self->session->spare);
    return NH_OK;
}

static nh_status close_job(const command *self, nh_error *err) {
    nh_open_job *job;
    NH_TRY(find_job(self->session, self->subject, &job, err));
    LIST_REMOVE(job, link);
    if (!self->session->options.standing)
        nh_connections_spare(job->connections, &self->session->spare);
    nh_open_job_release(job);
    return NH_OK;
}

static nh_status add_plan(const command *self, nh_error *err) {
    nh_open_job *job;
    NH_TRY(find_job(self->session, self->subject, &job, err));
    nh_planner planner = {.arena = &job->arena};
    self->fields->arena = &job->arena;
    const nh_plan *const *roots;
    size_t count;
    NH_TRY(nh_unpack_plans(self->fields, &planner, &roots, &count, err));
    for (size_t i = 0; i < count; i++)
        NH_PUSH(&job->arena, job->plans, job->plan_count, roots[i], err);
    return NH_OK;
}

static nh_status read_and_start(const command *self, nh_attempt *attempt, nh_error *err) {
    self->fields->arena = &attempt->arena;
    NH_TRY(nh_unpack_task(self->fields, &attempt->spec, err));
    NH_TRY(find_job(self->session, attempt->spec.job, &attempt->job, err));
    atomic_fetch_add(&attempt->job->references, 1);
    if (self->subject >= attempt->job->plan_count)
        return nh_fail(err, "CORRUPT_DATA", "received a task before its plan");
    attempt->spec.plan = attempt->job->plans[self->subject];
    attempt->host.connections = attempt->job->connections;
    NH_TRY(nh_task_check(&attempt->spec, err));
    return nh_slots_start(attempt, err);
}

static nh_status start_task(const command *self, nh_error *err) {
    nh_attempt *attempt;
    NH_TRY(nh_attempt_new(self->session, &attempt, err));
    nh_status status = read_and_start(self, attempt, err);
    if (status != NH_OK)
        nh_attempt_free(attempt);
    return status;
}

static nh_status drop_attempt(const command *self, NH_UNUSED nh_error *err) {
    nh_slots_cancel(self->session, self->subject);
    nh_store_drop(self->session, self->subject);
    return NH_OK;
}

static nh_status deliver(const command *self, nh_error *err) {
    self->session->serving = self->subject;
    nh_segment segment = nh_unpack_segment(self->fields);
    NH_TRY(nh_unpacker_check(self->fields, err));
    nh_packer request = nh_worker_session_request(self->session);
    nh_pack_uint(&request, self->subject);
    nh_pack_segment(&request, &segment);
    if (nh_store_read(self->session, &segment, DELIVERY_BYTES, NULL, &request.chunks, err) != NH_OK) {
        nh_packer_free(&request);
        return NH_FAILED;
    }
    /* A submitter in this process may keep them for longer than our budgets last. */
    for (size_t i = 0; i < request.chunks.count; i++)
        nh_chunk_recharge(request.chunks.items[i], NULL);
    return nh_pulse_call(self->session->pulse, self->session->coordinator, NH_ASK_DELIVER, &request, self->waiter, NULL,
                         err);
}

nh_status nh_commands_obey(nh_worker_session *session, nh_message *commands, nh_waiter waiter, nh_error *err) {
    static nh_status (*const actions[NH_COMMAND_COUNT])(const command *, nh_error *) = {
        [NH_COMMAND_OPEN_JOB] = open_job,     [NH_COMMAND_ADD_PLAN] = add_plan,
        [NH_COMMAND_START_TASK] = start_task, [NH_COMMAND_DROP_ATTEMPT] = drop_attempt,
        [NH_COMMAND_DELIVER] = deliver,       [NH_COMMAND_CLOSE_JOB] = close_job,
    };
    nh_unpacker *fields = &commands->fields;
    while (fields->rest.size > 0) {
        fields->arena = &commands->arena;
        size_t kind = nh_unpack_below(fields, NH_COMMAND_COUNT);
        command next = {session, fields, nh_unpack_uint(fields), waiter};
        NH_TRY(nh_unpacker_check(fields, err));
        NH_TRY(actions[kind](&next, err));
        session->serving = 0;
    }
    return NH_OK;
}
