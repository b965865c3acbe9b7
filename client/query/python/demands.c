/* demands.c: calls that hold only for some types, which the reader of a function cannot know.
 *
 *   only_TYPE(x)     x, as the receiver of an unbound method or the operand of a format
 *   present(x)       x, which raises if it is None
 *   sole_operand(x)  the x of "%s" % x, which would be its items if it were a tuple
 *   iadd, imul       += and *=, which would change a list in place, for all who hold it
 *   flatten(x)       the items of a list of lists, for nested loops */
#include "query/python/lower.h"

static const nh_expr *unchanged(NH_UNUSED nh_py *py, const nh_py_call *call) { return call->args[0]; }

static const nh_expr *in_place(nh_py *py, const nh_py_call *call) {
    if (nh_py_is(call->args[0], NH_PY_LIST))
        return nh_py_refuse(py, "it changes a list in place");
    return NH_PY(py, call->name + 1, call->args[0], call->args[1]);
}

static const nh_py_rule rules[] = {
    {"only_str", "str", .lower = unchanged},
    {"only_bytes", "bytes", .lower = unchanged},
    {"only_list", "list", .lower = unchanged},
    {"only_tuple", "tuple|vartuple|row", .lower = unchanged},
    {"only_int", "index", .lower = unchanged},
    {"only_number", "bool|int|float", .lower = unchanged},
    {"present", "some", .lower = unchanged},
    {"sole_operand", "none|bool|int|float|str|bytes|list|decimal|date|datetime", .lower = unchanged},
    {"iadd imul", "any any", .lower = in_place},
    {"flatten", "list", .function = "flatten"},
};
NH_PY_RULES(nh_py_demand_rules, rules);
