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

static const nh_plan *visible_plan(const nh_py *py) { return nh_visible_scope(py->r)->plan; }

static unsigned nones_in_vector(const nh_vector *vector) {
    unsigned nones = nh_vector_has_nulls(vector) ? NH_PY_IS_NONE : 0;
    for (size_t i = 0; i < vector->type->field_count; i++)
        nones |= nones_in_vector(&vector->children[i]) ? NH_PY_HOLDS_NONE : 0;
    return nones;
}

static unsigned nones_in_part(unsigned whole) { return whole & NH_PY_HOLDS_NONE ? ANY_NONES : 0; }

static unsigned nones_of(nh_py *py, const nh_plan *plan, const nh_expr *expr, unsigned depth);

static unsigned nones_in_column(nh_py *py, const nh_plan *plan, nh_column_id id, unsigned depth) {
    size_t position;
    const nh_plan *maker = find_maker(plan, id, &position);
    const nh_expr *defined = definition(maker, position);
    if (!maker)
        return ANY_NONES;
    switch (maker->kind) {
    case NH_PLAN_PROJECT: return nones_of(py, maker->input, defined, depth);
    case NH_PLAN_AGGREGATE: return maker->aggregate.key_count ? nones_of(py, maker->input, defined, depth) : ANY_NONES;
    case NH_PLAN_GENERATE:
        return maker->generate.outer ? ANY_NONES
                                     : nones_in_part(nones_of(py, maker->input, maker->generate.collection, depth));
    case NH_PLAN_TABLE:
        return maker->table.table->columns[maker->table.positions[position]].never_null ? NH_PY_HOLDS_NONE : ANY_NONES;
    case NH_PLAN_SCAN: return strcmp(maker->scan.dataset.format->name, "text") == 0 ? 0 : ANY_NONES;
    case NH_PLAN_RANGE: return 0;
    default: return ANY_NONES;
    }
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
    "reverse array_position sort_array flatten year month day hour minute second weekday degrees radians";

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
    if (calls(call, "case if") && call->arg_count % 2 == 1)
        return nones_in_args(py, plan, call, 1, 2, depth) | nones_of(py, plan, call->args[call->arg_count - 1], depth);
    if (!(call->binding.flags & NH_MAKES_NO_NULLS) && !calls(call, faithful) && !calls(call, "get_field"))
        return ANY_NONES;
    unsigned given = nones_in_args(py, plan, call, 0, 1, depth);
    return calls(call, "cast concat reverse py_slice") ? given : given ? ANY_NONES : 0;
}

static uint64_t key_of(const nh_plan *plan, const nh_expr *expr) {
    return nh_hash_pair((uintptr_t)plan, (uintptr_t)expr);
}

static nh_status remember(nh_py *py, const nh_plan *plan, const nh_expr *expr, unsigned nones, nh_error *err) {
    return nh_map_put(&py->b->scratch, &py->nones, key_of(plan, expr), (void *)(uintptr_t)(nones + 1), err);
}

static unsigned nones_of(nh_py *py, const nh_plan *plan, const nh_expr *expr, unsigned depth) {
    unsigned possible = nh_type_is_nested(expr->type) ? ANY_NONES : NH_PY_IS_NONE, nones = ANY_NONES;
    uintptr_t known = (uintptr_t)nh_map_get(&py->nones, key_of(plan, expr));
    if (known || depth > DEEPEST_LOOK)
        return known ? (unsigned)known - 1 : possible;
    if (expr->kind == NH_EXPR_LITERAL)
        nones = nones_in_vector(&expr->literal);
    else if (expr->kind == NH_EXPR_PARAMETER)
        return py->parameter_nones[expr->parameter.number] & possible;
    else if (expr->kind == NH_EXPR_COLUMN)
        nones = nones_in_column(py, plan, expr->column.id, depth + 1);
    else if (expr->kind == NH_EXPR_CALL)
        nones = nones_in_call(py, plan, expr, depth + 1);
    nones &= possible;
    nh_error ignored;
    return remember(py, plan, expr, nones, &ignored) == NH_OK ? nones : possible;
}

unsigned nh_py_nones(nh_py *py, const nh_expr *value) { return nones_of(py, visible_plan(py), value, 0); }

const nh_expr *nh_py_assume_whole(nh_py *py, const nh_expr *value) {
    return remember(py, visible_plan(py), value, 0, py->b->err) == NH_OK ? value : NULL;
}

const nh_expr *nh_py_known_value(nh_py *py, const nh_expr *value) {
    const nh_plan *plan = visible_plan(py);
    while (value && value->kind == NH_EXPR_COLUMN) {
        size_t position;
        const nh_plan *maker = find_maker(plan, value->column.id, &position);
        value = definition(maker, position);
        plan = maker ? maker->input : NULL;
    }
    return value && value->kind == NH_EXPR_LITERAL ? value : NULL;
}

bool nh_py_call_may_raise(const nh_expr *call) {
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

typedef struct {
    const nh_plan *aggregate;
    bool found;
} raise_search;

/* A key is computed whether it is needed or not. */
static void look_at_aggregate(void *context, const nh_expr *column) {
    raise_search *search = context;
    size_t position = nh_columns_find(search->aggregate->columns, column->column.id);
    search->found |= position != NH_NOT_FOUND && position >= search->aggregate->aggregate.key_count &&
                     nh_py_may_raise(definition(search->aggregate, position));
}

bool nh_py_column_may_raise(nh_py *py, const nh_expr *column) {
    size_t position;
    const nh_plan *maker = find_maker(visible_plan(py), column->column.id, &position);
    const nh_expr *defined = definition(maker, position);
    if (!defined || nh_py_may_raise(defined))
        return defined != NULL;
    raise_search search = {.aggregate = maker->input};
    if (maker->kind == NH_PLAN_PROJECT && maker->input->kind == NH_PLAN_AGGREGATE)
        nh_expr_visit_columns(defined, look_at_aggregate, &search);
    return search.found;
}
