/* never_null.h: which columns a schema can call not nullable. Only front ends ask: the engine lets every column hold
 * nulls. */
#pragma once
#include "plan/plan.h"

/* *out gets a flag for each column, set where it is certain and Spark says so too. */
NH_MUST_USE nh_status nh_find_never_null(nh_arena *arena, const nh_plan *plan, const bool **out, nh_error *err);
