/* pipes.h: input that can be read only once. It is copied to a nameless file, so that it can be sampled, split and read
 * again, and so that the system reclaims it however the process ends. */
#pragma once
#include "base/file.h"

/* Whether the path names one of this process's descriptors, as "-", /dev/stdin and /dev/fd/N do, or a named pipe. */
bool nh_is_pipe(const char *path);
/* Waits for the end of such input. A descriptor's copy is made once and lasts as long as the process; a named pipe is
 * read anew, and its copy lasts as long as the arena. */
NH_MUST_USE nh_status nh_hold_pipe(nh_arena *arena, const char *path, nh_file *out, nh_error *err);

/* While this thread waits for a pipe it calls `check`, whose failure ends the wait. NULL turns that off. */
void nh_watch_pipes(nh_status (*check)(void *context, nh_error *err), void *context);

/* The descriptor that a path names, with "-" as `dash`; or -1. */
int nh_path_descriptor(const char *path, int dash);
