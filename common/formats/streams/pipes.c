/* pipes.c: see pipes.h. */
#include "formats/streams/pipes.h"
#include "base/held_file.h"
#include "base/system.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 256 << 10, WATCH_STEP_MS = 50 };

static _Thread_local struct {
    nh_status (*check)(void *context, nh_error *err);
    void *context;
} watcher;

void nh_watch_pipes(nh_status (*check)(void *context, nh_error *err), void *context) {
    watcher.check = check;
    watcher.context = context;
}

static int number_after(const char *path, const char *prefix) {
    if (strncmp(path, prefix, strlen(prefix)) != 0)
        return -1;
    const char *digits = path + strlen(prefix);
    size_t count = strspn(digits, "0123456789");
    return count > 0 && count < 10 && !digits[count] ? (int)strtol(digits, NULL, 10) : -1;
}

int nh_path_descriptor(const char *path, int dash) {
    if (strcmp(path, "-") == 0)
        return dash;
    if (strcmp(path, "/dev/stdin") == 0)
        return STDIN_FILENO;
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    int number = number_after(path, "/dev/fd/");
    return number >= 0 ? number : number_after(path, "/proc/self/fd/");
}

bool nh_is_pipe(const char *path) {
    struct stat status;
    return nh_path_descriptor(path, STDIN_FILENO) >= 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static nh_status copy_pieces(int from, int to, const char *name, char *piece, nh_error *err) {
    for (int64_t watched_ms = nh_now_ms();;) {
        if (watcher.check && nh_now_ms() - watched_ms >= WATCH_STEP_MS) {
            NH_TRY(watcher.check(watcher.context, err));
            watched_ms = nh_now_ms();
        }
        /* A named pipe that no writer has opened yet would read as empty. */
        if (poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, WATCH_STEP_MS) <= 0)
            continue;
        ssize_t count = read(from, piece, PIECE_BYTES);
        if (count == 0)
            return NH_OK;
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return nh_fail_errno(err, errno, "cannot read \"%s\"", name);
        if (count > 0 && nh_write_all(to, nh_temporary_folder(), piece, (size_t)count, err) != NH_OK) {
            nh_error_prefix(err, "cannot keep a copy of \"%s\" in TMPDIR: ", name);
            return NH_FAILED;
        }
    }
}

/* Sets *out only if it succeeds. */
static nh_status copy_to_scratch(int from, const char *name, int *out, nh_error *err) {
    int copy;
    NH_TRY(nh_open_scratch_file(&copy, err));
    fcntl(from, F_SETPIPE_SZ, PIECE_BYTES); /* Only a hint, for fewer turns between the two processes. */
    char *piece = nh_allocate(NULL, PIECE_BYTES);
    nh_status status = piece ? copy_pieces(from, copy, name, piece, err) : nh_check_allocated(piece, err);
    nh_free(piece);
    if (status == NH_OK)
        *out = copy;
    else
        close(copy);
    return status;
}

static void close_copy(void *copy) { close(*(int *)copy); }

static nh_status hold_copy(nh_arena *arena, int from, const char *name, nh_file *out, nh_error *err) {
    int *copy;
    NH_NEW(arena, copy, 1, err);
    NH_TRY(copy_to_scratch(from, name, copy, err));
    NH_TRY(nh_arena_defer(arena, close_copy, copy, err));
    return nh_held_file(arena, *copy, name, out, err);
}

static nh_status hold_named_pipe(nh_arena *arena, const char *path, nh_file *out, nh_error *err) {
    NH_TRY(nh_absolute_path(arena, path, &path, err));
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nh_fail_errno(err, errno, "cannot open \"%s\"", path);
    nh_status status = hold_copy(arena, fd, path, out, err);
    close(fd);
    return status;
}

/* As with `< file`. It needs no copy, unless the shell has read some of it or only the shell could open it. */
static nh_status hold_redirected_file(nh_arena *arena, int fd, const char *name, nh_file *out, nh_error *err) {
    off_t start = lseek(fd, 0, SEEK_CUR);
    nh_source *source;
    NH_TRY(nh_held_file(arena, fd, name, out, err));
    if (start == 0 && nh_source_open_file(out, &source, err) == NH_OK) {
        source->close(source);
        return NH_OK;
    }
    nh_status status = hold_copy(arena, fd, name, out, err);
    lseek(fd, start, SEEK_SET);
    return status;
}

typedef struct drained {
    dev_t device;
    ino_t inode;
    int copy; /* -1 if reading failed, and so lost some of the data. */
    struct drained *next;
} drained;

static nh_status hold_descriptor(nh_arena *arena, int fd, const char *name, const struct stat *status, nh_file *out,
                                 nh_error *err) {
    static drained *all;
    drained *pipe = all;
    while (pipe && (pipe->device != status->st_dev || pipe->inode != status->st_ino))
        pipe = pipe->next;
    if (!pipe) {
        NH_TRY(nh_check_allocated(pipe = nh_allocate(NULL, sizeof *pipe), err));
        *pipe = (drained){status->st_dev, status->st_ino, -1, all};
        all = pipe;
        NH_TRY(copy_to_scratch(fd, name, &pipe->copy, err));
    }
    if (pipe->copy < 0)
        return nh_fail(err, "IO_ERROR", "cannot read \"%s\" again: an earlier read was cut short", name);
    return nh_held_file(arena, pipe->copy, name, out, err);
}

nh_status nh_hold_pipe(nh_arena *arena, const char *path, nh_file *out, nh_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int fd = nh_path_descriptor(path, STDIN_FILENO);
    if (fd < 0)
        return hold_named_pipe(arena, path, out, err);
    const char *name = fd == STDIN_FILENO ? "/dev/stdin" : path;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return nh_fail_errno(err, errno, "cannot read \"%s\"", name);
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return nh_fail(err, "UNSUPPORTED_PATH", "cannot read \"%s\": it is open only for writing", name);
    pthread_mutex_lock(&lock);
    nh_status outcome = S_ISREG(status.st_mode) ? hold_redirected_file(arena, fd, name, out, err)
                                                : hold_descriptor(arena, fd, name, &status, out, err);
    pthread_mutex_unlock(&lock);
    return outcome;
}
