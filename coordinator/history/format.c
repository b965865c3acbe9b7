/* format.c: see format.h. One list of fields serves both directions, so that they cannot differ. */
#include "coordinator/history/format.h"
#include "base/utf8.h"
#include <xxhash.h>

enum { FORMAT = 1, MILLION = 1000000 };

/* With a packer, fields are only read; with none, they are set. */
typedef struct {
    nh_packer *packer;
    nh_unpacker unpacker;
} transfer;

static uint64_t move_below(transfer *self, uint64_t value, uint64_t limit) {
    if (!self->packer)
        return nh_unpack_below(&self->unpacker, limit);
    nh_pack_uint(self->packer, value);
    return value;
}

#define MOVE_BELOW(self, field, limit)                                                                                 \
    do {                                                                                                               \
        uint64_t moved = move_below(self, (uint64_t)(field), limit);                                                   \
        if (!(self)->packer)                                                                                           \
            (field) = (__typeof__(field))moved;                                                                        \
    } while (0)
#define MOVE(self, field) MOVE_BELOW(self, field, INT64_MAX)
#define MOVE_COUNT(self, items, count)                                                                                 \
    ((self)->packer ? nh_pack_uint((self)->packer, count)                                                              \
                    : (void)((items) = nh_unpack_array(&(self)->unpacker, sizeof *(items), &(count))))

static void move_text(transfer *self, const char **text) {
    if (self->packer) {
        nh_pack_text(self->packer, *text);
        return;
    }
    *text = nh_unpack_text(&self->unpacker);
    self->unpacker.failed |= !nh_utf8_valid(nh_slice_of(*text));
}

static void move_progress(transfer *self, double *fraction, nh_work_done *work) {
    uint64_t millionths = move_below(self, (uint64_t)(*fraction * MILLION + 0.5), MILLION + 1);
    if (!self->packer)
        *fraction = (double)millionths / MILLION;
    MOVE(self, work->input_bytes);
    MOVE(self, work->output_rows);
    MOVE(self, work->output_bytes);
    MOVE(self, work->spilled_bytes);
    MOVE(self, work->task_us);
}

static void move_stage(transfer *self, nh_stage_record *stage, size_t index) {
    move_text(self, &stage->label);
    move_text(self, &stage->plan);
    MOVE_COUNT(self, stage->inputs, stage->input_count);
    for (size_t i = 0; i < stage->input_count; i++)
        MOVE_BELOW(self, ((size_t *)stage->inputs)[i], index);
    MOVE(self, stage->task_count);
    MOVE(self, stage->tasks_done);
    MOVE(self, stage->retries);
    move_progress(self, &stage->fraction, &stage->work);
    MOVE(self, stage->started_us);
    MOVE(self, stage->ended_us);
}

static void move_attempt(transfer *self, nh_attempt_record *attempt, size_t stage_count) {
    MOVE(self, attempt->id);
    MOVE(self, attempt->worker);
    MOVE_BELOW(self, attempt->stage, stage_count);
    MOVE(self, attempt->task);
    MOVE_BELOW(self, attempt->state, NH_ATTEMPT_STATE_COUNT);
    MOVE(self, attempt->started_us);
    MOVE(self, attempt->ended_us);
}

static void move_summary(transfer *self, nh_job_record *job) {
    MOVE(self, job->id);
    move_text(self, &job->name);
    move_text(self, &job->app);
    move_text(self, &job->user);
    move_text(self, &job->host);
    MOVE_BELOW(self, job->state, NH_RUN_STATE_COUNT);
    MOVE(self, job->started_us);
    MOVE(self, job->ended_us);
    move_progress(self, &job->fraction, &job->work);
    move_text(self, &job->error_condition);
    move_text(self, &job->error_message);
}

static void move_job(transfer *self, nh_job_record *job, int64_t *saved_us) {
    move_summary(self, job);
    MOVE_COUNT(self, job->stages, job->stage_count);
    for (size_t i = 0; i < job->stage_count; i++)
        move_stage(self, &job->stages[i], i);
    MOVE_COUNT(self, job->statements, job->statement_count);
    for (size_t i = 0; i < job->statement_count; i++)
        move_text(self, &job->statements[i]);
    MOVE_COUNT(self, job->attempts, job->attempt_count);
    for (size_t i = 0; i < job->attempt_count; i++)
        move_attempt(self, &job->attempts[i], job->stage_count);
    MOVE_COUNT(self, job->log, job->log_count);
    for (size_t i = 0; i < job->log_count; i++) {
        MOVE(self, job->log[i].time_us);
        MOVE_BELOW(self, job->log[i].level, NH_LOG_LEVEL_COUNT);
        move_text(self, &job->log[i].text);
    }
    MOVE(self, job->statements_left_out);
    MOVE(self, job->attempts_left_out);
    MOVE(self, job->log_left_out);
    MOVE(self, *saved_us);
}

static XXH64_canonical_t checksum(const char *bytes, size_t size) {
    XXH64_canonical_t sum;
    XXH64_canonicalFromHash(&sum, XXH64(bytes, size, 0));
    return sum;
}

void nh_pack_job_record(nh_packer *packer, const nh_job_record *job, int64_t now_us) {
    nh_pack_uint(packer, FORMAT);
    move_job(&(transfer){.packer = packer}, (nh_job_record *)job, &now_us);
    XXH64_canonical_t sum = checksum(packer->bytes.data, packer->bytes.size);
    nh_bytes_append(&packer->bytes, &sum, sizeof sum);
}

nh_status nh_unpack_job_record(nh_slice bytes, nh_arena *arena, nh_job_record *out, int64_t *saved_us, nh_error *err) {
    size_t size = bytes.size - nh_min(bytes.size, sizeof(XXH64_canonical_t));
    XXH64_canonical_t sum = checksum(bytes.data, size);
    if (size == 0 || memcmp(&sum, bytes.data + size, sizeof sum) != 0)
        return nh_fail(err, "CORRUPT_DATA", "its checksum is wrong");
    transfer self = {.unpacker = {.rest = {bytes.data, size}, .arena = arena}};
    if (nh_unpack_uint(&self.unpacker) > FORMAT)
        return nh_fail(err, "VERSION_MISMATCH", "a later version of nohassle wrote it");
    *out = (nh_job_record){0};
    *saved_us = 0;
    move_job(&self, out, saved_us);
    self.unpacker.failed |= self.unpacker.rest.size > 0;
    return nh_unpacker_check(&self.unpacker, err);
}
