/* claims.c: see claims.h. An owner locks its claim before it writes the path, so a claim that has a path and no lock is
 * a dead process's. */
#include "base/claims.h"
#include "base/file.h"
#include "base/system.h"
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "nohassle-"
#define SUFFIX ".claim"

struct nh_claim {
    int fd;
    char path[PATH_MAX];
};

static void release(nh_claim *claim) {
    if (claim && claim->fd >= 0) {
        unlink(claim->path);
        close(claim->fd);
    }
    free(claim);
}

nh_claim *nh_claim_folder(const char *path) {
    nh_claim *claim = malloc(sizeof *claim);
    if (!claim)
        return NULL;
    snprintf(claim->path, sizeof claim->path, "%s/" PREFIX "XXXXXX" SUFFIX, nh_temporary_folder());
    claim->fd = mkostemps(claim->path, strlen(SUFFIX), O_CLOEXEC);
    size_t size = strlen(path) + 1; /* The final zero shows that the path is whole. */
    if (claim->fd >= 0 && flock(claim->fd, LOCK_EX | LOCK_NB) == 0 && write(claim->fd, path, size) == (ssize_t)size)
        return claim;
    release(claim);
    return NULL;
}

/* A task that has not yet heard of its job's end may add a file while the folder is being emptied. */
static void remove_folder(const char *path) {
    enum { MOST_ROUNDS = 10 };
    for (int round = 0; round < MOST_ROUNDS && access(path, F_OK) == 0; round++)
        nh_remove_tree(path);
}

void nh_remove_claimed(const char *path, nh_claim *claim) {
    remove_folder(path);
    release(claim);
}

/* An empty claim may be one that is about to be locked. */
static bool is_abandoned(int fd) {
    enum { LONGEST_MAKING_SECONDS = 60 };
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() && status.st_nlink == 1 &&
           !(status.st_mode & (S_IRWXG | S_IRWXO)) &&
           (status.st_size > 0 || time(NULL) - status.st_mtime > LONGEST_MAKING_SECONDS) &&
           flock(fd, LOCK_EX | LOCK_NB) == 0;
}

static void reclaim(int folder, const char *name) {
    int fd = openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (is_abandoned(fd)) {
        char path[PATH_MAX];
        ssize_t size = read(fd, path, sizeof path);
        if (size > 0 && path[0] == '/' && path[size - 1] == '\0' && strstr(strrchr(path, '/'), PREFIX))
            remove_folder(path);
        unlinkat(folder, name, 0);
    }
    close(fd);
}

void nh_reclaim_folders(void) {
    DIR *listing = opendir(nh_temporary_folder());
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(PREFIX "*" SUFFIX, entry->d_name, 0) == 0)
            reclaim(dirfd(listing), entry->d_name);
    closedir(listing);
}
