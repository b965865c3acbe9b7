/* guest_calls.h: a task's side of functions/guest.h. */
#pragma once
#include "worker/pipeline.h"

/* Sends a request, with the batch as its rows unless that is NULL, and puts the answer in its place. A failure of the
 * function is an error. The caller frees the message either way. */
NH_MUST_USE nh_status nh_ask_guest(nh_task *task, const char *function_name, nh_guest_message *message,
                                   const nh_batch *batch, nh_error *err);
/* Fails unless the rows of an answer have the types of these columns. */
NH_MUST_USE nh_status nh_check_guest_rows(const char *function_name, const nh_guest_message *answer, nh_columns wanted,
                                          nh_error *err);
/* Serves as the `bind` of a task's `code`: a guest's functions are bound here, and others by the host. */
NH_MUST_USE nh_status nh_bind_in_task(const nh_user_code *code, const nh_user_function *function, nh_arena *arena,
                                      nh_binding *binding, nh_error *err);
