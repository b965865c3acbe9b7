/* compact.h: a dataframe gives a projection for each withColumn, and each lists every column, so such a plan grows
 * with the square of the program. This merges long runs of projections in one pass, before the plan travels. */
#pragma once
#include "plan/plan.h"

/* Replaces *root with a plan of the same columns and rows. Shared nodes stay shared. */
NH_MUST_USE nh_status nh_plan_compact(nh_planner *planner, const nh_plan **root, nh_error *err);
