#include "base/map.h"
#include "base/hash.h"

struct nh_map_entry {
    uint64_t key;
    const void *value;
};

/* The key's entry, or the free one where it belongs. */
static nh_map_entry *find(const nh_map *map, uint64_t key) {
    size_t slot = nh_hash_word(key) & (map->capacity - 1);
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

void *nh_map_get(const nh_map *map, uint64_t key) { return map->count > 0 ? (void *)find(map, key)->value : NULL; }

nh_status nh_map_reserve(nh_arena *arena, nh_map *map, size_t count, nh_error *err) {
    if (count <= map->capacity / 2)
        return NH_OK;
    nh_map grown = {.count = map->count, .capacity = 16};
    while (grown.capacity / 2 < count)
        grown.capacity *= 2;
    NH_NEW(arena, grown.entries, grown.capacity, err);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value)
            *find(&grown, map->entries[i].key) = map->entries[i];
    }
    *map = grown;
    return NH_OK;
}

nh_status nh_map_put(nh_arena *arena, nh_map *map, uint64_t key, const void *value, nh_error *err) {
    assert(value);
    if (map->count >= map->capacity / 2)
        NH_TRY(nh_map_reserve(arena, map, map->count + 1, err));
    nh_map_entry *entry = find(map, key);
    map->count += !entry->value;
    *entry = (nh_map_entry){key, value};
    return NH_OK;
}

void nh_map_remove(nh_map *map, uint64_t key) {
    if (!nh_map_get(map, key))
        return;
    nh_map_entry *removed = find(map, key);
    removed->value = NULL;
    map->count--;
    /* A search stops at a free entry, so those that follow the new one find their places again. */
    size_t mask = map->capacity - 1;
    for (size_t slot = (size_t)(removed - map->entries + 1) & mask; map->entries[slot].value;
         slot = (slot + 1) & mask) {
        nh_map_entry entry = map->entries[slot];
        map->entries[slot].value = NULL;
        *find(map, entry.key) = entry;
    }
}
