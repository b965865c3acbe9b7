/* codec.h: the packed form of job.h's values. What is unpacked lives in the unpacker's arena and depends on nothing
 * in the message. Those that return no status leave a failure in the packer or unpacker. */
#pragma once
#include "data/pack.h"
#include "wire/job.h"

void nh_pack_error(nh_packer *packer, const nh_error *error);
void nh_unpack_error(nh_unpacker *unpacker, nh_error *out);

void nh_pack_segment(nh_packer *packer, const nh_segment *segment);
nh_segment nh_unpack_segment(nh_unpacker *unpacker);

void nh_pack_progress(nh_packer *packer, const nh_progress *progress);
nh_progress nh_unpack_progress(nh_unpacker *unpacker);

void nh_pack_report(nh_packer *packer, const nh_task_report *report);
void nh_unpack_report(nh_unpacker *unpacker, nh_task_report *out);

/* Bytes that may be absent (NULL data), which differs from empty. */
void nh_pack_optional_bytes(nh_packer *packer, nh_slice bytes);
nh_slice nh_unpack_optional_bytes(nh_unpacker *unpacker);

/* Unpacked values are wiped when the arena is freed. */
void nh_pack_logins(nh_packer *packer, nh_logins logins);
nh_logins nh_unpack_logins(nh_unpacker *unpacker);

void nh_pack_origin(nh_packer *packer, const nh_job_origin *origin);
nh_job_origin nh_unpack_origin(nh_unpacker *unpacker);

/* That of this process. It comes last in its message, which may also end without it. */
void nh_pack_worker_origin(nh_packer *packer, size_t memory);
nh_worker_origin nh_unpack_worker_origin(nh_unpacker *unpacker);

void nh_pack_capacities(nh_packer *packer, nh_capacities capacities);
nh_capacities nh_unpack_capacities(nh_unpacker *unpacker);

NH_MUST_USE nh_status nh_pack_job(nh_packer *packer, const nh_job *job, nh_error *err);
/* The planner's arena must be the unpacker's. */
NH_MUST_USE nh_status nh_unpack_job(nh_unpacker *unpacker, nh_planner *planner, nh_job *out, nh_error *err);

/* The submitter's staging folders: one for each root, which is NULL unless that is a write. */
void nh_pack_staging(nh_packer *packer, const char *const *folders, size_t root_count);
const char *const *nh_unpack_staging(nh_unpacker *unpacker, const nh_job *job);

void nh_pack_parts(nh_packer *packer, const nh_written_parts *parts, size_t root_count);
const nh_written_parts *nh_unpack_parts(nh_unpacker *unpacker, size_t *root_count);

/* All but the plan, which the tasks of a stage share. */
void nh_pack_task(nh_packer *packer, const nh_task_spec *spec);
NH_MUST_USE nh_status nh_unpack_task(nh_unpacker *unpacker, nh_task_spec *out, nh_error *err);
/* Fails with CORRUPT_DATA if a task, given its plan, names a file, chunk, row or input that is not there. */
NH_MUST_USE nh_status nh_task_check(const nh_task_spec *spec, nh_error *err);
