/* held_file.h: a file that has no path of its own, such as a copy of a pipe. Other processes of the same user reach it
 * through the descriptor by which this one holds it. Its path is "/proc/PID/fd/N#NAME", where users know it as NAME. */
#pragma once
#include "base/file.h"

NH_MUST_USE nh_status nh_held_file(nh_arena *arena, int fd, const char *name, nh_file *out, nh_error *err);
/* What users call the file: a part of the path if it is held, and otherwise all of it. */
const char *nh_file_name(const nh_file *file);
