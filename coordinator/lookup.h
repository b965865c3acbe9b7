/* lookup.h: a table from keys that are never zero, such as column ids and addresses, to positions. */
#pragma once
#include "plan/plan.h"

typedef struct {
    uint64_t key;
    size_t position;
} nh_lookup_entry;

/* Start as {.arena = arena}. */
typedef struct {
    nh_arena *arena;
    nh_lookup_entry *entries;
    size_t count, capacity;
} nh_lookup;

/* The key must be new. */
NH_MUST_USE nh_status nh_lookup_add(nh_lookup *lookup, uint64_t key, size_t position, nh_error *err);
/* NH_NOT_FOUND if the key was never added. */
size_t nh_lookup_find(const nh_lookup *lookup, uint64_t key);
/* From the ids of the columns to their positions. */
NH_MUST_USE nh_status nh_lookup_of_columns(nh_arena *arena, nh_columns columns, nh_lookup *out, nh_error *err);
