/* optimizer.h: rewrites plans into cheaper ones with the same rows. README.md says when each rewrite is valid. */
#pragma once
#include "plan/plan.h"

/* Replaces each root. Roots keep their columns, and what several of them share stays shared. */
NH_MUST_USE nh_status nh_optimize(nh_planner *planner, const nh_settings *settings, const nh_plan **roots,
                                  size_t root_count, nh_error *err);

typedef enum {
    NH_ORDER_JOINS, /* By the sizes of files and tables. */
    NH_KEEP_JOIN_ORDER,
    NH_FOR_ANY_TIME, /* That, and nothing is folded that depends on the time. So only the plan decides the result. */
    NH_ONLY_PRUNE,
} nh_simplifying;
/* For a plan that may become SQL: as nh_optimize, but distinct aggregates and the conditions of joins stay whole. */
NH_MUST_USE nh_status nh_simplify(nh_planner *planner, const nh_settings *settings, nh_simplifying how,
                                  const nh_plan **root, nh_error *err);

/* How many leading rows of its input a limit looks at. */
static inline uint64_t nh_limit_end(nh_limit limit) {
    return limit.count > NH_NO_LIMIT - limit.offset ? NH_NO_LIMIT : limit.offset + limit.count;
}
/* Only what workers cannot do without, all of which nh_optimize does too: no aggregate is distinct, and joins have
 * their keys. */
NH_MUST_USE nh_status nh_make_runnable(nh_planner *planner, const nh_plan **roots, size_t root_count, nh_error *err);
