/* proofs.c: see proofs.h. */
#include "wire/proofs.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static nh_proof digest(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (nh_proof){hash.low64, hash.high64};
}

/* Of the first line that starts so. */
static bool digest_line(const char *path, const char *start, nh_proof *out) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[128];
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, file))
        is_found = strncmp(line, start, strlen(start)) == 0;
    fclose(file);
    if (is_found)
        *out = digest(line, strlen(line));
    return is_found;
}

bool nh_prove_machine(nh_proof *out) { return digest_line("/proc/sys/kernel/random/boot_id", "", out); }

static nh_proof prove_inode(nh_proof machine, const char *path, const struct stat *status, nh_proof details) {
    const nh_proof facts[] = {machine, digest(path, strlen(path)), {status->st_dev, status->st_ino}, details};
    return digest(facts, sizeof facts);
}

nh_proof nh_prove_file(nh_proof machine, const char *path, const struct stat *status) {
    const int64_t version[] = {S_ISREG(status->st_mode), status->st_size,        status->st_mtim.tv_sec,
                               status->st_mtim.tv_nsec,  status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    return prove_inode(machine, path, status, digest(version, sizeof version));
}

nh_proof nh_prove_folder(nh_proof machine, const char *path, const struct stat *status) {
    nh_proof mask = {0};
    digest_line("/proc/self/status", "Umask:", &mask); /* umask() cannot read it without changing it. */
    /* Ids are compared with the folder's, because a user namespace renumbers both. */
    const nh_proof access[] = {mask, {status->st_uid == geteuid(), status->st_gid == getegid()}};
    return prove_inode(machine, path, status, digest(access, sizeof access));
}

static int compare_proofs(const void *a, const void *b) { return memcmp(a, b, sizeof(nh_proof)); }

nh_slice nh_proofs_seal(nh_proof *proofs, size_t count) {
    qsort(proofs, count, sizeof *proofs, compare_proofs);
    return (nh_slice){(const char *)proofs, count * sizeof *proofs};
}

bool nh_proofs_hold(nh_slice sealed, nh_proof proof) {
    return bsearch(&proof, sealed.data, sealed.size / sizeof proof, sizeof proof, compare_proofs);
}
