/* listing.c: see listing.h. */
#include "formats/listing.h"
#include "formats/streams/pipes.h"
#include "formats/urls.h"
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Each group of alternatives multiplies the patterns to try. */
enum { MAX_BRACE_GROUPS = 8 };

typedef struct {
    nh_arena *arena;
    nh_file *files;
    size_t count;
} listing;

/* Writers keep their markers and unfinished output under such names. */
static bool is_hidden(const char *name) { return name[0] == '.' || name[0] == '_'; }

static nh_status examine(const char *path, struct stat *info, nh_error *err) {
    return stat(path, info) == 0 ? NH_OK : nh_fail_errno(err, errno, "cannot read \"%s\"", path);
}

static nh_status add_file(listing *list, const char *path, const struct stat *info, nh_error *err) {
    if (!S_ISREG(info->st_mode)) {
        const char *kind = S_ISFIFO(info->st_mode) ? "pipe" : S_ISSOCK(info->st_mode) ? "socket" : "device";
        return nh_fail(err, "UNSUPPORTED_PATH", "cannot read \"%s\": it is a %s; save its data to a file first", path,
                       kind);
    }
    nh_file file = {.size = (uint64_t)info->st_size, .modified_ns = nh_timespec_ns(info->st_mtim)};
    NH_TRY(nh_absolute_path(list->arena, path, &file.path, err));
    NH_PUSH(list->arena, list->files, list->count, file, err);
    return NH_OK;
}

static nh_status add_entries(listing *list, const char *folder, DIR *entries, nh_error *err) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno == 0 ? NH_OK : nh_fail_errno(err, errno, "cannot list \"%s\"", folder);
        if (is_hidden(entry->d_name))
            continue;
        const char *path = nh_arena_printf(list->arena, "%s%s%s", folder, slash, entry->d_name);
        NH_TRY(nh_check_allocated(path, err));
        struct stat info;
        NH_TRY(examine(path, &info, err));
        /* To skip it might lose rows, and to enter it might add rows that were set aside. */
        if (S_ISDIR(info.st_mode))
            return nh_fail(err, "UNSUPPORTED_PATH",
                           "\"%s\" holds the folder \"%s\"; choose the files with a glob such as \"%s%s*.csv\" or "
                           "\"%s%s*/*\"",
                           folder, entry->d_name, folder, slash, folder, slash);
        NH_TRY(add_file(list, path, &info, err));
    }
}

static nh_status add_existing(listing *list, const char *path, nh_error *err) {
    struct stat info;
    NH_TRY(examine(path, &info, err));
    if (!S_ISDIR(info.st_mode))
        return add_file(list, path, &info, err);
    DIR *entries = opendir(path);
    if (!entries)
        return nh_fail_errno(err, errno, "cannot list \"%s\"", path);
    nh_status status = add_entries(list, path, entries, err);
    closedir(entries);
    return status;
}

static size_t count_hidden_parts(const char *path) {
    size_t count = is_hidden(path);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        count += is_hidden(slash + 1);
    return count;
}

static int stop_if_unreadable(const char *path NH_UNUSED, int number) { return number != ENOENT && number != ENOTDIR; }

static nh_status add_matches(listing *list, const char *pattern, glob_t *matches, nh_error *err) {
    size_t groups = 0;
    for (const char *at = pattern; *at; at++)
        groups += *at == '{';
    if (groups > MAX_BRACE_GROUPS)
        return nh_fail(err, "LIMIT_EXCEEDED", "the glob \"%s\" has more than %d {...} groups", pattern,
                       MAX_BRACE_GROUPS);
    int result = glob(pattern, GLOB_BRACE | GLOB_NOSORT, stop_if_unreadable, matches);
    if (result != 0 && result != GLOB_NOMATCH)
        return nh_fail_errno(err, result == GLOB_NOSPACE ? ENOMEM : errno, "cannot list \"%s\"", pattern);
    bool found = false;
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        /* A hidden name counts only where the pattern spells out its first letter. */
        if (count_hidden_parts(matches->gl_pathv[i]) > count_hidden_parts(pattern))
            continue;
        found = true;
        NH_TRY(add_existing(list, matches->gl_pathv[i], err));
    }
    return found ? NH_OK : nh_fail(err, "PATH_NOT_FOUND", "no file matches \"%s\"", pattern);
}

static nh_status add_pipe(listing *list, const char *path, nh_error *err) {
    nh_file file;
    NH_TRY(nh_hold_pipe(list->arena, path, &file, err));
    NH_PUSH(list->arena, list->files, list->count, file, err);
    return NH_OK;
}

static nh_status add_path(listing *list, const char *path, nh_error *err) {
    NH_TRY(nh_local_path(&path, err));
    if (nh_is_pipe(path))
        return add_pipe(list, path, err);
    struct stat info;
    if (lstat(path, &info) == 0)
        return add_existing(list, path, err);
    if (!strpbrk(path, "*?[{"))
        return add_existing(list, path, err);
    glob_t matches = {0};
    nh_status status = add_matches(list, path, &matches, err);
    globfree(&matches);
    return status;
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(((const nh_file *)left)->path, ((const nh_file *)right)->path);
}

/* Puts the files from `first` on in name order, once each: the alternatives of a glob may overlap. */
static void sort_files(listing *list, size_t first) {
    if (list->count == first)
        return;
    qsort(list->files + first, list->count - first, sizeof *list->files, compare_paths);
    size_t kept = first + 1;
    for (size_t i = kept; i < list->count; i++)
        if (compare_paths(&list->files[i], &list->files[kept - 1]) != 0)
            list->files[kept++] = list->files[i];
    list->count = kept;
}

nh_status nh_list_files(nh_arena *arena, const char *const *paths, size_t path_count, const nh_file **files,
                        size_t *file_count, nh_error *err) {
    listing list = {.arena = arena};
    for (size_t i = 0; i < path_count; i++) {
        size_t first = list.count;
        NH_TRY(add_path(&list, paths[i], err));
        sort_files(&list, first);
    }
    *files = list.files;
    *file_count = list.count;
    return NH_OK;
}
