/* manifest.h: the file that makes a folder a cache, and says which parts are its rows. README.md lays it out. */
#pragma once
#include "formats/cache/fields.h"

#define NH_CACHE_MANIFEST "_nohassle_cache"

typedef struct {
    uint64_t size, checksum, stamp;
} nh_listed_part;

typedef struct {
    uint64_t generation;
    const char *holds, *fingerprint;
    const nh_listed_part *parts;
    size_t part_count;
} nh_cache_manifest;

/* Into the arena. Fails with CACHE_NOT_FOUND, CACHE_DAMAGED or CACHE_TOO_NEW. */
NH_MUST_USE nh_status nh_cache_manifest_read(nh_arena *arena, const char *folder, nh_cache_manifest *out,
                                             nh_error *err);
void nh_cache_manifest_put(nh_bytes *out, const nh_cache_manifest *manifest);
/* Equal for two caches only if they hold the same rows. */
nh_digest nh_cache_content(const nh_cache_manifest *manifest);
