/* like.h: SQL's LIKE patterns, in which "%" is any run of characters and "_" any one. */
#pragma once
#include "base/bytes.h"

typedef struct {
    nh_slice text;
    bool literal;
} nh_like_part;

/* The parts between the "%"s: at least one. */
typedef struct {
    nh_like_part *parts;
    size_t count;
} nh_like;

/* Fails with INVALID_ESC or INVALID_FORMAT. Both texts are valid UTF-8. */
NH_MUST_USE nh_status nh_like_compile(nh_arena *arena, nh_slice pattern, nh_slice escape, nh_like *out, nh_error *err);
/* The text is valid UTF-8, followed by padding. */
bool nh_like_matches(const nh_like *like, nh_slice text);
