/* map.h: a hash map from numbers to pointers for control paths, such as from plan nodes to what a walk made of them. */
#pragma once
#include "base/arena.h"

typedef struct nh_map_entry nh_map_entry;

/* Start as {0}. It lives in the arena that nh_map_put is given. */
typedef struct {
    nh_map_entry *entries;
    size_t count, capacity;
} nh_map;

/* NULL if the key is absent. */
void *nh_map_get(const nh_map *map, uint64_t key);
/* Makes room for so many keys in all, which saves growing step by step. */
NH_MUST_USE nh_status nh_map_reserve(nh_arena *arena, nh_map *map, size_t count, nh_error *err);
/* Adds or replaces. The value is not NULL. */
NH_MUST_USE nh_status nh_map_put(nh_arena *arena, nh_map *map, uint64_t key, const void *value, nh_error *err);
void nh_map_remove(nh_map *map, uint64_t key); /* Accepts one that is absent. */
