/* formatting.h: the kernels that formatting.c lists but that have files of their own. */
#pragma once
#include "functions/function.h"

nh_status nh_format_string_kernel(nh_call *call, nh_vector *out, nh_error *err);
