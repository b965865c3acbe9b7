/* reports.h: what the coordinator tells its HTTP server. */
#pragma once
#include "coordinator/history/record.h"

typedef struct {
    enum { NH_REPORT_CLUSTER, NH_REPORT_JOB, NH_REPORT_METRICS } kind;
    nh_job_id job;
} nh_report_request;

/* The first two kinds are JSON for the page: the time, the workers, and either all the jobs or one, which may be null.
 */
void nh_report_put(nh_bytes *out, const nh_records *records, nh_report_request request);
/* In Prometheus's text format, version 0.0.4. */
void nh_report_put_metrics(nh_bytes *out, const nh_records *records);
