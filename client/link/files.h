/* files.h: the submitter's files, for one submission of a job. A job that is submitted again needs new ones, so that
 * nothing that the old attempts write can be published. */
#pragma once
#include "wire/client.h"

typedef struct nh_job_files nh_job_files;

/* Makes the staging folders of the job's writes, whose plans it borrows. Workers that this process started
 * `share` its files; others need proofs or errands. */
NH_MUST_USE nh_status nh_job_files_open(const nh_job *job, bool share, nh_job_files **out, nh_error *err);
/* What follows the job in SUBMIT. */
void nh_job_files_pack(const nh_job_files *files, nh_packer *request);
/* Runs workers' errands from now on, in the background. The job was submitted under this id on this connection, which
 * must last until the files are closed. */
NH_MUST_USE nh_status nh_job_files_serve(nh_job_files *files, nh_client *coordinator, uint64_t id, nh_error *err);
/* Reads the accepted parts from the news that the job is staged. */
NH_MUST_USE nh_status nh_job_files_accept_parts(nh_job_files *files, nh_unpacker *news, nh_error *err);
/* Publishes those parts. */
NH_MUST_USE nh_status nh_job_files_commit(nh_job_files *files, nh_error *err);
/* Removes whatever was not published. Accepts NULL. */
void nh_job_files_close(nh_job_files *files);
