/* native.h: a job's compiled C functions as kernels and aggregators.
 *
 * In a plan, a filter is a boolean call; a map or flat map gives a list of structs, for a generator to unfold; and a
 * reducer is an aggregate that gives a struct, or the bare value if it has just one and that cannot be null. */
#pragma once
#include "functions/native_abi.h"
#include "functions/user.h"

const nh_type *nh_native_field_type(const nh_native_field *field);
/* What a plan holds in place of the function. Fails if it was compiled against another version of the ABI. */
NH_MUST_USE nh_status nh_native_declare(const nh_native *native, nh_user_function *out, nh_error *err);
/* Serves nh_user_code.bind. Fails unless `native` has the types of the plan's function; it must outlive the binding. */
NH_MUST_USE nh_status nh_native_bind(const nh_native *native, const nh_user_function *function, nh_binding *binding,
                                     nh_error *err);

enum { NH_NATIVE_TRACE_BYTES = 128 };
/* For a process that runs one function at a time. From now on `name` says which is running, or is empty. */
void nh_native_trace(char name[NH_NATIVE_TRACE_BYTES]);
