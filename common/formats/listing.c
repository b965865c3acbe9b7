/* listing.c: see listing.h. */
#include "formats/listing.h"
#include "formats/csv/csv.h"
#include "formats/file_choice.h"
#include "formats/folder_keys.h"
#include "formats/streams/pipes.h"
#include "formats/streams/streams.h"
#include "formats/urls.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each level holds a folder open. */
enum { MAX_FOLDER_DEPTH = 256 };
enum { MOST_LISTINGS = 20 };

typedef struct {
    nh_file file;
    size_t keys_start; /* In its path. */
} listed_file;

typedef struct {
    nh_arena *arena;
    nh_file_choice choice;
    bool finds_keys;
    listed_file *files;
    size_t count;
    size_t keys_start;        /* For the path being listed. */
    const char *deep_pattern; /* What follows "**" in it, for fnmatch; NULL without one. */
    size_t deep_start;        /* Where "**" starts in the paths beneath it. */
    struct stat base;         /* Of the choice's base path. */
    nh_slice spelt_base;      /* How the latest path spelt that, with its slash. */
} listing;

/* A folder being listed, and those around it. */
typedef struct open_folder {
    const char *path;
    const struct stat *info;
    const struct open_folder *parent;
} open_folder;

/* Writers keep their markers and unfinished output under such names. */
static bool is_hidden(const char *name) { return name[0] == '.' || name[0] == '_'; }

/* The name of a column may start with "_". A slash ends the name. */
static bool names_key(const char *name) {
    return name[0] != '.' && nh_is_key_folder((nh_slice){name, strcspn(name, "/")});
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static nh_status examine(const char *path, struct stat *info, nh_error *err) {
    return stat(path, info) == 0 ? NH_OK : nh_fail_errno(err, errno, "cannot read \"%s\"", path);
}

/* A job may swap a new output in for a folder and empty the old one, of which a listing then sees only some. While the
 * folder is held open, no other can get its number. */
static bool was_swapped(int held, const char *path) {
    struct stat then, now;
    return fstat(held, &then) == 0 && (stat(path, &now) != 0 || !is_same_file(&then, &now));
}

static nh_status fail_unsteady(const char *path, nh_error *err) {
    return nh_fail(err, "FILE_CHANGED", "\"%s\" was replaced each time that it was listed", path);
}

static bool matches_at_any_depth(const listing *list, const char *path) {
    for (const char *slash = strchr(path + list->deep_start, '/'); slash; slash = strchr(slash + 1, '/'))
        if (fnmatch(list->deep_pattern, slash + 1, FNM_EXTMATCH | FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

/* The path is absolute. */
static nh_status add_file(listing *list, const char *path, const struct stat *info, nh_error *err) {
    nh_file file = {path, (uint64_t)info->st_size, nh_timespec_ns(info->st_mtim)};
    if (!nh_chooses_name(&list->choice, strrchr(path, '/') + 1) || !nh_chooses_time(&list->choice, file.modified_ns))
        return NH_OK;
    if (list->deep_pattern && !matches_at_any_depth(list, path))
        return NH_OK;
    if (!S_ISREG(info->st_mode)) {
        const char *kind = S_ISFIFO(info->st_mode) ? "pipe" : S_ISSOCK(info->st_mode) ? "socket" : "device";
        return nh_fail(err, "UNSUPPORTED_PATH", "cannot read \"%s\": it is a %s; save its data to a file first", path,
                       kind);
    }
    NH_PUSH(list->arena, list->files, list->count, ((listed_file){file, list->keys_start}), err);
    return NH_OK;
}

static nh_status add_folder(listing *list, const open_folder *folder, nh_error *err);

static nh_status add_entry(listing *list, const open_folder *folder, int descriptor, const char *name, nh_error *err) {
    if (is_hidden(name) && !names_key(name))
        return NH_OK;
    const char *slash = folder->path[strlen(folder->path) - 1] == '/' ? "" : "/";
    const char *path = nh_arena_printf(list->arena, "%s%s%s", folder->path, slash, name);
    NH_TRY(nh_check_allocated(path, err));
    struct stat info;
    if (fstatat(descriptor, name, &info, 0) != 0)
        return nh_fail_errno(err, errno, "cannot read \"%s\"", path);
    if (!S_ISDIR(info.st_mode))
        return is_hidden(name) ? NH_OK : add_file(list, path, &info, err);
    if (list->choice.is_recursive || list->deep_pattern || (names_key(name) && list->finds_keys))
        return add_folder(list, &(open_folder){path, &info, folder}, err);
    /* To skip it might lose rows, and to enter it might add rows that were set aside. */
    return nh_fail(err, "UNSUPPORTED_PATH",
                   "\"%s\" holds the folder \"%s\"; %schoose the files with a glob such as \"%s%s*.csv\" or \"%s%s**\"",
                   folder->path, name, list->finds_keys ? "set recursiveFileLookup, or " : "", folder->path, slash,
                   folder->path, slash);
}

static nh_status add_entries(listing *list, const open_folder *folder, DIR *entries, nh_error *err) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno == 0 ? NH_OK : nh_fail_errno(err, errno, "cannot list \"%s\"", folder->path);
        NH_TRY(add_entry(list, folder, dirfd(entries), entry->d_name, err));
    }
}

static nh_status add_folder(listing *list, const open_folder *folder, nh_error *err) {
    size_t depth = 0;
    for (const open_folder *outer = folder->parent; outer; outer = outer->parent, depth++)
        if (is_same_file(outer->info, folder->info))
            return nh_fail(err, "UNSUPPORTED_PATH", "\"%s\" is a link to a folder that holds it", folder->path);
    if (depth > MAX_FOLDER_DEPTH)
        return nh_fail(err, "LIMIT_EXCEEDED", "folders nest more than %d deep at \"%s\"", MAX_FOLDER_DEPTH,
                       folder->path);
    for (size_t first = list->count, tries = 0; tries < MOST_LISTINGS; tries++, list->count = first) {
        DIR *entries = opendir(folder->path);
        if (!entries)
            return nh_fail_errno(err, errno, "cannot list \"%s\"", folder->path);
        nh_status status = add_entries(list, folder, entries, err);
        bool is_stale = was_swapped(dirfd(entries), folder->path);
        closedir(entries);
        if (!is_stale)
            return status;
    }
    return fail_unsteady(folder->path, err);
}

/* The base path may be spelt in another way, so this looks for the folder itself among those that lead to the path. */
static nh_status find_base(listing *list, const char *path, nh_error *err) {
    if (list->spelt_base.data && strncmp(path, list->spelt_base.data, list->spelt_base.size) == 0)
        return NH_OK;
    char *prefix = nh_arena_printf(list->arena, "%s/", path);
    NH_TRY(nh_check_allocated(prefix, err));
    for (size_t size = strlen(prefix); size > 0; prefix[--size] = '\0') {
        struct stat info;
        if (prefix[size - 1] == '/' && stat(prefix, &info) == 0 && is_same_file(&info, &list->base)) {
            list->spelt_base = (nh_slice){prefix, size};
            return NH_OK;
        }
    }
    return nh_fail(err, "INVALID_OPTION", "\"%s\" is not inside the basePath \"%s\"", path, list->choice.base_path);
}

static nh_status add_existing(listing *list, const char *path, nh_error *err) {
    struct stat info;
    NH_TRY(examine(path, &info, err));
    NH_TRY(nh_absolute_path(list->arena, path, &path, err));
    if (list->choice.base_path)
        NH_TRY(find_base(list, path, err));
    list->keys_start = list->choice.base_path ? list->spelt_base.size : strlen(path);
    list->deep_start = strlen(path) - 1;
    return S_ISDIR(info.st_mode) ? add_folder(list, &(open_folder){path, &info, NULL}, err)
                                 : add_file(list, path, &info, err);
}

static bool hides_files(const char *name) { return is_hidden(name) && !names_key(name); }

static bool is_dots(const char *name) {
    size_t size = strcspn(name, "/");
    return size > 0 && size <= 2 && strspn(name, ".") == size;
}

static size_t count_names(const char *path, bool (*counts)(const char *name)) {
    size_t count = counts(path);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        count += counts(slash + 1);
    return count;
}

/* A hidden name counts only where the pattern spells its first letter, and "." and ".." only where it spells them. */
static bool is_meant(const char *path, const char *pattern) {
    return count_names(path, hides_files) <= count_names(pattern, hides_files) &&
           count_names(path, is_dots) <= count_names(pattern, is_dots);
}

static int stop_if_unreadable(const char *path NH_UNUSED, int number) { return number != ENOENT && number != ENOTDIR; }

static nh_status add_matches(listing *list, const char *pattern, glob_t *matches, bool *found, nh_error *err) {
    int result = glob(pattern, GLOB_BRACE | GLOB_NOSORT, stop_if_unreadable, matches);
    if (result != 0 && result != GLOB_NOMATCH)
        return nh_fail_errno(err, result == GLOB_NOSPACE ? ENOMEM : errno, "cannot list \"%s\"", pattern);
    *found = false;
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        if (!is_meant(matches->gl_pathv[i], pattern))
            continue;
        *found = true;
        NH_TRY(add_existing(list, matches->gl_pathv[i], err));
    }
    return NH_OK;
}

static nh_status add_steady_matches(listing *list, const char *pattern, bool *found, nh_error *err) {
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[{\\"));
    const char *folder = slash ? nh_arena_text(list->arena, pattern, (size_t)(slash + 1 - pattern)) : ".";
    NH_TRY(nh_check_allocated(folder, err));
    for (size_t first = list->count, tries = 0; tries < MOST_LISTINGS; tries++, list->count = first) {
        glob_t matches = {0};
        int held = open(folder, O_PATH | O_CLOEXEC);
        nh_status status = add_matches(list, pattern, &matches, found, err);
        bool is_stale = held >= 0 && was_swapped(held, folder);
        globfree(&matches);
        if (held >= 0)
            close(held);
        if (!is_stale)
            return status;
    }
    return fail_unsteady(folder, err);
}

/* The first "**" that is a whole name, or NULL. */
static const char *find_any_depth(const char *pattern) {
    for (const char *at = pattern; (at = strstr(at, "**")); at++)
        if ((at == pattern || at[-1] == '/') && (at[2] == '/' || !at[2]))
            return at;
    return NULL;
}

/* Walks the folders that match what stands before the stars. */
static nh_status add_deep_matches(listing *list, const char *pattern, const char *stars, bool *found, nh_error *err) {
    const char *rest = stars + 2 + strspn(stars + 2, "/");
    const char *folders = stars > pattern ? nh_arena_text(list->arena, pattern, (size_t)(stars - pattern)) : "./";
    NH_TRY(nh_check_allocated(folders, err));
    if (find_any_depth(rest))
        return nh_fail(err, "LIMIT_EXCEEDED", "the glob \"%s\" has more than one **", pattern);
    NH_TRY(nh_translate_glob(list->arena, *rest ? rest : "*", &list->deep_pattern, err));
    size_t first = list->count;
    NH_TRY(add_steady_matches(list, folders, found, err));
    list->deep_pattern = NULL;
    *found = list->count > first;
    return NH_OK;
}

static nh_status add_glob(listing *list, const char *pattern, nh_error *err) {
    const char *stars = find_any_depth(pattern);
    bool found = false;
    NH_TRY(nh_check_glob(pattern, err));
    NH_TRY(stars ? add_deep_matches(list, pattern, stars, &found, err)
                 : add_steady_matches(list, pattern, &found, err));
    return found ? NH_OK : nh_fail(err, "PATH_NOT_FOUND", "no file matches \"%s\"", pattern);
}

static nh_status add_pipe(listing *list, const char *path, nh_error *err) {
    nh_file file;
    NH_TRY(nh_hold_pipe(list->arena, path, &file, err));
    NH_TRY(nh_name_compression(list->arena, &file, err));
    NH_PUSH(list->arena, list->files, list->count, ((listed_file){file, strlen(file.path)}), err);
    return NH_OK;
}

static nh_status add_path(listing *list, const char *path, nh_error *err) {
    NH_TRY(nh_local_path(&path, err));
    if (nh_is_pipe(path))
        return add_pipe(list, path, err);
    struct stat info;
    return strpbrk(path, "*?[{") && lstat(path, &info) != 0 ? add_glob(list, path, err) : add_existing(list, path, err);
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(((const listed_file *)left)->file.path, ((const listed_file *)right)->file.path);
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

static nh_status list_paths(listing *list, const char *const *paths, size_t path_count, const nh_file **out,
                            size_t *count, nh_error *err) {
    for (size_t i = 0; i < path_count; i++) {
        size_t first = list->count;
        NH_TRY(add_path(list, paths[i], err));
        sort_files(list, first);
    }
    nh_file *files;
    NH_TAKE(list->arena, files, list->count, err);
    for (size_t i = 0; i < list->count; i++)
        files[i] = list->files[i].file;
    *out = files;
    *count = list->count;
    return NH_OK;
}

nh_status nh_list_files(nh_arena *arena, const char *const *paths, size_t path_count, const nh_file **files,
                        size_t *file_count, nh_error *err) {
    return list_paths(&(listing){.arena = arena, .choice = NH_ANY_FILES}, paths, path_count, files, file_count, err);
}

nh_status nh_list_dataset(nh_arena *arena, const char *const *paths, size_t path_count, nh_options *options,
                          nh_dataset *dataset, nh_error *err) {
    listing list = {.arena = arena, .finds_keys = true};
    NH_TRY(nh_take_file_choice(arena, options, &list.choice, err));
    if (list.choice.base_path) {
        NH_TRY(nh_local_path(&list.choice.base_path, err));
        NH_TRY(examine(list.choice.base_path, &list.base, err));
    }
    NH_TRY(list_paths(&list, paths, path_count, &dataset->files, &dataset->file_count, err));
    if (list.choice.is_recursive)
        return NH_OK;
    size_t *starts;
    NH_TAKE(arena, starts, list.count, err);
    for (size_t i = 0; i < list.count; i++)
        starts[i] = list.files[i].keys_start;
    return nh_find_folder_keys(arena, dataset->files, starts, list.count, dataset->schema, &dataset->keys, err);
}

/* CSV takes its fields by position, so its schema must have the keys just if the files do. */
static bool needs_whole_schema(nh_arena *arena, const nh_dataset *dataset) {
    nh_dataset probe = *dataset;
    nh_error ignored;
    probe.schema = NULL;
    return dataset->format == &nh_format_csv && dataset->format->inspect(arena, &probe, &ignored) == NH_OK &&
           probe.schema->field_count == dataset->schema->field_count;
}

nh_status nh_separate_keys_from_schema(nh_arena *arena, nh_dataset *dataset, nh_error *err) {
    const nh_type *given = dataset->schema, *keys = dataset->keys.schema;
    nh_field *fields = NULL;
    size_t count = 0;
    if (!given || !keys)
        return NH_OK;
    for (size_t i = 0; i < given->field_count; i++)
        if (nh_find_field_named(keys, given->fields[i].name) == keys->field_count)
            NH_PUSH(arena, fields, count, given->fields[i], err);
    if (count == given->field_count || needs_whole_schema(arena, dataset))
        return NH_OK;
    return nh_type_struct(fields, count, &dataset->schema, err);
}
