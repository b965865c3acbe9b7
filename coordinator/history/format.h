/* format.h: a job's record as it is stored: a flat run of msgpack values, of which the first is the format's number,
 * and then their XXH64, big end first. Every later release reads format 1; tests/e2e/history holds a sample. */
#pragma once
#include "coordinator/history/record.h"
#include "data/pack.h"

/* `now_us` is the last that is known of a job that is running. */
void nh_pack_job_record(nh_packer *packer, const nh_job_record *job, int64_t now_us);
/* Fails with CORRUPT_DATA, or with VERSION_MISMATCH for a later format. */
NH_MUST_USE nh_status nh_unpack_job_record(nh_slice bytes, nh_arena *arena, nh_job_record *out, int64_t *saved_us,
                                           nh_error *err);
