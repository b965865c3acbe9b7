/* arena_use.h: measures what a piece of work takes from an arena. */
#pragma once
#include "base/arena.h"

/* With what was left over at the ends of blocks, which is less than what was taken. */
size_t nh_arena_taken_since(const nh_arena *arena, nh_arena_mark mark);
