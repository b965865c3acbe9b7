/* ordered.c: aggregates WITHIN GROUP (ORDER BY ...), whose sort keys are their last arguments. Each is a plain
 * aggregate, and for some a last step that sorts what that collected. */
#include "query/bind/build.h"

typedef enum { CONTINUOUS, DISCRETE, MODE, LIST, UNORDERED } ordered_kind;

static ordered_kind kind_of(const nh_term *call) {
    if (call->kind != NH_TERM_CALL)
        return UNORDERED;
    if (strcasecmp(call->name, "percentile_cont") == 0)
        return CONTINUOUS;
    if (strcasecmp(call->name, "percentile_disc") == 0)
        return DISCRETE;
    if (nh_group_order(call).count == 0)
        return UNORDERED;
    bool lists = strcasecmp(call->name, "listagg") == 0 || strcasecmp(call->name, "string_agg") == 0;
    return lists ? LIST : strcasecmp(call->name, "mode") == 0 ? MODE : UNORDERED;
}

nh_terms nh_group_order(const nh_term *call) {
    size_t first = call->args.count;
    while (first > 0 && call->args.items[first - 1]->kind == NH_TERM_ORDER)
        first--;
    return (nh_terms){call->args.items + first, call->args.count - first};
}

const char *nh_ordered_aggregate(const nh_term *call) {
    static const char *const names[] = {"percentile", "collect_list", "mode", "collect_list", [UNORDERED] = NULL};
    return names[kind_of(call)];
}

static nh_status check_shape(nh_binder *b, const nh_term *call, ordered_kind kind, size_t key_count) {
    size_t count = call->args.count - key_count;
    if (key_count == 0)
        return nh_fail_at(b->err, call->place, "INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
                          "%s needs WITHIN GROUP (ORDER BY ...)", call->name);
    if (kind == LIST ? count < 1 || count > 2 : count != (kind != MODE))
        return nh_fail_at(b->err, call->place, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                          "%s cannot take %zu arguments before WITHIN GROUP", call->name, count);
    if (kind != LIST && key_count > 1)
        return nh_fail_at(b->err, call->place, "INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
                          "%s orders by one key", call->name);
    if (kind != LIST && call->distinct)
        return nh_fail_at(b->err, call->place, "INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED",
                          "%s cannot be DISTINCT", call->name);
    return NH_OK;
}

static nh_status make_int(nh_binder *b, int32_t value, const nh_expr **out) {
    return nh_expr_scalar(b->planner, nh_type_of(NH_INT32), &value, out, b->err);
}

static nh_status read_fraction(nh_binder *b, const nh_term *term, const nh_expr **out) {
    NH_TRY(nh_resolve_constant(b, term, out));
    NH_TRY(nh_fold_constant(b, term->place, nh_type_of(NH_DOUBLE), out));
    double fraction = *(const double *)(*out)->literal.values;
    if (nh_vector_is_null(&(*out)->literal, 0) || !(fraction >= 0 && fraction <= 1))
        return nh_fail_at(b->err, term->place, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                          "a percentile must be from 0 to 1");
    return NH_OK;
}

/* A percentile from the top is taken of the negated values, which rounds as Spark's does. Subtracting gives no -0.0. */
static nh_status mirror_if_descending(nh_binder *b, const nh_term *call, const nh_expr **value) {
    const nh_expr *zero;
    if (!call->args.items[1]->descending)
        return NH_OK;
    if (nh_type_is_interval((*value)->type))
        return nh_call_on(b, "negative", NH_EXPRS(*value), value);
    NH_TRY(make_int(b, 0, &zero));
    return nh_call_on(b, "-", NH_EXPRS(zero, *value), value);
}

/* What listagg collects: a struct of the text and then the keys, or null if there is no text. */
static nh_status resolve_listed(nh_resolver *r, const nh_term *call, nh_terms order, const nh_expr **out) {
    nh_binder *b = r->b;
    nh_items fields = {0};
    const nh_expr *value, *present;
    NH_TRY(nh_resolve(r, call->args.items[0], &value));
    if (value->type->kind == NH_BINARY)
        return nh_fail_unsupported(b->err, call->place, "ordered lists of binary values");
    NH_TRY(nh_expr_cast(b->planner, value, nh_type_of(NH_STRING), out, b->err));
    NH_TRY(nh_items_add(b, &fields, (nh_item){.expr = *out}));
    for (size_t i = 0; i < order.count; i++) {
        NH_TRY(nh_resolve(r, order.items[i]->args.items[0], out));
        if (call->distinct && !nh_expr_equal(*out, value))
            return nh_fail_at(b->err, call->place, "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT",
                              "with DISTINCT, %s can only order by its argument", call->name);
        NH_TRY(nh_items_add(b, &fields, (nh_item){.expr = *out}));
    }
    NH_TRY(nh_make_struct(b, call->place, fields, out));
    NH_TRY(nh_call_on(b, "isnotnull", NH_EXPRS(value), &present));
    return nh_call_on(b, "case", NH_EXPRS(present, *out), out);
}

nh_status nh_resolve_ordered(nh_resolver *r, const nh_term *call, const nh_expr **out) {
    nh_binder *b = r->b;
    ordered_kind kind = kind_of(call);
    nh_terms order = nh_group_order(call);
    const nh_expr *args[3];
    NH_TRY(check_shape(b, call, kind, order.count));
    NH_TRY(kind == LIST ? resolve_listed(r, call, order, &args[0])
                        : nh_resolve(r, order.items[0]->args.items[0], &args[0]));
    if ((kind == CONTINUOUS || kind == DISCRETE) && !nh_type_is_interval(args[0]->type))
        NH_TRY(nh_located(nh_expr_cast(b->planner, args[0], nh_type_of(NH_DOUBLE), &args[0], b->err), call->place,
                          b->err));
    if (kind == CONTINUOUS) {
        NH_TRY(read_fraction(b, call->args.items[0], &args[1]));
        NH_TRY(mirror_if_descending(b, call, &args[0]));
    }
    size_t count = 1 + (kind == CONTINUOUS);
    while (kind == MODE && order.items[0]->descending && count < 3)
        NH_TRY(nh_true_literal(b, &args[count++]));
    return nh_call_of(b, call->place, nh_ordered_aggregate(call), (nh_exprs){args, count}, out);
}

/* The first value whose share of all, counting itself, reaches the fraction. */
static nh_status pick_discrete(nh_binder *b, const nh_term *call, const nh_expr **list) {
    const nh_expr *fraction, *position, *one, *ascends;
    NH_TRY(read_fraction(b, call->args.items[0], &fraction));
    NH_TRY(make_int(b, 1, &one));
    NH_TRY(nh_call_on(b, "size", NH_EXPRS(*list), &position));
    NH_TRY(nh_call_on(b, "*", NH_EXPRS(position, fraction), &position));
    NH_TRY(nh_call_on(b, "ceil", NH_EXPRS(position), &position));
    NH_TRY(nh_expr_cast(b->planner, position, one->type, &position, b->err));
    NH_TRY(nh_call_on(b, "greatest", NH_EXPRS(position, one), &position));
    int8_t flag = call->args.items[1]->descending ? 0 : 1;
    NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_BOOLEAN), &flag, &ascends, b->err));
    NH_TRY(nh_call_on(b, "sort_array", NH_EXPRS(*list, ascends), list));
    return nh_call_on(b, "try_element_at", NH_EXPRS(*list, position), list);
}

/* Adds the branch of a comparator that gives `answer` where `first` comes before `second` by this key. */
static nh_status add_branch(nh_binder *b, const nh_term *key, const nh_expr *first, const nh_expr *second,
                            int32_t answer, nh_exprs *branches) {
    const nh_expr *by_value, *by_nulls, *other, *result;
    NH_TRY(nh_call_of(b, key->place, key->descending ? ">" : "<", NH_EXPRS(first, second), &by_value));
    NH_TRY(nh_call_on(b, "isnull", NH_EXPRS(first), &by_nulls));
    NH_TRY(nh_call_on(b, "isnull", NH_EXPRS(second), &other));
    NH_TRY(nh_call_on(b, key->nulls_first ? ">" : "<", NH_EXPRS(by_nulls, other), &by_nulls));
    NH_TRY(nh_call_on(b, "or", NH_EXPRS(by_nulls, by_value), &by_value));
    NH_TRY(make_int(b, answer, &result));
    return nh_exprs_extend(b, branches, NH_EXPRS(by_value, result));
}

/* `parts` has the two parameters, and gets the body. */
static nh_status make_comparator(nh_binder *b, nh_terms order, const nh_expr *parts[3], const nh_expr **out) {
    nh_exprs branches = {0};
    for (size_t i = 0; i < order.count; i++) {
        const nh_expr *left = parts[0], *right = parts[1];
        NH_TRY(nh_get_field(b, order.items[i]->place, 1 + i, &left));
        NH_TRY(nh_get_field(b, order.items[i]->place, 1 + i, &right));
        NH_TRY(add_branch(b, order.items[i], left, right, -1, &branches));
        NH_TRY(add_branch(b, order.items[i], right, left, 1, &branches));
    }
    NH_TRY(make_int(b, 0, out));
    NH_TRY(nh_exprs_add(b, &branches, *out));
    NH_TRY(nh_call_on(b, "case", branches, &parts[2]));
    return nh_expr_lambda(b->planner, parts, 3, out, b->err);
}

static nh_status join_in_order(nh_binder *b, const nh_term *call, const nh_expr **list) {
    nh_terms order = nh_group_order(call);
    const nh_expr *parts[3], *lambda, *delimiter, *given, *text, *has_any;
    for (unsigned i = 0; i < 2; i++)
        NH_TRY(nh_expr_parameter(b->planner, i, "item", (*list)->type->fields[0].type, &parts[i], b->err));
    NH_TRY(make_comparator(b, order, parts, &lambda));
    NH_TRY(nh_call_on(b, "array_sort", NH_EXPRS(*list, lambda), &text));
    parts[1] = parts[0];
    NH_TRY(nh_get_field(b, call->place, 0, &parts[1]));
    NH_TRY(nh_expr_lambda(b->planner, parts, 2, &lambda, b->err));
    NH_TRY(nh_call_on(b, "transform", NH_EXPRS(text, lambda), &text));
    NH_TRY(nh_expr_text(b->planner, nh_slice_of(""), &delimiter, b->err));
    if (call->args.count - order.count == 2) {
        NH_TRY(nh_resolve_constant(b, call->args.items[1], &given));
        NH_TRY(nh_fold_constant(b, call->place, delimiter->type, &given));
        delimiter = nh_vector_is_null(&given->literal, 0) ? delimiter : given;
    }
    NH_TRY(nh_call_on(b, "array_join", NH_EXPRS(text, delimiter), &text));
    NH_TRY(nh_call_on(b, "size", NH_EXPRS(*list), &has_any));
    NH_TRY(nh_expr_cast(b->planner, has_any, nh_type_of(NH_BOOLEAN), &has_any, b->err));
    return nh_call_on(b, "case", NH_EXPRS(has_any, text), list);
}

nh_status nh_finish_ordered(nh_binder *b, const nh_term *call, const nh_expr **value) {
    ordered_kind kind = kind_of(call);
    if (kind == CONTINUOUS)
        return mirror_if_descending(b, call, value);
    return kind == DISCRETE ? pick_discrete(b, call, value) : kind == LIST ? join_in_order(b, call, value) : NH_OK;
}
