/* stream.c: the sources and sinks of file.h, on local files and on memory. */
#include "base/held_file.h"
#include "base/local_source.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITEBACK_BYTES = 1 << 20 };

typedef struct {
    nh_source source;
    int fd;
    int64_t modified_ns;
    struct stat opened;
    char path[]; /* And after it the name, if the file is held. */
} local_source;

typedef struct {
    nh_sink sink;
    int fd;
    size_t unflushed_bytes;
    nh_bytes *memory;
    char name[];
} local_sink;

static nh_status check_version(const local_source *self, struct stat *status, nh_error *err) {
    if (fstat(self->fd, status) != 0)
        return nh_fail_errno(err, errno, "cannot read \"%s\"", self->source.name);
    int64_t modified_ns = status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
    if ((uint64_t)status->st_size != self->source.size || modified_ns != self->modified_ns)
        return nh_fail(err, "FILE_CHANGED", "\"%s\" has changed since the job opened it", self->source.name);
    return NH_OK;
}

bool nh_file_status(const nh_file *file, struct stat *out) {
    char held[PATH_MAX];
    int name_start = (int)(nh_file_name(file) - file->path);
    if (name_start > 0)
        snprintf(held, sizeof held, "%.*s", name_start - 1, file->path);
    return stat(name_start > 0 ? held : file->path, out) == 0;
}

nh_status nh_fail_replaced(const char *name, nh_error *err) {
    return nh_fail(err, "FILE_CHANGED", "\"%s\" was replaced or removed while the job was reading it", name);
}

/* The path is looked up again only if the file's links may have changed. */
static bool is_replaced(const local_source *self, const struct stat *now) {
    if (now->st_nlink == self->opened.st_nlink && now->st_ctim.tv_sec == self->opened.st_ctim.tv_sec &&
        now->st_ctim.tv_nsec == self->opened.st_ctim.tv_nsec)
        return false;
    struct stat named;
    return stat(self->path, &named) != 0 || named.st_ino != now->st_ino || named.st_dev != now->st_dev;
}

/* The checks follow the read, so that they see a change that comes during it. */
static nh_status read_file(nh_source *source, uint64_t offset, void *bytes, size_t size, nh_error *err) {
    local_source *self = (local_source *)source;
    struct stat status;
    NH_TRY(nh_read_at(self->fd, source->name, offset, bytes, size, err));
    NH_TRY(check_version(self, &status, err));
    return is_replaced(self, &status) ? nh_fail_replaced(source->name, err) : NH_OK;
}

const struct stat *nh_source_status(const nh_source *source) {
    return source->read == read_file ? &((const local_source *)source)->opened : NULL;
}

static void close_source(nh_source *source) {
    local_source *self = (local_source *)source;
    if (self->fd >= 0)
        close(self->fd);
    nh_free(self);
}

static nh_status new_source(const nh_file *file, local_source **out, nh_error *err) {
    size_t path_bytes = strlen(file->path) + 1, name_start = (size_t)(nh_file_name(file) - file->path);
    local_source *self = nh_allocate(NULL, sizeof *self + path_bytes);
    NH_TRY(nh_check_allocated(self, err));
    *self = (local_source){.source = {self->path + name_start, file->size, read_file, close_source},
                           .modified_ns = file->modified_ns};
    memcpy(self->path, file->path, path_bytes);
    if (name_start > 0)
        self->path[name_start - 1] = '\0';
    *out = self;
    return NH_OK;
}

/* A negative descriptor comes with errno set. */
static nh_status start_source(local_source *self, int fd, nh_source **out, nh_error *err) {
    self->fd = fd;
    nh_status status = fd < 0 ? nh_fail_errno(err, errno, "cannot open \"%s\"", self->source.name)
                              : check_version(self, &self->opened, err);
    if (status == NH_OK)
        *out = &self->source;
    else
        close_source(&self->source);
    return status;
}

nh_status nh_source_open_file(const nh_file *file, nh_source **out, nh_error *err) {
    local_source *self;
    NH_TRY(new_source(file, &self, err));
    /* Without O_NONBLOCK, a pipe put in the file's place would hang the task. */
    return start_source(self, open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), out, err);
}

int nh_source_descriptor(const nh_source *source) {
    return source->read == read_file ? ((const local_source *)source)->fd : -1;
}

nh_status nh_source_from_descriptor(const nh_file *file, int fd, nh_source **out, nh_error *err) {
    local_source *self;
    NH_TRY(new_source(file, &self, err));
    return start_source(self, fcntl(fd, F_DUPFD_CLOEXEC, 0), out, err);
}

static nh_status write_file(nh_sink *sink, const void *bytes, size_t size, nh_error *err) {
    local_sink *self = (local_sink *)sink;
    NH_TRY(nh_write_all(self->fd, self->name, bytes, size, err));
    self->unflushed_bytes += size;
    if (self->unflushed_bytes >= WRITEBACK_BYTES) {
        /* Only a hint: the disk works while we do, so that little is left for the final sync, which reports errors. */
        sync_file_range(self->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        self->unflushed_bytes = 0;
    }
    return NH_OK;
}

static nh_status finish_file(nh_sink *sink, nh_error *err) {
    local_sink *self = (local_sink *)sink;
    return fdatasync(self->fd) == 0 ? NH_OK : nh_fail_errno(err, errno, "cannot write \"%s\"", self->name);
}

static nh_status finish_memory(nh_sink *sink, nh_error *err) {
    return nh_bytes_check(((local_sink *)sink)->memory, err);
}

static nh_status write_memory(nh_sink *sink, const void *bytes, size_t size, nh_error *err) {
    nh_bytes_append(((local_sink *)sink)->memory, bytes, size);
    return finish_memory(sink, err);
}

static void close_sink(nh_sink *sink) {
    local_sink *self = (local_sink *)sink;
    if (self->fd >= 0)
        close(self->fd);
    nh_free(self);
}

nh_status nh_sink_create_file(const char *path, const char *name, nh_sink **out, nh_error *err) {
    local_sink *self = nh_allocate(NULL, sizeof *self + strlen(name) + 1);
    NH_TRY(nh_check_allocated(self, err));
    *self = (local_sink){.sink = {write_file, finish_file, close_sink}};
    memcpy(self->name, name, strlen(name) + 1);
    self->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (self->fd < 0) {
        nh_error_set_errno(err, errno, "cannot write \"%s\"", name);
        nh_free(self);
        return NH_FAILED;
    }
    *out = &self->sink;
    return NH_OK;
}

nh_status nh_sink_open_memory(nh_bytes *target, nh_sink **out, nh_error *err) {
    local_sink *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (local_sink){.sink = {write_memory, finish_memory, close_sink}, .fd = -1, .memory = target};
    *out = &self->sink;
    return NH_OK;
}
