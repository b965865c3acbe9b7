/* disk_caches.h: puts a scan in the place of each cache on disk in an action's plan, after filling it if need be. */
#pragma once
#include "session/freshness.h"

/* A session's. */
typedef struct {
    nh_arena *arena;
    nh_recipe_sources sources;
    nh_map refreshed;  /* By the relation's address. Each is refreshed only once. */
    bool never_writes; /* A cache that is not fresh gives way to its input. */
} nh_disk_caches;

/* The caches that one action has opened. Their parts stay until the arena is freed. */
typedef struct {
    nh_arena arena;
    nh_map opened; /* By the relation's address. */
} nh_cache_leases;

typedef struct {
    nh_disk_caches *caches;
    nh_cache_leases *leases;
    nh_planner *planner;
    nh_bytes *explanation; /* If set, it says what would happen, and nothing does. */
    void *context;
    /* Makes the plan beneath a cache ready to run, which opens or fills the caches in it. */
    nh_status (*prepare)(void *context, const nh_plan **plan);
    nh_status (*write)(void *context, const nh_plan *write);
} nh_cache_user;

/* Replaces *plan, which stands for an NH_RELATION_DISK_CACHE or an NH_RELATION_READ_CACHE. */
NH_MUST_USE nh_status nh_use_disk_cache(const nh_cache_user *user, const nh_relation *relation, const nh_plan **plan,
                                        nh_error *err);
/* Whether an NH_RELATION_DISK_CACHE would be read, and not computed, with columns of these types. */
bool nh_disk_cache_has_types(nh_disk_caches *caches, const nh_relation *relation, nh_columns columns);
/* The recipe of a relation that is bound, in doubt if a cache in it has yet to be refreshed. */
NH_MUST_USE nh_status nh_disk_caches_recipe(const nh_disk_caches *caches, const nh_relation *relation, nh_arena *arena,
                                            nh_recipe *out, nh_error *err);

/* With a NULL input, the relation reads whatever cache is there, and has the columns that it has now. */
NH_MUST_USE nh_status nh_disk_cache_relation(nh_arena *arena, const nh_relation *input, const char *path, bool refresh,
                                             const nh_relation **out, nh_error *err);
