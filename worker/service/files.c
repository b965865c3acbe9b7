/* files.c: opens a task's files, which are the submitter's: directly if this worker can prove that it sees the same
 * ones, and else through the relay. Whatever goes wrong with a direct open also leads to the relay, so the errors that
 * users see are about their own files. */
#include "base/local_source.h"
#include "wire/proofs.h"
#include "worker/service/files_bundled.h"
#include "worker/service/session.h"
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LEAST_BLOCK_BYTES = NH_MAX_BUNDLED_FILE_BYTES,
    MOST_BLOCK_BYTES = 512 << 10,
    BLOCKS_IN_BUDGET = 64,
    /* A reader of text looks this far to both sides of its split, for the ends of records. */
    SPLIT_MARGIN_BYTES = 8 << 10,
};

typedef struct nh_task_files {
    nh_attempt *attempt;
    bool is_on_submitters_machine; /* Elsewhere no path is even looked up. */
    nh_proof machine;
    nh_errand_channel channel;
    const nh_dataset *dataset;
    nh_bundler bundler;
    size_t next_split;
} nh_task_files;

static nh_status check_cancelled(void *host, nh_error *err) {
    return ((nh_task_host *)host)->cancelled ? nh_fail(err, "CANCELLED", "the task was cancelled") : NH_OK;
}

/* A stage has at most one scan. */
static const nh_dataset *find_dataset(const nh_plan *node) {
    const nh_dataset *found = node->kind == NH_PLAN_SCAN ? &node->scan.dataset : NULL;
    for (size_t i = 0; !found && i < node->input_count; i++)
        found = find_dataset(node->inputs[i]);
    return found;
}

static nh_status prepare(nh_attempt *attempt, nh_error *err) {
    if (attempt->files)
        return NH_OK;
    nh_task_files *self = attempt->files = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    size_t affordable = nh_max(attempt->budget.limit / BLOCKS_IN_BUDGET, LEAST_BLOCK_BYTES);
    *self = (nh_task_files){.attempt = attempt,
                            .channel = {.coordinator = attempt->session->coordinator,
                                        .job = attempt->spec.job,
                                        .waiter = {check_cancelled, &attempt->host},
                                        .budget = &attempt->budget,
                                        .block_bytes = nh_min(affordable, MOST_BLOCK_BYTES),
                                        .codec = nh_block_codec_for(nh_client_address(attempt->session->coordinator))},
                            .dataset = find_dataset(attempt->spec.plan)};
    self->bundler = (nh_bundler){&self->channel, self->dataset, &attempt->spec, .room.budget = &attempt->budget};
    self->is_on_submitters_machine =
        nh_prove_machine(&self->machine) && nh_proofs_hold(attempt->job->proofs, self->machine);
    return NH_OK;
}

void nh_files_close(nh_task_files *files) {
    if (!files)
        return;
    nh_bundler_free(&files->bundler);
    nh_block_codec_free(&files->channel.codec);
    nh_free(files);
}

static bool is_proved(const nh_task_files *self, const nh_file *file, const struct stat *status) {
    return nh_proofs_hold(self->attempt->job->proofs, nh_prove_file(self->machine, file->path, status));
}

/* Only the check of the open file counts. The one before it keeps a stranger's pipe or device from being opened. */
static bool open_directly(const nh_task_files *self, const nh_file *file, nh_source **out) {
    struct stat status;
    nh_error ignored;
    if (!self->is_on_submitters_machine || !nh_file_status(file, &status) || !is_proved(self, file, &status) ||
        nh_source_open_file(file, out, &ignored) != NH_OK)
        return false;
    if (is_proved(self, file, nh_source_status(*out)))
        return true;
    (*out)->close(*out);
    return false;
}

/* Other formats than text pick their bytes, so nothing of them is fetched unasked. */
static nh_status open_relayed(nh_task_files *self, const nh_split *split, nh_source **out, nh_error *err) {
    const nh_file *file = &self->dataset->files[split->file];
    uint64_t start = 0, end = 0;
    if (self->dataset->format->is_text) {
        end = nh_min(split->end, file->size) + SPLIT_MARGIN_BYTES;
        start = nh_max(nh_min(split->start, file->size), SPLIT_MARGIN_BYTES) - SPLIT_MARGIN_BYTES;
    }
    return nh_relayed_source_open(&self->channel, file, start, end, out, err);
}

static bool is_next_split(const nh_task_files *self, const nh_file *file) {
    const nh_task_spec *spec = &self->attempt->spec;
    return self->next_split < spec->split_count && file == &self->dataset->files[spec->splits[self->next_split].file];
}

/* A scan opens a file for each of its splits, in order. */
static nh_status open_next_split(nh_task_files *self, const nh_file *file, nh_source **out, nh_error *err) {
    size_t number = self->next_split++;
    if (open_directly(self, file, out) || nh_bundler_open(&self->bundler, number, out))
        return NH_OK;
    return open_relayed(self, &self->attempt->spec.splits[number], out, err);
}

nh_status nh_files_open_source(nh_task_host *host, const nh_file *file, nh_source **out, nh_error *err) {
    nh_attempt *attempt = (nh_attempt *)host;
    if (!attempt->job->proofs.data)
        return nh_source_open_file(file, out, err);
    NH_TRY(prepare(attempt, err));
    nh_task_files *self = attempt->files;
    if (is_next_split(self, file))
        return open_next_split(self, file, out, err);
    return open_directly(self, file, out) ? NH_OK : nh_relayed_source_open(&self->channel, file, 0, 0, out, err);
}

/* The file is made through the descriptor of the folder that was checked. */
static bool create_directly(const nh_task_files *self, const char *path, const char *name, nh_sink **out) {
    const char *slash = strrchr(path, '/');
    if (!self->is_on_submitters_machine || !slash)
        return false;
    char place[PATH_MAX];
    snprintf(place, sizeof place, "%.*s", (int)(slash - path), path);
    int folder = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct stat status;
    nh_error ignored;
    bool is_same = fstat(folder, &status) == 0 &&
                   nh_proofs_hold(self->attempt->job->proofs, nh_prove_folder(self->machine, place, &status));
    snprintf(place, sizeof place, "/proc/self/fd/%d%s", folder, slash);
    bool is_made = is_same && nh_sink_create_file(place, name, out, &ignored) == NH_OK;
    close(folder);
    return is_made;
}

nh_status nh_files_create_sink(nh_task_host *host, const char *path, const char *name, nh_sink **out, nh_error *err) {
    nh_attempt *attempt = (nh_attempt *)host;
    if (!attempt->job->proofs.data)
        return nh_sink_create_file(path, name, out, err);
    NH_TRY(prepare(attempt, err));
    if (create_directly(attempt->files, path, name, out))
        return NH_OK;
    return nh_relayed_sink_create(&attempt->files->channel, path, out, err);
}
