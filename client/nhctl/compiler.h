/* compiler.h: runs the user's C compiler, without a shell. */
#pragma once
#include "base/bytes.h"

/* The words of a command line. Start as {0}. */
typedef struct {
    const char **items;
    size_t count;
} nh_words;

/* $CC or cc, split at white space, and then the flags that every job gets. */
NH_MUST_USE nh_status nh_compiler_command(nh_arena *arena, nh_words *out, nh_error *err);
/* Appends all that decides what the command makes of a preprocessed file. */
void nh_compiler_describe(nh_arena *arena, nh_words command, nh_bytes *out);
/* Runs it with more arguments, which end in NULL, and its temporary files in `folder`; its messages go to standard
 * error. The caller has blocked SIGCHLD and the interrupts. One of those kills the compiler and stays pending. */
NH_MUST_USE nh_status nh_compiler_run(nh_arena *arena, nh_words command, const char *const *arguments,
                                      const char *folder, nh_error *err);
