/* manifest.h: a record of what the preprocessor read, so that an unchanged job finds its compiled form without running
 * the preprocessor again. It lists each file, and each folder where a new header would take the place of one, with the
 * time of its last change, which no program can set. */
#pragma once
#include "base/bytes.h"
#include <time.h>

/* The object that the manifest at `path` names, or NULL if there is no manifest or anything in it has changed. */
const char *nh_manifest_lookup(nh_arena *arena, const char *path);
/* Writes a manifest to `draft` and renames it to `path`. Does nothing if it could mislead: if a file changed around
 * `started`, when the preprocessor began, or the source reads the clock. */
void nh_manifest_save(nh_arena *arena, nh_slice preprocessed, time_t started, const char *object, const char *draft,
                      const char *path);

/* Appends a line that differs for each version of a file. Returns when the file last changed, or -1 if it is missing.
 */
time_t nh_describe_version(const char *path, nh_bytes *out);
