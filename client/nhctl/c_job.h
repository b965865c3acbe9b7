/* c_job.h: runs a .c or .so job: its main is called in this process, and finds the API among nhctl's own symbols. */
#pragma once
#include "nhctl/command.h"

/* Exits the process with the job's outcome. Returns only if the job could not be started. */
NH_MUST_USE nh_status nh_run_c_job(const nh_command *command, nh_error *err);
