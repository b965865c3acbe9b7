/* steps.c: what a pipeline asks of a function's value. */
#include "query/python/lower.h"

static const nh_expr *itself(NH_UNUSED nh_py *py, const nh_py_call *call) { return call->args[0]; }

static const nh_py_rule rules[] = {
    {"value", "any", .lower = itself},
};
NH_PY_RULES(nh_py_step_rules, rules);
