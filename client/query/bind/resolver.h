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

typedef struct nh_grouping_sets {
    const nh_output *keys; /* Before any is made null. */
    size_t key_count;
    const nh_expr *ids, *id; /* The array of the sets' ids, and the column that has one of them. */
    bool repeats;
} nh_grouping_sets;

typedef struct {
    const nh_scope *input;
    const nh_grouping_sets *sets; /* Or NULL. */
    nh_map calls; /* Of grouping and grouping_id, by the column that stands for each until it is lifted. */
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

typedef struct nh_windows nh_windows;
typedef struct nh_time_window nh_time_window;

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
    nh_grouping *grouping;     /* NULL where there can be no aggregate. */
    nh_windows *windows;       /* NULL where there can be no window function. */
    const nh_expr *pivot_test; /* If set, aggregates see only the rows where it is true. */
    nh_multimap aliases;       /* Of nh_alias, by name. */
    /* Terms that their types give other names: extractions of fields, and from_json where it gives a map. */
    nh_map field_terms;
    nh_map spellings;                  /* The patterns of the calls that Spark names by their types. */
    const nh_time_window *time_window; /* Or NULL. */
    const nh_lambda_scope *lambda;     /* The innermost, or NULL. */
    struct nh_py *python;              /* Inside a call named py.*. */
    bool in_aggregate;
    /* What the terms so far have used: */
    bool saw_aggregate, saw_alias, saw_hidden;
} nh_resolver;

static inline const nh_scope *nh_visible_scope(const nh_resolver *r) {
    return r->in_aggregate ? r->grouping->input : r->scope;
}

/* Start as {0}. Lives in the binder's scratch. */
typedef struct {
    const nh_expr **items;
    size_t count;
} nh_exprs;
#define NH_EXPRS(...) ((nh_exprs){(const nh_expr *[]){__VA_ARGS__}, NH_COUNT_OF(((const nh_expr *[]){__VA_ARGS__}))})

/* The direction of a sort key, which is replaced with its value. */
static inline nh_sort_key nh_key_direction(const nh_term **key) {
    const nh_term *order = *key;
    if (order->kind != NH_TERM_ORDER)
        return (nh_sort_key){.nulls_first = true};
    *key = order->args.items[0];
    return (nh_sort_key){.descending = order->descending, .nulls_first = order->nulls_first};
}

/* resolver.c */

NH_MUST_USE nh_status nh_exprs_add(nh_binder *b, nh_exprs *exprs, const nh_expr *expr);
NH_MUST_USE nh_status nh_call_of(nh_binder *b, nh_place place, const char *name, nh_exprs args, const nh_expr **out);
/* Replaces a struct with its field. */
NH_MUST_USE nh_status nh_get_field(nh_binder *b, nh_place place, size_t position, const nh_expr **value);
/* A field without a name is named by its position. */
NH_MUST_USE nh_status nh_make_struct(nh_binder *b, nh_place place, nh_items fields, const nh_expr **out);
/* Whether it uses no column and gives the same value each time. */
bool nh_is_constant(const nh_expr *expr);
/* A function's arguments, unlike an operator's, may be stars. Each has its own name or none. */
NH_MUST_USE nh_status nh_resolve_arguments(nh_resolver *r, const nh_term *call, nh_items *out);
/* `function` is NULL for a user's. */
NH_MUST_USE nh_status nh_apply(nh_resolver *r, const nh_term *call, const nh_function *function, const nh_expr **out);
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

/* subquery.c */

NH_MUST_USE nh_status nh_resolve_subquery(nh_resolver *r, const nh_term *term, const nh_expr **out);
NH_MUST_USE nh_status nh_print_subquery(nh_resolver *r, const nh_term *term, nh_bytes *out);
/* In the WHERE of a subquery, an aggregate of outer columns alone belongs to the outer query. Else *out is NULL. */
NH_MUST_USE nh_status nh_resolve_outer_aggregate(nh_resolver *r, const nh_term *term, const nh_expr **out);
/* As nh_look_up, in the queries around the one that is being bound. */
NH_MUST_USE nh_status nh_look_up_outside(nh_binder *b, const nh_term *term, nh_found *out);

/* shorthands.c */

bool nh_is_shorthand(const nh_term *call);
bool nh_is_cast_shorthand(const nh_term *call);
/* How Spark names a call such as current_database(); NULL for other calls. */
const char *nh_session_name_spelling(const nh_term *call);
NH_MUST_USE nh_status nh_resolve_shorthand(nh_binder *b, const nh_term *call, nh_items args, const nh_expr **out);

/* python/forms.c */

bool nh_is_python_call(const nh_term *term);
NH_MUST_USE nh_status nh_resolve_python(nh_resolver *r, const nh_term *call, const nh_expr **out);

/* python/udfs.c */

/* The body of a user's function on these arguments, or NULL if it has to be called. */
NH_MUST_USE nh_status nh_compile_udf(nh_resolver *r, const nh_term *call, nh_exprs args, const nh_expr **out);
NH_MUST_USE nh_status nh_udfs_note_root(nh_binder *b, const nh_relation *root);

/* lambda.c */

bool nh_takes_lambdas(const nh_function *function, const nh_term *call);
NH_MUST_USE nh_status nh_resolve_higher_order(nh_resolver *r, const nh_term *call, const nh_function *function,
                                              const nh_expr **out);
/* The lambda that has a parameter which the column term starts with, or NULL. */
const nh_lambda_scope *nh_lambda_of(const nh_resolver *r, const nh_term *column, size_t *position);
NH_MUST_USE nh_status nh_find_parameter(const nh_resolver *r, const nh_term *column, nh_found *out);

/* collections.c */

/* For the functions that need more than their arguments' values: a schema, constant options or names. */
bool nh_is_collection_call(const nh_function *function);
NH_MUST_USE nh_status nh_resolve_collection_call(nh_resolver *r, const nh_term *call, const nh_function *function,
                                                 nh_items args, const nh_expr **out);

/* items.c: each adds to *items. */

/* Leaves out the columns after EXCEPT. */
NH_MUST_USE nh_status nh_resolve_star(nh_resolver *r, const nh_term *star, nh_items *items);
NH_MUST_USE nh_status nh_resolve_items(nh_resolver *r, nh_terms terms, nh_items *items);
/* No terms mean all columns. */
NH_MUST_USE nh_status nh_resolve_subset(nh_binder *b, nh_terms terms, const nh_scope *input, nh_items *items);
NH_MUST_USE nh_status nh_add_unused_columns(nh_binder *b, const nh_scope *scope, nh_items users, nh_items *items);

/* columns.c */

/* Gives a flag for each column: whether a term names it. Each term must name at least one. */
NH_MUST_USE nh_status nh_mark_named_columns(nh_binder *b, const nh_scope *input, nh_terms terms, bool **out);

/* rows.c */

/* The input's scope, on a new node. Any further columns of that are dropped. */
NH_MUST_USE nh_status nh_keep_scope(nh_binder *b, const nh_relation *relation, const nh_scope *input,
                                    const nh_plan *draft, nh_scope *out);
/* Fails unless equal values of its type can be told. */
NH_MUST_USE nh_status nh_check_distinguishable(nh_binder *b, nh_place place, const nh_expr *value);

/* missing.c */

/* The condition that at least `fewest` of the values are present. */
NH_MUST_USE nh_status nh_test_present(nh_binder *b, nh_place place, nh_items values, size_t fewest, bool nan_is_missing,
                                      const nh_expr **out);

/* operands.c */

NH_MUST_USE nh_status nh_make_between(nh_binder *b, nh_place place, nh_items args, const nh_expr **out);
bool nh_is_case_of_subject(const nh_term *call);
NH_MUST_USE nh_status nh_resolve_case_of_subject(nh_resolver *r, const nh_term *call, const nh_expr **out);

/* aggregates.c */

/* *out is NULL unless the term calls a function of the catalog. */
NH_MUST_USE nh_status nh_function_of(nh_binder *b, const nh_term *call, const nh_function **out);
NH_MUST_USE nh_status nh_fail_call_syntax(nh_binder *b, const nh_term *call, const char *syntax);
NH_MUST_USE nh_status nh_check_aggregate_allowed(const nh_resolver *r, nh_place place);
/* Gives the call itself of an aggregate or window function. `function` is NULL for a user's. */
NH_MUST_USE nh_status nh_resolve_set_function(nh_resolver *r, const nh_term *call, const nh_function *function,
                                              const nh_expr **out);
/* Adds a call, which may be filtered, to the grouping, and gives its value there. */
NH_MUST_USE nh_status nh_resolve_aggregate(nh_resolver *r, const nh_term *term, const nh_expr **out);

/* ordered.c */

/* The sort keys that WITHIN GROUP has put among a call's arguments. */
nh_terms nh_group_order(const nh_term *call);
/* The plain aggregate that serves a call WITHIN GROUP; NULL for other terms. */
const char *nh_ordered_aggregate(const nh_term *call);
/* The first gives the call of that, and the second replaces its value with the result; it ignores other terms. */
NH_MUST_USE nh_status nh_resolve_ordered(nh_resolver *r, const nh_term *call, const nh_expr **out);
NH_MUST_USE nh_status nh_finish_ordered(nh_binder *b, const nh_term *call, const nh_expr **value);

/* generators.c */

/* Gives the collection that the call runs over. */
NH_MUST_USE nh_status nh_resolve_generator(nh_resolver *r, const nh_term *call, const nh_expr **out);
/* An array of structs, from their fields row after row. */
NH_MUST_USE nh_status nh_make_rows(nh_binder *b, nh_place place, nh_items cells, size_t row_count, const nh_expr **out);
/* Puts the generator on *plan, and adds an item for each new column. */
NH_MUST_USE nh_status nh_generate_rows(nh_binder *b, nh_place place, const nh_generator *generator,
                                       const nh_expr *collection, const nh_plan **plan, nh_items *items);
/* Gives the names, if there are any, to the items from `first` on. */
NH_MUST_USE nh_status nh_name_generated(nh_binder *b, nh_place place, nh_names names, nh_items items, size_t first);

/* grouping_sets.c */

/* Adds the term to the grouping's keys, and sets the bit of its position in *set. */
typedef nh_status (*nh_key_adder)(void *context, const nh_term *key, uint64_t *set);
bool nh_has_grouping_sets(nh_terms keys);
NH_MUST_USE nh_status nh_group_by_sets(nh_binder *b, nh_terms keys, nh_key_adder add_key, void *context,
                                       nh_grouping *grouping);
/* Changes the input and keys of an aggregate's draft. */
NH_MUST_USE nh_status nh_repeat_for_sets(nh_binder *b, nh_place place, const nh_grouping_sets *sets,
                                         nh_plan *aggregate);
bool nh_is_grouping_call(const nh_term *call);
NH_MUST_USE nh_status nh_resolve_grouping_call(nh_resolver *r, const nh_term *term, const nh_expr **out);
/* Leaves other columns as they are. */
NH_MUST_USE nh_status nh_lift_grouping_call(nh_resolver *r, nh_place place, const nh_expr **column);

/* grouping.c */

nh_grouping nh_grouping_of(const nh_scope *input);
/* Gives the column that holds the expression, adding it unless it is there. `id` is zero for a new column. */
NH_MUST_USE nh_status nh_computed_add(nh_binder *b, nh_computed *computed, nh_output output, const nh_expr **column);
const nh_expr *nh_computed_find(const nh_computed *computed, const nh_expr *expr);
size_t nh_computed_position(const nh_computed *computed, const nh_expr *expr); /* Or NH_NOT_FOUND. */
/* Computes *value on *plan into the column, or a new one for NULL, which takes its place. */
NH_MUST_USE nh_status nh_compute_first(nh_binder *b, const nh_expr *column, const nh_expr **value,
                                       const nh_plan **plan);
NH_MUST_USE nh_status nh_lift(nh_resolver *r, nh_place place, const nh_expr **expr);
/* Puts the aggregate on *plan. */
NH_MUST_USE nh_status nh_make_groups(nh_binder *b, nh_place place, const nh_grouping *grouping, const nh_plan **plan);

/* map_keys.c */

/* Replaces a value that holds maps with one that can be compared, whatever the order of their entries. */
NH_MUST_USE nh_status nh_make_comparable(nh_binder *b, const nh_expr **value);
/* Changes an aggregate's draft so that no key holds a map. It still gives the columns of those that did. */
NH_MUST_USE nh_status nh_replace_map_keys(nh_binder *b, nh_plan *draft);

/* naming.c: Spark's default column names. The term has been resolved. The text lives in the scratch. */

NH_MUST_USE nh_status nh_term_text(nh_resolver *r, const nh_term *term, const char **out);
/* The name of a column or an alias, which is also that of its field in a struct; else NULL. */
const char *nh_term_own_name(const nh_resolver *r, const nh_term *term);
NH_MUST_USE nh_status nh_term_default_name(nh_resolver *r, const nh_term *term, const char **out);
