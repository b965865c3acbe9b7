/* subquery.h: how subqueries become joins.
 *
 * While terms are resolved, a subquery is a stand-in: a call whose arguments are the outer values that it uses. So
 * grouping, windows and sorting treat it as any other call. Inside it, each outer value is a stand-in too. Once a plan
 * is complete, expand.c joins each subquery to the input of the node that uses it, and pull_up.c brings the outer
 * values up to that join. */
#pragma once
#include "query/bind/build.h"

/* stand_in.c */

typedef enum { NH_FOR_SUBQUERY, NH_FOR_OUTER_VALUE, NH_FOR_RELATION } nh_stand_in_role;

/* A function that is never run. It must not move once it has been called. */
typedef struct {
    nh_function function;
    nh_stand_in_role role;
    const nh_type *type;
    const void *subject; /* The nh_subquery, for the first two roles, or the nh_relation. */
    size_t position;     /* Among the subquery's outer values. */
} nh_stand_in;

NH_MUST_USE nh_status nh_call_stand_in(nh_binder *b, nh_stand_in *stand_in, nh_exprs args, const nh_expr **out);
/* NULL unless the root of the expression is a stand-in with this role. */
const nh_stand_in *nh_stand_in_of(const nh_expr *expr, nh_stand_in_role role);
bool nh_holds_stand_in(const nh_expr *expr, nh_stand_in_role role);
/* Puts a filter on *plan that nh_plan_stands_for recognises. */
NH_MUST_USE nh_status nh_stand_for(nh_binder *b, const nh_relation *relation, const nh_plan **plan);

/* subquery.c */

typedef struct {
    const nh_term *term; /* The column or aggregate that names it. */
    const nh_expr *stand_in;
} nh_outer_value;

typedef struct {
    nh_stand_in stand_in; /* Its arguments: the left side of an IN, then the outer values. */
    const nh_term *term;  /* NULL for the right side of a lateral join. */
    nh_place place;
    const nh_scope *scope;
    const nh_plan *plan; /* The scope's, with its own subqueries expanded. */
    nh_outer_value *outer;
    size_t outer_count;
    uint64_t generation;
} nh_subquery;

/* A subquery, and what its outer values are where it is used. */
typedef struct {
    nh_subquery *query;
    nh_exprs values;
} nh_correlation;

/* The query around the one that is being bound. */
struct nh_outer {
    nh_resolver *resolver;
    nh_outer *parent;
    nh_correlation correlation;
    nh_map scopes;   /* Of the relations that depend on it, by their address. */
    bool is_used;    /* By the relation that is being bound. */
    bool uses_other; /* The subquery holds a relation that depends on a query further out. */
};

/* Binds the query with the resolver's columns as its outer ones. */
NH_MUST_USE nh_status nh_bind_subquery(nh_resolver *r, const nh_relation *query, nh_correlation *out);

/* expand.c */

/* Replaces the plan with one of the same columns that has no subqueries. */
NH_MUST_USE nh_status nh_expand_subqueries(nh_binder *b, const nh_plan **plan);
/* `right` is a projection of the subquery's plan onto new ids. */
NH_MUST_USE nh_status nh_join_lateral(nh_binder *b, const nh_correlation *lateral, nh_join join, const nh_plan *right,
                                      const nh_plan **plan);

/* pull_up.c */

typedef struct {
    nh_binder *b;
    nh_correlation correlation;
    const nh_plan *outer;  /* The rows on which the correlation's values can be computed. */
    const nh_plan *domain; /* Their distinct values, once those are needed. */
    size_t steps;
} nh_decorrelator;

/* A node without its outer values. The rows that it had for an outer row are those of `plan` that meet the conditions,
 * which alone use outer values. The plan has the node's columns, and others that have new ids. */
typedef struct {
    const nh_plan *plan;
    nh_exprs conditions;
    nh_sort order; /* In which the rows are, if a sort made it. */
} nh_pulled;

NH_MUST_USE nh_status nh_is_correlated(nh_binder *b, const nh_plan *node, bool *out);
NH_MUST_USE nh_status nh_pull_up(nh_decorrelator *d, const nh_plan *node, nh_pulled *out);
/* Puts these in place of the subquery's outer values: in an expression, or in a draft, which is then made. */
NH_MUST_USE nh_status nh_supply_values(nh_decorrelator *d, nh_exprs values, const nh_expr **expr);
NH_MUST_USE nh_status nh_make_with_values(nh_decorrelator *d, nh_exprs values, nh_plan draft, const nh_plan **out);
/* Joins a pulled node to *plan, whose rows have these outer values, on its conditions and the join's own. */
NH_MUST_USE nh_status nh_join_pulled(nh_decorrelator *d, nh_exprs values, nh_join join, nh_pulled right,
                                     const nh_plan **plan);
/* Joins a correlated aggregate without keys to *plan. Gives the value of each of its columns, right even for the rows
 * that have nothing to aggregate. */
NH_MUST_USE nh_status nh_join_totals(nh_decorrelator *d, nh_exprs values, const nh_plan *aggregate,
                                     const nh_plan **plan, nh_exprs *totals);
