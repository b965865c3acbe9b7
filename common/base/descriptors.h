/* descriptors.h: the process's limit on open files. */
#pragma once
#include <sys/resource.h>

/* To the hard limit. The usual soft one is only 1024, and each connection and each task that spills takes a file. */
static inline void nh_raise_open_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
