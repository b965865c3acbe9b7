/* library.c: see library.h. */
#include "worker/executor/library.h"
#include "base/file.h"
#include "functions/native.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void *handle;

nh_status nh_library_hold(nh_slice shared_object, int *fd, nh_error *err) {
    *fd = memfd_create("nohassle-job", MFD_CLOEXEC);
    if (*fd < 0)
        return nh_fail_errno(err, errno, "cannot hold the job's code");
    if (nh_write_all(*fd, "the job's code", shared_object.data, shared_object.size, err) == NH_OK)
        return NH_OK;
    close(*fd);
    return NH_FAILED;
}

static nh_status bind_function(NH_UNUSED const nh_user_code *code, const nh_user_function *function, nh_arena *arena,
                               nh_binding *binding, nh_error *err) {
    const char *symbol = nh_arena_printf(arena, "nh_native_function_%s", function->name);
    NH_TRY(nh_check_allocated(symbol, err));
    const nh_native *native = dlsym(handle, symbol);
    if (!native)
        return nh_fail(err, "UNRESOLVED_ROUTINE", "the job's shared object does not export the function \"%s\"",
                       function->name);
    return nh_native_bind(native, function, binding, err);
}

nh_status nh_library_load(int fd, const nh_user_code **out, nh_error *err) {
    static const nh_user_code code = {.bind = bind_function};
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    /* Lazily, because the job's main refers to the client API, which a worker lacks and never calls. */
    handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return nh_fail(err, "CANNOT_LOAD_JOB", "a worker cannot load the job's code: %s", dlerror());
    *out = &code;
    return NH_OK;
}
