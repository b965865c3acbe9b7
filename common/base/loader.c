/* loader.c: see loader.h. */
#include "base/loader.h"
#include <dlfcn.h>

const char *nh_load_functions(const char *library, const nh_wanted_function *functions, size_t count) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL), *found = handle;
    for (size_t i = 0; found && i < count; i++) {
        found = dlsym(handle, functions[i].name);
        memcpy(functions[i].field, (const void *)&found, sizeof found);
    }
    return found ? NULL : dlerror();
}
