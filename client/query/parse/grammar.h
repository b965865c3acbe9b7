/* grammar.h: what the parts of the recursive-descent parser share. A rule starts at the current token and leaves the
 * parser after what it took. No rule goes back, so time is linear in the text. */
#pragma once
#include "query/multimap.h"
#include "query/parse/lexer.h"
#include "query/parser.h"

typedef struct nh_cte nh_cte;

typedef struct {
    nh_arena *arena;  /* For the result. */
    nh_arena scratch; /* For tokens, names and lists; `make` copies what it keeps. */
    const char *text;
    nh_token *token;
    unsigned nesting;
    nh_multimap files;           /* The relations that read files, by the hash of their path. */
    const nh_entry *window_uses; /* The terms with OVER name, newest first. */
    nh_cte *ctes;                /* Those in force, newest first. */
    unsigned subquery_level;     /* The subqueries and lateral joins around this point. */
    nh_names broadcast;          /* The tables that the current SELECT hints at. */
    nh_sql_parameters parameters;
    size_t parameters_used;
    nh_error *err;
} nh_parser;

typedef nh_status (*nh_term_rule)(nh_parser *p, const nh_term **out);

/* Start as {0}. */
typedef struct {
    const nh_term **items;
    size_t count;
} nh_term_list;
static inline nh_terms nh_terms_of(nh_term_list list) { return (nh_terms){list.items, list.count}; }
#define NH_TERMS(...) ((nh_terms){(const nh_term *[]){__VA_ARGS__}, NH_COUNT_OF(((const nh_term *[]){__VA_ARGS__}))})

/* tokens.c */

static inline nh_place nh_here(const nh_parser *p) { return (nh_place){p->text, p->token->text.data - p->text}; }
static inline bool nh_at(const nh_parser *p, const char *text) { return nh_token_is(p->token, text); }
/* Takes the keyword or symbol if it is next. */
bool nh_accept(nh_parser *p, const char *text);
bool nh_accept_pair(nh_parser *p, const char *first, const char *second);
NH_MUST_USE nh_status nh_expect(nh_parser *p, const char *text);
void nh_set_syntax_error(nh_parser *p, const char *wanted);
#define nh_fail_syntax(p, wanted) (nh_set_syntax_error(p, wanted), NH_FAILED)

/* Syntax that we do not have yet: the words that start it, and its name in the plural. */
typedef struct {
    const char *words, *what;
} nh_missing_syntax;
/* Fails if one of them starts here. The list ends with {0}. */
NH_MUST_USE nh_status nh_refuse(nh_parser *p, const nh_missing_syntax *missing);

/* Every cycle of rules passes through this, and lowers `nesting` when it is done. */
NH_MUST_USE nh_status nh_descend(nh_parser *p);

NH_MUST_USE nh_status nh_parse_name(nh_parser *p, const char **out);
/* One or more, with the separator between them. */
NH_MUST_USE nh_status nh_parse_names(nh_parser *p, const char *separator, nh_names *out);
/* Adjacent strings are one. The text ends in NUL. */
NH_MUST_USE nh_status nh_parse_string(nh_parser *p, nh_slice *out);
/* A name without AS, unless it is a keyword that starts the next clause. */
bool nh_at_bare_alias(const nh_parser *p);
NH_MUST_USE nh_status nh_add_term(nh_parser *p, nh_term_list *list, const nh_term *term);
NH_MUST_USE nh_status nh_parse_into(nh_parser *p, nh_term_rule rule, nh_term_list *list);
/* Adds one or more, separated by commas. */
NH_MUST_USE nh_status nh_parse_list(nh_parser *p, nh_term_rule rule, nh_term_list *list);
NH_MUST_USE nh_status nh_make_call(nh_parser *p, nh_place place, const char *name, nh_terms args, const nh_term **out);

/* literal.c */

bool nh_at_literal(const nh_parser *p);
NH_MUST_USE nh_status nh_parse_literal(nh_parser *p, const nh_term **out);
NH_MUST_USE nh_status nh_make_string(nh_parser *p, nh_place place, nh_slice text, const nh_term **out);

/* interval.c */

bool nh_at_interval(const nh_parser *p);
NH_MUST_USE nh_status nh_parse_interval(nh_parser *p, const nh_term **out);
/* What follows the word INTERVAL in a type. */
NH_MUST_USE nh_status nh_parse_interval_type(nh_parser *p, nh_place place, const nh_type **out);
/* In timestampadd(HOUR, 1, t) and its kin, makes the unit a string and *function the catalog's name. */
NH_MUST_USE nh_status nh_take_time_unit(nh_parser *p, const nh_token *name, const char **function, nh_term_list *args);

/* type.c */

NH_MUST_USE nh_status nh_parse_type(nh_parser *p, const nh_type **out);
NH_MUST_USE nh_status nh_parse_fields(nh_parser *p, const nh_type **out);

/* primary.c: all that binds tighter than an operator. */

NH_MUST_USE nh_status nh_parse_primary(nh_parser *p, const nh_term **out);

/* expression.c */

NH_MUST_USE nh_status nh_parse_expression(nh_parser *p, const nh_term **out);
/* Stops before AND, OR, IN, IS, LIKE and BETWEEN. */
NH_MUST_USE nh_status nh_parse_value(nh_parser *p, const nh_term **out);
/* Puts an optional alias on *term. */
NH_MUST_USE nh_status nh_parse_alias(nh_parser *p, const nh_term **term);
/* With an optional alias. */
NH_MUST_USE nh_status nh_parse_named(nh_parser *p, const nh_term **out);

/* lambda.c */

bool nh_at_lambda(const nh_parser *p);
NH_MUST_USE nh_status nh_parse_lambda(nh_parser *p, const nh_term **out);

/* window.c */

/* After OVER. */
NH_MUST_USE nh_status nh_parse_over(nh_parser *p, const nh_term **function);
/* Sort keys among which no number is an ordinal. */
NH_MUST_USE nh_status nh_parse_plain_order(nh_parser *p, nh_term_list *keys);
/* An optional WINDOW clause, which defines the windows named since the start of the query. */
NH_MUST_USE nh_status nh_parse_window_clause(nh_parser *p, nh_place query);

/* keys.c */

/* Puts the optional ASC, DESC and NULLS on a key. */
NH_MUST_USE nh_status nh_parse_direction(nh_parser *p, const nh_term **key);
NH_MUST_USE nh_status nh_parse_enclosed_query(nh_parser *p, const nh_relation **out);
NH_MUST_USE nh_status nh_parse_sort_keys(nh_parser *p, nh_term_list *keys);
NH_MUST_USE nh_status nh_parse_group_keys(nh_parser *p, nh_term_list *keys);
/* An optional ORDER BY, CLUSTER BY, or DISTRIBUTE BY and SORT BY. */
NH_MUST_USE nh_status nh_parse_arrangement(nh_parser *p, const nh_relation **relation);

/* reshape.c: each stacks what it finds, if anything, on *table. */

NH_MUST_USE nh_status nh_parse_sample(nh_parser *p, const nh_relation **table);
/* Any number of PIVOT, UNPIVOT and LATERAL VIEW clauses. */
NH_MUST_USE nh_status nh_parse_reshaping(nh_parser *p, const nh_relation **table);

/* query.c */

NH_MUST_USE nh_status nh_parse_query(nh_parser *p, const nh_relation **out);
/* Makes the draft, with *relation as its input, and puts it in its place. */
NH_MUST_USE nh_status nh_stack_relation(nh_parser *p, nh_relation *draft, const nh_relation **relation);
NH_MUST_USE nh_status nh_make_one_row(nh_parser *p, const nh_relation **out);

/* from.c */

/* One table with its alias. */
NH_MUST_USE nh_status nh_parse_table(nh_parser *p, const nh_relation **out);
NH_MUST_USE nh_status nh_parse_table_name(nh_parser *p, nh_names *out);
/* Names in parentheses, if any are next. */
NH_MUST_USE nh_status nh_parse_column_names(nh_parser *p, nh_names *out);
/* Does nothing without names. */
NH_MUST_USE nh_status nh_name_table_columns(nh_parser *p, nh_names names, nh_place place, const nh_relation **table);

/* joins.c */

NH_MUST_USE nh_status nh_parse_from(nh_parser *p, const nh_relation **out);
/* Reads the comment after the SELECT that has just been taken. */
NH_MUST_USE nh_status nh_parse_hints(nh_parser *p);

/* with.c */

/* Puts the definitions of a WITH in force, if one is next. */
NH_MUST_USE nh_status nh_parse_with(nh_parser *p);
/* Points the draft of a table at the definition that its name has, if any. */
void nh_refer_to_cte(nh_parser *p, nh_relation *table);

/* subquery.c */

/* Whether a query in parentheses starts here. */
bool nh_at_subquery(const nh_parser *p);
/* For an IN, *term comes as its left side. */
NH_MUST_USE nh_status nh_parse_subquery(nh_parser *p, nh_term_kind kind, const nh_term **term);
NH_MUST_USE nh_status nh_parse_parameter(nh_parser *p, const nh_term **out);

/* changes.c */

/* *out is NULL, and nothing is taken, unless a statement that changes a warehouse is next. */
NH_MUST_USE nh_status nh_parse_change(nh_parser *p, const nh_table_write **out);
NH_MUST_USE nh_status nh_parse_definitions(nh_parser *p, nh_column_definitions *out);

/* parser.c */

/* Copies the list out of the scratch arena. */
NH_MUST_USE nh_status nh_keep_terms(nh_parser *p, nh_term_list list, nh_terms *out);

/* statement.c */

/* Stops at the semicolon. */
NH_MUST_USE nh_status nh_parse_statement(nh_parser *p, nh_statement *out);
