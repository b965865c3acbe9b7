/* workers.c: records the workers that come and go, and tells the log of each job that is running. */
#include "coordinator/history/state.h"
#include "coordinator/history/text.h"
#include <inttypes.h>

enum { TEXT_BYTES = 1000 };

static const char nothing[] = "";

static const char *keep_text(const char *text) {
    nh_bytes clean = {0};
    nh_put_cleaned(&clean, nh_slice_of(text), TEXT_BYTES);
    nh_bytes_append(&clean, "", 1);
    if (!clean.failed)
        return clean.data;
    nh_bytes_free(&clean);
    return nothing;
}

static void free_text(const char *text) { nh_free(text == nothing ? NULL : (void *)text); }

static void free_worker(const nh_worker_record *worker) {
    free_text(worker->host);
    free_text(worker->fate);
}

void nh_history_free_workers(nh_history *self) {
    for (size_t i = 0; i < self->records.worker_count; i++)
        free_worker(&self->workers[i]);
    nh_free(self->workers);
}

nh_worker_record *nh_history_find_worker(const nh_history *self, nh_worker_id id) {
    for (size_t i = 0; i < self->records.worker_count; i++)
        if (self->workers[i].id == id && !self->workers[i].lost_us)
            return &self->workers[i];
    return NULL;
}

static void tell_jobs(nh_history *self, const nh_worker_record *worker) {
    for (size_t i = 0; i < self->records.job_count; i++)
        if (self->jobs[i]->state == NH_RUN_RUNNING && self->jobs[i]->stage_count > 0)
            nh_job_log((nh_kept_job *)self->jobs[i], self->records.now_us,
                       worker->lost_us ? NH_LOG_WARNING : NH_LOG_INFO, "worker %08" PRIx64 " on %s %s%s", worker->id,
                       worker->host, worker->lost_us ? "was lost: " : "joined", worker->fate);
}

void nh_history_add_worker(nh_history *history, const nh_worker_record *worker) {
    nh_records *records = &history->records;
    nh_history_lock(history);
    records->totals.workers_joined++;
    nh_error ignored;
    if (nh_grow(NULL, (void *)&history->workers, &history->worker_capacity, records->worker_count + 1, sizeof *worker,
                &ignored) == NH_OK) {
        records->workers = history->workers;
        nh_worker_record *kept = &history->workers[records->worker_count++];
        *kept = *worker;
        kept->host = keep_text(worker->host);
        kept->fate = nothing;
        kept->joined_us = records->now_us;
        tell_jobs(history, kept);
    }
    nh_history_unlock(history);
}

static void limit_lost_workers(nh_history *self) {
    nh_worker_record *oldest = NULL, *end = self->workers + self->records.worker_count;
    size_t count = 0;
    for (nh_worker_record *worker = self->workers; worker < end; worker++) {
        count += worker->lost_us != 0;
        if (worker->lost_us && (!oldest || worker->lost_us < oldest->lost_us))
            oldest = worker;
    }
    if (!oldest || count <= NH_KEPT_LOST_WORKERS)
        return;
    free_worker(oldest);
    memmove(oldest, oldest + 1, (size_t)(end - oldest - 1) * sizeof *oldest);
    self->records.worker_count--;
}

void nh_history_lose_worker(nh_history *history, nh_worker_id id, const char *fate) {
    nh_history_lock(history);
    history->records.totals.workers_lost++;
    nh_worker_record *worker = nh_history_find_worker(history, id);
    if (worker) {
        worker->lost_us = history->records.now_us;
        worker->fate = keep_text(fate);
        worker->running = 0;
        tell_jobs(history, worker);
        limit_lost_workers(history);
    }
    nh_history_lose_attempts(history, id);
    nh_history_unlock(history);
}
