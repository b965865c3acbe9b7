/* kept.h: the rows that a session computes ahead of an action and holds itself: those of caches, and the levels of a
 * recursion. */
#pragma once
#include "query/binder.h"
#include "session/runner.h"

typedef struct nh_keeper nh_keeper;

/* It lives in the planner's arena, and borrows all it is given. Caches together hold at most `most_bytes`. */
NH_MUST_USE nh_status nh_keeper_new(nh_planner *planner, nh_runner *runner, const nh_settings *settings,
                                    size_t most_bytes, nh_keeper **out, nh_error *err);
/* As nh_runner_start and nh_runner_explain, for a plan as the binder gives it. Explaining computes nothing. */
NH_MUST_USE nh_status nh_keeper_start(nh_keeper *keeper, const nh_plan *root, nh_result **out, nh_error *err);
NH_MUST_USE nh_status nh_keeper_explain(nh_keeper *keeper, const nh_plan *root, nh_bytes *out, nh_error *err);
/* As the binder's host does it. */
NH_MUST_USE nh_status nh_keeper_collect(nh_keeper *keeper, const nh_plan *root, uint64_t most_rows, nh_chunk_list *rows,
                                        nh_error *err);

/* Frees the rows of a cache, or with NULL of all. With `for_good`, it is not filled again. */
void nh_keeper_release(nh_keeper *keeper, const nh_relation *cache, bool for_good);
