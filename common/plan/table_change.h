/* table_change.h: the words that statements and drivers share for changing a table. */
#pragma once
#include "data/type.h"

/* A column that is to be made. */
typedef struct {
    const char *name;
    const nh_type *type;
    size_t length;  /* Of varchar(n) or char(n); otherwise zero. */
    bool is_padded; /* char(n). */
    bool never_null;
    const char *comment; /* May be NULL. */
} nh_column_definition;

typedef struct {
    const nh_column_definition *items;
    size_t count;
} nh_column_definitions;

typedef enum { NH_ROW_UPDATE, NH_ROW_DELETE, NH_ROW_INSERT } nh_row_verb;
