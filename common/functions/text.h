/* text.h: for functions that take either strings, and count characters, or binary values, and count bytes. */
#pragma once
#include "functions/characters.h"

static NH_ALWAYS_INLINE bool nh_counts_bytes(const nh_call *call) { return call->args->type->kind == NH_BINARY; }

static inline size_t nh_text_length(const nh_call *call, nh_slice text) {
    return nh_counts_bytes(call) ? text.size : nh_count_characters(text);
}

static NH_ALWAYS_INLINE size_t nh_text_skip(const nh_call *call, nh_slice text, size_t offset, int64_t count) {
    size_t steps = count > 0 ? count : 0;
    return nh_counts_bytes(call) ? nh_min(offset + steps, text.size) : nh_skip_characters(text, offset, steps);
}

/* A negative position counts from the end, and what then lies before the start counts towards the length. */
static NH_ALWAYS_INLINE nh_slice nh_substring(const nh_call *call, nh_slice text, int64_t position, int64_t length) {
    int64_t first = position < 0 ? (int64_t)nh_text_length(call, text) + position : position - (position > 0);
    size_t start = nh_text_skip(call, text, 0, first);
    return (nh_slice){text.data + start, nh_text_skip(call, text, start, first < 0 ? length + first : length) - start};
}

/* The arguments from `first` up to `end` stay binary if all of them are, and otherwise become strings. That is also the
 * result, unless the signature gave one. */
NH_MUST_USE nh_status nh_want_text(nh_binding *binding, size_t first, size_t end, nh_error *err);
