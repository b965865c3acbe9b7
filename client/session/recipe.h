/* recipe.h: all that the rows of a cache on disk are computed from. The same job has the same recipe in every run. */
#pragma once
#include "data/chunk.h"
#include "query/binder.h"
#include "session/natives.h"

/* A cache that lies before another. */
typedef struct {
    const char *path;
    const nh_relation *relation; /* NULL if it is not a DataFrame's. */
    const char *content;         /* Of the generation that was read; NULL for whichever is there. */
} nh_upstream_cache;

typedef struct {
    const char *steps; /* A digest of the inputs and the steps, with no spaces; NULL if one of them cannot be known. */
    const char *doubt; /* Why no cache can be used, whatever it holds; or NULL. */
    nh_upstream_cache *upstream;
    size_t upstream_count;
    bool is_provisional; /* Some types come from a sample. */
} nh_recipe;

/* What the session knows of a relation beyond its syntax. */
typedef struct {
    const nh_binder *binder;
    const nh_settings *settings;
    const nh_natives *natives;
    void *context;
    const nh_chunk_list *(*given_rows)(void *context, const nh_relation *given); /* NULL if they are gone. */
} nh_recipe_sources;

/* For a relation that is bound; the recipe lives in the arena. If a file has only just been written, this waits until
 * writing it again would change its time. */
NH_MUST_USE nh_status nh_recipe_of(const nh_recipe_sources *sources, const nh_relation *relation, nh_arena *arena,
                                   nh_recipe *out, nh_error *err);
