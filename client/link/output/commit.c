/* commit.c: see commit.h. The staging folder holds the attempts' files and, at the end, a subfolder of the accepted
 * ones. Only that is published, so a late attempt can never add a file to the output. A job holds a lock on its
 * staging folder while it lives; one that nobody has locked was left by a killed process. */
#include "link/output/commit.h"
#include "base/claims.h"
#include "base/system.h"
#include "formats/cache/cache.h"
#include "link/output/new_output.h"
#include "link/output/old_output.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANDOM_SUFFIX "XXXXXX"
enum { LOCK_WAIT_MS = 30000 };

typedef struct {
    const nh_plan *root;
    const nh_write *write; /* NULL if the root is not a write. */
    const char *parent, *name;
    struct stat parent_status;
    const char *place;    /* What is published: the output, or the one folder in it that changes. */
    const char *accepted; /* The subfolder that goes there. */
    const char *marker;   /* The output's _SUCCESS, if that is not replaced. */
    int lock;             /* The open staging folder, or -1. */
    nh_claim *claim;
    bool replaces; /* Something older is in that place, and ends up at `accepted`. */
} output;

struct nh_staging {
    nh_arena arena;
    output *outputs;
    const char **folders;
    size_t count;
    const char **made_folders; /* Parents that were missing, outermost first. */
    size_t made_count;
    bool committed;
};

static int open_folder(const char *path) { return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

static bool is_cache(const output *target) { return target->write->format == &nh_format_cache; }

/* A cache that exists keeps its folder, where readers may still need the old parts. */
static bool is_updated_in_place(const output *target) { return is_cache(target) && target->replaces; }

static nh_status refuse_existing(const char *path, nh_error *err) {
    return nh_fail(err, "PATH_ALREADY_EXISTS", "the output '%s' already exists; remove it or choose another path",
                   path);
}

static nh_status check_vacancy(output *target, nh_error *err) {
    const char *path = target->write->path;
    struct stat status;
    target->replaces = lstat(path, &status) == 0;
    if (!target->replaces)
        return errno == ENOENT ? NH_OK : nh_fail_errno(err, errno, "cannot write to '%s'", path);
    if (target->write->mode == NH_WRITE_NEW)
        return refuse_existing(path, err);
    return is_cache(target) ? nh_disk_cache_check_place(path, err) : nh_old_output_check(target->root, err);
}

static nh_status split_path(nh_arena *arena, output *target, nh_error *err) {
    const char *path = target->write->path;
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end);
    if (!slash || path[0] != '/')
        return nh_fail(err, "INVALID_PLAN", "the output path '%s' is not absolute", path);
    target->parent = nh_arena_text(arena, path, nh_max((size_t)(slash - path), 1));
    target->name = nh_arena_text(arena, slash + 1, (size_t)(path + end - slash - 1));
    NH_TRY(nh_check_allocated(target->parent, err));
    return nh_check_allocated(target->name, err);
}

static nh_status make_parents(nh_staging *staging, const char *parent, nh_error *err) {
    for (const char *end = parent; *end;) {
        end = strchrnul(end + 1, '/');
        const char *folder = nh_arena_text(&staging->arena, parent, (size_t)(end - parent));
        NH_TRY(nh_check_allocated(folder, err));
        if (access(folder, F_OK) == 0)
            continue;
        NH_PUSH(&staging->arena, staging->made_folders, staging->made_count, folder, err);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return nh_fail_errno(err, errno, "cannot make the folder '%s'", folder);
    }
    return NH_OK;
}

static void reclaim_if_unlocked(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    if (flock(folder, LOCK_EX | LOCK_NB) == 0)
        nh_remove_tree(path);
    close(folder);
}

/* Removes the abandoned folders that were made from this template, as far as it can. */
static void reclaim_abandoned(const char *parent, char *template) {
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    char *name = strrchr(template, '/') + 1;
    size_t length = strlen(name), fixed = length - strlen(RANDOM_SUFFIX);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strlen(entry->d_name) == length && memcmp(entry->d_name, name, fixed) == 0) {
            memcpy(name, entry->d_name, length + 1);
            reclaim_if_unlocked(template);
        }
    }
    closedir(listing);
}

/* Gives the template of the output's staging folders, having reclaimed those that were abandoned. */
static nh_status clear_way(nh_arena *arena, const output *target, char **template, nh_error *err) {
    /* The name is cut so that the whole stays within what file systems allow. */
    *template = nh_arena_printf(arena, "%s/.%.200s.nohassle-staging-" RANDOM_SUFFIX, target->parent, target->name);
    NH_TRY(nh_check_allocated(*template, err));
    nh_reclaim_folders();
    reclaim_abandoned(target->parent, *template);
    return NH_OK;
}

void nh_staging_reclaim(const char *path) {
    nh_arena arena = nh_arena_empty(NULL);
    output target = {.write = &(nh_write){.path = path}};
    char *template;
    nh_error ignored;
    if (split_path(&arena, &target, &ignored) == NH_OK)
        clear_way(&arena, &target, &template, &ignored);
    nh_arena_free(&arena);
}

/* Another job may reclaim a new folder before it is locked; then this makes another. */
static nh_status make_locked_folder(output *target, char *template, nh_error *err) {
    char *suffix = template + strlen(template) - strlen(RANDOM_SUFFIX);
    for (;;) {
        memcpy(suffix, RANDOM_SUFFIX, sizeof RANDOM_SUFFIX);
        if (!mkdtemp(template))
            return nh_fail_errno(err, errno, "cannot write to '%s'", target->write->path);
        int folder = open_folder(template);
        if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 && access(template, F_OK) == 0) {
            target->lock = folder;
            target->claim = nh_claim_folder(template);
            return NH_OK;
        }
        int number = errno;
        if (folder >= 0)
            close(folder);
        rmdir(template);
        if (number != ENOENT && number != EWOULDBLOCK)
            return nh_fail_errno(err, number, "cannot lock a staging folder for '%s'", target->write->path);
    }
}

static nh_status check_distinct(const nh_staging *staging, const output *target, nh_error *err) {
    for (const output *other = staging->outputs; other < target; other++)
        if (other->write && other->parent_status.st_dev == target->parent_status.st_dev &&
            other->parent_status.st_ino == target->parent_status.st_ino && strcmp(other->name, target->name) == 0)
            return nh_fail(err, "PATH_ALREADY_EXISTS", "the job writes to '%s' twice", target->write->path);
    return NH_OK;
}

static nh_status open_output(nh_staging *staging, size_t root, nh_error *err) {
    output *target = &staging->outputs[root];
    NH_TRY(check_vacancy(target, err));
    NH_TRY(split_path(&staging->arena, target, err));
    NH_TRY(make_parents(staging, target->parent, err));
    if (stat(target->parent, &target->parent_status) != 0)
        return nh_fail_errno(err, errno, "cannot write to '%s'", target->write->path);
    NH_TRY(check_distinct(staging, target, err));
    char *folder;
    NH_TRY(clear_way(&staging->arena, target, &folder, err));
    staging->folders[root] = folder;
    return make_locked_folder(target, folder, err);
}

static nh_status open_outputs(nh_staging *staging, const nh_job *job, nh_error *err) {
    NH_NEW(&staging->arena, staging->outputs, job->root_count, err);
    NH_NEW(&staging->arena, staging->folders, job->root_count, err);
    for (size_t i = 0; i < job->root_count; i++) {
        bool writes = job->roots[i]->kind == NH_PLAN_WRITE;
        staging->outputs[staging->count++] =
            (output){.root = job->roots[i], .write = writes ? &job->roots[i]->write : NULL, .lock = -1};
        if (writes)
            NH_TRY(open_output(staging, i, err));
    }
    /* One output may have been made as the parent of another. */
    for (size_t i = 0; i < staging->count; i++)
        if (staging->outputs[i].write)
            NH_TRY(check_vacancy(&staging->outputs[i], err));
    return NH_OK;
}

nh_status nh_staging_open(const nh_job *job, nh_staging **out, nh_error *err) {
    nh_staging *staging = nh_allocate_zeroed(NULL, sizeof *staging);
    NH_TRY(nh_check_allocated(staging, err));
    if (open_outputs(staging, job, err) != NH_OK) {
        nh_staging_close(staging);
        return NH_FAILED;
    }
    *out = staging;
    return NH_OK;
}

const char *const *nh_staging_folders(const nh_staging *staging) { return staging->folders; }

static nh_status fail_to_commit(const output *target, nh_error *err) {
    return nh_fail_errno(err, errno, "cannot finish writing '%s'", target->write->path);
}

static nh_status narrow_place(nh_arena *arena, output *target, const char *scope, nh_error *err) {
    NH_TRY(nh_check_allocated(target->marker = nh_arena_printf(arena, "%s/_SUCCESS", target->place), err));
    NH_TRY(nh_check_allocated(target->place = nh_arena_printf(arena, "%s/%s", target->place, scope), err));
    NH_TRY(nh_check_allocated(target->accepted = nh_arena_printf(arena, "%s/%s", target->accepted, scope), err));
    target->parent = nh_arena_text(arena, target->place, (size_t)(strrchr(target->place, '/') - target->place));
    target->replaces = access(target->place, F_OK) == 0;
    return nh_check_allocated(target->parent, err);
}

static nh_status collect_parts(nh_staging *staging, size_t root, nh_written_parts parts, nh_error *err) {
    output *target = &staging->outputs[root];
    const char *scope = "";
    NH_TRY(check_vacancy(target, err));
    target->place = target->write->path;
    target->accepted = nh_arena_printf(&staging->arena, "%s/accepted", staging->folders[root]);
    NH_TRY(nh_check_allocated(target->accepted, err));
    int folder = mkdir(target->accepted, 0777) == 0 ? open_folder(target->accepted) : -1;
    if (folder < 0)
        return fail_to_commit(target, err);
    nh_status status =
        is_cache(target)
            ? nh_disk_cache_publish(target->replaces ? target->write->path : target->accepted, staging->folders[root],
                                    target->write->options, parts.paths, parts.count, err)
            : nh_new_output_fill(&staging->arena, target->root, target->replaces, parts, folder, &scope, err);
    close(folder);
    return status == NH_OK && *scope ? narrow_place(&staging->arena, target, scope, err) : status;
}

static nh_status publish(const output *target, nh_error *err) {
    const char *path = target->place;
    if (target->replaces)
        return nh_old_output_swap(path, target->accepted) ? NH_OK : fail_to_commit(target, err);
    if (renameat2(AT_FDCWD, target->accepted, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return NH_OK;
    /* Network file systems lack the flag. There mkdir claims the name, and the rename replaces that empty folder. */
    if (errno == EINVAL && mkdir(path, 0700) == 0) {
        if (rename(target->accepted, path) == 0)
            return NH_OK;
        nh_status status = fail_to_commit(target, err);
        rmdir(path);
        return status;
    }
    return errno == EEXIST ? refuse_existing(path, err) : fail_to_commit(target, err);
}

static nh_status sync_parent(const output *target, nh_error *err) {
    int parent = open_folder(target->parent);
    if (parent < 0)
        return errno == EACCES ? NH_OK : fail_to_commit(target, err); /* A folder may be writable and not readable. */
    nh_status status = fsync(parent) == 0 ? NH_OK : fail_to_commit(target, err);
    close(parent);
    return status;
}

/* Publishes the outputs from `root` on. If one fails, those before it are taken back. */
static nh_status publish_from(const nh_staging *staging, size_t root, nh_error *err) {
    while (root < staging->count && (!staging->outputs[root].write || is_updated_in_place(&staging->outputs[root])))
        root++;
    if (root == staging->count)
        return NH_OK;
    const output *target = &staging->outputs[root];
    NH_TRY(publish(target, err));
    if (sync_parent(target, err) == NH_OK && publish_from(staging, root + 1, err) == NH_OK) {
        if (target->marker)
            utimensat(AT_FDCWD, target->marker, NULL, 0); /* Other programs watch its time. */
        return NH_OK;
    }
    if (target->replaces)
        nh_old_output_swap(target->place, target->accepted);
    else
        rename(target->place, target->accepted);
    return NH_FAILED;
}

static nh_status commit_all(nh_staging *staging, const nh_written_parts *parts, nh_error *err) {
    for (size_t i = 0; i < staging->count; i++)
        if (staging->outputs[i].write)
            NH_TRY(collect_parts(staging, i, parts[i], err));
    NH_TRY(publish_from(staging, 0, err));
    staging->committed = true;
    return NH_OK;
}

/* Jobs that replace an output take turns, or one's append would drop another's. Only one output can be so guarded. */
static nh_status lock_parent(const nh_staging *staging, int *out, nh_error *err) {
    *out = -1;
    for (const output *target = staging->outputs; target < staging->outputs + staging->count; target++) {
        if (!target->write || target->write->mode == NH_WRITE_NEW)
            continue;
        if (*out >= 0)
            return nh_fail(err, "UNSUPPORTED_FEATURE", "a job can overwrite or append to only one output");
        *out = open_folder(target->parent);
        if (*out < 0)
            return fail_to_commit(target, err);
        for (int64_t deadline = nh_now_ms() + LOCK_WAIT_MS; flock(*out, LOCK_EX | LOCK_NB) != 0; usleep(1000))
            if (errno != EWOULDBLOCK || nh_now_ms() > deadline)
                return nh_fail_errno(err, errno, "cannot lock the folder '%s'", target->parent);
    }
    return NH_OK;
}

nh_status nh_staging_commit(nh_staging *staging, const nh_written_parts *parts, nh_error *err) {
    int lock;
    nh_status status = lock_parent(staging, &lock, err);
    if (status == NH_OK)
        status = commit_all(staging, parts, err);
    if (lock >= 0) {
        flock(lock, LOCK_UN); /* A process that was forked meanwhile shares the lock, so closing is not enough. */
        close(lock);
    }
    return status;
}

void nh_staging_close(nh_staging *staging) {
    if (!staging)
        return;
    for (size_t i = 0; i < staging->count; i++) {
        if (staging->outputs[i].lock >= 0) {
            nh_remove_claimed(staging->folders[i], staging->outputs[i].claim);
            close(staging->outputs[i].lock);
        }
    }
    while (!staging->committed && staging->made_count > 0)
        rmdir(staging->made_folders[--staging->made_count]);
    nh_arena_free(&staging->arena);
    nh_free(staging);
}
