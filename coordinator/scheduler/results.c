/* results.c: offers the submitter the output of the result stage, in task order. The position of delivery outlives
 * the output, so if that is lost half-way, delivery resumes where it stopped once the task has run again. */
#include "coordinator/scheduler/state.h"

static bool may_deliver(const nh_job_run *job) {
    return job->results && !job->ending && !job->results_held_back && job->result_task < job->results->verified_count;
}

static size_t chunk_count(const nh_job_run *job) {
    return job->results->sent[job->result_task].partitions[0].chunk_count;
}

void nh_results_retire(nh_job_run *job) {
    while (may_deliver(job) && job->result_chunk >= chunk_count(job)) {
        nh_task_release(job->results, job->result_task++, NH_FINISHED);
        job->result_chunk = 0;
    }
}

bool nh_results_next(const nh_job_run *job, nh_segment *out) {
    if (!may_deliver(job) || job->results->tasks[job->result_task].state != NH_HELD)
        return false;
    const nh_sent *sent = &job->results->sent[job->result_task];
    *out = (nh_segment){sent->worker, sent->attempt, 0, job->result_chunk, chunk_count(job) - job->result_chunk};
    return true;
}
