/* tables.h: the records as nhctl shows them to people. Nothing that these append can drive a terminal. */
#pragma once
#include "coordinator/history/record.h"

void nh_put_worker_table(nh_bytes *out, const nh_records *records);
void nh_put_job_table(nh_bytes *out, const nh_records *records);
/* Its summary, stages, SQL and log. */
void nh_put_job_story(nh_bytes *out, const nh_job_record *job, int64_t now_us);
