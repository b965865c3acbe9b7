/* reports.c: see reports.h. */
#include "coordinator/status/reports.h"
#include <inttypes.h>

static void put_job(nh_bytes *out, const nh_job_record *job) {
    if (job)
        nh_json_put_job(out, job);
    else
        nh_bytes_put(out, "null");
}

void nh_report_put(nh_bytes *out, const nh_records *records, nh_report_request request) {
    if (request.kind == NH_REPORT_METRICS) {
        nh_report_put_metrics(out, records);
        return;
    }
    nh_bytes_printf(out,
                    "{\"version\":\"" NH_VERSION "\",\"now_ms\":%" PRId64 ",\"started_ms\":%" PRId64 ",\"workers\":",
                    records->now_us / 1000, records->totals.started_us / 1000);
    nh_json_put_workers(out, records);
    if (request.kind == NH_REPORT_JOB) {
        nh_bytes_put(out, ",\"job\":");
        put_job(out, nh_records_find_job(records, request.job));
    } else {
        nh_bytes_put(out, ",\"jobs\":");
        nh_json_put_jobs(out, records);
    }
    nh_bytes_put(out, "}");
}
