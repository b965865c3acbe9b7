/* user_code.h: loads the shared object that holds a job's C functions. Any thread may open or close one, and several
 * may be open at once with equal function names. */
#pragma once
#include "functions/user.h"

/* Copies the bytes. Runs the object's constructors, but not its main. */
NH_MUST_USE nh_status nh_user_library_open(nh_slice shared_object, nh_user_code **out, nh_error *err);
/* No task may still be using it. Accepts NULL. */
void nh_user_library_close(nh_user_code *code);
