/* address.c: checks and derives URLs. */
#include "wire/address.h"
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char ipc_scheme[] = "ipc://";

#define WORKER_SUFFIX_BYTES sizeof ".01234567"
#define MAX_PATH_BYTES (sizeof((struct sockaddr_un){0}.sun_path) - WORKER_SUFFIX_BYTES)

static const char *ipc_path(const char *url) {
    return strncmp(url, ipc_scheme, strlen(ipc_scheme)) == 0 ? url + strlen(ipc_scheme) : NULL;
}

nh_status nh_address_parse(const char *url, nh_address *out, nh_error *err) {
    const char *scheme_end = strstr(url, "://"), *path = ipc_path(url);
    if (scheme_end && !path)
        return nh_fail(err, "INVALID_URL", "the scheme \"%.*s\" of \"%s\" is not supported; use ipc://PATH",
                       (int)(scheme_end - url), url, url);
    if (!path || !*path)
        return nh_fail(err, "INVALID_URL", "\"%s\" is not a URL like ipc:///tmp/nohassle.sock", url);
    if (strlen(path) > MAX_PATH_BYTES)
        return nh_fail(err, "INVALID_URL", "a socket's path may have %zu bytes, and \"%s\" has more", MAX_PATH_BYTES,
                       path);
    snprintf(out->url, sizeof out->url, "%s", url);
    return NH_OK;
}

nh_address nh_address_in_process(void) {
    static atomic_size_t count;
    nh_address address;
    snprintf(address.url, sizeof address.url, "inproc://nohassle-%zu", atomic_fetch_add(&count, 1));
    return address;
}

nh_address nh_address_of_worker(const nh_address *coordinator, nh_worker_id worker) {
    nh_address address = *coordinator;
    size_t length = strlen(address.url);
    snprintf(address.url + length, sizeof address.url - length, ".%08x", (unsigned)worker);
    return address;
}

const char *nh_address_path(const nh_address *address) { return ipc_path(address->url); }

void nh_address_unlink(const nh_address *address) {
    const char *path = nh_address_path(address);
    struct stat status;
    if (path && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
}
