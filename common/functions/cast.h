/* cast.h: what the files that implement casts share, and casts that other functions make for their own use. */
#pragma once
#include "functions/kernel.h"

/* A binding for nh_run_unary. */
NH_MUST_USE nh_status nh_bind_cast(nh_arena *arena, const nh_function *cast, const nh_type *from, const nh_type *to,
                                   nh_binding *out, nh_error *err);

/* Between booleans and numbers. Sets the kernel, and clears NH_MAY_FAIL if every value fits. */
NH_MUST_USE nh_status nh_bind_number_cast(nh_arena *arena, nh_binding *binding, nh_error *err);
/* From a string to a type that is not nested; NULL if there is no such cast. */
nh_kernel nh_text_cast_kernel(nh_kind to);
/* From or to a date or timestamp, likewise. Clears NH_MAY_FAIL if every value fits. */
nh_kernel nh_time_cast_kernel(nh_binding *binding);
/* From or to an interval, likewise. */
nh_kernel nh_interval_cast_kernel(nh_binding *binding);

/* Gives the argument itself, under the type of the result. */
nh_status nh_relabel_kernel(nh_call *call, nh_vector *out, nh_error *err);
/* Gives null for every row. */
nh_status nh_null_kernel(nh_call *call, nh_vector *out, nh_error *err);
/* For a value too large for the result. These act as nh_fail_row. */
NH_MUST_USE nh_status nh_fail_cast_overflow(nh_call *call, nh_vector *out, size_t row, nh_error *err);
NH_MUST_USE nh_status nh_fail_cast_input(nh_call *call, nh_vector *out, size_t row, nh_error *err);
/* Stores the number unscaled / 10^scale in an integer or decimal result, or fails if it does not fit. */
NH_MUST_USE nh_status nh_put_cast_exact(nh_call *call, nh_vector *out, size_t row, nh_int128 unscaled, int scale,
                                        nh_error *err);
