/* files.h: the submitter's files, for one submission of a job. A job that is submitted again needs new ones, so that
 * nothing that the old attempts write can be published. */
#pragma once
#include "data/pack.h"
#include "wire/job.h"

typedef struct nh_job_files nh_job_files;

/* Makes the staging folders of the job's writes, whose plans it borrows. */
NH_MUST_USE nh_status nh_job_files_open(const nh_job *job, nh_job_files **out, nh_error *err);
/* What follows the job in SUBMIT. */
void nh_job_files_pack(const nh_job_files *files, nh_packer *request);
/* Reads the accepted parts from the news that the job is staged. */
NH_MUST_USE nh_status nh_job_files_accept_parts(nh_job_files *files, nh_unpacker *news, nh_error *err);
/* Publishes those parts. */
NH_MUST_USE nh_status nh_job_files_commit(nh_job_files *files, nh_error *err);
/* Removes whatever was not published. Accepts NULL. */
void nh_job_files_close(nh_job_files *files);
