/* refresh.h: a frame keeps the columns that its table had, or was declared with, when it was made. SQL that was written
 * for other types could give other rows, so each job first looks at the table again. */
#pragma once
#include "base/map.h"
#include "plan/plan.h"

/* Makes *node, an NH_PLAN_TABLE, read its table as that is now, with its present size. Fails if one of its columns has
 * gone or has another type. `fresh` remembers the tables of one plan; it starts as {0}, in the planner's arena. */
NH_MUST_USE nh_status nh_refresh_table(nh_planner *planner, nh_map *fresh, const nh_plan **node, nh_error *err);
/* The same for every table under *root. */
NH_MUST_USE nh_status nh_refresh_tables(nh_planner *planner, const nh_plan **root, nh_error *err);
