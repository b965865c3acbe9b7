/* lambda.c: calls that take lambdas. The other arguments are resolved first, since they give the parameters their
 * types. Parameters are numbered by how many are in scope, so lambdas that differ only in names are equal. */
#include "query/bind/resolver.h"

bool nh_takes_lambdas(const nh_function *function, const nh_term *call) {
    return call->args.count > 1 && strstr(function->signature, " function");
}

const nh_lambda_scope *nh_lambda_of(const nh_resolver *r, const nh_term *column, size_t *position) {
    for (const nh_lambda_scope *scope = column->origin ? NULL : r->lambda; scope; scope = scope->outer)
        for (*position = 0; *position < scope->names.count; ++*position)
            if (nh_names_equal(scope->names.items[*position], column->names.items[0]))
                return scope;
    return NULL;
}

nh_status nh_find_parameter(const nh_resolver *r, const nh_term *column, nh_found *out) {
    size_t position;
    const nh_lambda_scope *scope = nh_lambda_of(r, column, &position);
    *out = (nh_found){.expr = scope->parameters ? scope->parameters[position] : NULL, .used = 1};
    if (!scope->parameters || scope->in_aggregate == r->in_aggregate)
        return NH_OK;
    return nh_fail_at(r->b->err, column->place, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                      "an aggregate cannot use \"%s\", the parameter of a lambda around it", column->names.items[0]);
}

static nh_status check_names(const nh_term *lambda, const nh_parameters *given, nh_error *err) {
    nh_names names = lambda->names;
    if (names.count < given->fewest || names.count > given->most)
        return nh_fail_at(err, lambda->place, "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                          "this lambda has %zu parameters, but is given %zu", names.count,
                          names.count < given->fewest ? given->fewest : given->most);
    for (size_t i = 1; i < names.count; i++)
        for (size_t j = 0; j < i; j++)
            if (nh_names_equal(names.items[i], names.items[j]))
                return nh_fail_at(err, lambda->place, "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES",
                                  "two parameters are called \"%s\"", names.items[i]);
    return NH_OK;
}

static unsigned next_number(const nh_resolver *r) {
    return r->lambda ? r->lambda->first_number + (unsigned)r->lambda->names.count : 0;
}

/* *arg is the value of a term that is no lambda. That stands for a lambda which ignores its parameters. */
static nh_status resolve_lambda(nh_resolver *r, const nh_term *term, const nh_parameters *given, const nh_expr **arg) {
    nh_binder *b = r->b;
    bool is_lambda = term->kind == NH_TERM_LAMBDA;
    if (is_lambda)
        NH_TRY(check_names(term, given, b->err));
    const nh_expr *parts[NH_MAX_LAMBDA_PARAMETERS + 1];
    size_t count = is_lambda ? term->names.count : given->fewest;
    for (unsigned i = 0; i < count; i++)
        NH_TRY(nh_expr_parameter(b->planner, next_number(r) + i, is_lambda ? term->names.items[i] : "_",
                                 given->types[i], &parts[i], b->err));
    parts[count] = *arg;
    nh_lambda_scope scope = {term->names, parts, next_number(r), r->in_aggregate, r->lambda};
    r->lambda = &scope;
    nh_status status = is_lambda ? nh_resolve(r, term->args.items[0], &parts[count]) : NH_OK;
    r->lambda = scope.outer;
    NH_TRY(status);
    return nh_expr_lambda(b->planner, parts, count + 1, arg, b->err);
}

nh_status nh_resolve_higher_order(nh_resolver *r, const nh_term *call, const nh_function *function,
                                  const nh_expr **out) {
    nh_binder *b = r->b;
    const nh_term *const *terms = call->args.items;
    size_t count = call->args.count;
    const nh_expr **args;
    const nh_parameters *given;
    NH_TAKE(&b->scratch, args, count, b->err);
    for (size_t i = 0; i < count; i++)
        NH_TRY(terms[i]->kind == NH_TERM_LAMBDA ? nh_expr_null(b->planner, nh_type_of(NH_NULL), &args[i], b->err)
                                                : nh_resolve(r, terms[i], &args[i]));
    NH_TRY(
        nh_located(nh_expr_lambda_parameters(b->planner, function, args, count, &given, b->err), call->place, b->err));
    for (size_t i = 0; i < count; i++) {
        if (given[i].most > 0)
            NH_TRY(resolve_lambda(r, terms[i], &given[i], &args[i]));
        else if (terms[i]->kind == NH_TERM_LAMBDA)
            return nh_fail_at(b->err, terms[i]->place,
                              "INVALID_LAMBDA_FUNCTION_CALL.PARAMETER_DOES_NOT_ACCEPT_LAMBDA_FUNCTION",
                              "argument %zu of \"%s\" must be a value, not a lambda", i + 1, function->name);
    }
    return nh_located(nh_expr_call(b->planner, function, args, count, out, b->err), call->place, b->err);
}
