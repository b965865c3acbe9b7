/* files_offered.h: all that a job's workers may touch here: the files that its plan names, to read, and its staging
 * folders, to write in. It never changes once made, so any thread may use it. */
#pragma once
#include "wire/errand.h"
#include "wire/job.h"

typedef struct nh_offer nh_offer;

/* Everything lives in the arena. *out is NULL if the job has no file. `proofs` is what lets a worker do without
 * errands; see wire/proofs.h. */
NH_MUST_USE nh_status nh_offer_make(nh_arena *arena, const nh_job *job, const char *const *staging,
                                    const nh_offer **out, nh_slice *proofs, nh_error *err);

/* What one thread needs to run errands. */
typedef struct {
    nh_block_codec codec;
    nh_bytes block;
} nh_errand_tools;

/* Runs the errand that the fields hold. *answer is what it read, and lies in the tools. */
NH_MUST_USE nh_status nh_offer_run_errand(const nh_offer *offer, nh_unpacker *fields, nh_errand_tools *tools,
                                          nh_slice *answer, nh_error *err);

/* Whether the path names a file that lies directly in the staging folder, which may be NULL. */
bool nh_is_staged_in(const char *folder, const char *path);
