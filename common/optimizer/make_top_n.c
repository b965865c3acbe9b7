/* make_top_n.c: a sort under a limit needs to keep only the rows that the limit looks at. */
#include "optimizer/rule.h"

nh_status nh_make_top_n(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *limit = *node;
    const nh_plan *sort = limit->kind == NH_PLAN_LIMIT ? nh_own_input(optimizer, limit, NH_PLAN_SORT) : NULL;
    /* A top-N ends in one task; for many rows, a whole sort on all workers is quicker. */
    if (!sort || nh_limit_end(limit->limit) > NH_FEW_ROWS)
        return NH_OK;
    nh_plan draft = *sort;
    draft.sort.limit = nh_min(sort->sort.limit, nh_limit_end(limit->limit));
    NH_TRY(nh_plan_make(optimizer->planner, &draft, &sort, err));
    if (limit->limit.offset > 0)
        return nh_plan_with_inputs(optimizer->planner, limit, &sort, node, err);
    *node = sort;
    return NH_OK;
}
