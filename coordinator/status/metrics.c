/* metrics.c: the records for Prometheus. No label comes from a job or a worker, so the series are always the same. */
#include "coordinator/status/reports.h"
#include <inttypes.h>

/* As is the custom, a name that ends in _total is a counter's. */
static void describe(nh_bytes *out, const char *name, const char *help) {
    nh_bytes_printf(out, "# HELP nohassle_%s %s\n# TYPE nohassle_%s %s\n", name, help, name,
                    strstr(name, "_total") ? "counter" : "gauge");
}

static void put_count(nh_bytes *out, const char *name, const char *help, uint64_t count) {
    describe(out, name, help);
    nh_bytes_printf(out, "nohassle_%s %" PRIu64 "\n", name, count);
}

static void put_seconds(nh_bytes *out, const char *name, const char *help, uint64_t us) {
    describe(out, name, help);
    nh_bytes_printf(out, "nohassle_%s %" PRIu64 ".%06" PRIu64 "\n", name, us / 1000000, us % 1000000);
}

static void put_outcome(nh_bytes *out, const char *name, const char *state, uint64_t count) {
    nh_bytes_printf(out, "nohassle_%s{state=\"%s\"} %" PRIu64 "\n", name, state, count);
}

static void put_workers(nh_bytes *out, const nh_records *records) {
    uint64_t alive = 0, slots = 0, running = 0, memory_bytes = 0;
    for (size_t i = 0; i < records->worker_count; i++) {
        const nh_worker_record *worker = &records->workers[i];
        if (worker->lost_us)
            continue;
        alive++;
        slots += worker->slots;
        running += worker->running;
        memory_bytes += worker->memory_bytes;
    }
    put_count(out, "workers", "Workers that are alive.", alive);
    put_count(out, "worker_slots", "Tasks that the workers can run at once.", slots);
    put_count(out, "worker_memory_bytes", "Memory that the workers may use.", memory_bytes);
    put_count(out, "workers_joined_total", "Times that a worker has joined.", records->totals.workers_joined);
    put_count(out, "workers_lost_total", "Times that a worker has left or been lost.", records->totals.workers_lost);
    put_count(out, "tasks_running", "Attempts at tasks that hold a slot.", running);
}

static void put_jobs(nh_bytes *out, const nh_records *records) {
    uint64_t running = 0, oldest_us = 0;
    for (size_t i = 0; i < records->job_count; i++) {
        const nh_job_record *job = records->jobs[i];
        if (job->state != NH_RUN_RUNNING)
            continue;
        running++;
        oldest_us = nh_max(oldest_us, nh_elapsed_us(job->started_us, 0, records->now_us));
    }
    put_count(out, "jobs_running", "Jobs that have not ended.", running);
    put_seconds(out, "oldest_job_age_seconds", "How long the oldest running job has run.", oldest_us);
    put_count(out, "jobs_submitted_total", "Jobs that were submitted.", records->totals.jobs_submitted);
    describe(out, "jobs_ended_total", "Jobs that have ended, by outcome.");
    for (nh_run_state state = NH_RUN_DONE; state < NH_RUN_STATE_COUNT; state++)
        put_outcome(out, "jobs_ended_total", nh_run_state_name(state), records->totals.jobs_ended[state]);
}

static void put_tasks(nh_bytes *out, const nh_totals *totals) {
    put_count(out, "tasks_started_total", "Attempts at tasks that were started.", totals->attempts_started);
    describe(out, "tasks_ended_total", "Attempts at tasks that have ended, by outcome.");
    for (nh_attempt_state state = NH_ATTEMPT_DONE; state < NH_ATTEMPT_STATE_COUNT; state++)
        put_outcome(out, "tasks_ended_total", nh_attempt_state_name(state), totals->attempts_ended[state]);
    put_seconds(out, "task_seconds_total", "Time that attempts held a slot.", totals->work.task_us);
    put_count(out, "task_input_bytes_total", "Bytes that tasks have read.", totals->work.input_bytes);
    put_count(out, "task_output_rows_total", "Rows that tasks have given.", totals->work.output_rows);
    put_count(out, "task_output_bytes_total", "Bytes that tasks have given.", totals->work.output_bytes);
    put_count(out, "task_spilled_bytes_total", "Bytes that tasks have spilled to disk.", totals->work.spilled_bytes);
}

void nh_report_put_metrics(nh_bytes *out, const nh_records *records) {
    describe(out, "build_info", "The coordinator's version.");
    nh_bytes_put(out, "nohassle_build_info{version=\"" NH_VERSION "\"} 1\n");
    put_seconds(out, "start_time_seconds", "When the coordinator started, since 1970.",
                (uint64_t)records->totals.started_us);
    put_count(out, "history_failed_saves_total", "Times that the state folder could not be written.",
              records->totals.failed_saves);
    put_workers(out, records);
    put_jobs(out, records);
    put_tasks(out, &records->totals);
}
