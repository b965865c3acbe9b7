/* pile.c: a pile doubles, so what it leaves behind in the heap is less than what it holds. */
#include "functions/pile.h"

nh_status nh_pile_grow(nh_pile *pile, nh_arena *heap, size_t width, size_t more, nh_error *err) {
    size_t needed = pile->count + more;
    if (needed > INT32_MAX)
        return nh_fail(err, "COLLECTION_SIZE_LIMIT_EXCEEDED", "one group would keep more than %d values", INT32_MAX);
    size_t capacity = nh_round_up(nh_max(needed, 2 * (size_t)pile->capacity) * width, 16) / width;
    capacity = nh_min(capacity, INT32_MAX);
    char *items;
    NH_TAKE(heap, items, capacity * width, err);
    nh_copy(items, pile->items, pile->count * width);
    *pile = (nh_pile){items, pile->count, (uint32_t)capacity};
    return NH_OK;
}

nh_status nh_piles_as_lists(const nh_call *call, const nh_states *states, size_t width, nh_vector *lists, void **items,
                            size_t *item_count, nh_error *err) {
    nh_span *spans = lists->values;
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        spans[row] = (nh_span){(uint32_t)total, ((const nh_pile *)nh_state_at(states, row))->count};
        total += spans[row].length;
    }
    NH_TRY(nh_check_elements(total, err));
    char *all;
    NH_TAKE(call->scratch, all, total * width, err);
    for (size_t row = 0; row < call->count; row++)
        nh_copy(all + spans[row].offset * width, ((const nh_pile *)nh_state_at(states, row))->items,
                spans[row].length * width);
    *items = all;
    *item_count = total;
    return NH_OK;
}
