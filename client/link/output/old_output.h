/* old_output.h: an existing output that a job overwrites or appends to. Either way a whole new folder takes its place,
 * so readers see the old rows or the new ones, and a failed job changes nothing. */
#pragma once
#include "plan/plan.h"

/* Whether the write keeps any old rows. */
static inline bool nh_keeps_old_output(const nh_write *write) {
    return write->mode == NH_WRITE_APPEND || write->mode == NH_WRITE_REPLACE_KEYS;
}

/* Fails with PATH_ALREADY_EXISTS unless the path of the write node is a folder that holds only what our jobs or Spark's
 * write. If the write keeps old rows, those must lie in folders of its keys. */
NH_MUST_USE nh_status nh_old_output_check(const nh_plan *write, nh_error *err);

/* The folder that will be published, while it is being filled. */
typedef struct {
    nh_arena arena;
    int root;             /* Open. */
    const char **folders; /* All that were made in it, by their paths from there. */
    size_t folder_count;
    const char *scope; /* The folder that holds all that changes, with its last slash; empty for the root. */
    size_t next_part;  /* A number after that of every old part in it. */
} nh_replacement;

/* Links the parts that stay in its scope into the replacement, which has the folders of the new parts already. */
NH_MUST_USE nh_status nh_old_output_keep(const nh_plan *write, nh_replacement *replacement, nh_error *err);
/* Exchanges it with another folder. On failure, errno says why. */
bool nh_old_output_swap(const char *path, const char *other);
