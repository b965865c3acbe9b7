/* narrow.c: cast(x) < 2.5 becomes x <= 2, which an index on x can serve. It holds where the cast keeps different values
 * apart and in order: the literal, cast back, is then the same value or its neighbour. */
#include "eval/eval.h"
#include "sqlgen/spelling.h"
#include <math.h>

enum { DIGITS_OF_DOUBLE = 15 };

static bool keeps_order(const nh_type *from, const nh_expr *literal) {
    const nh_type *to = literal->type;
    if (from->kind == NH_DATE)
        return nh_type_is_datetime(to);
    if (to->kind == NH_DOUBLE)
        return from->kind == NH_DECIMAL ? from->precision <= DIGITS_OF_DOUBLE
                                        : nh_type_is_integer(from) && fabs(*(double *)literal->literal.values) < 0x1p53;
    return nh_type_is_integer(from) && (nh_type_is_integer(to) || to->kind == NH_DECIMAL);
}

static nh_status holds(const nh_speller *speller, const char *name, const nh_expr *narrow, const nh_expr *wide,
                       bool *out, nh_error *err) {
    const nh_expr *args[] = {NULL, wide}, *test;
    NH_TRY(nh_expr_try_cast(speller->planner, narrow, wide->type, &args[0], err));
    NH_TRY(nh_expr_call_named(speller->planner, name, args, 2, &test, err));
    NH_TRY(nh_eval_constant(speller->planner, speller->settings, test, &test, err));
    *out = !nh_vector_is_null(&test->literal, 0) && *(const int8_t *)test->literal.values;
    return NH_OK;
}

/* Clocks that jump over midnight can put a time outside the days on either side of its date. */
static nh_status is_between_neighbours(const nh_speller *speller, const nh_expr *date, const nh_expr *time, bool *out,
                                       nh_error *err) {
    *out = true;
    for (int32_t step = -1; step <= 1 && *out; step += 2) {
        int32_t days = *(const int32_t *)date->literal.values + step;
        const nh_expr *neighbour;
        NH_TRY(nh_expr_scalar(speller->planner, date->type, &days, &neighbour, err));
        NH_TRY(holds(speller, step < 0 ? "<" : ">", neighbour, time, out, err));
    }
    return NH_OK;
}

/* *out is NULL if the type has no such value. *side is the sign of it less the literal. */
static nh_status cast_back(const nh_speller *speller, const nh_expr *literal, const nh_type *type, const nh_expr **out,
                           int *side, nh_error *err) {
    *out = NULL;
    if (literal->kind != NH_EXPR_LITERAL || nh_vector_is_null(&literal->literal, 0) || !keeps_order(type, literal))
        return NH_OK;
    const nh_expr *narrow;
    NH_TRY(nh_expr_try_cast(speller->planner, literal, type, &narrow, err));
    NH_TRY(nh_eval_constant(speller->planner, speller->settings, narrow, &narrow, err));
    bool fits = !nh_vector_is_null(&narrow->literal, 0), below, above;
    if (fits && type->kind == NH_DATE)
        NH_TRY(is_between_neighbours(speller, narrow, literal, &fits, err));
    NH_TRY(holds(speller, "<", narrow, literal, &below, err));
    NH_TRY(holds(speller, ">", narrow, literal, &above, err));
    *side = above - below;
    *out = fits ? narrow : NULL;
    return NH_OK;
}

/* The operator that does with a neighbour what this one does with the literal; NULL if none does. */
static const char *beside(const char *name, int side, bool literal_is_first) {
    if (side == 0)
        return name;
    if (name[0] != '<' && name[0] != '>')
        return NULL;
    bool includes = (name[0] == '<') == ((side < 0) != literal_is_first);
    return name[0] == '<' ? (includes ? "<=" : "<") : includes ? ">=" : ">";
}

nh_status nh_narrow_comparison(const nh_speller *speller, const nh_expr **expr, nh_error *err) {
    const nh_expr *call = *expr;
    static const nh_spelling comparisons = {.names = "= != < <= > >= in"};
    if (call->kind != NH_EXPR_CALL || call->arg_count < 2 ||
        !nh_spelling_has_name(&comparisons, call->binding.function->name))
        return NH_OK;
    size_t place = call->arg_count == 2 && call->args[0]->kind == NH_EXPR_LITERAL;
    const nh_expr *cast = call->args[place], **args;
    if (!nh_expr_is_call(cast, "cast") || (cast->flags & NH_MAY_FAIL && cast->args[0]->type->kind != NH_DATE))
        return NH_OK;
    const char *name = call->binding.function->name;
    NH_TAKE(speller->planner->arena, args, call->arg_count, err);
    args[place] = cast->args[0];
    for (size_t i = 0; i < call->arg_count; i++) {
        int side = 0;
        if (i != place)
            NH_TRY(cast_back(speller, call->args[i], args[place]->type, &args[i], &side, err));
        name = beside(name, side, place == 1);
        if (!args[i] || !name)
            return NH_OK;
    }
    return nh_expr_call_named(speller->planner, name, args, call->arg_count, expr, err);
}
