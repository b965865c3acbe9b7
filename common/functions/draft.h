/* draft.h: one row's string or binary result, written piece by piece. A short one stays on the stack and a long one
 * grows in the scratch. A failure is remembered, so check once, in nh_put_draft. A draft must not be moved. */
#pragma once
#include "functions/characters.h"

enum { NH_DRAFT_LOCAL_BYTES = 256 };

typedef struct {
    char *data;
    size_t size, capacity;
    size_t refused; /* The size that could not be had, or zero. */
    nh_arena *arena;
    char local[NH_DRAFT_LOCAL_BYTES + NH_PADDING];
} nh_draft;

static NH_ALWAYS_INLINE void nh_draft_start(nh_draft *draft, const nh_call *call) {
    draft->data = draft->local;
    draft->size = draft->refused = 0;
    draft->capacity = NH_DRAFT_LOCAL_BYTES;
    draft->arena = call->scratch;
}

char *nh_draft_grow(nh_draft *draft, size_t more);
/* Room for `more` bytes at the end, or NULL; the caller then adds what it wrote to `size`. */
static NH_ALWAYS_INLINE char *nh_draft_room(nh_draft *draft, size_t more) {
    return NH_LIKELY(more <= draft->capacity - draft->size) ? draft->data + draft->size : nh_draft_grow(draft, more);
}

static NH_ALWAYS_INLINE void nh_draft_add(nh_draft *draft, nh_slice piece) {
    char *room = nh_draft_room(draft, piece.size);
    if (room) {
        memcpy(room, piece.data, piece.size);
        draft->size += piece.size;
    }
}
static NH_ALWAYS_INLINE void nh_draft_add_byte(nh_draft *draft, char byte) {
    nh_draft_add(draft, (nh_slice){&byte, 1});
}
static NH_ALWAYS_INLINE void nh_draft_put(nh_draft *draft, const char *text) { nh_draft_add(draft, nh_slice_of(text)); }
/* Quicker than nh_draft_add for what is usually one byte. */
static NH_ALWAYS_INLINE void nh_draft_add_character(nh_draft *draft, nh_slice character) {
    if (NH_LIKELY(character.size == 1))
        nh_draft_add_byte(draft, character.data[0]);
    else
        nh_draft_add(draft, character);
}
static NH_ALWAYS_INLINE void nh_draft_add_code_point(nh_draft *draft, int32_t character) {
    uint8_t bytes[4] = {(uint8_t)character};
    size_t size = character < 0x80 ? 1 : (size_t)utf8proc_encode_char(character, bytes);
    nh_draft_add_character(draft, (nh_slice){(const char *)bytes, size});
}
void nh_draft_fill(nh_draft *draft, char byte, size_t count);
/* In upper case, in a base from 2 to 36. */
void nh_draft_add_unsigned(nh_draft *draft, uint64_t value, unsigned base);

static NH_ALWAYS_INLINE nh_status nh_put_draft(const nh_draft *draft, nh_vector *out, size_t row, nh_error *err) {
    char *data = draft->data;
    if (NH_UNLIKELY(draft->refused)) {
        NH_TRY(nh_check_string_size(draft->refused, err));
        return nh_check_allocated(NULL, err);
    }
    if (data == draft->local && draft->size > NH_STRING_INLINE) {
        data = nh_arena_take(draft->arena, draft->size);
        NH_TRY(nh_check_allocated(data, err));
        memcpy(data, draft->local, draft->size);
    }
    return NH_PUT(nh_string, out, row, nh_string_view(data, draft->size));
}

/* Defines a kernel from `nh_status drafter(nh_call *call, size_t row, nh_draft *draft, nh_error *err)`. */
#define NH_DRAFT_KERNEL(name, drafter)                                                                                 \
    static inline nh_status name##_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {                     \
        nh_draft draft;                                                                                                \
        nh_draft_start(&draft, call);                                                                                  \
        NH_TRY(drafter(call, row, &draft, err));                                                                       \
        return nh_put_draft(&draft, out, row, err);                                                                    \
    }                                                                                                                  \
    NH_ROW_KERNEL(name, name##_row)
