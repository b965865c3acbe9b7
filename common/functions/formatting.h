/* formatting.h: the kernels and bind rules that formatting.c lists but that have files of their own. */
#pragma once
#include "functions/function.h"

nh_status nh_format_string_kernel(nh_call *call, nh_vector *out, nh_error *err);
NH_MUST_USE nh_status nh_bind_to_number(nh_arena *arena, nh_binding *binding, nh_error *err);
NH_MUST_USE nh_status nh_bind_to_char(nh_arena *arena, nh_binding *binding, nh_error *err);
