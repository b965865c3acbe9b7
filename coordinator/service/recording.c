/* recording.c: passes the service's events on to its history, if it has one. */
#include "coordinator/history/recorder.h"
#include "coordinator/service/state.h"
#include <inttypes.h>
#include <stdio.h>

nh_job_id nh_record_submit(nh_coordinator *self, const nh_job *job, nh_job_id replaced) {
    if (!self->options.history)
        return ++self->last_job;
    nh_job_id id = nh_history_begin_job(self->options.history, &job->origin);
    if (replaced) {
        char line[64];
        snprintf(line, sizeof line, "it runs job %" PRIu64 " again", replaced);
        nh_history_log(self->options.history, id, NH_LOG_INFO, line);
    }
    return id;
}

void nh_record_stages(nh_coordinator *self, nh_job_id id) {
    if (self->options.history)
        nh_history_look(self->options.history, id, self->scheduler);
}

void nh_record_end(nh_coordinator *self, nh_job_id id, const nh_error *error) {
    nh_record_stages(self, id);
    if (self->options.history)
        nh_history_end_job(self->options.history, id, error);
}

void nh_record_tick(nh_coordinator *self) {
    const nh_hosted_job *job;
    LIST_FOREACH(job, &self->jobs, link) { nh_record_stages(self, job->id); }
    if (self->options.history)
        nh_history_tick(self->options.history);
}

void nh_record_join(nh_coordinator *self, nh_worker_id id, size_t slots, nh_worker_origin origin) {
    nh_worker_record worker = {id, origin.host, origin.pid, slots, .memory_bytes = origin.memory};
    if (self->options.history)
        nh_history_add_worker(self->options.history, &worker);
}

void nh_record_loss(nh_coordinator *self, nh_worker_id id, const char *fate) {
    if (self->options.history)
        nh_history_lose_worker(self->options.history, id, fate);
}

void nh_record_start(nh_coordinator *self, nh_worker_id worker, const nh_task_spec *spec) {
    if (self->options.history)
        nh_history_start_attempt(self->options.history, worker, spec, self->scheduler);
}

void nh_record_drop(nh_coordinator *self, nh_attempt_id attempt) {
    if (self->options.history)
        nh_history_drop_attempt(self->options.history, attempt);
}

void nh_record_report(nh_coordinator *self, const nh_task_report *report) {
    if (self->options.history)
        nh_history_end_attempt(self->options.history, report);
}
