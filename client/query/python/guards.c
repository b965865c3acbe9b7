/* guards.c: puts in the checks that make compiled code raise where Python does, or where it would differ. */
#include "functions/python/guards.h"
#include "query/python/lower.h"

const nh_expr *nh_py_present(nh_py *py, const nh_expr *value) {
    return value && nh_py_nones(py, value) & NH_PY_IS_NONE ? NH_FN(py, "py_present", value) : value;
}

bool nh_py_type_holds(const nh_type *type, unsigned classes) {
    bool found = nh_py_classify(type) & classes;
    for (size_t i = 0; !found && i < type->field_count; i++)
        found = nh_py_type_holds(type->fields[i].type, classes);
    return found;
}

const nh_expr *nh_py_without(nh_py *py, const nh_expr *value, unsigned oddities) {
    if (!value)
        return NULL;
    if (nh_expr_is_call(value, "named_struct")) {
        nh_exprs fields = nh_py_fields(py, value);
        for (size_t i = 0; i < fields.count; i++)
            fields.items[i] = nh_py_without(py, fields.items[i], oddities);
        return nh_py_with_fields(py, value->type, fields);
    }
    if (oddities & NH_PY_ODD_NONE && !(nh_py_nones(py, value) & NH_PY_HOLDS_NONE)) {
        oddities &= ~(unsigned)NH_PY_ODD_NONE;
        value = nh_py_present(py, value);
    }
    if (value && !nh_py_type_holds(value->type, NH_PY_FLOAT))
        oddities &= NH_PY_ODD_NONE;
    return oddities ? NH_FN(py, "py_without", value, nh_py_int(py, oddities)) : value;
}

const nh_expr *nh_py_unless(nh_py *py, const nh_expr *condition, const nh_expr *value) {
    int64_t holds;
    return nh_py_constant_int(condition, &holds) && !holds ? value : NH_FN(py, "py_unless", condition, value);
}

/* How many of its first arguments are evaluated on every row. */
static size_t count_eager(const nh_expr *expr) {
    return expr->kind != NH_EXPR_CALL ? 0 : expr->binding.function->form == NH_EAGER ? expr->arg_count : 1;
}

static bool evaluates(const nh_expr *whole, const nh_expr *part) {
    if (!(whole->flags & NH_MAY_FAIL) || whole->depth <= part->depth)
        return nh_expr_equal(whole, part);
    for (size_t i = 0; i < count_eager(whole); i++)
        if (evaluates(whole->args[i], part))
            return true;
    return false;
}

/* A constructor stays one, with the effect in its first field. */
static const nh_expr *attach(nh_py *py, const nh_expr *effect, const nh_expr *value) {
    if (!nh_expr_is_call(value, "named_struct") || value->arg_count == 0)
        return NH_FN(py, "py_then", effect, value);
    nh_exprs fields = nh_py_fields(py, value);
    if (fields.items)
        fields.items[0] = attach(py, effect, fields.items[0]);
    return nh_py_with_fields(py, value->type, fields);
}

const nh_expr *nh_py_after(nh_py *py, const nh_expr *effect, const nh_expr *value) {
    if (!effect || !value)
        return NULL;
    if (evaluates(value, effect) || !nh_py_may_raise(effect))
        return value;
    bool only_joins_parts =
        count_eager(effect) == effect->arg_count && effect->kind == NH_EXPR_CALL && !nh_py_call_may_raise(effect);
    for (size_t i = 0; only_joins_parts && i < effect->arg_count; i++)
        only_joins_parts = effect->args[i]->kind != NH_EXPR_LAMBDA;
    if (!only_joins_parts)
        return attach(py, effect, value);
    for (size_t i = 0; i < effect->arg_count; i++)
        value = nh_py_after(py, effect->args[i], value);
    return value;
}
