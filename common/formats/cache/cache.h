/* cache.h: a cache on disk: a folder that any number of processes may read and replace at once. README.md says how. */
#pragma once
#include "formats/cache/manifest.h"
#include "formats/format.h"

/* That of the parts. A write takes the options "holds" and "fingerprint", for the manifest. A read is of parts that
 * nh_disk_cache_open has listed; no front end lets its users name it. */
extern const nh_format nh_format_cache;

/* One generation of a cache. */
typedef struct {
    nh_cache_manifest manifest;
    const nh_file *parts;
    const nh_type *const *schemas; /* Of each part. */
} nh_disk_cache;

/* The parts stay until the arena is freed, even if the cache is replaced. Those that have been touched since they were
 * written are checked whole; any other block is checked when it is read. Fails as
 * nh_cache_manifest_read does. */
NH_MUST_USE nh_status nh_disk_cache_open(nh_arena *arena, const char *folder, nh_disk_cache *out, nh_error *err);
/* Removes the parts that were replaced and that nobody reads, as far as it can. */
void nh_disk_cache_sweep(const char *folder);

/* For something that exists. Fails with PATH_ALREADY_EXISTS unless it is a cache or an empty folder. */
NH_MUST_USE nh_status nh_disk_cache_check_place(const char *path, nh_error *err);
/* Makes the written parts, at least one, the folder's cache, in one last rename. They move out of `staging`. */
NH_MUST_USE nh_status nh_disk_cache_publish(const char *folder, const char *staging, nh_options options,
                                            const char *const *parts, size_t count, nh_error *err);
