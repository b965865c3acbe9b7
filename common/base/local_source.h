/* local_source.h: the inode behind a file or source: to tell it from a copy, or to hand it to another process. */
#pragma once
#include "base/file.h"
#include <sys/stat.h>

/* What the path leads to now; false if nothing can be told. */
bool nh_file_status(const nh_file *file, struct stat *out);
/* As it was when nh_source_open_file opened it; NULL for any other kind of source. */
const struct stat *nh_source_status(const nh_source *source);
/* Fails with FILE_CHANGED. */
NH_MUST_USE nh_status nh_fail_replaced(const char *name, nh_error *err);

/* Negative for any other kind of source. */
int nh_source_descriptor(const nh_source *source);
/* Copies the descriptor. The source checks the file's version as the first did. */
NH_MUST_USE nh_status nh_source_from_descriptor(const nh_file *file, int fd, nh_source **out, nh_error *err);
