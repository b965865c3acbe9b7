/* record.c: see record.h. */
#include "coordinator/history/record.h"

const char *nh_run_state_name(nh_run_state state) {
    static const char *const names[NH_RUN_STATE_COUNT] = {"running", "done", "failed", "cancelled", "interrupted"};
    return names[state];
}

const char *nh_attempt_state_name(nh_attempt_state state) {
    static const char *const names[NH_ATTEMPT_STATE_COUNT] = {"running", "done", "failed", "lost", "stopped"};
    return names[state];
}

const char *nh_log_level_name(nh_log_level level) {
    static const char *const names[NH_LOG_LEVEL_COUNT] = {"info", "warning", "error", "output"};
    return names[level];
}

/* Those that are asked for are mostly the newest. */
const nh_job_record *nh_records_find_job(const nh_records *records, nh_job_id id) {
    size_t count = records->job_count;
    while (count > 0 && records->jobs[count - 1]->id > id)
        count--;
    return count > 0 && records->jobs[count - 1]->id == id ? records->jobs[count - 1] : NULL;
}
