/* forms.c: the way in from the resolver, and the calls that are lowered from their terms, since they skip an argument
 * or take a lambda. */
#include "query/python/lower.h"

enum {
    PREFIX = sizeof "py." - 1,
    CARRIED = NH_PY_MATCH | NH_PY_RECORD | NH_PY_MIXED,
    OPAQUE = NH_PY_SET | NH_PY_DICT | CARRIED
};

bool nh_is_python_call(const nh_term *term) {
    return term->kind == NH_TERM_CALL && !strncmp(term->name, "py.", PREFIX);
}

static bool is_form(const nh_term *term, const char *name, size_t arg_count) {
    return nh_is_python_call(term) && term->args.count == arg_count && strcmp(term->name + PREFIX, name) == 0;
}

const nh_expr *nh_py_resolve(nh_py *py, const nh_term *term) {
    const nh_expr *value;
    if (nh_resolve(py->r, term, &value) != NH_OK)
        return NULL;
    return nh_is_python_call(term) ? value : nh_py_widen(py, value);
}

static const nh_expr *resolve_for(nh_py *py, const nh_term *term, const char *use);

static bool is_constant(const nh_expr *value, bool wanted) {
    int64_t constant;
    return nh_py_constant_int(value, &constant) && nh_py_is(value, NH_PY_BOOL) && constant == wanted;
}

/* A branch that repeats the condition, as in `a and b`, is a constant. */
static const nh_expr *settle(nh_py *py, const nh_expr *branch, const nh_expr *condition, bool holds) {
    const nh_expr *opposite = NH_PY(py, "not", condition);
    if (!opposite)
        return NULL;
    return nh_expr_equal(branch, condition)  ? nh_py_bool(py, holds)
           : nh_expr_equal(branch, opposite) ? nh_py_bool(py, !holds)
                                             : branch;
}

const nh_expr *nh_py_branch(nh_py *py, const nh_expr *condition, const nh_expr *a, const nh_expr *b) {
    nh_py_mix(py, &a, &b);
    nh_exprs branches = NH_EXPRS(a, b);
    if (!condition || !nh_py_unify(py, branches, "the branches"))
        return NULL;
    if (is_constant(condition, true) || is_constant(condition, false))
        return branches.items[is_constant(condition, true) ? 0 : 1];
    a = settle(py, branches.items[0], condition, true);
    b = settle(py, branches.items[1], condition, false);
    if (is_constant(a, true) && is_constant(b, false))
        return condition;
    /* The optimiser and a warehouse take the operands of AND in any order, and so might skip one that raises. */
    if (nh_py_may_raise(condition))
        return NH_FN(py, "case", condition, a, b);
    if (is_constant(b, false) || is_constant(a, true))
        return is_constant(b, false) ? NH_FN(py, "and", condition, a) : NH_FN(py, "or", condition, b);
    if (is_constant(a, false) || is_constant(b, true))
        return nh_py_branch(py, NH_PY(py, "not", condition), b, a);
    return NH_FN(py, "case", condition, a, b);
}

static const nh_expr *resolve_branch(nh_py *py, const nh_term *term, const char *use, const nh_expr *condition,
                                     bool holds) {
    nh_py_premise premise;
    nh_py_suppose(py, &premise, condition, holds);
    const nh_expr *value = resolve_for(py, term, use);
    py->premise = premise.outer;
    /* As in `m and m.group()`, where it then need not have the type of the other branch. */
    bool is_none = value && nh_expr_is_call(condition, holds ? "isnull" : "isnotnull") &&
                   nh_expr_equal(condition->args[0], value) && nh_type_is_nested(value->type) && !use;
    return is_none ? nh_py_null(py, nh_type_of(NH_NULL)) : value;
}

static const nh_expr *resolve_if(nh_py *py, const nh_term *const *args, const char *use) {
    const nh_expr *condition = resolve_for(py, args[0], "truth");
    if (is_constant(condition, true) || is_constant(condition, false))
        return resolve_for(py, args[is_constant(condition, true) ? 1 : 2], use);
    const nh_expr *a = condition ? resolve_branch(py, args[1], use, condition, true) : NULL;
    return a ? nh_py_branch(py, condition, a, resolve_branch(py, args[2], use, condition, false)) : NULL;
}

/* `use` names a call to apply to the value, or is NULL. It goes into the branches, so that their types may differ. */
static const nh_expr *resolve_for(nh_py *py, const nh_term *term, const char *use) {
    if (is_form(term, "if", 3))
        return resolve_if(py, term->args.items, use);
    if (is_form(term, "then", 2)) {
        const nh_expr *effect = resolve_for(py, term->args.items[0], NULL);
        return effect ? nh_py_after(py, effect, resolve_for(py, term->args.items[1], use)) : NULL;
    }
    const nh_expr *value = nh_py_resolve(py, term);
    return use && value && !nh_expr_is_call(value, "py_raise") ? NH_PY(py, use, value)
           : use && strcmp(use, "truth") == 0                  ? nh_py_as(py, value, NH_BOOLEAN)
                                                               : value;
}

static unsigned next_number(const nh_py *py) {
    const nh_lambda_scope *scope = py->r->lambda;
    return scope ? scope->first_number + (unsigned)scope->names.count : 0;
}

const nh_expr *nh_py_element(nh_py *py, const nh_expr *list, unsigned skip) {
    const nh_expr *parameter;
    unsigned number = next_number(py) + skip;
    if (!list ||
        nh_expr_parameter(py->b->planner, number, "item", list->type->fields[0].type, &parameter, py->b->err) != NH_OK)
        return NULL;
    py->parameter_nones[number] = nh_py_nones(py, list) & NH_PY_HOLDS_NONE ? NH_PY_IS_NONE | NH_PY_HOLDS_NONE : 0;
    py->parameter_lists[number] = list;
    return parameter;
}

const nh_expr *nh_py_over(nh_py *py, const char *function, const nh_expr *list, const nh_expr *parameter,
                          const nh_expr *body) {
    nh_exprs parts = NH_EXPRS(parameter, body);
    const nh_expr *lambda;
    if (!nh_py_all_made(parts) || nh_expr_lambda(py->b->planner, parts.items, 2, &lambda, py->b->err) != NH_OK)
        return NULL;
    return NH_FN(py, function, list, lambda);
}

const nh_expr *nh_py_resolve_body(nh_py *py, const nh_term *lambda, nh_exprs values, const char *use) {
    if (!nh_py_all_made(values))
        return NULL;
    if (lambda->kind != NH_TERM_LAMBDA || lambda->names.count != values.count)
        return nh_py_refuse(py, "the function does not take %zu arguments", values.count);
    nh_lambda_scope scope = {lambda->names, values.items, next_number(py), py->r->in_aggregate, py->r->lambda};
    py->r->lambda = &scope;
    const nh_expr *body = resolve_for(py, lambda->args.items[0], use);
    py->r->lambda = scope.outer;
    return body;
}

static const nh_expr *resolve_comprehension(nh_py *py, const nh_term *const *args, bool filters) {
    const nh_expr *list = resolve_for(py, args[0], "items");
    if (list && list->type->kind != NH_LIST)
        return list;
    const nh_expr *element = nh_py_element(py, list, 0);
    const nh_expr *body = nh_py_resolve_body(py, args[1], NH_EXPRS(element), filters ? "truth" : NULL);
    return !filters && body == element ? (body ? list : NULL)
                                       : nh_py_over(py, filters ? "filter" : "transform", list, element, body);
}

static const nh_expr *resolve_part(nh_py *py, const nh_term *const *args) {
    const nh_expr *whole = nh_py_resolve(py, args[0]), *index = whole ? nh_py_resolve(py, args[1]) : NULL;
    int64_t position;
    if (!index)
        return NULL;
    if (whole->type->kind != NH_STRUCT || !nh_py_constant_int(index, &position) ||
        (uint64_t)position >= whole->type->field_count)
        return nh_py_refuse_call(py, "part", NH_EXPRS(whole, index));
    return nh_py_field(py, nh_py_present(py, whole), (size_t)position);
}

static const nh_expr *resolve_to_spark(nh_py *py, const nh_term *const *args) {
    const nh_expr *like;
    return nh_resolve(py->r, args[1], &like) == NH_OK ? nh_py_to_spark(py, nh_py_resolve(py, args[0]), like->type)
                                                      : NULL;
}

static const nh_expr *resolve_call(nh_py *py, const nh_term *call) {
    const char *name = call->name + PREFIX;
    const nh_term *const *terms = call->args.items;
    if (is_form(call, "if", 3) || is_form(call, "then", 2))
        return resolve_for(py, call, NULL);
    if (is_form(call, "truth", 1) || is_form(call, "bool", 1))
        return resolve_for(py, terms[0], "truth");
    if (is_form(call, "not", 1))
        return NH_PY(py, "not", resolve_for(py, terms[0], "truth"));
    if (is_form(call, "items", 1))
        return resolve_for(py, terms[0], "items");
    if (is_form(call, "each", 2) || is_form(call, "where", 2))
        return resolve_comprehension(py, terms, name[0] == 'w');
    if (is_form(call, "reduce", 2))
        return nh_py_reduce(py, terms[0], terms[1]);
    if (is_form(call, "to_spark", 2))
        return resolve_to_spark(py, terms);
    if (is_form(call, "part", 2))
        return resolve_part(py, terms);
    nh_exprs args = nh_py_room(py, call->args.count);
    for (size_t i = 0; i < args.count; i++) {
        if (terms[i]->kind == NH_TERM_LAMBDA)
            return nh_py_refuse(py, "no kernel matches %s() of a function", name);
        if (!(args.items[i] = nh_py_resolve(py, terms[i])))
            return NULL;
    }
    return nh_py_apply(py, name, args);
}

static const nh_expr *resolve_outermost(nh_resolver *r, const nh_term *call) {
    nh_py py = {.r = r, .b = r->b};
    memset(py.parameter_nones, NH_PY_IS_NONE | NH_PY_HOLDS_NONE, sizeof py.parameter_nones);
    r->python = &py;
    const nh_expr *value = resolve_call(&py, call);
    r->python = NULL;
    if (value && nh_py_type_holds(value->type, is_form(call, "carry", 1) ? OPAQUE & ~CARRIED : OPAQUE))
        return nh_py_refuse(&py, nh_py_type_holds(value->type, NH_PY_MIXED)
                                     ? "the result mixes int and float"
                                     : "the result is or holds a set, a dict or a match");
    return value;
}

nh_status nh_resolve_python(nh_resolver *r, const nh_term *call, const nh_expr **out) {
    *out = r->python ? resolve_call(r->python, call) : resolve_outermost(r, call);
    return *out ? NH_OK : NH_FAILED;
}
