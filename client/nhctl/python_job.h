/* python_job.h: runs a .py job, by becoming its interpreter. nohassle/__main__.py takes over from there. */
#pragma once
#include "nhctl/command.h"

/* Returns only on failure. */
NH_MUST_USE nh_status nh_run_python_job(const nh_command *command, nh_error *err);
