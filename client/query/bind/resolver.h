/* resolver.h: turns terms into typed expressions.
 *
 * In a query that groups, a term is first resolved against the grouping's input, with a new column in place of each
 * aggregate. It is then lifted: each part that equals a key becomes that key's column, and any input column that is
 * left is the user's mistake. */
#pragma once
#include "query/bind/scope.h"

/* Distinct expressions, each with the column that will hold it. Start as {0}. */
typedef struct {
    nh_output *outputs;
    size_t count;
    nh_multimap by_hash;
    unsigned depth; /* Of the deepest. */
} nh_computed;

typedef struct {
    const nh_scope *input;
    nh_computed keys, aggregates;
    bool by_all;
    nh_column_id last_input_id; /* Any later column is made by the grouping or after it. */
} nh_grouping;

/* A term of a select list that has a name of its own, which later terms and keys may use. */
typedef struct {
    const char *name;
    const nh_expr *value;
    const nh_expr *column; /* Once a later term uses it: the column in which it must be computed first. */
    bool has_aggregate, uses_alias;
} nh_alias;

typedef enum {
    NH_IN_SELECT,
    NH_IN_GROUP_KEY,
    NH_IN_FILTER,
    NH_IN_HAVING,
    NH_IN_SORT,
    NH_IN_CONSTANT,
} nh_clause;

/* A lambda whose body is being resolved or named. */
typedef struct nh_lambda_scope {
    nh_names names;
    const nh_expr *const *parameters; /* NULL while it is only named. */
    unsigned first_number;
    bool in_aggregate;
    const struct nh_lambda_scope *outer;
} nh_lambda_scope;

typedef struct {
    nh_binder *b;
    nh_clause clause;
    const nh_scope *scope;
    nh_grouping *grouping; /* NULL where there can be no aggregate. */
    nh_multimap aliases;   /* Of nh_alias, by name. */
    nh_map field_terms;    /* The extractions that turned out to be from a struct, which Spark names with a dot. */
    const nh_lambda_scope *lambda; /* The innermost, or NULL. */
    bool in_aggregate;
    /* What the terms so far have used: */
    bool saw_aggregate, saw_alias, saw_hidden;
} nh_resolver;

static inline const nh_scope *nh_visible_scope(const nh_resolver *r) {
    return r->in_aggregate ? r->grouping->input : r->scope;
}

/* resolver.c */

NH_MUST_USE nh_status nh_resolve(nh_resolver *r, const nh_term *term, const nh_expr **out);
/* Also gives the name that the term has in a select list. */
NH_MUST_USE nh_status nh_resolve_item(nh_resolver *r, const nh_term *term, nh_item *out);
/* Adds an item for each field of a struct. */
NH_MUST_USE nh_status nh_add_fields(nh_binder *b, nh_place place, const nh_expr *value, nh_items *items);
/* Resolves a term that has no columns to use. */
NH_MUST_USE nh_status nh_resolve_constant(nh_binder *b, const nh_term *term, const nh_expr **out);
/* Replaces it with its value, as a literal of the type. */
NH_MUST_USE nh_status nh_fold_constant(nh_binder *b, nh_place place, const nh_type *type, const nh_expr **expr);

/* lookup.c */

/* The names joined with dots, for a message. */
const char *nh_dotted_name(nh_binder *b, nh_names names);

/* What a column term names. Its first `used` names lead to `expr`, and the rest are fields of that. */
typedef struct {
    const nh_expr *expr; /* NULL if there is no such column. */
    const nh_attribute *attribute;
    size_t used;
} nh_found;

/* For a column or a position. The first finds nothing for an unknown name, where the second fails. */
NH_MUST_USE nh_status nh_look_up(nh_resolver *r, const nh_term *term, nh_found *out);
NH_MUST_USE nh_status nh_find_column(nh_resolver *r, const nh_term *term, nh_found *out);
NH_MUST_USE nh_status nh_expand_star(nh_resolver *r, const nh_term *star, nh_items *items);
/* ALL is a column if one has that name: then *term becomes that column. */
NH_MUST_USE nh_status nh_prefer_column_named_all(nh_resolver *r, const nh_term **term);

/* lambda.c */

bool nh_takes_lambdas(const nh_function *function, const nh_term *call);
NH_MUST_USE nh_status nh_resolve_higher_order(nh_resolver *r, const nh_term *call, const nh_function *function,
                                              const nh_expr **out);
/* The lambda that has a parameter which the column term starts with, or NULL. */
const nh_lambda_scope *nh_lambda_of(const nh_resolver *r, const nh_term *column, size_t *position);
NH_MUST_USE nh_status nh_find_parameter(const nh_resolver *r, const nh_term *column, nh_found *out);

/* collections.c */

/* For the functions that need more than their arguments' values: a schema, constant options or names. Does nothing
 * for others, and leaves *out NULL. */
NH_MUST_USE nh_status nh_resolve_collection_call(nh_binder *b, nh_place place, const nh_function *function,
                                                 nh_items args, const nh_expr **out);

/* grouping.c */

nh_grouping nh_grouping_of(const nh_scope *input);
/* Gives the column that holds the expression, adding it unless it is there. `id` is zero for a new column. */
NH_MUST_USE nh_status nh_computed_add(nh_binder *b, nh_computed *computed, nh_output output, const nh_expr **column);
const nh_expr *nh_computed_find(const nh_computed *computed, const nh_expr *expr);
NH_MUST_USE nh_status nh_lift(nh_resolver *r, nh_place place, const nh_expr **expr);

/* naming.c: Spark's default column names. The term has been resolved. The text lives in the scratch. */

NH_MUST_USE nh_status nh_term_text(nh_resolver *r, const nh_term *term, const char **out);
/* The name of a column or an alias, which is also that of its field in a struct; else NULL. */
const char *nh_term_own_name(const nh_resolver *r, const nh_term *term);
NH_MUST_USE nh_status nh_term_default_name(nh_resolver *r, const nh_term *term, const char **out);
