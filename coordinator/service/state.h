/* state.h: what the files of the service share. Only the coordinator's thread touches it.
 * The scheduler's commands must not call it back, so they only take notes; the service then settles jobs and workers,
 * which acts on those notes. */
#pragma once
#include "base/map.h"
#include "coordinator/scheduler.h"
#include "coordinator/service/service.h"
#include "wire/codec.h"
#include "wire/server.h"
#include <pthread.h>
#include <sys/queue.h>

typedef struct nh_hosted_job {
    nh_job_id id;
    nh_connection_id submitter;
    uint64_t submitters_id;
    nh_arena arena;
    nh_planner planner;
    nh_job job;
    nh_slice proofs;         /* For workers. */
    bool scheduled;          /* Until the scheduler ends it. */
    bool failed;             /* With `error`. */
    bool disowned;           /* The submitter has no more use for it. */
    nh_written_parts *parts; /* Once it is ready to commit. */
    nh_error error;
    nh_slice detail;
    nh_progress progress;
    nh_request *next, *cancel; /* Requests that wait. */
    nh_parcel results;         /* One delivery ahead of the submitter. */
    nh_worker_id delivering;   /* Who was asked for more; zero if no one. */
    bool had_workers;
    int64_t stopping_ms, workerless_ms;
    LIST_ENTRY(nh_hosted_job) link;
} nh_hosted_job;

/* What a worker has been sent of a job. */
typedef struct nh_shipment {
    nh_job_id job;
    const nh_plan **plans;
    size_t plan_count, plan_capacity;
    LIST_ENTRY(nh_shipment) link;
} nh_shipment;

typedef struct nh_member {
    nh_worker_id id;
    nh_connection_id connection;
    nh_address address; /* Where it serves its peers, once it has announced that. */
    nh_request *poll;
    nh_packer commands; /* The next reply to a poll. */
    LIST_HEAD(, nh_shipment) shipments;
    int64_t silent_ms, polled_at_ms;
    bool failed; /* A command could not be sent or obeyed, with `error`. */
    nh_error error;
    nh_job_id culprit; /* The job of that command, if it is known. */
    bool is_stirred;   /* It may have failed, or have commands and a poll to take them. */
    LIST_ENTRY(nh_member) link, stirred_link;
} nh_member;

struct nh_coordinator {
    nh_commands commands; /* First, so that a command finds the rest. */
    nh_coordinator_options options;
    pthread_t thread;
    nh_server *server;
    nh_scheduler *scheduler;
    LIST_HEAD(, nh_hosted_job) jobs;
    LIST_HEAD(, nh_member) members, stirred;
    nh_map jobs_by_id, members_by_id;
    nh_arena maps;
    LIST_HEAD(, nh_relay) relays;
    LIST_HEAD(, nh_warehouse_job) warehouse_jobs;
    size_t member_count;
    int64_t next_commands_ms; /* None are sent before then. */
    nh_job_id last_job;
    nh_worker_id last_worker;
    nh_event greeting; /* A hello that waits for `awaited_members`. */
    size_t awaited_members;
};

/* Answers the request or keeps it, unless it fails. */
typedef nh_status nh_handler(nh_coordinator *self, const nh_event *event, nh_error *err);

/* directory.c */
nh_handler nh_on_announce, nh_on_locate;

/* jobs.c */
nh_handler nh_on_submit, nh_on_explain, nh_on_next, nh_on_commit, nh_on_cancel, nh_on_deliver;
void nh_end_job(nh_commands *commands, nh_job_id id, const nh_error *error, const nh_written_parts *parts);
nh_hosted_job *nh_jobs_find(nh_coordinator *self, nh_job_id id);
/* By the id that its submitter gave it; NULL if there is none. */
nh_hosted_job *nh_jobs_find_submitted(nh_coordinator *self, nh_connection_id submitter, uint64_t id);
void nh_jobs_disconnect(nh_coordinator *self, nh_connection_id connection);
void nh_jobs_age(nh_coordinator *self, int64_t elapsed_ms);
void nh_jobs_settle(nh_coordinator *self);
void nh_jobs_settle_one(nh_coordinator *self, nh_job_id id); /* Ignores one that it does not know. */
void nh_jobs_free(nh_coordinator *self);

/* relay.c */
nh_handler nh_on_errand, nh_on_serve;
void nh_relays_age(nh_coordinator *self, int64_t elapsed_ms); /* Before the jobs. */
void nh_relays_settle(nh_coordinator *self);
void nh_relays_free(nh_coordinator *self); /* Once the server is closed. */

/* control.c */
nh_handler nh_on_show, nh_on_stop, nh_on_note;
void nh_control_disconnect(nh_coordinator *self, nh_connection_id connection); /* Before the jobs. */
nh_receipt nh_control_receipt(nh_coordinator *self, nh_job_id id);
/* Gives the id of the run that it names, or zero. Fails if nhctl cancelled that. */
NH_MUST_USE nh_status nh_control_check_receipt(nh_coordinator *self, nh_receipt receipt, nh_job_id *out, nh_error *err);
void nh_control_free(nh_coordinator *self);

/* recording.c. The scheduler's commands may call these. */
/* Gives it its id. `replaced` is that of its last run, or zero. */
nh_job_id nh_record_submit(nh_coordinator *self, const nh_job *job, nh_job_id replaced);
void nh_record_stages(nh_coordinator *self, nh_job_id id);
/* Only the first end of a job counts. */
void nh_record_end(nh_coordinator *self, nh_job_id id, const nh_error *error);
void nh_record_tick(nh_coordinator *self);
void nh_record_join(nh_coordinator *self, nh_worker_id id, size_t slots, nh_worker_origin origin);
void nh_record_loss(nh_coordinator *self, nh_worker_id id, const char *fate);
void nh_record_start(nh_coordinator *self, nh_worker_id worker, const nh_task_spec *spec);
void nh_record_drop(nh_coordinator *self, nh_attempt_id attempt);
void nh_record_report(nh_coordinator *self, const nh_task_report *report);

/* members.c */
nh_handler nh_on_join, nh_on_poll, nh_on_heartbeat, nh_on_report, nh_on_leave;
void nh_start_task(nh_commands *commands, nh_worker_id worker, const nh_task_spec *spec);
void nh_drop_attempt(nh_commands *commands, nh_worker_id worker, nh_attempt_id attempt);
/* Reads the id with which a worker's request starts; the request counts as a sign of life. */
NH_MUST_USE nh_status nh_members_identify(nh_coordinator *self, const nh_event *event, nh_member **out, nh_error *err);
void nh_members_ask_delivery(nh_coordinator *self, nh_job_id job, const nh_segment *segment);
void nh_members_close_job(nh_coordinator *self, nh_job_id job);
void nh_members_disconnect(nh_coordinator *self, nh_connection_id connection);
void nh_members_age(nh_coordinator *self, int64_t elapsed_ms);
/* Gets rid of one that has failed, if there is one. */
bool nh_members_drop_failed(nh_coordinator *self);
void nh_members_send_commands(nh_coordinator *self);
void nh_members_free(nh_coordinator *self);
