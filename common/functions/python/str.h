/* str.h: what the kernels of str and bytes share. A call whose first argument is binary works on bytes. */
#pragma once
#include "functions/draft.h"
#include "functions/python/guards.h"
#include "functions/python/unicode.h"
#include "functions/text.h"

static NH_ALWAYS_INLINE size_t nh_py_next(const nh_call *call, nh_slice text, size_t offset) {
    return nh_counts_bytes(call) ? offset + 1 : nh_next_character(text, offset);
}
static NH_ALWAYS_INLINE size_t nh_py_previous(const nh_call *call, nh_slice text, size_t offset) {
    return nh_counts_bytes(call) ? offset - 1 : nh_previous_character(text, offset);
}
static NH_ALWAYS_INLINE bool nh_py_has_space(const nh_call *call, nh_slice text, size_t offset) {
    return nh_counts_bytes(call) ? nh_py_is_byte_space(text.data[offset]) : nh_py_is_space(nh_code_point(text, offset));
}

/* The offset of the last match, or NH_NO_MATCH. */
static inline size_t nh_py_find_last(nh_slice text, nh_slice wanted) {
    for (size_t end = text.size + 1; end-- > wanted.size;)
        if (nh_text_has(text, end - wanted.size, wanted))
            return end - wanted.size;
    return NH_NO_MATCH;
}

static NH_ALWAYS_INLINE nh_status nh_py_add_part(nh_call *call, nh_vector *pieces, nh_slice text, size_t start,
                                                 size_t end, nh_error *err) {
    return nh_add_string(call, pieces, nh_string_view(text.data + start, end - start), err);
}

/* Defines a kernel that gives lists from `nh_status adder(nh_call *, size_t row, nh_vector *elements, nh_error *)`. */
#define NH_PY_LIST_KERNEL(name, adder)                                                                                 \
    static inline nh_status name##_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {                     \
        size_t first = out->children->count;                                                                           \
        NH_TRY(adder(call, row, out->children, err));                                                                  \
        NH_TRY(nh_check_elements(out->children->count, err));                                                          \
        return NH_PUT(nh_span, out, row, ((nh_span){first, out->children->count - first}));                            \
    }                                                                                                                  \
    NH_ROW_KERNEL(name, name##_row)

/* Defines a kernel from a row function that takes a constant first. */
#define NH_PY_ROW_KERNEL(name, function, ...)                                                                          \
    static inline nh_status name##_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {                     \
        return function(__VA_ARGS__, call, row, out, err);                                                             \
    }                                                                                                                  \
    NH_ROW_KERNEL(name, name##_row)

/* A bind rule: the first argument is a str or bytes. */
NH_MUST_USE nh_status nh_py_bind_text(nh_arena *arena, nh_binding *binding, nh_error *err);

/* Appends the text so many times. */
void nh_py_draft_repeated(nh_draft *draft, nh_slice text, uint64_t count);
