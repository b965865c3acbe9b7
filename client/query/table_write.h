/* table_write.h: a change to a warehouse as a user asked for it, in SQL or by a call. */
#pragma once
#include "plan/table_change.h"
#include "query/syntax.h"

typedef enum {
    NH_SAVE_ROWS,
    NH_MERGE_ROWS, /* UPDATE and DELETE too: they have no source, and one clause for the rows that it does not match. */
    NH_REMOVE_TABLE,
    NH_MAKE_DATABASE,
    NH_REMOVE_DATABASE,
} nh_table_write_kind;

/* What a save does to a table that exists. */
typedef enum {
    NH_SAVE_FAIL,
    NH_SAVE_IGNORE,
    NH_SAVE_APPEND,
    NH_SAVE_OVERWRITE, /* Replaces its rows. */
    NH_SAVE_REPLACE,   /* Replaces its rows, and those columns that differ. */
} nh_save_mode;

typedef enum {
    NH_MATCH_NAMES,      /* Only columns that the warehouse fills may be left out. */
    NH_MATCH_SOME_NAMES, /* Any may be. */
    NH_MATCH_POSITIONS,
} nh_column_matching;

typedef enum { NH_WHEN_MATCHED, NH_WHEN_NOT_MATCHED, NH_WHEN_NOT_MATCHED_BY_SOURCE } nh_merge_case;

typedef struct {
    nh_merge_case when;
    const nh_term *condition; /* May be NULL. */
    nh_row_verb verb;
    /* Columns of the target, and a value for each. With none, each takes the source's column of its name. */
    nh_terms columns, values;
} nh_merge_clause;

typedef struct {
    nh_table_write_kind kind;
    nh_names name;
    nh_warehouse *warehouse; /* NULL for the session's. With another, the name is taken as it is. */
    const nh_relation *rows; /* What is saved, or the source of a merge. May be NULL. */
    bool lenient;            /* IF EXISTS, or for a new database IF NOT EXISTS. */
    bool cascades;

    nh_save_mode mode;
    nh_column_matching matching;
    bool must_exist;
    nh_names listed; /* The table's columns that the rows are for, by position. */
    /* With no rows, the columns of the table. With rows, those that a new table has in another type than theirs. */
    nh_column_definitions definitions;

    /* The frame whose columns a merge's terms may use: the table's, perhaps under aliases. NULL in SQL. */
    const nh_relation *frame;
    const char *alias; /* Of the target; may be NULL. */
    const nh_term *condition;
    const nh_merge_clause *clauses;
    size_t clause_count;
} nh_table_write;
