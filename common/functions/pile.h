/* pile.h: what the aggregates that keep their values have in their states: items of one width, which grow in the heap.
 * Zero bytes are an empty pile. */
#pragma once
#include "functions/aggregator.h"

typedef struct {
    char *items;
    uint32_t count, capacity;
} nh_pile;

NH_MUST_USE nh_status nh_pile_grow(nh_pile *pile, nh_arena *heap, size_t width, size_t more, nh_error *err);
static NH_ALWAYS_INLINE nh_status nh_pile_append(nh_pile *pile, nh_arena *heap, size_t width, const void *items,
                                                 size_t count, nh_error *err) {
    if (NH_UNLIKELY(count > pile->capacity - pile->count))
        NH_TRY(nh_pile_grow(pile, heap, width, count, err));
    if (count > 0)
        memcpy(pile->items + pile->count * width, items, count * width);
    pile->count += (uint32_t)count;
    return NH_OK;
}

/* For states that start with a pile: fills in the spans of `lists`, and gives all their items, one list after another.
 */
NH_MUST_USE nh_status nh_piles_as_lists(const nh_call *call, const nh_states *states, size_t width, nh_vector *lists,
                                        void **items, size_t *item_count, nh_error *err);
