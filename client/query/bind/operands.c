/* operands.c: BETWEEN and CASE with a subject, which compare one operand several times. One that is volatile becomes
 * the parameter of a lambda, so that it is computed once, and still only for the rows that reach it. */
#include "query/bind/resolver.h"

/* The parts of the body are resolved without this parameter in scope, so one number serves however these nest. */
static nh_status stand_for_operand(nh_binder *b, const nh_expr *operand, const nh_expr **out) {
    *out = operand;
    return operand->flags & NH_VOLATILE
               ? nh_expr_parameter(b->planner, NH_MAX_PARAMETER_NUMBER, "operand", operand->type, out, b->err)
               : NH_OK;
}

/* transform(array(operand), parameter -> *body)[0] */
static nh_status supply_operand(nh_binder *b, nh_place place, const nh_expr *operand, const nh_expr *parameter,
                                const nh_expr **body) {
    const nh_expr *lambda, *first;
    if (operand == parameter)
        return NH_OK;
    NH_TRY(nh_expr_lambda(b->planner, (const nh_expr *[]){parameter, *body}, 2, &lambda, b->err));
    NH_TRY(nh_call_of(b, place, "array", NH_EXPRS(operand), body));
    NH_TRY(nh_call_of(b, place, "transform", NH_EXPRS(*body, lambda), body));
    NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_INT32), &(int32_t){0}, &first, b->err));
    return nh_call_of(b, place, "get_item", NH_EXPRS(*body, first), body);
}

nh_status nh_make_between(nh_binder *b, nh_place place, nh_items args, const nh_expr **out) {
    if (args.count != 3)
        return nh_fail_at(b->err, place, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "between takes 3 arguments");
    const nh_expr *value, *above, *below;
    NH_TRY(stand_for_operand(b, args.items[0].expr, &value));
    NH_TRY(nh_call_of(b, place, ">=", NH_EXPRS(value, args.items[1].expr), &above));
    NH_TRY(nh_call_of(b, place, "<=", NH_EXPRS(value, args.items[2].expr), &below));
    NH_TRY(nh_call_of(b, place, "and", NH_EXPRS(above, below), out));
    return supply_operand(b, place, args.items[0].expr, value, out);
}

/* The parser spells it as comparisons that share the very same term, which written ones never do. */
bool nh_is_case_of_subject(const nh_term *call) {
    if (!call->place.text || call->args.count < 4 || strcmp(call->name, "case") != 0)
        return false;
    for (size_t i = 0; i + 1 < call->args.count; i += 2) {
        const nh_term *test = call->args.items[i];
        if (test->kind != NH_TERM_CALL || strcmp(test->name, "=") != 0 || test->args.count != 2 ||
            test->args.items[0] != call->args.items[0]->args.items[0])
            return false;
    }
    return true;
}

nh_status nh_resolve_case_of_subject(nh_resolver *r, const nh_term *call, const nh_expr **out) {
    const nh_expr *subject, *value, *arg;
    nh_exprs args = {0};
    NH_TRY(nh_resolve(r, call->args.items[0]->args.items[0], &subject));
    NH_TRY(stand_for_operand(r->b, subject, &value));
    for (size_t i = 0; i < call->args.count; i++) {
        const nh_term *term = call->args.items[i];
        bool is_test = i % 2 == 0 && i + 1 < call->args.count;
        NH_TRY(nh_resolve(r, is_test ? term->args.items[1] : term, &arg));
        if (is_test)
            NH_TRY(nh_call_of(r->b, term->place, "=", NH_EXPRS(value, arg), &arg));
        NH_TRY(nh_exprs_add(r->b, &args, arg));
    }
    NH_TRY(nh_call_of(r->b, call->place, "case", args, out));
    return supply_operand(r->b, call->place, subject, value, out);
}
