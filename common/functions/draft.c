/* draft.c: the slow paths of drafts. */
#include "functions/draft.h"

char *nh_draft_grow(nh_draft *draft, size_t more) {
    if (draft->refused)
        return NULL;
    size_t needed = draft->size + more, capacity = nh_max(needed, nh_min(2 * draft->capacity, NH_MAX_STRING_BYTES));
    char *data = needed <= NH_MAX_STRING_BYTES ? nh_arena_take(draft->arena, capacity) : NULL;
    if (!data) {
        draft->refused = needed;
        return NULL;
    }
    draft->data = memcpy(data, draft->data, draft->size);
    draft->capacity = capacity;
    return data + draft->size;
}

void nh_draft_fill(nh_draft *draft, char byte, size_t count) {
    char *room = count > 0 ? nh_draft_room(draft, count) : NULL;
    if (room) {
        memset(room, byte, count);
        draft->size += count;
    }
}

static NH_ALWAYS_INLINE char *put_backwards(char *end, uint64_t value, unsigned base) {
    do
        *--end = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value % base];
    while (value /= base);
    return end;
}

void nh_draft_add_unsigned(nh_draft *draft, uint64_t value, unsigned base) {
    char digits[64], *end = digits + sizeof digits;
    /* The usual bases need no division. */
    char *start = base == 16   ? put_backwards(end, value, 16)
                  : base == 10 ? put_backwards(end, value, 10)
                  : base == 2  ? put_backwards(end, value, 2)
                               : put_backwards(end, value, base);
    nh_draft_add(draft, (nh_slice){start, (size_t)(end - start)});
}
