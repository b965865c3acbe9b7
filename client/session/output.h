/* output.h: from what a user asks of a write to files, to the plan that does it. Two options are settled here:
 * `partitionBy`, which lists columns with commas between them, in backquotes if need be; and `partitionOverwriteMode`.
 */
#pragma once
#include "session/engine.h"

typedef struct {
    size_t *items; /* Their positions among the columns. */
    size_t count;
    bool *is_key; /* For each column. */
} nh_output_keys;
/* `list` is the value of `partitionBy`, or NULL. */
NH_MUST_USE nh_status nh_find_output_keys(nh_arena *arena, nh_columns columns, const char *list, nh_output_keys *out,
                                          nh_error *err);

/* Puts a write on top of *root, after the steps that bring the rows of each folder together. Rows for standard
 * output need none. */
NH_MUST_USE nh_status nh_plan_output(nh_planner *planner, nh_write output, const nh_plan **root, nh_error *err);

/* Runs or explains an action that has an output. Its option `mode` is as for nh_choose_save_mode. */
NH_MUST_USE nh_status nh_save_files(nh_engine *engine, nh_action action, bool only_explains, nh_error *err);
