/* cache.c: see cache.h. */
#include "nhctl/cache.h"
#include "base/file.h"
#include "base/system.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { KEEP_SECONDS = 30 * 24 * 60 * 60 };

static bool make_folder(const char *path) { return path && (mkdir(path, 0700) == 0 || errno == EEXIST); }

static const char *absolute_variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

/* NULL if the user has no place for caches, as a service account may not. */
static const char *make_usual_folder(nh_arena *arena) {
    const char *caches = absolute_variable("XDG_CACHE_HOME"), *home = absolute_variable("HOME");
    if (!caches && home)
        caches = nh_arena_printf(arena, "%s/.cache", home);
    const char *folder = make_folder(caches) ? nh_arena_printf(arena, "%s/nohassle", caches) : NULL;
    return make_folder(folder) ? folder : NULL;
}

nh_status nh_cache_open(nh_arena *arena, const char **folder, nh_error *err) {
    *folder = make_usual_folder(arena);
    if (!*folder) {
        const char *spare = nh_arena_printf(arena, "%s/nohassle-cache-%u", nh_temporary_folder(), geteuid());
        NH_TRY(nh_check_allocated(spare, err));
        NH_TRY(nh_absolute_path(arena, spare, folder, err));
        if (!make_folder(*folder))
            return nh_fail_errno(err, errno, "cannot make the cache folder \"%s\"", *folder);
    }
    struct stat status;
    if (lstat(*folder, &status) != 0)
        return nh_fail_errno(err, errno, "cannot use the cache folder \"%s\"", *folder);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
        return nh_fail(err, "PERMISSION_DENIED",
                       "the cache \"%s\" is not a folder that only you can use; remove it, or set XDG_CACHE_HOME",
                       *folder);
    return NH_OK;
}

nh_status nh_cache_entry(nh_arena *arena, const char *folder, nh_slice recipe, nh_slice source, const char *extension,
                         const char **path, nh_error *err) {
    XXH128_hash_t parts[] = {XXH3_128bits(recipe.data, recipe.size), XXH3_128bits(source.data, source.size)};
    XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);
    *path = nh_arena_printf(arena, "%s/%016" PRIx64 "%016" PRIx64 "%s", folder, hash.high64, hash.low64, extension);
    return nh_check_allocated(*path, err);
}

bool nh_cache_use(const char *path) { return utimensat(AT_FDCWD, path, NULL, 0) == 0 || access(path, R_OK) == 0; }

void nh_cache_prune(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        char path[PATH_MAX];
        struct stat status;
        if (entry->d_name[0] != '.' && snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX &&
            lstat(path, &status) == 0 && status.st_mtime < time(NULL) - KEEP_SECONDS)
            nh_remove_tree(path);
    }
    closedir(entries);
}
