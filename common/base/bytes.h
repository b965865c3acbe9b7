/* bytes.h: borrowed bytes, and a growing run of bytes for building text and messages. */
#pragma once
#include "base/arena.h"

typedef struct {
    const char *data;
    size_t size;
} nh_slice;

static inline nh_slice nh_slice_of(const char *text) { return (nh_slice){text, strlen(text)}; }
/* Bytewise, a prefix first. */
int nh_slice_compare(nh_slice a, nh_slice b);

/* Start as {0} or {.budget = ...}. Running out of memory is remembered, so check once, after the last append. */
typedef struct {
    char *data;
    size_t size, capacity;
    nh_budget *budget;
    bool failed;
} nh_bytes;

char *nh_bytes_reserve_slow(nh_bytes *bytes, size_t more);
/* Room for `more` bytes at the end, or NULL; the caller then adds what it wrote to `size`. */
static inline char *nh_bytes_reserve(nh_bytes *bytes, size_t more) {
    return more < bytes->capacity - bytes->size ? bytes->data + bytes->size : nh_bytes_reserve_slow(bytes, more);
}
void nh_bytes_append(nh_bytes *bytes, const void *data, size_t size);
static inline void nh_bytes_put(nh_bytes *bytes, const char *text) { nh_bytes_append(bytes, text, strlen(text)); }
void nh_bytes_printf(nh_bytes *bytes, const char *format, ...) NH_PRINTF(2, 3);
NH_MUST_USE nh_status nh_bytes_check(const nh_bytes *bytes, nh_error *err);
/* Moves the bytes into the arena as NUL-ended text and frees them, whether or not it succeeds. */
NH_MUST_USE nh_status nh_bytes_finish(nh_bytes *bytes, nh_arena *arena, const char **text, nh_error *err);
void nh_bytes_free(nh_bytes *bytes); /* Leaves them empty and usable. */
