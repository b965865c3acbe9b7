/* lookup.c: open addressing, at most half full. */
#include "coordinator/lookup.h"

static nh_lookup_entry *probe(const nh_lookup *lookup, uint64_t key) {
    size_t mask = lookup->capacity - 1, at = nh_hash_word(key) & mask;
    while (lookup->entries[at].key != 0 && lookup->entries[at].key != key)
        at = (at + 1) & mask;
    return &lookup->entries[at];
}

static nh_status reserve(nh_lookup *lookup, size_t count, nh_error *err) {
    if (2 * count <= lookup->capacity)
        return NH_OK;
    nh_lookup grown = {.arena = lookup->arena, .count = lookup->count, .capacity = 16};
    while (grown.capacity < 2 * count)
        grown.capacity *= 2;
    NH_NEW(grown.arena, grown.entries, grown.capacity, err);
    for (size_t i = 0; i < lookup->capacity; i++)
        if (lookup->entries[i].key != 0)
            *probe(&grown, lookup->entries[i].key) = lookup->entries[i];
    *lookup = grown;
    return NH_OK;
}

nh_status nh_lookup_add(nh_lookup *lookup, uint64_t key, size_t position, nh_error *err) {
    NH_TRY(reserve(lookup, lookup->count + 1, err));
    *probe(lookup, key) = (nh_lookup_entry){key, position};
    lookup->count++;
    return NH_OK;
}

size_t nh_lookup_find(const nh_lookup *lookup, uint64_t key) {
    const nh_lookup_entry *entry = lookup->count > 0 ? probe(lookup, key) : NULL;
    return entry && entry->key == key ? entry->position : NH_NOT_FOUND;
}

nh_status nh_lookup_of_columns(nh_arena *arena, nh_columns columns, nh_lookup *out, nh_error *err) {
    *out = (nh_lookup){.arena = arena};
    NH_TRY(reserve(out, columns.count, err));
    for (size_t i = 0; i < columns.count; i++)
        NH_TRY(nh_lookup_add(out, columns.items[i].id, i, err));
    return NH_OK;
}
