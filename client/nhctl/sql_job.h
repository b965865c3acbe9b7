/* sql_job.h: runs a query or a .sql file. */
#pragma once
#include "nhctl/command.h"

/* Parses every statement, then runs each in turn and stops at the first that fails. */
NH_MUST_USE nh_status nh_run_sql_job(const nh_command *command, nh_error *err);
