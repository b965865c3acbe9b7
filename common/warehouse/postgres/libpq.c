/* libpq.c: fills in the table of libpq's functions. */
#include "warehouse/postgres/libpq.h"
#include <dlfcn.h>
#include <pthread.h>

nh_libpq nh_pq;
static nh_error failure;

static void load(void) {
#define SYMBOL(name) {"PQ" #name, &nh_pq.name},
    static const struct {
        const char *name;
        void *field;
    } symbols[] = {NH_LIBPQ_FUNCTIONS(SYMBOL)};
    void *library = dlopen("libpq.so.5", RTLD_LAZY | RTLD_LOCAL);
    void *function = library;
    for (size_t i = 0; function && i < NH_COUNT_OF(symbols); i++) {
        function = dlsym(library, symbols[i].name);
        memcpy(symbols[i].field, (const void *)&function, sizeof function);
    }
    if (!function)
        nh_error_set(&failure, "UNSUPPORTED_WAREHOUSE", "PostgreSQL needs libpq 14 or later (Debian's libpq5): %s",
                     dlerror());
}

nh_status nh_libpq_load(nh_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!failure.condition[0])
        return NH_OK;
    *err = failure;
    return NH_FAILED;
}
