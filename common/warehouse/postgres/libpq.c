/* libpq.c: fills in the table of libpq's functions. */
#include "warehouse/postgres/libpq.h"
#include "base/loader.h"
#include <pthread.h>

nh_libpq nh_pq;
static nh_error failure;

static void load(void) {
#define SYMBOL(name) {"PQ" #name, &nh_pq.name},
    static const nh_wanted_function functions[] = {NH_LIBPQ_FUNCTIONS(SYMBOL)};
    const char *reason = nh_load_functions("libpq.so.5", functions, NH_COUNT_OF(functions));
    if (reason)
        nh_error_set(&failure, "UNSUPPORTED_WAREHOUSE", "PostgreSQL needs libpq 14 or later (Debian's libpq5): %s",
                     reason);
}

nh_status nh_libpq_load(nh_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!failure.condition[0])
        return NH_OK;
    *err = failure;
    return NH_FAILED;
}
