/* multimap.h: pointers filed under hashes, several to a hash, so callers compare the values themselves. */
#pragma once
#include "base/map.h"

typedef struct nh_entry {
    void *value;
    const struct nh_entry *next;
} nh_entry;

/* Start as {0}. It lives in the arena that nh_multimap_add is given. */
typedef struct {
    nh_map chains;
} nh_multimap;

/* The newest entry under the hash, or NULL. */
static inline const nh_entry *nh_multimap_find(const nh_multimap *map, uint64_t hash) {
    return nh_map_get(&map->chains, hash);
}

static inline NH_MUST_USE nh_status nh_multimap_add(nh_arena *arena, nh_multimap *map, uint64_t hash, const void *value,
                                                    nh_error *err) {
    nh_entry *entry;
    NH_TAKE(arena, entry, 1, err);
    *entry = (nh_entry){(void *)value, nh_multimap_find(map, hash)};
    return nh_map_put(arena, &map->chains, hash, entry, err);
}
