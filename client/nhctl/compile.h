/* compile.h: turns a .c job into a shared object, cached by its preprocessed source, the compiler, its flags and our
 * version. */
#pragma once
#include "base/arena.h"

/* Gives the absolute path of the object, in the cache. */
NH_MUST_USE nh_status nh_compile_job(nh_arena *arena, const char *source, const char **object, nh_error *err);
