#include "base/system.h"
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* Address space only: pages are touched as they are needed. */
enum { STACK_BYTES = 64 << 20 };

int64_t nh_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

nh_status nh_thread_start(pthread_t *thread, void *(*run)(void *), void *argument, nh_error *err) {
    /* Faults stay deliverable, so that a crash is still reported as one. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < NH_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_attr_setsigmask_np(&attributes, &blocked);
    if (!failure)
        failure = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return failure ? nh_fail_errno(err, failure, "cannot start a thread") : NH_OK;
}

/* Reads up to two numbers. Returns how many, which is zero for a missing file or "max". */
static int read_numbers(const char *folder, const char *name, double numbers[2]) {
    char path[PATH_MAX + 64], line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    int count = 0;
    while (next && count < 2 && (numbers[count] = strtod(next, &next)) > 0)
        count++;
    return count;
}

static double memory_limit(const char *folder) {
    double bytes[2];
    return read_numbers(folder, "memory.max", bytes) || read_numbers(folder, "memory.limit_in_bytes", bytes) ? bytes[0]
                                                                                                             : 0;
}

static double core_limit(const char *folder) {
    double quota[2], period[2];
    if (read_numbers(folder, "cpu.max", quota) == 2)
        return quota[0] / quota[1];
    if (read_numbers(folder, "cpu.cfs_quota_us", quota) && read_numbers(folder, "cpu.cfs_period_us", period))
        return quota[0] / period[0];
    return 0;
}

/* A group is bound by its ancestors' limits too. */
static double lower_by_ancestors(const char *mount, const char *group, double (*limit_of)(const char *), double limit) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", mount, strcmp(group, "/") == 0 ? "" : group);
    for (char *end = folder + strlen(folder); end > folder + strlen("/sys/fs/cgroup/") + strlen(mount) - 1;) {
        *end = '\0';
        double own = limit_of(folder);
        limit = own > 0 && own < limit ? own : limit;
        end = strrchr(folder, '/');
    }
    return limit;
}

/* Each line is "id:controllers:group"; version 2 names no controllers. */
static double lower_by_cgroups(const char *controller, double (*limit_of)(const char *), double limit) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*controllers || strstr(controllers, controller)))
            limit = lower_by_ancestors(controllers, group, limit_of, limit);
    }
    fclose(groups);
    return limit;
}

size_t nh_system_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return nh_max(1, (size_t)(lower_by_cgroups("cpu", core_limit, (double)cores) + 0.999));
}

size_t nh_system_memory(void) {
    return (size_t)lower_by_cgroups("memory", memory_limit, (double)sysconf(_SC_PHYS_PAGES) * getpagesize());
}

nh_status nh_system_random(void *bytes, size_t size, nh_error *err) {
    return getentropy(bytes, size) == 0 ? NH_OK : nh_fail_errno(err, errno, "cannot get random bytes");
}

const char *nh_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}
