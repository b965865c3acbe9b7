/* table.h: a warehouse's table, as planning sees it. Read-only once described. */
#pragma once
#include "data/type.h"

/* As the warehouse spells them, outermost first, such as a schema and a table. */
typedef struct {
    const char *const *parts;
    size_t count;
} nh_table_name;

/* How a filter can use a column's index, where that has to be on the stored value. */
typedef enum {
    NH_STORED_PLAIN,   /* The stored value is the value. */
    NH_STORED_PADDED,  /* char(n): the value has its padding, which the warehouse ignores. */
    NH_STORED_UUID,    /* The value is its text, in lower case with dashes. */
    NH_STORED_LABEL,   /* One of `labels`, which the warehouse orders as they were declared. */
    NH_STORED_DECIMAL, /* A number with no declared scale: the same value, where it fits the type. */
    NH_STORED_OTHER,
} nh_storage;

typedef struct {
    const char *name;
    const nh_type *type;
    /* SQL that turns the stored value, $1, into the dialect's own form of `type`; NULL if it has that form already. */
    const char *reading;
    bool reading_may_raise;
    nh_storage storage;
    const char *stored_type; /* In the warehouse's SQL, ready for a cast. NULL in a declared table. */
    const char *const *labels;
    size_t label_count;
    /* Of text. The first: it has a collation of its own. The second: under that, different bytes can be equal. */
    bool has_collation, has_loose_equality;
    bool never_null;
    uint32_t collation;  /* The warehouse's number for a text's; zero if that is not known. */
    const char *comment; /* NULL if it has none. */
} nh_table_column;

/* The session's handle on a database. */
typedef struct nh_warehouse nh_warehouse;

typedef struct {
    nh_warehouse *warehouse; /* NULL for a declared table in a session that has none. */
    nh_table_name name;      /* What SQL calls it. */
    const nh_table_column *columns;
    size_t column_count;
    const char *query; /* If not NULL, it is this query in the warehouse's own SQL, and has no name. */
    bool declared;     /* By the user, so the warehouse has not been asked. */
    bool is_view;
    const char *why_only_read; /* If not NULL, no step on it goes to the warehouse. */
    bool is_settled;           /* The types of its NH_STORED_DECIMAL columns come from all their values. */
    /* The warehouse's guesses; at least 1. */
    double rows, bytes;
    uint64_t blocks; /* Into how many ranges a scan of it can be divided; zero if it cannot be. */
} nh_table;

/* SQL for a warehouse, with the values of its parameters as text. A NULL value is a null. */
typedef struct {
    const char *text;
    const char *const *parameters;
    size_t parameter_count;
} nh_sql_text;
