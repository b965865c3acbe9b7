/* facts.c: what is known of a value before it is computed, from its expression and from the steps that made its
 * columns. Whatever is not understood, or lies too deep, counts as unknown. */
#include "data/scanner.h"
#include "functions/python/guards.h"
#include "query/python/lower.h"

enum { ANY_NONES = NH_PY_IS_NONE | NH_PY_HOLDS_NONE, DEEPEST_LOOK = 400 };

static bool calls(const nh_expr *expr, const char *names) {
    return expr->kind == NH_EXPR_CALL && nh_word_position(nh_slice_of(expr->binding.function->name), names) >= 0;
}

/* The node beneath the steps that only pass the column on; NULL if it is lost on the way. */
static const nh_plan *find_maker(const nh_plan *plan, nh_column_id id, size_t *position) {
    for (; plan; plan = plan->input) {
        *position = nh_columns_find(plan->columns, id);
        if (*position == NH_NOT_FOUND || nh_plan_stands_for(plan))
            return NULL;
        bool passes = plan->kind == NH_PLAN_FILTER || plan->kind == NH_PLAN_SORT || plan->kind == NH_PLAN_REPARTITION ||
                      plan->kind == NH_PLAN_LIMIT ||
                      (plan->kind == NH_PLAN_GENERATE && *position < plan->generate.kept_count);
        if (!passes)
            break;
    }
    return plan;
}

/* Of a project's or an aggregate's column; else NULL. */
static const nh_expr *definition(const nh_plan *maker, size_t position) {
    if (maker && maker->kind == NH_PLAN_PROJECT)
        return maker->project.outputs[position].expr;
    if (!maker || maker->kind != NH_PLAN_AGGREGATE)
        return NULL;
    size_t keys = maker->aggregate.key_count;
    return position < keys ? maker->aggregate.keys[position].expr : maker->aggregate.aggregates[position - keys].expr;
}

static const nh_plan *visible_plan(const nh_py *py) { return py->ignores_plan ? NULL : nh_visible_scope(py->r)->plan; }

static unsigned nones_in_vector(const nh_vector *vector) {
    unsigned nones = nh_vector_has_nulls(vector) ? NH_PY_IS_NONE : 0;
    for (size_t i = 0; i < vector->type->field_count; i++)
        nones |= nones_in_vector(&vector->children[i]) ? NH_PY_HOLDS_NONE : 0;
    return nones;
}

static unsigned nones_in_part(unsigned whole) { return whole & NH_PY_HOLDS_NONE ? ANY_NONES : 0; }

void nh_py_suppose(nh_py *py, nh_py_premise *premise, const nh_expr *condition, bool holds) {
    uint64_t hash = nh_hash_pair(condition->hash + holds, py->premise ? py->premise->hash : 0);
    *premise = (nh_py_premise){condition, holds, py->premise, hash};
    py->premise = premise;
}

bool nh_py_is_null_with(const nh_expr *whole, const nh_expr *part) {
    bool found = nh_expr_equal(whole, part);
    size_t count =
        calls(whole, "cast size = != < <= > >=") ? whole->arg_count : calls(whole, "in") && whole->arg_count > 1;
    for (size_t i = 0; !found && i < count; i++)
        found = nh_py_is_null_with(whole->args[i], part);
    return found;
}

static bool proves_present(const nh_expr *condition, bool holds, const nh_expr *value) {
    if (calls(condition, holds ? "isnotnull" : "isnull"))
        return nh_py_is_null_with(condition->args[0], value);
    if (calls(condition, "not"))
        return proves_present(condition->args[0], !holds, value);
    bool found = false;
    for (size_t i = 0; !found && calls(condition, holds ? "and" : "or") && i < condition->arg_count; i++)
        found = proves_present(condition->args[i], holds, value);
    return found;
}

static unsigned nones_of(nh_py *py, const nh_plan *plan, const nh_expr *expr, unsigned depth);

static unsigned nones_in_made(nh_py *py, const nh_plan *maker, size_t position, unsigned depth) {
    const nh_expr *defined = definition(maker, position);
    switch (maker->kind) {
    case NH_PLAN_PROJECT: return nones_of(py, maker->input, defined, depth);
    case NH_PLAN_AGGREGATE: return maker->aggregate.key_count ? nones_of(py, maker->input, defined, depth) : ANY_NONES;
    case NH_PLAN_GENERATE:
        return maker->generate.outer ? ANY_NONES
                                     : nones_in_part(nones_of(py, maker->input, maker->generate.collection, depth));
    case NH_PLAN_TABLE:
        return maker->table.table->columns[maker->table.positions[position]].never_null ? NH_PY_HOLDS_NONE : ANY_NONES;
    case NH_PLAN_SCAN:
        return strcmp(maker->scan.dataset.format->name, "text") == 0 && !maker->scan.dataset.keys.schema ? 0
                                                                                                         : ANY_NONES;
    case NH_PLAN_RANGE: return 0;
    default: return ANY_NONES;
    }
}

static unsigned nones_in_column(nh_py *py, const nh_plan *plan, const nh_expr *column, unsigned depth) {
    if (py->first_stand_in && column->column.id >= py->first_stand_in)
        return 0;
    size_t position;
    const nh_plan *maker = find_maker(plan, column->column.id, &position);
    unsigned nones = maker ? nones_in_made(py, maker, position, depth) : ANY_NONES;
    for (; maker && plan != maker && nones & NH_PY_IS_NONE; plan = plan->input)
        if (plan->kind == NH_PLAN_FILTER && proves_present(plan->condition, true, column))
            nones &= ~(unsigned)NH_PY_IS_NONE;
    return nones;
}

/* Of an argument that counts only where the first is true, or only where it is false. */
static unsigned nones_in_branch(nh_py *py, const nh_plan *plan, const nh_expr *call, size_t arg, bool holds,
                                unsigned depth) {
    nh_py_premise premise;
    nh_py_suppose(py, &premise, call->args[0], holds);
    unsigned nones = nones_of(py, plan, call->args[arg], depth);
    py->premise = premise.outer;
    return nones;
}

static unsigned nones_in_args(nh_py *py, const nh_plan *plan, const nh_expr *call, size_t first, size_t step,
                              unsigned depth) {
    unsigned nones = 0;
    for (size_t i = first; i < call->arg_count; i += step)
        nones |= nones_of(py, plan, call->args[i], depth);
    return nones;
}

static unsigned nones_in_transform(nh_py *py, const nh_plan *plan, const nh_expr *call, unsigned depth) {
    const nh_expr *lambda = call->args[1];
    if (lambda->arg_count != 2)
        return ANY_NONES;
    unsigned list = nones_of(py, plan, call->args[0], depth);
    uint8_t *parameter = &py->parameter_nones[lambda->args[0]->parameter.number], outer = *parameter;
    *parameter = (uint8_t)nones_in_part(list);
    unsigned body = nones_of(py, plan, lambda->args[1], depth);
    *parameter = outer;
    return (list & NH_PY_IS_NONE) | (body ? NH_PY_HOLDS_NONE : 0);
}

/* The catalog's functions that make no nulls of their own. */
static const char faithful[] =
    "+ - * / % div pmod negative abs = != < <= > >= and or not in cast & | ^ ~ length octet_length concat "
    "startswith endswith contains greatest least sum min max bit_and bit_or bit_xor bool_and bool_or "
    "translate trim ltrim rtrim substring replace encode decode "
    "array_distinct reverse array_position sort_array flatten year month day hour minute second weekday degrees "
    "radians";

static unsigned nones_in_call(nh_py *py, const nh_plan *plan, const nh_expr *call, unsigned depth) {
    if (calls(call, "isnull isnotnull isnan <=> count py_raise"))
        return 0;
    if (calls(call, "named_struct array"))
        return nones_in_args(py, plan, call, 0, 1, depth) ? NH_PY_HOLDS_NONE : 0;
    if (calls(call, "py_then py_unless"))
        return nones_of(py, plan, call->args[1], depth);
    if (calls(call, "py_present"))
        return nones_of(py, plan, call->args[0], depth) & NH_PY_HOLDS_NONE;
    if (calls(call, "py_without") && call->args[1]->kind == NH_EXPR_LITERAL &&
        *(const int64_t *)call->args[1]->literal.values & NH_PY_ODD_NONE)
        return 0;
    if (calls(call, "py_without filter"))
        return nones_of(py, plan, call->args[0], depth);
    if (calls(call, "coalesce") && call->arg_count == 2)
        return (nones_of(py, plan, call->args[0], depth) & NH_PY_HOLDS_NONE) | nones_of(py, plan, call->args[1], depth);
    if (calls(call, "size"))
        return nones_of(py, plan, call->args[0], depth) & NH_PY_IS_NONE;
    if (calls(call, "exists forall"))
        return (nones_of(py, plan, call->args[0], depth) & NH_PY_IS_NONE) |
               (nones_in_transform(py, plan, call, depth) & NH_PY_HOLDS_NONE ? NH_PY_IS_NONE : 0);
    if (calls(call, "transform"))
        return nones_in_transform(py, plan, call, depth);
    if (calls(call, "and or") && call->arg_count == 2)
        return nones_of(py, plan, call->args[0], depth) | nones_in_branch(py, plan, call, 1, calls(call, "and"), depth);
    if (calls(call, "case") && call->arg_count == 3 && !nones_of(py, plan, call->args[0], depth))
        return nones_in_branch(py, plan, call, 1, true, depth) | nones_in_branch(py, plan, call, 2, false, depth);
    if (calls(call, "case if") && call->arg_count % 2 == 1)
        return nones_in_args(py, plan, call, 1, 2, depth) | nones_of(py, plan, call->args[call->arg_count - 1], depth);
    if (!(call->binding.flags & NH_MAKES_NO_NULLS) && !calls(call, faithful) && !calls(call, "get_field"))
        return ANY_NONES;
    unsigned given = nones_in_args(py, plan, call, 0, 1, depth);
    return calls(call, "cast concat reverse py_slice") ? given : given ? ANY_NONES : 0;
}

static unsigned nones_by_kind(nh_py *py, const nh_plan *plan, const nh_expr *expr, unsigned depth) {
    const nh_py_premise *premise = py->premise;
    switch (expr->kind) {
    case NH_EXPR_LITERAL: return nones_in_vector(&expr->literal);
    case NH_EXPR_PARAMETER: return py->parameter_nones[expr->parameter.number];
    case NH_EXPR_CALL: return nones_in_call(py, plan, expr, depth);
    case NH_EXPR_COLUMN: break;
    default: return ANY_NONES;
    }
    py->premise = NULL;
    unsigned nones = nones_in_column(py, plan, expr, depth);
    py->premise = premise;
    return nones;
}

static unsigned nones_of(nh_py *py, const nh_plan *plan, const nh_expr *expr, unsigned depth) {
    unsigned nones = nh_type_is_nested(expr->type) ? ANY_NONES : NH_PY_IS_NONE;
    uint64_t key = nh_hash_pair(nh_hash_pair((uintptr_t)plan, (uintptr_t)expr), py->premise ? py->premise->hash : 0);
    uintptr_t known = (uintptr_t)nh_map_get(&py->nones, key);
    if (known || depth > DEEPEST_LOOK)
        return known ? (unsigned)known - 1 : nones;
    nones &= nones_by_kind(py, plan, expr, depth + 1);
    for (const nh_py_premise *premise = py->premise; premise && nones & NH_PY_IS_NONE; premise = premise->outer)
        if (proves_present(premise->condition, premise->holds, expr))
            nones &= ~(unsigned)NH_PY_IS_NONE;
    nh_error ignored; /* Without a memo it only takes longer. */
    NH_UNUSED nh_status kept = nh_map_put(&py->b->scratch, &py->nones, key, (void *)(uintptr_t)(nones + 1), &ignored);
    return nones;
}

unsigned nh_py_nones(nh_py *py, const nh_expr *value) { return nones_of(py, visible_plan(py), value, 0); }

const nh_expr *nh_py_known_value(nh_py *py, const nh_expr *value) {
    const nh_plan *plan = visible_plan(py);
    while (value && value->kind == NH_EXPR_COLUMN) {
        size_t position = 0;
        const nh_plan *maker = find_maker(plan, value->column.id, &position);
        value = definition(maker, position);
        plan = maker ? maker->input : NULL;
    }
    return value && value->kind == NH_EXPR_LITERAL ? value : NULL;
}

bool nh_py_call_may_raise(const nh_expr *call) {
    int64_t step;
    if (calls(call, "py_range") && nh_py_constant_int(call->args[2], &step))
        return step == 0;
    return call->binding.flags & NH_MAY_FAIL && !calls(call, "+ - * negative abs sum");
}

bool nh_py_may_raise(const nh_expr *value) {
    if (!(value->flags & NH_MAY_FAIL))
        return false;
    bool found = value->kind == NH_EXPR_USER || (value->kind == NH_EXPR_CALL && nh_py_call_may_raise(value));
    for (size_t i = 0; !found && i < value->arg_count; i++)
        found = nh_py_may_raise(value->args[i]);
    return found;
}
