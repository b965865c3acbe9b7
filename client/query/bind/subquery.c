/* subquery.c: resolves subqueries and the outer columns in them; see subquery.h. */
#include "query/bind/subquery.h"

static nh_status add_outer_value(nh_binder *b, nh_correlation *correlation, const nh_term *term, const nh_expr *value) {
    nh_subquery *query = correlation->query;
    nh_outer_value added;
    nh_stand_in *stand_in;
    NH_TAKE(b->planner->arena, stand_in, 1, b->err);
    *stand_in = (nh_stand_in){
        .role = NH_FOR_OUTER_VALUE, .type = value->type, .subject = query, .position = query->outer_count};
    NH_TRY(nh_call_stand_in(b, stand_in, (nh_exprs){0}, &added.stand_in));
    NH_TRY(nh_term_make(b->planner->arena, term, &added.term, b->err));
    NH_PUSH(b->planner->arena, query->outer, query->outer_count, added, b->err);
    return nh_exprs_add(b, &correlation->values, value);
}

/* For a column, which may not be there, or an aggregate. */
static nh_status find_value(nh_resolver *r, const nh_term *term, nh_found *out) {
    *out = (nh_found){0};
    return term->kind == NH_TERM_COLUMN ? nh_look_up(r, term, out) : nh_resolve(r, term, &out->expr);
}

nh_status nh_look_up_outside(nh_binder *b, const nh_term *term, nh_found *out) {
    nh_outer *outer = b->outer;
    b->outer = outer->parent;
    nh_status status = find_value(outer->resolver, term, out);
    b->outer = outer;
    if (status != NH_OK || !out->expr)
        return status;
    if (out->expr->free_parameters)
        return nh_fail_unsupported(b->err, term->place, "parameters of lambdas in subqueries");
    nh_correlation *correlation = &outer->correlation;
    size_t position = 0;
    while (position < correlation->values.count && !nh_expr_equal(correlation->values.items[position], out->expr))
        position++;
    if (position == correlation->values.count)
        NH_TRY(add_outer_value(b, correlation, term, out->expr));
    outer->is_used = true;
    *out = (nh_found){.expr = correlation->query->outer[position].stand_in, .used = out->used};
    return NH_OK;
}

/* Counts the columns of a term, and how many of them the resolver's own scope has. */
static nh_status count_columns(nh_resolver *r, const nh_term *term, size_t *all, size_t *own) {
    nh_found found = {0};
    if (term->kind == NH_TERM_COLUMN)
        NH_TRY(nh_look_up(&(nh_resolver){.b = r->b, .clause = NH_IN_CONSTANT, .scope = r->scope}, term, &found));
    *all += term->kind == NH_TERM_COLUMN;
    *own += found.expr != NULL;
    for (size_t i = 0; i < term->args.count; i++)
        NH_TRY(count_columns(r, term->args.items[i], all, own));
    return NH_OK;
}

nh_status nh_resolve_outer_aggregate(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_found found = {0};
    size_t all = 0, own = 0;
    if (r->b->outer && r->clause == NH_IN_FILTER)
        NH_TRY(count_columns(r, term, &all, &own));
    if (all > 0 && own == 0)
        NH_TRY(nh_look_up_outside(r->b, term, &found));
    *out = found.expr;
    return NH_OK;
}

/* A subquery depends on its outer values only by their types, so it is bound once however often it is resolved. */
static nh_status reuse(nh_resolver *r, nh_subquery *known, nh_correlation *out) {
    nh_exprs values = {0};
    for (size_t i = 0; i < known->outer_count; i++) {
        nh_found found;
        NH_TRY(find_value(r, known->outer[i].term, &found));
        if (!found.expr || found.expr->type != known->outer[i].stand_in->type)
            return NH_OK;
        NH_TRY(nh_exprs_add(r->b, &values, found.expr));
    }
    *out = (nh_correlation){known, values};
    return NH_OK;
}

static nh_status bind_anew(nh_resolver *r, const nh_relation *relation, nh_correlation *out, bool *reusable) {
    nh_binder *b = r->b;
    nh_subquery *query;
    NH_NEW(b->planner->arena, query, 1, b->err);
    *query = (nh_subquery){.place = relation->place, .generation = b->generation};
    nh_outer outer = {.resolver = r, .parent = b->outer, .correlation = {.query = query}};
    NH_TRY(nh_bind_within(b, &outer, relation, &query->scope));
    query->plan = query->scope->plan;
    *out = outer.correlation;
    *reusable = !outer.uses_other;
    return nh_expand_subqueries(b, &query->plan);
}

nh_status nh_bind_subquery(nh_resolver *r, const nh_relation *query, nh_correlation *out) {
    bool reusable;
    return bind_anew(r, query, out, &reusable);
}

static nh_status find_subquery(nh_resolver *r, const nh_term *term, nh_correlation *out) {
    nh_binder *b = r->b;
    nh_subquery *known = nh_map_get(&b->subqueries, (uintptr_t)term);
    *out = (nh_correlation){0};
    if (known && known->generation == b->generation && known->term->query == term->query)
        NH_TRY(reuse(r, known, out));
    if (out->query)
        return nh_note_need(b, term->query);
    bool reusable;
    NH_TRY(bind_anew(r, term->query, out, &reusable));
    NH_TRY(nh_term_make(b->planner->arena, term, &out->query->term, b->err));
    out->query->place = term->place;
    b->has_subqueries = true;
    return reusable ? nh_map_put(b->planner->arena, &b->subqueries, (uintptr_t)term, out->query, b->err) : NH_OK;
}

static nh_status check_operands(nh_binder *b, nh_place place, nh_exprs operands, const nh_scope *scope) {
    if (operands.count != scope->count)
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
                          "IN has %zu values on its left, but its subquery has %zu columns", operands.count,
                          scope->count);
    for (size_t i = 0; i < operands.count; i++) {
        const nh_type *left = operands.items[i]->type, *right = scope->items[i]->expr->type, *common;
        NH_TRY(nh_common_type(left, right, &common, b->err));
        if (!common)
            return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH",
                              "IN cannot look for %s among values of type %s", nh_type_label(left).text,
                              nh_type_label(right).text);
    }
    return NH_OK;
}

nh_status nh_resolve_subquery(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_binder *b = r->b;
    if (r->clause == NH_IN_CONSTANT)
        return nh_fail_unsupported(b->err, term->place, "subqueries in place of constants");
    nh_exprs args = {0};
    for (size_t i = 0; i < term->args.count; i++) {
        NH_TRY(nh_resolve(r, term->args.items[i], out));
        NH_TRY(nh_exprs_add(b, &args, *out));
    }
    nh_correlation use;
    NH_TRY(find_subquery(r, term, &use));
    const nh_scope *scope = use.query->scope;
    bool is_scalar = term->kind == NH_TERM_SCALAR_QUERY;
    if (is_scalar && scope->count != 1)
        return nh_fail_at(b->err, term->place,
                          "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                          "a subquery that stands for a value has one column, not %zu", scope->count);
    if (term->kind == NH_TERM_IN_QUERY)
        NH_TRY(check_operands(b, term->place, args, scope));
    NH_TRY(nh_exprs_extend(b, &args, use.values));
    use.query->stand_in = (nh_stand_in){.role = NH_FOR_SUBQUERY,
                                        .type = is_scalar ? scope->items[0]->expr->type : nh_type_of(NH_BOOLEAN),
                                        .subject = use.query};
    return nh_call_stand_in(b, &use.query->stand_in, args, out);
}

static nh_status print_operands(nh_resolver *r, nh_terms operands, nh_bytes *out) {
    nh_bytes_put(out, operands.count > 1 ? "(named_struct(" : "(");
    for (size_t i = 0; i < operands.count; i++) {
        const char *text, *name = nh_term_own_name(r, operands.items[i]);
        NH_TRY(nh_term_text(r, operands.items[i], &text));
        nh_bytes_put(out, i > 0 ? ", " : "");
        if (operands.count > 1 && name)
            nh_bytes_printf(out, "'%s', ", name);
        else if (operands.count > 1)
            nh_bytes_printf(out, "'_%zu', ", i);
        nh_bytes_put(out, text);
    }
    nh_bytes_put(out, operands.count > 1 ? ")" : "");
    return NH_OK;
}

nh_status nh_print_subquery(nh_resolver *r, const nh_term *term, nh_bytes *out) {
    nh_correlation use;
    NH_TRY(find_subquery(r, term, &use));
    if (term->kind == NH_TERM_IN_QUERY)
        NH_TRY(print_operands(r, term->args, out));
    nh_bytes_put(out, term->kind == NH_TERM_EXISTS     ? "exists("
                      : term->kind == NH_TERM_IN_QUERY ? " IN (listquery("
                                                       : "scalarsubquery(");
    for (size_t i = 0; i < use.query->outer_count; i++) {
        const nh_term *value = use.query->outer[i].term;
        const char *name = nh_term_own_name(r, value);
        if (!name)
            NH_TRY(nh_term_text(r, value, &name));
        nh_bytes_printf(out, "%s%s", i > 0 ? ", " : "", name);
    }
    nh_bytes_put(out, term->kind == NH_TERM_IN_QUERY ? ")))" : ")");
    return NH_OK;
}
