/* cache.h: the user's private folder of compiled jobs. Entries are named by a hash and appear by rename, so concurrent
 * runs need no lock. */
#pragma once
#include "base/bytes.h"

/* Makes the folder if need be. Refuses one that anyone else could have written to, since its contents are run. */
NH_MUST_USE nh_status nh_cache_open(nh_arena *arena, const char **folder, nh_error *err);
/* The path of the entry for two runs of bytes. */
NH_MUST_USE nh_status nh_cache_entry(nh_arena *arena, const char *folder, nh_slice recipe, nh_slice source,
                                     const char *extension, const char **path, nh_error *err);
/* Whether the entry exists; if so it counts as used. */
bool nh_cache_use(const char *path);
/* Removes what has not been used for a month. */
void nh_cache_prune(const char *folder);
