/* build.h: short ways to make the expressions and nodes that joins, set operations and subqueries turn into. Each that
 * takes `plan` puts its node on top of *plan. */
#pragma once
#include "query/bind/resolver.h"

NH_MUST_USE nh_status nh_exprs_extend(nh_binder *b, nh_exprs *list, nh_exprs more);
NH_MUST_USE nh_status nh_list_columns(nh_binder *b, nh_columns columns, nh_exprs *out);
/* Adds the operands of ANDs, however they nest. The condition may be NULL. */
NH_MUST_USE nh_status nh_split_and(nh_binder *b, const nh_expr *condition, nh_exprs *conjuncts);

/* For a call that no text spells. */
static inline NH_MUST_USE nh_status nh_call_on(nh_binder *b, const char *function, nh_exprs args, const nh_expr **out) {
    return nh_call_of(b, (nh_place){0}, function, args, out);
}

/* Adds a comparison of each pair. */
NH_MUST_USE nh_status nh_compare_lists(nh_binder *b, const char *comparison, nh_exprs left, nh_exprs right,
                                       nh_exprs *out);
NH_MUST_USE nh_status nh_true_literal(nh_binder *b, const nh_expr **out);

/* Unless `new_ids`, a column keeps its id. */
NH_MUST_USE nh_status nh_project_onto(nh_binder *b, nh_exprs values, bool new_ids, const nh_plan **plan);
NH_MUST_USE nh_status nh_renumber_columns(nh_binder *b, const nh_plan **plan);
NH_MUST_USE nh_status nh_filter_onto(nh_binder *b, nh_exprs conjuncts, const nh_plan **plan);
/* The distinct rows of these values. A column keeps its id. */
NH_MUST_USE nh_status nh_distinct_onto(nh_binder *b, nh_exprs values, const nh_plan **plan);
NH_MUST_USE nh_status nh_join_onto(nh_binder *b, nh_join join, const nh_plan *right, const nh_plan **plan);
/* The keys by which to partition by these columns, then these others. */
NH_MUST_USE nh_status nh_partition_keys(nh_binder *b, nh_exprs columns, nh_sort others, const nh_sort_key **out);
/* Adds a column that numbers the rows of each partition from 1. */
NH_MUST_USE nh_status nh_number_rows(nh_binder *b, nh_exprs partition, nh_sort order, const nh_plan **plan,
                                     const nh_expr **number);
