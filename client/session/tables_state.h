/* tables_state.h: what tables.c and databases.c share. */
#pragma once
#include "query/multimap.h"
#include "session/tables.h"

typedef struct nh_declaration {
    const nh_relation *relation;
    struct nh_declaration *older;
} nh_declaration;

/* A table that an explained write would have made. */
typedef struct nh_foreseen {
    nh_table_name name;
    const nh_relation *relation;
    struct nh_foreseen *older;
} nh_foreseen;

struct nh_tables {
    nh_arena *arena;
    nh_warehouses *warehouses;
    nh_warehouse *own;
    const char *database; /* NULL until the user chooses one; till then the warehouse's own rules find a bare name. */
    nh_declaration *newest;
    nh_foreseen *foreseen;
    nh_multimap declared; /* By the hash of a name's last part, like the next. */
    nh_multimap found;    /* Since the last forgetting. It lives in `recent`. */
    nh_arena recent;
};

/* Drops a first part that is our catalog's name, if at least `rest` parts follow it. */
nh_names nh_without_catalog(nh_names name, size_t rest);
