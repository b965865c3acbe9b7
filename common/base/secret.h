/* secret.h: memory for passwords and keys, which is wiped before it is freed. */
#pragma once
#include "base/bytes.h"

/* Zeroed bytes that are wiped when the arena is freed. Do not rewind past them. */
NH_MUST_USE nh_status nh_arena_take_secret(nh_arena *arena, size_t size, char **out, nh_error *err);
/* A copy of the text in such bytes, ending in NUL. */
NH_MUST_USE nh_status nh_arena_secret(nh_arena *arena, nh_slice text, const char **out, nh_error *err);
