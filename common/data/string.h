/* string.h: the 16-byte view that holds a string, binary or object value. Short values live inside the view, padded
 * with zeros, so two words decide their equality and hash. A long one points at bytes that it does not own, and at
 * least NH_PADDING readable bytes follow those. */
#pragma once
#include "base/bytes.h"
#include "base/hash.h"

enum { NH_STRING_INLINE = 12, NH_MAX_STRING_BYTES = 1 << 30 };

typedef union {
    struct {
        uint32_t length;
        char prefix[4];
        const char *pointer;
    };
    struct {
        uint32_t inline_length;
        char bytes[NH_STRING_INLINE];
    };
    uint64_t words[2];
} nh_string;

/* The bytes of a short value are inside the view: keep the view where it is while you use them. */
static NH_ALWAYS_INLINE const char *nh_string_data(const nh_string *string) {
    return string->length <= NH_STRING_INLINE ? string->bytes : string->pointer;
}
static NH_ALWAYS_INLINE nh_slice nh_string_slice(const nh_string *string) {
    return (nh_slice){nh_string_data(string), string->length};
}

/* For each length, the bytes of the two words that a short value uses. */
extern const uint64_t nh_string_masks[NH_STRING_INLINE + 1][2];

/* A view of bytes that are followed by padding, as all of ours are. Branch-free. */
static NH_ALWAYS_INLINE nh_string nh_string_view(const char *data, size_t length) {
    const uint64_t *mask = nh_string_masks[length < NH_STRING_INLINE ? length : NH_STRING_INLINE];
    uint64_t is_long = 0 - (uint64_t)(length > NH_STRING_INLINE);
    uint64_t tail = nh_load64(data + 4) & mask[1];
    return (nh_string){
        .words = {length | (nh_load64(data) << 32 & mask[0]), tail ^ ((tail ^ (uintptr_t)data) & is_long)}};
}

static inline NH_MUST_USE nh_status nh_check_string_size(size_t size, nh_error *err) {
    if (NH_UNLIKELY(size > NH_MAX_STRING_BYTES))
        return nh_fail(err, "VALUE_TOO_LARGE", "a value of %zu bytes is over the limit of 1 GiB", size);
    return NH_OK;
}

/* A view of any bytes; long ones are copied into the arena. Fails above NH_MAX_STRING_BYTES. */
NH_MUST_USE nh_status nh_string_copy(nh_arena *arena, const char *data, size_t length, nh_string *out, nh_error *err);

/* Copies the long values to `text`, one after another, and points their views there. */
void nh_strings_move(nh_string *strings, size_t count, char *text);

static NH_ALWAYS_INLINE bool nh_string_equal(const nh_string *a, const nh_string *b) {
    if (a->words[0] != b->words[0])
        return false;
    if (a->words[1] == b->words[1])
        return true;
    return a->length > NH_STRING_INLINE && memcmp(a->pointer, b->pointer, a->length) == 0;
}

static inline int nh_string_compare(const nh_string *a, const nh_string *b) {
    uint32_t left = __builtin_bswap32((uint32_t)(a->words[0] >> 32));
    uint32_t right = __builtin_bswap32((uint32_t)(b->words[0] >> 32));
    if (left != right)
        return left < right ? -1 : 1;
    return nh_slice_compare(nh_string_slice(a), nh_string_slice(b));
}

static NH_ALWAYS_INLINE uint64_t nh_string_hash(const nh_string *string) {
    if (NH_UNLIKELY(string->length > NH_STRING_INLINE))
        return nh_hash_bytes(string->pointer, string->length);
    return nh_hash_pair(string->words[0], string->words[1]);
}
