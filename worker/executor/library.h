/* library.h: the shared object that holds a job's C functions. It lives in a nameless file, so nothing is left on any
 * disk, and all the job's executors share its pages. */
#pragma once
#include "functions/user.h"

/* In the worker. The caller closes *fd. */
NH_MUST_USE nh_status nh_library_hold(nh_slice shared_object, int *fd, nh_error *err);
/* In an executor, once. Runs the object's constructors, but not its main; its destructors run at exit. */
NH_MUST_USE nh_status nh_library_load(int fd, const nh_user_code **out, nh_error *err);
