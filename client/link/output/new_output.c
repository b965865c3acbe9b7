/* new_output.c: see new_output.h. */
#include "link/output/new_output.h"
#include "formats/folder_keys.h"
#include "formats/parts.h"
#include "formats/streams/streams.h"
#include "link/output/old_output.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each sync may wait for the disk, so beyond this many it is quicker to sync the whole file system once. */
enum { MOST_SYNCED_FOLDERS = 32 };

typedef struct {
    const char *path;
    const char *folder; /* Inside the output, with its last slash; may be empty. */
} new_part;

typedef struct {
    nh_replacement output;
    const nh_write *write;
    new_part *parts;
    size_t part_count;
} assembly;

static nh_status fail_to_fill(const assembly *self, nh_error *err) {
    return nh_fail_errno(err, errno, "cannot finish writing '%s'", self->write->path);
}

static nh_status refuse_list(const assembly *self, nh_error *err) {
    return nh_fail(err, "CORRUPT_DATA", "a task's list of the parts of '%s' is damaged", self->write->path);
}

/* A name with "=" is never "..", so no list leads out of the output. */
static nh_status make_folders(assembly *self, const char *folder, nh_error *err) {
    const char *at = folder;
    for (size_t i = 0; i < self->write->key_count; i++) {
        const char *slash = strchr(at, '/');
        if (!slash || !nh_is_key_folder((nh_slice){at, (size_t)(slash - at)}))
            return refuse_list(self, err);
        const char *path = nh_arena_text(&self->output.arena, folder, (size_t)(slash - folder));
        NH_TRY(nh_check_allocated(path, err));
        if (mkdirat(self->output.root, path, 0777) == 0)
            NH_PUSH(&self->output.arena, self->output.folders, self->output.folder_count, path, err);
        else if (errno != EEXIST)
            return fail_to_fill(self, err);
        at = slash + 1;
    }
    return *at ? refuse_list(self, err) : NH_OK;
}

static nh_status add_listed_parts(assembly *self, const char *list, nh_error *err) {
    nh_bytes bytes = {0};
    const char *text;
    if (nh_read_file(list, &bytes, err) != NH_OK) {
        nh_bytes_free(&bytes);
        return NH_FAILED;
    }
    NH_TRY(nh_bytes_finish(&bytes, &self->output.arena, &text, err));
    for (size_t number = 0; *text; number++) {
        const char *end = strchr(text, '\n');
        if (!end)
            return refuse_list(self, err);
        new_part part = {.folder = nh_arena_text(&self->output.arena, text, (size_t)(end - text))};
        NH_TRY(nh_check_allocated(part.folder, err));
        NH_TRY(make_folders(self, part.folder, err));
        NH_TRY(nh_listed_part_path(&self->output.arena, list, number, &part.path, err));
        NH_PUSH(&self->output.arena, self->parts, self->part_count, part, err);
        text = end + 1;
    }
    return NH_OK;
}

static nh_status find_parts(assembly *self, nh_written_parts attempts, nh_error *err) {
    nh_parts layout;
    NH_TRY(nh_parts_of(&self->output.arena, self->write->options, self->write->key_count, &layout, err));
    for (size_t i = 0; i < attempts.count; i++) {
        if (layout.are_listed)
            NH_TRY(add_listed_parts(self, attempts.paths[i], err));
        else
            NH_PUSH(&self->output.arena, self->parts, self->part_count, ((new_part){attempts.paths[i], ""}), err);
    }
    return NH_OK;
}

static nh_status move_parts(assembly *self, nh_error *err) {
    size_t first = self->output.next_part;
    nh_extension extension = nh_format_extension(self->write->format, self->write->options);
    /* All names are equally long, so that their order is that of the rows. */
    int digits = (int)nh_max(5, (size_t)snprintf(NULL, 0, "%zu", first + nh_max(self->part_count, 1) - 1));
    for (size_t i = 0; i < self->part_count; i++) {
        const char *name = nh_arena_printf(&self->output.arena, "%spart_%0*zu%s", self->parts[i].folder, digits,
                                           first + i, extension.text);
        NH_TRY(nh_check_allocated(name, err));
        if (renameat(AT_FDCWD, self->parts[i].path, self->output.root, name) != 0)
            return fail_to_fill(self, err);
    }
    return NH_OK;
}

static nh_status sync_folders(const assembly *self, nh_error *err) {
    if (self->output.folder_count > MOST_SYNCED_FOLDERS)
        return syncfs(self->output.root) == 0 ? NH_OK : fail_to_fill(self, err);
    for (size_t i = 0; i < self->output.folder_count; i++) {
        int folder = openat(self->output.root, self->output.folders[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            return fail_to_fill(self, err);
        nh_status status = fsync(folder) == 0 ? NH_OK : fail_to_fill(self, err);
        close(folder);
        NH_TRY(status);
    }
    return fsync(self->output.root) == 0 ? NH_OK : fail_to_fill(self, err);
}

/* The length of the longest run of folders that leads to every new part. */
static size_t count_shared_bytes(const assembly *self) {
    const char *first = self->parts[0].folder;
    size_t size = strlen(first);
    for (size_t i = 1; i < self->part_count; i++)
        while (size > 0 && (first[size - 1] != '/' || strncmp(first, self->parts[i].folder, size) != 0))
            size--;
    return size;
}

static bool holds(int folder, const char *name) { return faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0; }

/* So that adding a day to a table of years does not make all its folders anew. The scope ends at the first folder that
 * the output lacks. It stays the root if that needs its marker, or has a summary of the parts that must go. */
static nh_status narrow_scope(assembly *self, nh_error *err) {
    char *scope = nh_arena_text(&self->output.arena, self->parts[0].folder, count_shared_bytes(self));
    NH_TRY(nh_check_allocated(scope, err));
    int old = open(self->write->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (old < 0)
        return fail_to_fill(self, err);
    if (faccessat(old, ".", W_OK, 0) == 0 && holds(old, "_SUCCESS") && !holds(old, "_metadata") &&
        !holds(old, "_common_metadata"))
        self->output.scope = scope;
    for (char *slash = scope; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (!holds(old, scope))
            slash[1] = '\0';
    }
    close(old);
    return NH_OK;
}

static nh_status assemble(assembly *self, const nh_plan *write, bool exists, nh_written_parts attempts, nh_error *err) {
    NH_TRY(find_parts(self, attempts, err));
    if (exists && nh_keeps_old_output(self->write)) {
        if (self->part_count > 0)
            NH_TRY(narrow_scope(self, err));
        NH_TRY(nh_old_output_keep(write, &self->output, err));
    }
    NH_TRY(move_parts(self, err));
    int marker = openat(self->output.root, "_SUCCESS", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (marker < 0 || close(marker) != 0)
        return fail_to_fill(self, err);
    return sync_folders(self, err);
}

nh_status nh_new_output_fill(nh_arena *arena, const nh_plan *write, bool exists, nh_written_parts attempts, int folder,
                             const char **scope, nh_error *err) {
    assembly self = {.output = {.arena = nh_arena_empty(NULL), .root = folder, .scope = ""}, .write = &write->write};
    nh_status status = assemble(&self, write, exists, attempts, err);
    if (status == NH_OK)
        status = nh_check_allocated(*scope = nh_arena_text(arena, self.output.scope,
                                                           nh_max(strlen(self.output.scope), 1) - 1),
                                    err);
    nh_arena_free(&self.output.arena);
    return status;
}
