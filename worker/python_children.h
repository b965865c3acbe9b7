/* python_children.h: the Python processes that run one job's functions on a worker. One whose task fails or is
 * cancelled is killed. */
#pragma once
#include "functions/user.h"

bool nh_is_python_library(nh_slice library);
/* Borrows the library. Starts nothing. */
NH_MUST_USE nh_status nh_python_children_new(nh_slice library, nh_user_code **out, nh_error *err);
/* Kills them. No task may still be using one. Accepts NULL. */
void nh_python_children_free(nh_user_code *code);
