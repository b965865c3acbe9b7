/* inner_call.h: lets a function use another of the catalog as one of its steps. */
#pragma once
#include "functions/function.h"

/* Binds and readies a call for the task of `outer`. The types are exactly those that the function wants, and an
 * argument that has its values already, as a constant, counts as a literal. */
NH_MUST_USE nh_status nh_inner_call_open(const nh_call *outer, nh_arena *arena, const char *name, const nh_vector *args,
                                         size_t count, nh_call *out, nh_error *err);
/* The first argument is flat and gives the rows, which may be none, and the nulls. The others are flat or constant, and
 * null only there. The result is flat. */
NH_MUST_USE nh_status nh_inner_call_run(nh_call *inner, nh_arena *scratch, const nh_vector *args, nh_vector *out,
                                        nh_error *err);
