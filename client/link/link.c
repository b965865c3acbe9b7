/* link.c: the submitter's side of the protocol. It is the same wherever the coordinator runs. */
#include "link/link.h"
#include "base/system.h"
#include "link/embedded.h"
#include "link/files.h"
#include "wire/client.h"
#include "wire/codec.h"
#include <sys/queue.h>

/* A coordinator that is alive answers a cancel sooner, however stuck the tasks are. */
enum { CANCEL_DEADLINE_MS = 700, JOIN_DEADLINE_MS = 30000 };

struct nh_link {
    nh_arena arena;        /* Holds the credentials. */
    nh_embedded *embedded; /* NULL if the coordinator is someone else's. */
    size_t worker_count;   /* That `embedded` started. */
    nh_client *coordinator;
    uint64_t last_job;
    LIST_HEAD(, nh_run) runs;
};

struct nh_run {
    nh_link *link; /* NULL once the coordinator no longer has the job. */
    uint64_t id;
    nh_job_files *files; /* NULL once the job is over. */
    nh_watcher watcher;
    int64_t last_watched_ms;
    nh_job_state state;
    nh_progress progress;
    nh_chunk_list results;
    size_t results_taken;
    bool failed; /* With `error`. */
    nh_error error;
    nh_bytes detail;
    LIST_ENTRY(nh_run) entry;
};

/* Gives up on a call after a while. It counts ticks, so time spent suspended does not count. */
typedef struct {
    nh_link *link;
    size_t needed_workers;
    int64_t left_ms;
} deadline;

static nh_status check_workers(nh_link *link, size_t needed, nh_error *err) {
    return link->embedded && needed > 0 ? nh_embedded_check(link->embedded, needed, err) : NH_OK;
}

static nh_status check_deadline(void *context, nh_error *err) {
    deadline *self = context;
    NH_TRY(check_workers(self->link, self->needed_workers, err));
    self->left_ms -= NH_TICK_MS;
    if (self->left_ms > 0)
        return NH_OK;
    return nh_fail(err, "CONNECTION_FAILED", "%s",
                   self->needed_workers ? "the workers did not join" : "the coordinator does not answer");
}

static nh_status ask(nh_link *link, nh_message_kind kind, uint64_t number, nh_waiter waiter, nh_message *reply,
                     nh_error *err) {
    nh_packer request = {0};
    nh_pack_uint(&request, number);
    return nh_client_call(link->coordinator, kind, &request, waiter, reply, err);
}

static nh_status connect_link(nh_link *link, const nh_link_options *options, nh_error *err) {
    nh_address address;
    if (options->coordinator) {
        NH_TRY(nh_address_parse(options->coordinator, &address, err));
        NH_TRY(nh_address_secure(&address, &link->arena, options->credentials, err));
    } else {
        NH_TRY(nh_embedded_start(options, &link->embedded, err));
        address = *nh_embedded_address(link->embedded);
        link->worker_count = nh_max(options->workers, 1);
    }
    NH_TRY(nh_client_open(&address, &link->coordinator, err));
    nh_waiter waiter = {check_deadline, &(deadline){link, link->worker_count, JOIN_DEADLINE_MS}};
    return ask(link, NH_ASK_HELLO, link->worker_count, waiter, NULL, err);
}

nh_status nh_link_open(const nh_link_options *options, nh_link **out, nh_error *err) {
    nh_link *link = nh_allocate_zeroed(NULL, sizeof *link);
    NH_TRY(nh_check_allocated(link, err));
    if (connect_link(link, options, err) != NH_OK) {
        nh_link_close(link);
        return NH_FAILED;
    }
    *out = link;
    return NH_OK;
}

static void detach(nh_run *run) {
    LIST_REMOVE(run, entry);
    run->link = NULL;
}

static void withdraw(nh_run *run) {
    nh_link *link = run->link;
    if (!link)
        return;
    detach(run);
    nh_waiter waiter = {check_deadline, &(deadline){link, 0, CANCEL_DEADLINE_MS}};
    nh_error error;
    /* A cancel that is late still arrives. One that could not be sent leaves hanging up, which cancels too. */
    if (ask(link, NH_ASK_CANCEL, run->id, waiter, NULL, &error) != NH_OK && nh_error_is(&error, "OUT_OF_MEMORY"))
        nh_client_hang_up(link->coordinator);
}

static void close_files(nh_run *run) {
    nh_job_files_close(run->files);
    run->files = NULL;
}

/* The tasks get to stop before their staging folders are removed. */
static void cancel(nh_run *run) {
    withdraw(run);
    close_files(run);
}

void nh_link_close(nh_link *link) {
    if (!link)
        return;
    while (!LIST_EMPTY(&link->runs)) {
        nh_run *run = LIST_FIRST(&link->runs);
        run->failed = true;
        nh_error_set(&run->error, "CANCELLED", "the job's session was closed");
        cancel(run);
    }
    nh_client_close(link->coordinator);
    nh_embedded_stop(link->embedded);
    nh_arena_free(&link->arena);
    nh_free(link);
}

static nh_status call_watcher(nh_run *run, nh_error *err) {
    run->last_watched_ms = nh_now_ms();
    return run->watcher.tick ? run->watcher.tick(run->watcher.context, &run->progress, err) : NH_OK;
}

static nh_status watch(void *context, nh_error *err) {
    nh_run *run = context;
    if (nh_now_ms() - run->last_watched_ms < NH_TICK_MS / 2)
        return NH_OK;
    NH_TRY(call_watcher(run, err));
    if (check_workers(run->link, 1, err) == NH_OK)
        return NH_OK;
    nh_error_prefix(err, "no worker is left: ");
    return NH_FAILED;
}

/* Frees the request. A job that is only explained has no files. */
static nh_status send_job(nh_link *link, nh_message_kind kind, nh_packer *request, const nh_job *job,
                          const nh_job_files *files, nh_waiter waiter, nh_message *reply, nh_error *err) {
    if (nh_pack_job(request, job, err) != NH_OK) {
        nh_packer_free(request);
        return NH_FAILED;
    }
    if (files)
        nh_job_files_pack(files, request);
    return nh_client_call(link->coordinator, kind, request, waiter, reply, err);
}

nh_status nh_link_submit(nh_link *link, const nh_job *job, nh_watcher watcher, nh_run **out, nh_error *err) {
    nh_run *run = nh_allocate(NULL, sizeof *run);
    NH_TRY(nh_check_allocated(run, err));
    *run = (nh_run){.link = link, .id = ++link->last_job, .watcher = watcher, .last_watched_ms = nh_now_ms()};
    if (nh_job_files_open(job, link->embedded, &run->files, err) != NH_OK) {
        nh_free(run);
        return NH_FAILED;
    }
    LIST_INSERT_HEAD(&link->runs, run, entry);
    nh_packer request = {0};
    nh_pack_uint(&request, run->id);
    if (send_job(link, NH_ASK_SUBMIT, &request, job, run->files, (nh_waiter){watch, run}, NULL, err) != NH_OK ||
        nh_job_files_serve(run->files, link->coordinator, run->id, err) != NH_OK) {
        nh_run_close(run);
        return NH_FAILED;
    }
    *out = run;
    return NH_OK;
}

static nh_status receive_failure(nh_run *run, nh_message *reply, nh_error *err) {
    detach(run);
    nh_unpack_error(&reply->fields, err);
    nh_slice detail = nh_unpack_slice(&reply->fields);
    NH_TRY(nh_message_finish(reply, err));
    nh_bytes_append(&run->detail, detail.data, detail.size);
    return NH_FAILED;
}

static nh_status receive_news(nh_run *run, nh_message *reply, nh_error *err) {
    NH_TRY(watch(run, err));
    NH_TRY(ask(run->link, NH_ASK_NEXT, run->id, (nh_waiter){watch, run}, reply, err));
    run->state = (nh_job_state)nh_unpack_below(&reply->fields, NH_JOB_STATE_COUNT);
    run->progress = nh_unpack_progress(&reply->fields);
    if (run->state == NH_JOB_FAILED)
        return receive_failure(run, reply, err);
    if (run->state == NH_JOB_STAGED)
        NH_TRY(nh_job_files_accept_parts(run->files, &reply->fields, err));
    NH_TRY(nh_message_finish(reply, err));
    nh_chunk_list_free(&run->results);
    run->results = reply->chunks;
    run->results_taken = 0;
    reply->chunks = (nh_chunk_list){0};
    if (run->state == NH_JOB_DONE) {
        detach(run);
        close_files(run);
    }
    return NH_OK;
}

/* This is only for the coordinator's records, so the job's outcome does not depend on it. */
static void tell_of_commit(nh_run *run, const nh_error *failure) {
    nh_packer request = {0};
    nh_pack_uint(&request, run->id);
    nh_pack_bool(&request, !failure);
    if (failure)
        nh_pack_error(&request, failure);
    nh_waiter waiter = {check_deadline, &(deadline){run->link, 0, CANCEL_DEADLINE_MS}};
    nh_error error;
    if (nh_client_call(run->link->coordinator, NH_ASK_COMMIT, &request, waiter, NULL, &error) != NH_OK &&
        nh_error_is(&error, "OUT_OF_MEMORY"))
        nh_client_hang_up(run->link->coordinator);
}

/* The watcher has the last word before the commit and none during it, so its error always means no output. */
static nh_status commit(nh_run *run, nh_error *err) {
    NH_TRY(call_watcher(run, err));
    nh_status status = nh_job_files_commit(run->files, err);
    close_files(run);
    tell_of_commit(run, status == NH_OK ? NULL : err);
    NH_TRY(status);
    run->state = NH_JOB_DONE;
    detach(run);
    return NH_OK;
}

static nh_status wait_for_results(nh_run *run, nh_error *err) {
    while (run->results_taken == run->results.count && run->state != NH_JOB_DONE) {
        nh_message reply = {0};
        nh_status status = run->state == NH_JOB_STAGED ? commit(run, err) : receive_news(run, &reply, err);
        nh_message_free(&reply);
        NH_TRY(status);
    }
    return NH_OK;
}

/* The coordinator knows only that workers went away; their parent knows how. */
static void add_cause_of_death(nh_link *link, nh_error *error) {
    nh_error death;
    if (nh_error_is(error, "WORKER_LOST") && check_workers(link, link->worker_count, &death) != NH_OK &&
        !strstr(error->message, death.message))
        nh_error_prefix(error, "%s; ", death.message);
}

nh_status nh_run_next(nh_run *run, nh_chunk **out, nh_error *err) {
    if (!run->failed && wait_for_results(run, &run->error) != NH_OK) {
        run->failed = true;
        add_cause_of_death(run->link, &run->error);
        cancel(run);
    }
    if (run->failed) {
        *err = run->error;
        return NH_FAILED;
    }
    *out = run->results_taken < run->results.count ? nh_chunk_retain(run->results.items[run->results_taken++]) : NULL;
    return NH_OK;
}

nh_progress nh_run_progress(const nh_run *run) { return run->progress; }

nh_slice nh_run_detail(const nh_run *run) { return (nh_slice){run->detail.data, run->detail.size}; }

void nh_run_close(nh_run *run) {
    if (!run)
        return;
    cancel(run);
    nh_chunk_list_free(&run->results);
    nh_bytes_free(&run->detail);
    nh_free(run);
}

static nh_status explain(nh_link *link, const nh_job *job, nh_message *reply, nh_bytes *out, nh_error *err) {
    NH_TRY(send_job(link, NH_ASK_EXPLAIN, &(nh_packer){0}, job, NULL, (nh_waiter){0}, reply, err));
    nh_slice text = nh_unpack_slice(&reply->fields);
    NH_TRY(nh_message_finish(reply, err));
    nh_bytes_append(out, text.data, text.size);
    return nh_bytes_check(out, err);
}

nh_status nh_link_explain(nh_link *link, const nh_job *job, nh_bytes *out, nh_error *err) {
    nh_message reply = {0};
    nh_status status = explain(link, job, &reply, out, err);
    nh_message_free(&reply);
    return status;
}
