/* control.c: serves nhctl's questions and cancels, and the submitters whose jobs run wholly in a warehouse. */
#include "coordinator/history/recorder.h"
#include "coordinator/history/tables.h"
#include "coordinator/history/text.h"
#include "coordinator/service/state.h"
#include <inttypes.h>

/* In a stored record, only this tells such a cancel from the loss of a submitter. */
#define BY_COMMAND " with nhctl cancel"

/* It has no stages. Its submitter runs it, over a connection that serves nothing else, and asks here as it waits. */
struct nh_warehouse_job {
    nh_job_id id;
    nh_connection_id submitter;
    bool cancelled; /* With `reason`. */
    nh_error reason;
    LIST_ENTRY(nh_warehouse_job) link;
};

static nh_status finish_request(const nh_coordinator *self, const nh_event *event, nh_error *err) {
    NH_TRY(nh_message_finish(event->message, err));
    return self->options.history ? NH_OK : nh_fail(err, "INVALID_REQUEST", "this coordinator keeps no history");
}

static nh_status find_record(const nh_records *records, nh_job_id id, const nh_job_record **out, nh_error *err) {
    *out = nh_records_find_job(records, id);
    return *out ? NH_OK : nh_fail(err, "JOB_NOT_FOUND", "there is no job %" PRIu64 "; nhctl jobs lists them", id);
}

static nh_status show(const nh_records *records, nh_subject subject, nh_job_id id, bool as_json, nh_bytes *out,
                      nh_error *err) {
    const nh_job_record *job;
    if (subject == NH_SHOW_WORKERS) {
        (as_json ? nh_json_put_workers : nh_put_worker_table)(out, records);
    } else if (subject == NH_SHOW_JOBS) {
        (as_json ? nh_json_put_jobs : nh_put_job_table)(out, records);
    } else {
        NH_TRY(find_record(records, id, &job, err));
        as_json ? nh_json_put_job(out, job) : nh_put_job_story(out, job, records->now_us);
    }
    return nh_bytes_check(out, err);
}

/* JSON's own escapes leave some controls as they are. */
static nh_status finish_json(nh_bytes *text, nh_error *err) {
    nh_bytes inert = {0};
    nh_put_inert(&inert, (nh_slice){text->data, text->size});
    nh_bytes_put(&inert, "\n");
    nh_bytes_free(text);
    *text = inert;
    return nh_bytes_check(text, err);
}

nh_status nh_on_show(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_unpacker *fields = &event->message->fields;
    nh_subject subject = (nh_subject)nh_unpack_below(fields, NH_SUBJECT_COUNT);
    nh_job_id id = nh_unpack_uint(fields);
    bool as_json = nh_unpack_bool(fields);
    NH_TRY(finish_request(self, event, err));
    nh_bytes text = {0};
    nh_status status = show(nh_history_lock(self->options.history), subject, id, as_json, &text, err);
    nh_history_unlock(self->options.history);
    if (status == NH_OK && as_json)
        status = finish_json(&text, err);
    if (status == NH_OK) {
        nh_packer reply = {0};
        nh_pack_slice(&reply, (nh_slice){text.data, text.size});
        nh_request_reply(event->request, &reply);
    }
    nh_bytes_free(&text);
    return status;
}

/* One whose output is staged is in its submitter's hands, and so is one in a warehouse. */
static void stop(nh_coordinator *self, nh_job_id id, const nh_error *reason) {
    struct nh_warehouse_job *pushed;
    LIST_FOREACH(pushed, &self->warehouse_jobs, link) {
        if (pushed->id == id) {
            pushed->cancelled = true;
            pushed->reason = *reason;
        }
    }
    nh_hosted_job *job = nh_jobs_find(self, id);
    if (!job || job->parts || job->failed)
        return;
    nh_record_end(self, id, reason);
    job->error = *reason;
    job->failed = !job->scheduled; /* Otherwise the submitter is told once the tasks have stopped. */
    nh_scheduler_cancel_job(self->scheduler, id, reason);
}

/* Fails unless it is running or cancelled. */
static nh_status check_stoppable(nh_history *history, nh_job_id id, bool *is_cancelled, nh_error *err) {
    const nh_job_record *job;
    nh_status status = find_record(nh_history_lock(history), id, &job, err);
    nh_run_state state = job ? job->state : NH_RUN_RUNNING;
    nh_history_unlock(history);
    *is_cancelled = state == NH_RUN_CANCELLED;
    if (state == NH_RUN_RUNNING || *is_cancelled)
        return status;
    return nh_fail(err, "JOB_ENDED", "job %" PRIu64 " has already ended: %s", id, nh_run_state_name(state));
}

nh_status nh_on_stop(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_job_id id = nh_unpack_uint(&event->message->fields);
    nh_job_origin asker = nh_unpack_origin(&event->message->fields);
    NH_TRY(finish_request(self, event, err));
    nh_error reason;
    nh_error_set(&reason, "CANCELLED", "%s@%s cancelled job %" PRIu64 BY_COMMAND, asker.user, asker.host, id);
    stop(self, id, &reason);
    bool is_cancelled;
    NH_TRY(check_stoppable(self->options.history, id, &is_cancelled, err));
    nh_packer reply = {0};
    nh_pack_bool(&reply, is_cancelled);
    nh_request_reply(event->request, &reply);
    return NH_OK;
}

nh_receipt nh_control_receipt(nh_coordinator *self, nh_job_id id) {
    if (!self->options.history)
        return (nh_receipt){0};
    const nh_job_record *job = nh_records_find_job(nh_history_lock(self->options.history), id);
    nh_receipt receipt = job ? (nh_receipt){id, (uint64_t)job->started_us} : (nh_receipt){0};
    nh_history_unlock(self->options.history);
    return receipt;
}

nh_status nh_control_check_receipt(nh_coordinator *self, nh_receipt receipt, nh_job_id *out, nh_error *err) {
    *out = 0;
    if (!self->options.history)
        return NH_OK;
    nh_status status = NH_OK;
    const nh_job_record *job = nh_records_find_job(nh_history_lock(self->options.history), receipt.id);
    if (job && (uint64_t)job->started_us == receipt.started_us) {
        *out = receipt.id;
        if (job->state == NH_RUN_CANCELLED && strstr(job->error_message, BY_COMMAND))
            status = nh_fail(err, "CANCELLED", "%s", job->error_message);
    }
    nh_history_unlock(self->options.history);
    return status;
}

static struct nh_warehouse_job *find_warehouse_job(nh_coordinator *self, nh_connection_id connection) {
    struct nh_warehouse_job *job;
    LIST_FOREACH(job, &self->warehouse_jobs, link) {
        if (job->submitter == connection)
            break;
    }
    return job;
}

static nh_status add_warehouse_job(nh_coordinator *self, const nh_event *event, const nh_job_origin *origin,
                                   struct nh_warehouse_job **out, nh_error *err) {
    NH_TRY(nh_check_allocated(*out = nh_allocate(NULL, sizeof **out), err));
    nh_job_id id = nh_history_begin_job(self->options.history, origin);
    **out = (struct nh_warehouse_job){.id = id, .submitter = event->connection};
    LIST_INSERT_HEAD(&self->warehouse_jobs, *out, link);
    nh_history_log(self->options.history, id, NH_LOG_INFO, "its submitter runs it in the warehouse");
    return NH_OK;
}

nh_status nh_on_note(nh_coordinator *self, const nh_event *event, nh_error *err) {
    nh_unpacker *fields = &event->message->fields;
    nh_job_origin origin = nh_unpack_origin(fields);
    size_t count;
    const char **statements = nh_unpack_array(fields, sizeof *statements, &count);
    for (size_t i = 0; i < count; i++)
        statements[i] = nh_unpack_text(fields);
    uint64_t rows = nh_unpack_below(fields, INT64_MAX);
    nh_job_state state = (nh_job_state)nh_unpack_below(fields, NH_JOB_STATE_COUNT);
    nh_error error;
    if (state == NH_JOB_FAILED)
        nh_unpack_error(fields, &error);
    NH_TRY(finish_request(self, event, err));

    struct nh_warehouse_job *job = find_warehouse_job(self, event->connection);
    NH_TRY(job ? NH_OK : add_warehouse_job(self, event, &origin, &job, err));
    for (size_t i = 0; i < count; i++)
        nh_history_add_statement(self->options.history, job->id, statements[i]);
    nh_history_set_rows(self->options.history, job->id, rows);
    if (state != NH_JOB_RUNNING)
        nh_history_end_job(self->options.history, job->id, state == NH_JOB_FAILED ? &error : NULL);
    if (state == NH_JOB_RUNNING && job->cancelled)
        nh_request_fail(event->request, &job->reason);
    else
        nh_request_reply(event->request, NULL);
    return NH_OK;
}

void nh_control_disconnect(nh_coordinator *self, nh_connection_id connection) {
    static const nh_error doubt = {"CONNECTION_FAILED", "the submitter left without saying whether it committed"};
    const nh_hosted_job *staged;
    LIST_FOREACH(staged, &self->jobs, link) {
        if (staged->submitter == connection && staged->parts)
            nh_record_end(self, staged->id, &doubt);
    }
    struct nh_warehouse_job *job = find_warehouse_job(self, connection);
    if (!job)
        return;
    nh_history_end_job(self->options.history, job->id, &doubt);
    LIST_REMOVE(job, link);
    nh_free(job);
}

void nh_control_free(nh_coordinator *self) {
    for (struct nh_warehouse_job *job = LIST_FIRST(&self->warehouse_jobs), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        nh_free(job);
    }
}
