/* operate.h: `nhctl jobs`, `workers`, `logs` and `cancel`. */
#pragma once
#include "nhctl/command.h"

NH_MUST_USE nh_status nh_run_operation(const nh_command *command, nh_error *err);
