/* file.h: byte sources and sinks. Readers and writers see only these, so that bytes can come from a local file or
 * from the submitter alike. One thread uses a source or sink at a time. */
#pragma once
#include "base/bytes.h"

/* One version of one file. */
typedef struct {
    const char *path; /* Absolute. */
    uint64_t size;
    int64_t modified_ns;
} nh_file;

#define NH_UNKNOWN_SIZE UINT64_MAX

typedef struct nh_source {
    const char *name; /* For messages. */
    /* That of a stream, such as the text of a compressed file, is NH_UNKNOWN_SIZE until a read meets its end. */
    uint64_t size;
    /* Reads `size` bytes, all of which lie inside the source as far as its size is known; of a stream, fewer if it
     * ends first. Going back in a stream may cost a pass from its start. */
    nh_status (*read)(struct nh_source *source, uint64_t offset, void *bytes, size_t size, nh_error *err);
    void (*close)(struct nh_source *source);
} nh_source;

typedef struct nh_sink {
    nh_status (*write)(struct nh_sink *sink, const void *bytes, size_t size, nh_error *err);
    nh_status (*finish)(struct nh_sink *sink, nh_error *err); /* Makes what was written durable. */
    void (*close)(struct nh_sink *sink);
} nh_sink;

/* Opening and reading fail with FILE_CHANGED once the file is no longer that version. */
NH_MUST_USE nh_status nh_source_open_file(const nh_file *file, nh_source **out, nh_error *err);
/* The file must not exist. Messages call it `name`: users know the output's path, not that of its staging file. */
NH_MUST_USE nh_status nh_sink_create_file(const char *path, const char *name, nh_sink **out, nh_error *err);
NH_MUST_USE nh_status nh_sink_open_memory(nh_bytes *target, nh_sink **out, nh_error *err);

/* Whole reads and writes on a descriptor; `name` is for messages. */
NH_MUST_USE nh_status nh_read_at(int fd, const char *name, uint64_t offset, void *bytes, size_t size, nh_error *err);
NH_MUST_USE nh_status nh_write_all(int fd, const char *name, const void *bytes, size_t size, nh_error *err);
NH_MUST_USE nh_status nh_read_file(const char *path, nh_bytes *out, nh_error *err);
/* A private file with no name, which the system reclaims however the process ends. */
NH_MUST_USE nh_status nh_open_scratch_file(int *fd, nh_error *err);
/* Removes a file or folder, as far as it can, without following links. */
void nh_remove_tree(const char *path);
NH_MUST_USE nh_status nh_absolute_path(nh_arena *arena, const char *path, const char **out, nh_error *err);

/* For tests: the `nth` write from now fails as on a full disk; 0 turns that off. Returns as nh_fail_allocation. */
bool nh_fail_write(size_t nth);
