/* held_file.c: see held_file.h. */
#include "base/held_file.h"
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

nh_status nh_held_file(nh_arena *arena, int fd, const char *name, nh_file *out, nh_error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return nh_fail_errno(err, errno, "cannot read \"%s\"", name);
    *out = (nh_file){.path = nh_arena_printf(arena, "/proc/%d/fd/%d#%s", getpid(), fd, name),
                     .size = (uint64_t)status.st_size,
                     .modified_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec};
    return nh_check_allocated(out->path, err);
}

const char *nh_file_name(const nh_file *file) {
    int start = 0;
    if (strncmp(file->path, "/proc/", strlen("/proc/")) == 0)
        sscanf(file->path, "/proc/%*[0-9]/fd/%*[0-9]#%n", &start);
    return file->path + start;
}
