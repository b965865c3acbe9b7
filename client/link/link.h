/* link.h: a submitter's connection to a coordinator, wherever that runs. One thread uses a link at a time.
 * When a standing coordinator is lost, the link waits for it and submits its jobs again. */
#pragma once
#include "wire/job.h"

/* Called on the waiting thread, about every 50 ms. An error from it cancels the job and becomes the call's error. */
typedef struct {
    nh_status (*tick)(void *context, const nh_progress *progress, nh_error *err);
    void *context;
} nh_watcher;

typedef struct {
    const char *coordinator;       /* A URL, or NULL to host one in this process. */
    const char *credentials;       /* The folder with the cluster's, for a tls+tcp URL. */
    size_t workers;                /* With no URL: nh-worker processes to start; zero for one worker in this process. */
    size_t threads;                /* For each worker; zero for the cores, shared among them. */
    size_t memory;                 /* For each worker; zero for a share of RAM. */
    const char *worker_program;    /* The path of nh-worker. */
    const nh_user_code *user_code; /* The functions that a worker in this process can call. Borrowed. */
    nh_watcher watcher;            /* For waits that are no job's, so it gets no progress. */
} nh_link_options;

typedef struct nh_link nh_link;

NH_MUST_USE nh_status nh_link_open(const nh_link_options *options, nh_link **out, nh_error *err);
/* Cancels its jobs and stops all that it started, leaving no process or file. Accepts NULL. */
void nh_link_close(nh_link *link);
/* Whether a cancelled task that would not stop is still running in this process. While one is, the kernels that any
 * link's `user_code` gave, and their data, must stay loaded. */
bool nh_link_has_strays(void);

typedef struct nh_run nh_run;

/* The plans of its writes are borrowed until the run is over. */
NH_MUST_USE nh_status nh_link_submit(nh_link *link, const nh_job *job, nh_watcher watcher, nh_run **out, nh_error *err);
/* Waits for the next chunk of the result, in order; the caller owns a reference. NULL means that the job is done and
 * its output committed. Rows come only as fast as they are asked for, and none comes while a provisional type could
 * still widen. None comes twice: a job that runs again and does not repeat them fails with RESULT_CHANGED. */
NH_MUST_USE nh_status nh_run_next(nh_run *run, nh_chunk **out, nh_error *err);
/* For a reader that will keep all the rows, and has used none: if the job may have to run again, they are gathered
 * before any is given, so that it does not matter whether they come out alike. If so, this gives true, and the rows
 * begin anew. At most one chunk may have been taken. */
bool nh_run_hold(nh_run *run);
/* Whether an action failed with RESULT_CHANGED, and not too often. It should start over if no one has seen its rows. */
bool nh_may_start_over(const nh_error *err, size_t *count);
/* The totals so far. */
nh_progress nh_run_progress(const nh_run *run);
/* What a guest said of the failure of its function, or nothing. */
nh_slice nh_run_detail(const nh_run *run);
/* Cancels the job unless it is over, and returns once its staging files are gone. Accepts NULL. */
void nh_run_close(nh_run *run);

/* The stages that the job would run, as text. Runs and writes nothing. */
NH_MUST_USE nh_status nh_link_explain(nh_link *link, const nh_job *job, nh_bytes *out, nh_error *err);
