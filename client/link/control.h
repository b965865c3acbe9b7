/* control.h: what is asked of a standing coordinator, apart from running jobs. Of the options, only its URL and the
 * credentials count. */
#pragma once
#include "link/link.h"
#include "wire/client.h"

/* Sets the user and the host to this process's, in the arena. */
NH_MUST_USE nh_status nh_origin_sign(nh_arena *arena, nh_job_origin *origin, nh_error *err);

/* Appends a table, or JSON, that is safe for a terminal. Only NH_SHOW_JOB has an id. */
NH_MUST_USE nh_status nh_control_show(const nh_link_options *options, nh_subject subject, nh_job_id id, bool as_json,
                                      nh_bytes *out, nh_error *err);
/* Succeeds once the job is cancelled, also if it was before. Fails with JOB_ENDED if it ends otherwise. */
NH_MUST_USE nh_status nh_control_cancel(const nh_link_options *options, nh_job_id id, nh_error *err);

/* Keeps a coordinator informed of a job that runs wholly in a warehouse. The job does not need the coordinator, so one
 * that does not answer is left out. Start as {0}. */
typedef struct {
    nh_arena arena;
    nh_job_origin origin;
    nh_client *coordinator; /* NULL if there is none to tell. */
    nh_bytes statements;    /* That it has not been told of, each ending in NUL. The owner appends to them. */
    int64_t last_told_ms;
} nh_pushed_job;

/* The origin is set first. */
void nh_pushed_job_begin(nh_pushed_job *self, const nh_link_options *options);
/* Call it while waiting. Fails, with CANCELLED, only if someone has cancelled the job. */
NH_MUST_USE nh_status nh_pushed_job_check(nh_pushed_job *self, nh_error *err);
/* Frees it, whether or not it has begun. It is done if there is no error. */
void nh_pushed_job_end(nh_pushed_job *self, uint64_t rows, const nh_error *error);
