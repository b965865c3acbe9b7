/* history.c: keeps the list of jobs within its limits, and the state folder in step with it. */
#include "base/clock.h"
#include "coordinator/history/format.h"
#include "coordinator/history/state.h"
#include <inttypes.h>
#include <stdio.h>

/* Ids are claimed in advance, so that few jobs wait for the disk. A coordinator that is killed wastes the rest. */
enum { CLAIMED_IDS = 100, SAVE_INTERVAL_US = 2000000 };

const nh_records *nh_history_lock(nh_history *history) {
    pthread_mutex_lock(&history->lock);
    history->records.now_us = nh_timestamp_now();
    return &history->records;
}

void nh_history_unlock(nh_history *history) { pthread_mutex_unlock(&history->lock); }

static nh_kept_job *job_at(const nh_history *self, size_t index) { return (nh_kept_job *)self->jobs[index]; }

nh_kept_job *nh_history_running_job(const nh_history *self, nh_job_id id) {
    const nh_job_record *job = nh_records_find_job(&self->records, id);
    return job && job->state == NH_RUN_RUNNING ? (nh_kept_job *)job : NULL;
}

nh_kept_job *nh_history_add_job(nh_history *self, nh_job_id id) {
    nh_error ignored;
    if (nh_grow(NULL, (void *)&self->jobs, &self->job_capacity, self->records.job_count + 1, sizeof(nh_job_record *),
                &ignored) != NH_OK)
        return NULL;
    self->records.jobs = (const nh_job_record *const *)self->jobs;
    nh_kept_job *job = nh_allocate_zeroed(NULL, sizeof *job);
    if (job) {
        job->record.id = id;
        self->jobs[self->records.job_count++] = &job->record;
    }
    return job;
}

static void free_job(nh_kept_job *job) {
    nh_free(job->own_attempts);
    nh_arena_free(&job->arena);
    nh_free(job);
}

static void note_outcome_of_save(nh_history *self, nh_status status, const nh_error *error) {
    if (status != NH_OK && !self->cannot_save)
        fprintf(stderr, "nh-coordinator: history stays in memory until it can be stored: %s\n", error->message);
    self->cannot_save = status != NH_OK;
    self->records.totals.failed_saves += status != NH_OK;
}

nh_job_id nh_history_take_id(nh_history *self) {
    nh_error error;
    if (self->next_id >= self->folder.first_free &&
        nh_history_folder_set_first_free(&self->folder, self->next_id + CLAIMED_IDS, &error) != NH_OK) {
        note_outcome_of_save(self, NH_FAILED, &error);
        /* The next coordinator will not hear of this id, but neither its count nor its clock can give it. */
        self->next_id = nh_max(self->next_id, (uint64_t)self->records.now_us);
    }
    return self->next_id++;
}

static void write_job(nh_history *self, nh_kept_job *job, const nh_packer *packed) {
    nh_error error;
    nh_status status = nh_packer_check(packed, &error);
    if (status == NH_OK)
        status = nh_history_folder_write(&self->folder, job->record.id,
                                         (nh_slice){packed->bytes.data, packed->bytes.size}, &error);
    note_outcome_of_save(self, status, &error);
    job->unsaved = status != NH_OK;
    job->next_save_us = self->records.now_us + SAVE_INTERVAL_US;
}

void nh_history_save(nh_history *self, nh_kept_job *job) {
    nh_packer packed = {0};
    nh_pack_job_record(&packed, &job->record, self->records.now_us);
    write_job(self, job, &packed);
    nh_packer_free(&packed);
}

/* Leaves the job as it was on failure. */
static nh_status replace_record(nh_kept_job *job, const nh_bytes *stored, int64_t *saved_us, nh_error *err) {
    nh_arena arena = nh_arena_empty(NULL);
    nh_job_record record;
    if (nh_unpack_job_record((nh_slice){stored->data, stored->size}, &arena, &record, saved_us, err) != NH_OK) {
        nh_arena_free(&arena);
        return NH_FAILED;
    }
    nh_free(job->own_attempts);
    nh_arena_free(&job->arena);
    record.id = job->record.id;
    *job = (nh_kept_job){record, arena, .unsaved = job->unsaved, .next_save_us = job->next_save_us};
    return NH_OK;
}

static void count_as_ended(nh_history *self, nh_kept_job *job, size_t stored_bytes) {
    job->stored_bytes = stored_bytes;
    self->ended_bytes += stored_bytes;
    self->ended_count++;
    while (self->ended_count > NH_KEPT_JOBS || self->ended_bytes > NH_KEPT_JOB_BYTES) {
        size_t oldest = SIZE_MAX;
        for (size_t i = 0; i < self->records.job_count; i++)
            if (self->jobs[i]->state != NH_RUN_RUNNING &&
                (oldest == SIZE_MAX || self->jobs[i]->ended_us < self->jobs[oldest]->ended_us))
                oldest = i;
        nh_kept_job *forgotten = job_at(self, oldest);
        nh_history_folder_remove(&self->folder, forgotten->record.id);
        self->ended_bytes -= forgotten->stored_bytes;
        self->ended_count--;
        free_job(forgotten);
        memmove((void *)&self->jobs[oldest], (void *)&self->jobs[oldest + 1],
                (--self->records.job_count - oldest) * sizeof(nh_job_record *));
    }
}

/* Reading it back drops the room that it had to grow in; without memory for that, it keeps the room. */
void nh_history_shelve(nh_history *self, nh_kept_job *job) {
    nh_packer packed = {0};
    nh_pack_job_record(&packed, &job->record, self->records.now_us);
    write_job(self, job, &packed);
    nh_error ignored;
    bool is_compact = replace_record(job, &packed.bytes, &(int64_t){0}, &ignored) == NH_OK;
    count_as_ended(self, job, is_compact ? packed.bytes.size : job->arena.held_bytes);
    nh_packer_free(&packed);
}

/* A disk that is full is tried once a tick, and not for every job. */
static void save_jobs(nh_history *self, int64_t due_us) {
    for (size_t i = self->records.job_count; i-- > 0;) {
        nh_kept_job *job = job_at(self, i);
        if (!job->unsaved || job->next_save_us > due_us)
            continue;
        nh_history_save(self, job);
        if (job->unsaved)
            return;
    }
}

void nh_history_tick(nh_history *history) {
    save_jobs(history, nh_history_lock(history)->now_us);
    nh_history_unlock(history);
}

static nh_status load_job(nh_history *self, nh_job_id id, nh_bytes *stored, nh_error *err) {
    NH_TRY(nh_history_folder_read(&self->folder, id, stored, err));
    nh_kept_job *job = nh_history_add_job(self, id);
    NH_TRY(nh_check_allocated(job, err));
    int64_t saved_us;
    if (replace_record(job, stored, &saved_us, err) != NH_OK) {
        free_job(job_at(self, --self->records.job_count));
        return NH_FAILED;
    }
    if (job->record.state == NH_RUN_RUNNING) {
        nh_job_interrupt(job, saved_us);
        nh_history_shelve(self, job);
    } else {
        count_as_ended(self, job, stored->size);
    }
    return NH_OK;
}

/* A damaged file, as a power cut may leave, costs only its own job. */
static nh_status load_unless_damaged(nh_history *self, nh_job_id id, nh_error *err) {
    nh_bytes stored = {0};
    nh_status status = load_job(self, id, &stored, err);
    nh_bytes_free(&stored);
    if (status == NH_OK)
        return NH_OK;
    nh_error_prefix(err, "cannot read job %" PRIu64 " in \"%s\": ", id, self->folder.path);
    if (!nh_error_is(err, "CORRUPT_DATA"))
        return NH_FAILED;
    fprintf(stderr, "nh-coordinator: %s; it is forgotten\n", err->message);
    nh_history_folder_remove(&self->folder, id);
    return NH_OK;
}

static nh_status load(nh_history *self, const char *folder, nh_error *err) {
    nh_job_id *ids;
    size_t count;
    NH_TRY(nh_history_folder_open(&self->folder, folder, &self->arena, &ids, &count, err));
    self->next_id = nh_max(self->folder.first_free, count > 0 ? ids[count - 1] + 1 : 1);
    for (size_t i = 0; i < count; i++)
        NH_TRY(load_unless_damaged(self, ids[i], err));
    return NH_OK;
}

static void free_history(nh_history *self) {
    for (size_t i = 0; i < self->records.job_count; i++)
        free_job(job_at(self, i));
    nh_history_free_workers(self);
    nh_history_folder_close(&self->folder);
    nh_arena_free(&self->arena);
    nh_free((void *)self->jobs);
    nh_free(self->live);
    nh_free(self);
}

nh_status nh_history_open(const char *folder, nh_history **out, nh_error *err) {
    nh_history *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (nh_history){.lock = PTHREAD_MUTEX_INITIALIZER, .folder.fd = -1, .next_id = 1};
    self->records.now_us = self->records.totals.started_us = nh_timestamp_now();
    if (folder && load(self, folder, err) != NH_OK) {
        free_history(self);
        return NH_FAILED;
    }
    *out = self;
    return NH_OK;
}

/* Jobs that are running are stored as such, and the next coordinator finds that they were interrupted. */
void nh_history_close(nh_history *history) {
    if (!history)
        return;
    history->records.now_us = nh_timestamp_now();
    for (size_t i = 0; i < history->records.job_count; i++)
        job_at(history, i)->unsaved |= history->jobs[i]->state == NH_RUN_RUNNING;
    save_jobs(history, INT64_MAX);
    nh_error error;
    if (nh_history_folder_set_first_free(&history->folder, history->next_id, &error) != NH_OK)
        note_outcome_of_save(history, NH_FAILED, &error);
    free_history(history);
}
