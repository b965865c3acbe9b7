/* link.c: the submitter's side of the protocol. It is the same wherever the coordinator runs. */
#include "link/link.h"
#include "base/system.h"
#include "link/embedded.h"
#include "link/files.h"
#include "link/line.h"
#include "link/replay.h"
#include "wire/codec.h"
#include "wire/handoff.h"
#include <sys/queue.h>

/* A coordinator that is alive answers a cancel sooner, however stuck the tasks are. */
enum { CANCEL_DEADLINE_MS = 700, JOIN_DEADLINE_MS = 30000 };
/* In a row, with no new rows between them. The job itself may be what ends the coordinator. */
enum { MOST_LOSSES = 20 };

struct nh_link {
    nh_arena arena;        /* Holds the credentials. */
    nh_embedded *embedded; /* NULL if the coordinator is someone else's. */
    size_t worker_count;   /* That `embedded` started. */
    nh_line line;
    nh_watcher watcher;
    uint64_t last_job;
    LIST_HEAD(, nh_run) runs;
};

struct nh_run {
    nh_link *link; /* NULL once the job is over. */
    uint64_t id;   /* Zero while no coordinator may have it. */
    nh_job_files *files;
    nh_watcher watcher;
    int64_t last_watched_ms;
    nh_job_state state;
    nh_progress progress;
    nh_chunk_list results;
    size_t results_taken;
    bool failed; /* With `error`. */
    nh_error error;
    nh_bytes detail;

    /* Only with a standing coordinator: what it takes to run the job again. */
    bool may_run_again, holds_rows;
    nh_packer packed_job, packed_capacities;
    nh_arena job_arena; /* For the job as it was last unpacked. */
    nh_receipt receipt;
    nh_replay replay;
    size_t loss_count;
    LIST_ENTRY(nh_run) entry;
};

static nh_status check_workers(nh_link *link, size_t needed, nh_error *err) {
    return link->embedded && needed > 0 ? nh_embedded_check(link->embedded, needed, err) : NH_OK;
}

static nh_status watch_link(void *context, nh_error *err) {
    const nh_watcher *watcher = &((nh_link *)context)->watcher;
    return watcher->tick ? watcher->tick(watcher->context, NULL, err) : NH_OK;
}

static nh_status watch_joining(void *context, nh_error *err) {
    nh_link *link = context;
    NH_TRY(check_workers(link, link->worker_count, err));
    return watch_link(link, err);
}

static nh_status ask(nh_link *link, nh_message_kind kind, uint64_t number, nh_waiter waiter, nh_message *reply,
                     nh_error *err) {
    nh_packer request = {0};
    nh_pack_uint(&request, number);
    return nh_line_call(&link->line, kind, &request, waiter, reply, err);
}

static nh_status connect_link(nh_link *link, const nh_link_options *options, nh_error *err) {
    nh_line *line = &link->line;
    link->watcher = options->watcher;
    line->is_standing = options->coordinator;
    if (line->is_standing) {
        NH_TRY(nh_address_parse(options->coordinator, &line->address, err));
        NH_TRY(nh_address_secure(&line->address, &link->arena, options->credentials, err));
    } else {
        NH_TRY(nh_embedded_start(options, &link->embedded, err));
        line->address = *nh_embedded_address(link->embedded);
        link->worker_count = nh_max(options->workers, 1);
    }
    nh_countdown countdown = {JOIN_DEADLINE_MS, {watch_joining, link}};
    if (nh_line_open(line, link->worker_count, nh_countdown_waiter(&countdown), err) == NH_OK)
        return NH_OK;
    if (link->embedded && countdown.left_ms <= 0)
        nh_error_set(err, "CONNECTION_FAILED", "the workers did not join");
    return NH_FAILED;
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
    run->id = 0;
}

/* Frees the request. One that is late still arrives. One that could not be sent leaves hanging up, which makes the
 * coordinator forget the job too. */
static void send_last_word(nh_link *link, nh_message_kind kind, nh_packer *request) {
    nh_countdown countdown = {.left_ms = CANCEL_DEADLINE_MS};
    nh_error error;
    if (nh_line_call(&link->line, kind, request, nh_countdown_waiter(&countdown), NULL, &error) != NH_OK &&
        nh_error_is(&error, "OUT_OF_MEMORY"))
        nh_client_hang_up(link->line.client);
}

static void withdraw(nh_run *run) {
    if (!run->link || !run->id)
        return;
    nh_packer request = {0};
    nh_pack_uint(&request, run->id);
    send_last_word(run->link, NH_ASK_CANCEL, &request);
}

static void close_files(nh_run *run) {
    nh_job_files_close(run->files);
    run->files = NULL;
}

/* The tasks get to stop before their staging folders are removed. */
static void cancel(nh_run *run) {
    withdraw(run);
    close_files(run);
    if (run->link)
        detach(run);
}

/* Makes the run ready to be submitted again. Nothing that its old attempts write can be published. */
static void start_over(nh_run *run) {
    close_files(run);
    nh_chunk_list_free(&run->results);
    run->results_taken = 0;
    run->replay.seen = (nh_tally){0};
    run->state = NH_JOB_RUNNING;
    run->id = 0;
}

/* After a failure: connects again if that was the loss of a standing coordinator. Else the error stands. */
static nh_status recover(nh_link *link, size_t *loss_count, nh_waiter waiter, nh_error *err) {
    if (!link->line.is_standing || !nh_error_is(err, "CONNECTION_FAILED"))
        return NH_FAILED;
    if (++*loss_count == MOST_LOSSES) {
        nh_error_prefix(err, "gave up after %d tries: ", MOST_LOSSES);
        return NH_FAILED;
    }
    if (link->line.client)
        nh_client_hang_up(link->line.client);
    nh_run *run;
    LIST_FOREACH(run, &link->runs, entry) { start_over(run); }
    return nh_line_reopen(&link->line, waiter, err);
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
    nh_line_close(&link->line);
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
    return nh_line_call(&link->line, kind, request, waiter, reply, err);
}

static nh_status hand_in(nh_run *run, const nh_job *job, nh_message *reply, nh_error *err) {
    nh_packer request = {0};
    nh_pack_uint(&request, run->id = ++run->link->last_job);
    nh_pack_uint(&request, run->receipt.id);
    nh_pack_uint(&request, run->receipt.started_us);
    NH_TRY(send_job(run->link, NH_ASK_SUBMIT, &request, job, run->files, (nh_waiter){watch, run}, reply, err));
    run->receipt.id = nh_unpack_uint(&reply->fields);
    run->receipt.started_us = nh_unpack_uint(&reply->fields);
    return nh_message_finish(reply, err);
}

static nh_status submit(nh_run *run, const nh_job *job, nh_error *err) {
    nh_link *link = run->link;
    NH_TRY(nh_job_files_open(job, link->embedded, &run->files, err));
    nh_message reply = {0};
    nh_status status = hand_in(run, job, &reply, err);
    nh_message_free(&reply);
    NH_TRY(status);
    return nh_job_files_serve(run->files, link->line.client, run->id, err);
}

static nh_unpacker read_packed(const nh_packer *packed, nh_arena *arena) {
    return (nh_unpacker){.rest = {packed->bytes.data, packed->bytes.size}, .chunks = &packed->chunks, .arena = arena};
}

static nh_status submit_again(nh_run *run, nh_error *err) {
    nh_arena_free(&run->job_arena);
    nh_job job;
    nh_unpacker fields = read_packed(&run->packed_job, &run->job_arena);
    NH_TRY(nh_unpack_job(&fields, &(nh_planner){.arena = &run->job_arena}, &job, err));
    if (run->packed_capacities.bytes.size > 0) {
        fields = read_packed(&run->packed_capacities, &run->job_arena);
        job.capacities = nh_unpack_capacities(&fields);
        NH_TRY(nh_unpacker_check(&fields, err));
    }
    return submit(run, &job, err);
}

static nh_status begin(nh_run *run, const nh_job *job, nh_error *err) {
    run->may_run_again = run->link->line.is_standing;
    if (run->may_run_again)
        NH_TRY(nh_pack_job(&run->packed_job, job, err));
    return submit(run, job, err) == NH_OK ? NH_OK : recover(run->link, &run->loss_count, (nh_waiter){watch, run}, err);
}

nh_status nh_link_submit(nh_link *link, const nh_job *job, nh_watcher watcher, nh_run **out, nh_error *err) {
    nh_run *run = nh_allocate(NULL, sizeof *run);
    NH_TRY(nh_check_allocated(run, err));
    *run = (nh_run){.link = link, .watcher = watcher, .last_watched_ms = nh_now_ms()};
    LIST_INSERT_HEAD(&link->runs, run, entry);
    if (begin(run, job, err) != NH_OK) {
        nh_run_close(run);
        return NH_FAILED;
    }
    *out = run;
    return NH_OK;
}

static nh_status receive_failure(nh_run *run, nh_message *reply, nh_error *err) {
    run->id = 0;
    nh_unpack_error(&reply->fields, err);
    nh_slice detail = nh_unpack_slice(&reply->fields);
    NH_TRY(nh_message_finish(reply, err));
    nh_bytes_append(&run->detail, detail.data, detail.size);
    return NH_FAILED;
}

static nh_status receive_capacities(nh_run *run, nh_unpacker *news, nh_error *err) {
    nh_capacities capacities = nh_unpack_capacities(news);
    if (!run->may_run_again || capacities.count == 0)
        return NH_OK;
    run->packed_capacities.bytes.size = 0;
    nh_pack_capacities(&run->packed_capacities, capacities);
    return nh_packer_check(&run->packed_capacities, err);
}

static nh_status receive_news(nh_run *run, nh_message *reply, nh_error *err) {
    NH_TRY(watch(run, err));
    NH_TRY(ask(run->link, NH_ASK_NEXT, run->id, (nh_waiter){watch, run}, reply, err));
    run->state = (nh_job_state)nh_unpack_below(&reply->fields, NH_JOB_STATE_COUNT);
    run->progress = nh_unpack_progress(&reply->fields);
    if (run->state == NH_JOB_FAILED)
        return receive_failure(run, reply, err);
    NH_TRY(receive_capacities(run, &reply->fields, err));
    if (run->state == NH_JOB_STAGED)
        NH_TRY(nh_job_files_accept_parts(run->files, &reply->fields, err));
    NH_TRY(nh_message_finish(reply, err));
    if (run->results_taken == run->results.count) {
        nh_chunk_list_free(&run->results);
        run->results_taken = 0;
    }
    NH_TRY(nh_chunk_list_extend(&run->results, &reply->chunks, err));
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
    send_last_word(run->link, NH_ASK_COMMIT, &request);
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

static nh_status advance(nh_run *run, nh_error *err) {
    if (!run->id)
        return submit_again(run, err);
    nh_message reply = {0};
    nh_status status = run->state == NH_JOB_STAGED ? commit(run, err) : receive_news(run, &reply, err);
    nh_message_free(&reply);
    return status;
}

bool nh_may_start_over(const nh_error *err, size_t *count) {
    return nh_error_is(err, "RESULT_CHANGED") && ++*count < MOST_LOSSES;
}

static nh_status wait_for_results(nh_run *run, nh_error *err) {
    while (run->state != NH_JOB_DONE && (run->holds_rows || run->results_taken == run->results.count)) {
        if (advance(run, err) == NH_OK)
            continue;
        if (run->may_run_again && nh_may_start_over(err, &run->loss_count))
            start_over(run);
        else
            NH_TRY(recover(run->link, &run->loss_count, (nh_waiter){watch, run}, err));
    }
    return NH_OK;
}

/* *out stays NULL if the reader has had all of the chunk's rows. */
static nh_status take_chunk(nh_run *run, nh_chunk **out, nh_error *err) {
    nh_chunk **chunk = &run->results.items[run->results_taken++];
    if (run->holds_rows) {
        *out = *chunk;
        *chunk = NULL;
    } else if (run->may_run_again) {
        NH_TRY(nh_replay_filter(&run->replay, *chunk, out, err));
        run->loss_count = *out ? 0 : run->loss_count;
    } else {
        *out = nh_chunk_retain(*chunk);
    }
    return NH_OK;
}

static nh_status next_chunk(nh_run *run, nh_chunk **out, nh_error *err) {
    for (*out = NULL; !*out;) {
        NH_TRY(wait_for_results(run, err));
        if (run->results_taken == run->results.count)
            return nh_replay_finish(&run->replay, err);
        NH_TRY(take_chunk(run, out, err));
    }
    return NH_OK;
}

bool nh_run_hold(nh_run *run) {
    if (!run->may_run_again)
        return false;
    run->holds_rows = true;
    run->results_taken = 0;
    run->replay = (nh_replay){0};
    return true;
}

/* The coordinator knows only that workers went away; their parent knows how. */
static void add_cause_of_death(nh_link *link, nh_error *error) {
    nh_error death;
    if (nh_error_is(error, "WORKER_LOST") && check_workers(link, link->worker_count, &death) != NH_OK &&
        !strstr(error->message, death.message))
        nh_error_prefix(error, "%s; ", death.message);
}

nh_status nh_run_next(nh_run *run, nh_chunk **out, nh_error *err) {
    if (!run->failed && next_chunk(run, out, &run->error) != NH_OK) {
        run->failed = true;
        if (run->link)
            add_cause_of_death(run->link, &run->error);
        cancel(run);
    }
    if (run->failed) {
        *err = run->error;
        return NH_FAILED;
    }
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
    nh_arena_free(&run->job_arena);
    nh_packer_free(&run->packed_job);
    nh_packer_free(&run->packed_capacities);
    nh_free(run);
}

static nh_status explain(nh_link *link, const nh_job *job, nh_message *reply, nh_bytes *out, nh_error *err) {
    NH_TRY(send_job(link, NH_ASK_EXPLAIN, &(nh_packer){0}, job, NULL, (nh_waiter){watch_link, link}, reply, err));
    nh_slice text = nh_unpack_slice(&reply->fields);
    NH_TRY(nh_message_finish(reply, err));
    nh_bytes_append(out, text.data, text.size);
    return nh_bytes_check(out, err);
}

nh_status nh_link_explain(nh_link *link, const nh_job *job, nh_bytes *out, nh_error *err) {
    for (size_t loss_count = 0;;) {
        nh_message reply = {0};
        nh_status status = explain(link, job, &reply, out, err);
        nh_message_free(&reply);
        if (status == NH_OK)
            return NH_OK;
        NH_TRY(recover(link, &loss_count, (nh_waiter){watch_link, link}, err));
    }
}
