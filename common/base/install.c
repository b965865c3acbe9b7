/* install.c: see install.h. */
#include "base/install.h"
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

const char *nh_shared_object_of(const void *address) {
    Dl_info info;
    struct link_map *object;
    return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name ? object->l_name : NULL;
}

nh_status nh_installed_path(nh_arena *arena, const char *relative, const char **out, nh_error *err) {
    static const char program[] = "/proc/self/exe";
    const char *library = nh_shared_object_of(program);
    char path[PATH_MAX];
    if (!realpath(library ? library : program, path))
        return nh_fail_errno(err, errno, "cannot find where nohassle is installed");
    *out = nh_arena_printf(arena, "%s/%s", dirname(dirname(path)), relative);
    return nh_check_allocated(*out, err);
}
