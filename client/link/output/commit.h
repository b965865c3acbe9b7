/* commit.h: makes output appear whole or not at all. Attempts write into a hidden folder beside the output; the
 * accepted files get their final names there, and one rename publishes the folder. */
#pragma once
#include "wire/job.h"

typedef struct nh_staging nh_staging;

/* Makes the staging folder of each write among the roots. Fails with PATH_ALREADY_EXISTS if an output is there
 * and its mode does not allow that. */
NH_MUST_USE nh_status nh_staging_open(const nh_job *job, nh_staging **out, nh_error *err);
/* One for each root; NULL unless it is a write. */
const char *const *nh_staging_folders(const nh_staging *staging);
/* An older output is replaced only now, and only if the mode says so. The job must still be alive. */
NH_MUST_USE nh_status nh_staging_commit(nh_staging *staging, const nh_written_parts *parts, nh_error *err);
/* Removes whatever was not committed. Accepts NULL. */
void nh_staging_close(nh_staging *staging);
/* Removes what killed jobs left of their output to this absolute path, as far as it can. Opening does so too. */
void nh_staging_reclaim(const char *path);
