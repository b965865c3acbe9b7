/* user_code.c: see user_code.h. The object is loaded from an anonymous file, so nothing is left on any disk. */
#include "worker/user_code.h"
#include "base/file.h"
#include "functions/native.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    nh_user_code code;
    int fd;
    char path[32];
    void *handle;
} user_library;

static nh_status bind_function(const nh_user_code *code, const nh_user_function *function, nh_arena *arena,
                               nh_binding *binding, nh_error *err) {
    const user_library *library = (const user_library *)code;
    const char *symbol = nh_arena_printf(arena, "nh_native_function_%s", function->name);
    NH_TRY(nh_check_allocated(symbol, err));
    const nh_native *native = dlsym(library->handle, symbol);
    if (!native)
        return nh_fail(err, "UNRESOLVED_ROUTINE", "the job's shared object does not export the function \"%s\"",
                       function->name);
    return nh_native_bind(native, function, binding, err);
}

static nh_status load(user_library *library, nh_slice shared_object, nh_error *err) {
    library->fd = memfd_create("nohassle-job", MFD_CLOEXEC);
    if (library->fd < 0)
        return nh_fail_errno(err, errno, "cannot hold the job's code");
    snprintf(library->path, sizeof library->path, "/proc/self/fd/%d", library->fd);
    NH_TRY(nh_write_all(library->fd, "the job's code", shared_object.data, shared_object.size, err));
    /* Lazily, because the job's main refers to the client API, which a worker lacks and never calls. */
    library->handle = dlopen(library->path, RTLD_LAZY | RTLD_LOCAL);
    if (!library->handle)
        return nh_fail(err, "CANNOT_LOAD_JOB", "a worker cannot load the job's code: %s", dlerror());
    return NH_OK;
}

nh_status nh_user_library_open(nh_slice shared_object, nh_user_code **out, nh_error *err) {
    user_library *library = nh_allocate_zeroed(NULL, sizeof *library);
    NH_TRY(nh_check_allocated(library, err));
    library->code.bind = bind_function;
    if (load(library, shared_object, err) != NH_OK) {
        nh_user_library_close(&library->code);
        return NH_FAILED;
    }
    *out = &library->code;
    return NH_OK;
}

/* Returns whether the object is really gone; one that is marked as not deletable stays. */
static bool unload(const user_library *library) {
    if (!library->handle)
        return true;
    dlclose(library->handle);
    return !dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD);
}

void nh_user_library_close(nh_user_code *code) {
    user_library *library = (user_library *)code;
    if (!library)
        return;
    /* The loader knows objects by path. While one is loaded its descriptor stays open, or the next job to get the same
     * number would be given this job's code. */
    if (library->fd >= 0 && unload(library))
        close(library->fd);
    nh_free(library);
}
