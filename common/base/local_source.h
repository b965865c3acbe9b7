/* local_source.h: hands a source that nh_source_open_file made to another process, which then reads it directly. */
#pragma once
#include "base/file.h"

/* Negative for any other kind of source. */
int nh_source_descriptor(const nh_source *source);
/* Copies the descriptor. The source checks the file's version as the first did. */
NH_MUST_USE nh_status nh_source_from_descriptor(const nh_file *file, int fd, nh_source **out, nh_error *err);
