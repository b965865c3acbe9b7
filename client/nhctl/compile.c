/* compile.c: see compile.h. What is compiled is the very text that was hashed, so a file that is edited meanwhile
 * cannot leave a wrong entry. */
#include "nhctl/compile.h"
#include "base/file.h"
#include "base/install.h"
#include "nhctl/cache.h"
#include "nhctl/compiler.h"
#include "nhctl/manifest.h"
#include "nhctl/process.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Lazy binding lets a worker load the object without the API. -Bsymbolic keeps a job's function its own even if the C
 * library has one of the same name. */
#define LINK_FLAGS "-Wl,-z,lazy,-Bsymbolic,--as-needed"

typedef struct {
    nh_arena *arena;
    const char *source, *headers, *cache, *manifest;
    nh_words command;
    bool may_use_manifest;
    nh_bytes recipe; /* All that decides the object, but the text. */
    nh_bytes preprocessed;
    char *work; /* A temporary folder in the cache. */
} compilation;

static nh_slice slice_of(const nh_bytes *bytes) { return (nh_slice){bytes->data, bytes->size}; }

static nh_status work_path(compilation *self, const char *name, const char **out, nh_error *err) {
    *out = nh_arena_printf(self->arena, "%s/%s", self->work, name);
    return nh_check_allocated(*out, err);
}

/* Durably, or a crash could leave a torn object under a name that promises a whole one. */
static nh_status publish(const char *draft, const char *object, nh_error *err) {
    int fd = open(draft, O_RDONLY | O_CLOEXEC);
    int failure = fd >= 0 && fdatasync(fd) == 0 && rename(draft, object) == 0 ? 0 : errno;
    if (fd >= 0)
        close(fd);
    return failure ? nh_fail_errno(err, failure, "cannot store \"%s\"", object) : NH_OK;
}

static nh_status build_in_work_folder(compilation *self, const char **object, nh_error *err) {
    const char *text, *draft, *manifest_draft;
    NH_TRY(work_path(self, "job.i", &text, err));
    NH_TRY(work_path(self, "job.so", &draft, err));
    NH_TRY(work_path(self, "manifest", &manifest_draft, err));
    time_t started = time(NULL);
    const char *const preprocess[] = {"-E", "-I", self->headers, self->source, "-o", text, NULL};
    NH_TRY(nh_compiler_run(self->arena, self->command, preprocess, self->work, err));
    NH_TRY(nh_read_file(text, &self->preprocessed, err));
    nh_slice preprocessed = slice_of(&self->preprocessed);
    NH_TRY(nh_cache_entry(self->arena, self->cache, slice_of(&self->recipe), preprocessed, ".so", object, err));
    if (!nh_cache_use(*object)) {
        const char *const link[] = {"-shared", LINK_FLAGS, text, "-o", draft, "-lm", NULL};
        NH_TRY(nh_compiler_run(self->arena, self->command, link, self->work, err));
        NH_TRY(publish(draft, *object, err));
        nh_cache_prune(self->cache);
    }
    if (self->may_use_manifest)
        nh_manifest_save(self->arena, preprocessed, started, *object, manifest_draft, self->manifest);
    return NH_OK;
}

/* Holds interrupts back until the work folder is gone. */
static nh_status build(compilation *self, const char **object, nh_error *err) {
    self->work = nh_arena_printf(self->arena, "%s/work-XXXXXX", self->cache);
    NH_TRY(nh_check_allocated(self->work, err));
    sigset_t held = *nh_interrupt_signals(), before;
    sigaddset(&held, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    nh_status status;
    if (mkdtemp(self->work)) {
        status = build_in_work_folder(self, object, err);
        nh_remove_tree(self->work);
    } else {
        status = nh_fail_errno(err, errno, "cannot write to the cache folder \"%s\"", self->cache);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    nh_yield_to_interrupt();
    return status;
}

/* A manifest knows only the usual places where headers are sought. */
static bool searches_usual_places(void) {
    const char *compiler = getenv("CC");
    return !getenv("CPATH") && !getenv("C_INCLUDE_PATH") && !(compiler && strpbrk(compiler, " \t\n"));
}

static nh_status find_or_build(compilation *self, const char **object, nh_error *err) {
    nh_arena *arena = self->arena;
    NH_TRY(nh_check_allocated(self->source, err));
    NH_TRY(nh_installed_path(arena, "include", &self->headers, err));
    NH_TRY(nh_cache_open(arena, &self->cache, err));
    NH_TRY(nh_compiler_command(arena, &self->command, err));
    nh_bytes_put(&self->recipe, NH_VERSION " " LINK_FLAGS "\n");
    nh_compiler_describe(arena, self->command, &self->recipe);
    NH_TRY(nh_bytes_check(&self->recipe, err));

    const char *absolute;
    NH_TRY(nh_absolute_path(arena, self->source, &absolute, err));
    const char *places = nh_arena_printf(arena, "%s\n%s\n%s", self->source, absolute, self->headers);
    NH_TRY(nh_check_allocated(places, err));
    NH_TRY(nh_cache_entry(arena, self->cache, slice_of(&self->recipe), nh_slice_of(places), ".manifest",
                          &self->manifest, err));
    *object = self->may_use_manifest ? nh_manifest_lookup(arena, self->manifest) : NULL;
    return *object && nh_cache_use(*object) ? NH_OK : build(self, object, err);
}

nh_status nh_compile_job(nh_arena *arena, const char *source, const char **object, nh_error *err) {
    compilation self = {
        .arena = arena,
        /* The compiler would take these for an option or a file of options. */
        .source = source[0] == '-' || source[0] == '@' ? nh_arena_printf(arena, "./%s", source) : source,
        .may_use_manifest = searches_usual_places(),
    };
    nh_status status = find_or_build(&self, object, err);
    nh_bytes_free(&self.recipe);
    nh_bytes_free(&self.preprocessed);
    return status;
}
