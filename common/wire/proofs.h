/* proofs.h: how a worker tells that a path leads it to the very file or folder that the submitter means. A proof is a
 * digest of what one running kernel says of one inode, so the worker can match it only under that same kernel.
 * Attributes alone prove nothing across machines: copies keep them, and network file systems cache or invent them. */
#pragma once
#include "base/bytes.h"
#include <sys/stat.h>

typedef struct {
    uint64_t low, high;
} nh_proof;

/* Of this machine since it last started. False if the system does not tell; then nothing can be proved. */
bool nh_prove_machine(nh_proof *out);
/* Of one version of a regular file. No user can set the time of its last change. */
nh_proof nh_prove_file(nh_proof machine, const char *path, const struct stat *status);
/* Of a folder that is held open, and of the owner, group and mode that this process would give to files in it. */
nh_proof nh_prove_folder(nh_proof machine, const char *path, const struct stat *status);

/* Sorts the proofs, and gives their bytes. */
nh_slice nh_proofs_seal(nh_proof *proofs, size_t count);
bool nh_proofs_hold(nh_slice sealed, nh_proof proof);
