/* folder.h: the files of a history, in STATE/history: ID.job for each job, and an empty one named ids-from-ID, which
 * says which ids were never given out. Each changes by a rename, so a kill or a full disk leaves the old one whole. */
#pragma once
#include "base/bytes.h"
#include "wire/job.h"

typedef struct {
    const char *path;
    int fd;               /* Locked; -1 if nothing is stored. */
    nh_job_id first_free; /* As the file's name has it. */
} nh_history_folder;

/* Gives the ids of the stored jobs, in order. They and the path live in the arena. Close the folder even on failure. */
NH_MUST_USE nh_status nh_history_folder_open(nh_history_folder *self, const char *state, nh_arena *arena,
                                             nh_job_id **ids, size_t *count, nh_error *err);
void nh_history_folder_close(nh_history_folder *self);

NH_MUST_USE nh_status nh_history_folder_read(const nh_history_folder *self, nh_job_id id, nh_bytes *out, nh_error *err);
/* Does not wait for the disk, so a power cut may lose the file. */
NH_MUST_USE nh_status nh_history_folder_write(const nh_history_folder *self, nh_job_id id, nh_slice bytes,
                                              nh_error *err);
void nh_history_folder_remove(const nh_history_folder *self, nh_job_id id);
/* Waits for the disk, but needs no room on it. */
NH_MUST_USE nh_status nh_history_folder_set_first_free(nh_history_folder *self, nh_job_id id, nh_error *err);
