#include "base/file.h"
#include "base/descriptors.h"
#include "base/fault.h"
#include "base/system.h"
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static nh_fault write_fault;

bool nh_fail_write(size_t nth) { return nh_fault_arm(&write_fault, nth); }

nh_status nh_read_at(int fd, const char *name, uint64_t offset, void *bytes, size_t size, nh_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count == 0)
            return nh_fail(err, "FILE_CHANGED", "\"%s\" became shorter while the job was reading it", name);
        if (count < 0 && errno != EINTR)
            return nh_fail_errno(err, errno, "cannot read \"%s\"", name);
        done += count > 0 ? (size_t)count : 0;
    }
    return NH_OK;
}

nh_status nh_write_all(int fd, const char *name, const void *bytes, size_t size, nh_error *err) {
    if (nh_fault_strikes(&write_fault))
        return nh_fail_errno(err, ENOSPC, "cannot write \"%s\"", name);
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return nh_fail_errno(err, errno, "cannot write \"%s\"", name);
        done += count > 0 ? (size_t)count : 0;
    }
    return NH_OK;
}

static nh_status read_to_end(int fd, const char *path, nh_bytes *out, nh_error *err) {
    for (;;) {
        char *end = nh_bytes_reserve(out, 16384);
        NH_TRY(nh_check_allocated(end, err));
        ssize_t count = read(fd, end, out->capacity - out->size - 1);
        if (count == 0)
            return NH_OK;
        if (count < 0 && errno != EINTR)
            return nh_fail_errno(err, errno, "cannot read \"%s\"", path);
        out->size += count > 0 ? (size_t)count : 0;
    }
}

nh_status nh_read_file(const char *path, nh_bytes *out, nh_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return nh_fail_errno(err, errno, "cannot open \"%s\"", path);
    nh_status status = read_to_end(fd, path, out, err);
    close(fd);
    return status;
}

nh_status nh_open_scratch_file(int *fd, nh_error *err) {
    nh_raise_open_file_limit();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/nohassle-XXXXXX", nh_temporary_folder());
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return nh_fail_errno(err, errno, "cannot make a scratch file in \"%s\" (TMPDIR)", nh_temporary_folder());
    unlink(path);
    return NH_OK;
}

static int remove_entry(const char *path, NH_UNUSED const struct stat *status, NH_UNUSED int kind,
                        NH_UNUSED struct FTW *place) {
    remove(path);
    return 0;
}

void nh_remove_tree(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

nh_status nh_absolute_path(nh_arena *arena, const char *path, const char **out, nh_error *err) {
    if (!*path)
        return nh_fail(err, "PATH_NOT_FOUND", "a path cannot be empty");
    char folder[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return nh_fail_errno(err, errno, "cannot find the current folder");
    *out = nh_arena_printf(arena, "%s%s%s", folder, strlen(folder) > 1 ? "/" : "", path);
    return nh_check_allocated(*out, err);
}
