/* push_limit.c: Limit(Project(x)) becomes Project(Limit(x)), since a project gives a row for each row. What is
 * volatile may depend on where its row stands, so it stays. */
#include "optimizer/rule.h"

nh_status nh_push_limit(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *limit = *node;
    const nh_plan *project = limit->kind == NH_PLAN_LIMIT ? nh_own_input(optimizer, limit, NH_PLAN_PROJECT) : NULL;
    /* What follows a limit runs in one task, which is a poor place for work on many rows. */
    if (!project || limit->limit.count > NH_FEW_ROWS || nh_is_volatile(project))
        return NH_OK;
    return nh_sink_beneath(optimizer, *limit, project, node, err);
}
