/* listing.h: turns the paths that a user gave into files. */
#pragma once
#include "base/file.h"

/* The paths keep their order; the files of a folder or glob come in name order, without hidden ones. */
NH_MUST_USE nh_status nh_list_files(nh_arena *arena, const char *const *paths, size_t path_count, const nh_file **files,
                                    size_t *file_count, nh_error *err);
/* Ignores case. The extension has its dot. */
bool nh_path_has_extension(const char *path, const char *extension);
