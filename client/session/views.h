/* views.h: a session's temporary views. As in Spark, one that SQL defined follows the views that it names when those
 * are replaced, and one made from a frame does not. */
#pragma once
#include "query/binder.h"
#include "query/multimap.h"
#include "query/parser.h"

typedef struct nh_view nh_view;

/* Start as {.arena = arena}. */
typedef struct {
    nh_arena *arena;
    nh_multimap by_name;
    nh_view *newest;
    nh_terms routines; /* The session's own functions, which a definition may call. */
    uint64_t version;  /* Rises when a view that another may name changes. */
    bool is_defining;  /* Set while the query of a CREATE VIEW is checked. */
} nh_views;

typedef struct {
    const nh_relation *relation; /* NULL where there is no view. */
    const char *text;            /* The statement that defined it, or NULL. */
    bool is_cached;              /* By CACHE TABLE: the relation is a cache of the view's own, around its query. */
} nh_view_definition;

nh_view_definition nh_views_get(const nh_views *views, nh_view_name name);
NH_MUST_USE nh_status nh_views_set(nh_views *views, nh_view_name name, nh_view_definition definition, nh_error *err);
bool nh_views_drop(nh_views *views, nh_view_name name);
/* Makes the definition's relation a new cache of itself. */
NH_MUST_USE nh_status nh_views_add_cache(nh_views *views, nh_view_definition *definition, nh_error *err);
/* What a query that names the view reads now; NULL if there is none. */
NH_MUST_USE nh_status nh_views_resolve(nh_views *views, nh_view_name name, const nh_relation **out, nh_error *err);
NH_MUST_USE nh_status nh_views_list(const nh_views *views, bool global, nh_arena *arena, nh_names *out, nh_error *err);
/* Appends the relation of each view, and a NULL for each that was dropped. */
NH_MUST_USE nh_status nh_views_add_roots(const nh_views *views, nh_arena *arena, nh_relations *roots, nh_error *err);
