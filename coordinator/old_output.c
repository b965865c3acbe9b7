/* old_output.c: see old_output.h. */
#include "coordinator/old_output.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *path;
    int new_folder; /* -1 to only check. */
    size_t next_part;
} walk;

#define PART "part[-_][0-9][0-9][0-9][0-9][0-9]*"

static bool matches(const char *name, const char *patterns) { return fnmatch(patterns, name, FNM_EXTMATCH) == 0; }

static nh_status refuse(const char *path, const char *reason, const char *name, nh_error *err) {
    return nh_fail(err, "PATH_ALREADY_EXISTS",
                   "'%s' is not the output of a job, since it %s%s; remove it or choose another path", path, reason,
                   name);
}

static nh_status visit(walk *self, int folder, const char *name, nh_error *err) {
    struct stat status;
    if (matches(name, "@(.|..)"))
        return NH_OK;
    bool is_part = matches(name, PART);
    if (!is_part && !matches(name, "@(_SUCCESS|._SUCCESS.crc|." PART ".crc|.DS_Store)"))
        return refuse(self->path, "holds ", name, err);
    /* An entry that has vanished was in a folder that another job has just replaced. */
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISREG(status.st_mode))
        return refuse(self->path, "holds ", name, err);
    if (!is_part || self->new_folder < 0)
        return NH_OK;
    self->next_part = nh_max(self->next_part, strtoul(name + strlen("part_"), NULL, 10) + 1);
    if (linkat(folder, name, self->new_folder, name, 0) != 0)
        return nh_fail_errno(err, errno, "cannot append to '%s'", self->path);
    return NH_OK;
}

static nh_status visit_all(walk *self, DIR *listing, nh_error *err) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno == 0 || errno == ENOENT ? NH_OK : nh_fail_errno(err, errno, "cannot list '%s'", self->path);
        NH_TRY(visit(self, dirfd(listing), entry->d_name, err));
    }
}

static nh_status walk_folder(walk *self, nh_error *err) {
    struct stat status;
    if (lstat(self->path, &status) == 0 && !S_ISDIR(status.st_mode))
        return refuse(self->path, S_ISLNK(status.st_mode) ? "is a link" : "is a file", "", err);
    DIR *listing = opendir(self->path);
    if (!listing)
        return nh_fail_errno(err, errno, "cannot list '%s'", self->path);
    nh_status outcome = visit_all(self, listing, err);
    closedir(listing);
    return outcome;
}

nh_status nh_old_output_check(const char *path, nh_error *err) { return walk_folder(&(walk){path, -1, 0}, err); }

nh_status nh_old_output_keep(const char *path, int folder, size_t *next_part, nh_error *err) {
    walk self = {path, folder, 0};
    NH_TRY(walk_folder(&self, err));
    *next_part = self.next_part;
    return NH_OK;
}

bool nh_old_output_swap(const char *path, const char *other) {
    struct stat status;
    /* Whoever could not read the old rows must not be able to read the new. */
    if (stat(path, &status) != 0 || chmod(other, status.st_mode & ALLPERMS) != 0)
        return false;
    return renameat2(AT_FDCWD, path, AT_FDCWD, other, RENAME_EXCHANGE) == 0;
}
