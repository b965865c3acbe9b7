/* aggregates.c: calls of aggregate and window functions, with DISTINCT, FILTER and IGNORE NULLS.
 *
 * FILTER needs no help from the operator. Aggregates skip nulls, so an argument becomes CASE WHEN condition THEN
 * argument END, which is also not computed for the rows that are left out. */
#include "eval/eval.h"
#include "plan/guests.h"
#include "query/bind/resolver.h"

static bool is_named(const nh_function *function, const char *name) { return strcmp(function->name, name) == 0; }

static bool picks_by_position(const nh_function *function) {
    return is_named(function, "first") || is_named(function, "last") || is_named(function, "first_value") ||
           is_named(function, "last_value") || is_named(function, "any_value");
}

static bool is_shift(const nh_function *function) { return is_named(function, "lag") || is_named(function, "lead"); }

static nh_status add_scalar(nh_binder *b, nh_kind kind, const void *value, nh_exprs *args) {
    const nh_expr *literal;
    NH_TRY(value ? nh_expr_scalar(b->planner, nh_type_of(kind), value, &literal, b->err)
                 : nh_expr_null(b->planner, nh_type_of(kind), &literal, b->err));
    return nh_exprs_add(b, args, literal);
}

nh_status nh_fail_call_syntax(nh_binder *b, const nh_term *call, const char *syntax) {
    return nh_fail_at(b->err, call->place, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                      "the function \"%s\" does not take %s", call->name, syntax);
}

/* The functions take it as a last argument of true. */
static nh_status ignore_nulls(nh_binder *b, const nh_term *call, const nh_function *function, nh_exprs *args) {
    if (!picks_by_position(function) && !is_shift(function) && !is_named(function, "nth_value"))
        return nh_fail_call_syntax(b, call, "IGNORE NULLS");
    if (picks_by_position(function) && args->count == 2)
        args->count = 1;
    if (is_shift(function) && args->count == 1)
        NH_TRY(add_scalar(b, NH_INT32, &(int32_t){1}, args));
    if (is_shift(function) && args->count == 2)
        NH_TRY(add_scalar(b, NH_NULL, NULL, args));
    return add_scalar(b, NH_BOOLEAN, &(int8_t){1}, args);
}

/* Settings, such as a list of percentages, must reach the function as literals. One that raises is left as it is. */
static nh_status fold_settings(nh_binder *b, const nh_function *function, nh_exprs args) {
    for (size_t i = !is_named(function, "ntile"); i < args.count; i++) {
        const nh_expr *value;
        if (!nh_is_constant(args.items[i]))
            continue;
        if (nh_eval_constant(b->planner, b->settings, args.items[i], &value, b->err) == NH_OK)
            args.items[i] = value;
        else if (nh_error_is(b->err, "OUT_OF_MEMORY"))
            return NH_FAILED;
    }
    return NH_OK;
}

static bool counts_rows(const nh_term *call) {
    if (call->distinct || call->args.count != 1 || strcasecmp(call->name, "count") != 0)
        return false;
    const nh_term *arg = call->args.items[0];
    return (arg->kind == NH_TERM_STAR && arg->names.count == 0) ||
           (arg->kind == NH_TERM_LITERAL && !nh_vector_is_null(&arg->literal, 0));
}

nh_status nh_resolve_set_function(nh_resolver *r, const nh_term *call, const nh_function *function,
                                  const nh_expr **out) {
    nh_binder *b = r->b;
    if (!function)
        return nh_apply(r, call, NULL, out);
    if (nh_ordered_aggregate(call))
        return nh_resolve_ordered(r, call, out);
    if (nh_group_order(call).count > 0)
        return nh_fail_call_syntax(b, call, "WITHIN GROUP");
    nh_items items = {0};
    nh_exprs args = {0};
    if (!counts_rows(call))
        NH_TRY(nh_resolve_arguments(r, call, &items));
    for (size_t i = 0; i < items.count; i++) {
        if (call->distinct && is_named(function, "count"))
            NH_TRY(nh_make_comparable(b, &items.items[i].expr));
        NH_TRY(nh_exprs_add(b, &args, items.items[i].expr));
    }
    NH_TRY(fold_settings(b, function, args));
    if (call->ignore_nulls || (r->pivot_test && picks_by_position(function)))
        NH_TRY(ignore_nulls(b, call, function, &args));
    return nh_located(nh_expr_call(b->planner, function, args.items, args.count, out, b->err), call->place, b->err);
}

/* Whether a null that is offered may become the result. */
static bool keeps_nulls(const nh_expr *call) {
    return picks_by_position(call->binding.function) &&
           (call->arg_count == 1 || !*(const int8_t *)call->args[1]->literal.values);
}

/* To tell a null from a row that is left out, the value goes into a struct, which *boxed reports. */
static nh_status keep_only(nh_binder *b, nh_place place, const nh_expr *condition, const nh_expr **call, bool *boxed) {
    const nh_expr *old = *call;
    if (old->kind == NH_EXPR_USER)
        return nh_fail_unsupported(b->err, place, "filters on a user's aggregate");
    const nh_function *function = old->binding.function;
    nh_exprs args = {0};
    for (size_t i = 0; i < old->arg_count; i++)
        NH_TRY(nh_exprs_add(b, &args, old->args[i]));
    if (args.count == 0)
        NH_TRY(add_scalar(b, NH_BOOLEAN, &(int8_t){1}, &args));
    if (keeps_nulls(old)) {
        *boxed = true;
        NH_TRY(nh_make_struct(b, place, (nh_items){&(nh_item){.expr = args.items[0]}, 1}, &args.items[0]));
        args.count = 1;
        NH_TRY(add_scalar(b, NH_BOOLEAN, &(int8_t){1}, &args));
    }
    size_t deciding = is_named(function, "max_by") || is_named(function, "min_by");
    for (size_t i = 0; i < args.count; i++)
        if (i == deciding || args.items[i]->kind != NH_EXPR_LITERAL)
            NH_TRY(nh_call_of(b, place, "case", NH_EXPRS(condition, args.items[i]), &args.items[i]));
    return nh_located(nh_expr_call(b->planner, function, args.items, args.count, call, b->err), place, b->err);
}

static nh_status resolve_filter(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_error *err = r->b->err;
    if (nh_resolve(r, term, out) != NH_OK)
        return nh_error_is(err, "NESTED_AGGREGATE_FUNCTION")
                   ? nh_fail_at(err, term->place, "INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE",
                                "FILTER cannot hold an aggregate")
                   : NH_FAILED;
    if ((*out)->type->kind != NH_BOOLEAN)
        return nh_fail_at(err, term->place, "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", "FILTER must be boolean, not %s",
                          nh_type_label((*out)->type).text);
    if (!nh_expr_is_repeatable(*out))
        return nh_fail_at(err, term->place, "INVALID_AGGREGATE_FILTER.NON_DETERMINISTIC",
                          "FILTER must give the same answer each time");
    return NH_OK;
}

nh_status nh_check_aggregate_allowed(const nh_resolver *r, nh_place place) {
    nh_error *err = r->b->err;
    if (r->in_aggregate)
        return nh_fail_at(err, place, "NESTED_AGGREGATE_FUNCTION", "an aggregate cannot hold another; use a subquery");
    if (r->clause == NH_IN_GROUP_KEY)
        return nh_fail_at(err, place, "GROUP_BY_AGGREGATE", "cannot group by an aggregate");
    if (r->grouping)
        return NH_OK;
    if (r->clause == NH_IN_FILTER)
        return nh_fail_at(err, place, "INVALID_WHERE_CONDITION", "WHERE cannot hold an aggregate; use HAVING");
    return nh_fail_at(err, place, "UNSUPPORTED_EXPR_FOR_OPERATOR", "there are no groups to aggregate here");
}

static nh_status check_distinct(nh_binder *b, nh_place place, nh_output *output) {
    const nh_expr *call = output->expr;
    for (size_t i = 0; i < call->arg_count; i++)
        NH_TRY(nh_check_distinguishable(b, place, call->args[i]));
    output->distinct = !nh_expr_is_call(call, "min") && !nh_expr_is_call(call, "max");
    return NH_OK;
}

nh_status nh_function_of(nh_binder *b, const nh_term *call, const nh_function **out) {
    const char *plain = nh_ordered_aggregate(call);
    *out = NULL;
    return call->kind == NH_TERM_CALL
               ? nh_located(nh_function_find(plain ? plain : call->name, out, b->err), call->place, b->err)
               : NH_OK;
}

nh_status nh_resolve_aggregate(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_binder *b = r->b;
    const nh_term *call = term->kind == NH_TERM_FILTERED ? term->args.items[0] : term;
    const nh_function *function;
    const nh_expr *condition;
    nh_output output = {0};
    bool boxed = false;
    NH_TRY(nh_function_of(b, call, &function));
    if (call != term && (!function || function->kind != NH_AGGREGATE))
        return nh_fail_at(b->err, term->place, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                          "only an aggregate function takes FILTER");
    NH_TRY(nh_resolve_outer_aggregate(r, term, out));
    if (*out)
        return NH_OK;
    NH_TRY(nh_check_aggregate_allowed(r, call->place));
    r->in_aggregate = true;
    NH_TRY(nh_resolve_set_function(r, call, function, &output.expr));
    if (call != term) {
        NH_TRY(resolve_filter(r, term->args.items[1], &condition));
        NH_TRY(keep_only(b, term->place, condition, &output.expr, &boxed));
    }
    if (r->pivot_test)
        NH_TRY(keep_only(b, term->place, r->pivot_test, &output.expr, &boxed));
    if (function && call->distinct)
        NH_TRY(check_distinct(b, call->place, &output));
    NH_TRY(nh_term_text(r, term, &output.name));
    r->in_aggregate = false;
    r->saw_aggregate = true;
    NH_TRY(nh_computed_add(b, &r->grouping->aggregates, output, out));
    return boxed ? nh_get_field(b, term->place, 0, out) : nh_finish_ordered(b, call, out);
}
