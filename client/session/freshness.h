/* freshness.h: whether a cache on disk holds what a recipe would compute. Its fingerprint is the recipe's steps, then a
 * word for the content of each cache before it. So refilling one of those with other rows is seen, while removing one
 * costs nothing. Whatever these give lives in the arena. */
#pragma once
#include "formats/cache/cache.h"
#include "session/recipe.h"

/* Absolute, with its links followed if it exists. */
NH_MUST_USE nh_status nh_cache_path(nh_arena *arena, const char *path, const char **out, nh_error *err);
/* What to store with rows that were computed so, once the caches before them are filled. */
NH_MUST_USE nh_status nh_recipe_fingerprint(nh_arena *arena, const nh_recipe *recipe, const char **out, nh_error *err);

typedef struct {
    const char *path;
    bool tidies; /* Whether to remove, when the arena is freed, what other runs have left. */
} nh_cache_access;

/* Opens whatever is there, as nh_disk_cache_open does. */
NH_MUST_USE nh_status nh_cache_hold(nh_arena *arena, nh_cache_access access, nh_disk_cache *out, nh_error *err);
/* Opens the cache if it is fresh and whole; otherwise *miss says why not. Fails if the path cannot take a cache. */
NH_MUST_USE nh_status nh_cache_consult(nh_arena *arena, nh_cache_access access, const nh_recipe *recipe,
                                       nh_disk_cache *out, const char **miss, nh_error *err);
