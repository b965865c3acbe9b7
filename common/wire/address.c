/* address.c: checks and derives URLs. */
#include "wire/address.h"
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char ipc_scheme[] = "ipc://", tls_scheme[] = "tls+tcp://", process_scheme[] = "inproc://";

#define WORKER_SUFFIX_BYTES sizeof ".01234567"
#define MAX_PATH_BYTES (sizeof((struct sockaddr_un){0}.sun_path) - WORKER_SUFFIX_BYTES)
#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."

/* NULL if the URL has another scheme. */
static const char *after(const char *scheme, const char *url) {
    return strncmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
}

static bool read_endpoint(const char *text, nh_endpoint *out) {
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t length = *text == '*' ? 1 : strspn(host, bracketed ? NAME_CHARACTERS ":%" : NAME_CHARACTERS);
    const char *port = after(bracketed ? "]:" : ":", host + length);
    if (length == 0 || length > NH_MAX_HOST_BYTES || !port || !*port || port[strspn(port, DIGITS)])
        return false;
    unsigned long number = strtoul(port, NULL, 10);
    snprintf(out->host, sizeof out->host, "%.*s", (int)length, host);
    out->port = (uint16_t)number;
    return number <= UINT16_MAX;
}

static nh_status parse_tls(const char *url, nh_address *out, nh_error *err) {
    nh_endpoint endpoint;
    if (!read_endpoint(after(tls_scheme, url), &endpoint))
        return nh_fail(err, "INVALID_URL",
                       "\"%s\" needs a host and a port, like tls+tcp://box1:7077 or tls+tcp://[fd00::1]:7077", url);
    *out = nh_address_at(&(nh_address){0}, endpoint.host, endpoint.port);
    return NH_OK;
}

nh_status nh_address_parse(const char *url, nh_address *out, nh_error *err) {
    if (after(tls_scheme, url))
        return parse_tls(url, out, err);
    const char *scheme_end = strstr(url, "://"), *path = after(ipc_scheme, url);
    if (scheme_end && !path)
        return nh_fail(err, "INVALID_URL",
                       "the scheme \"%.*s\" of \"%s\" is not supported; use tls+tcp://HOST:PORT or ipc://PATH",
                       (int)(scheme_end - url), url, url);
    if (!path || !*path)
        return nh_fail(err, "INVALID_URL", "\"%s\" is not a URL like tls+tcp://box1:7077 or ipc:///tmp/nohassle.sock",
                       url);
    if (strlen(path) > MAX_PATH_BYTES)
        return nh_fail(err, "INVALID_URL", "a socket's path may have %zu bytes, and \"%s\" has more", MAX_PATH_BYTES,
                       path);
    *out = (nh_address){0};
    snprintf(out->url, sizeof out->url, "%s", url);
    return NH_OK;
}

nh_status nh_address_secure(nh_address *address, nh_arena *arena, const char *folder, nh_error *err) {
    if (!nh_address_is_tls(address))
        return NH_OK;
    if (!folder || !*folder)
        return nh_fail(err, "INVALID_CREDENTIALS",
                       "%s needs the cluster's certificate: name the folder that `nhctl cluster init` made with "
                       "--credentials or NH_CREDENTIALS",
                       address->url);
    return nh_credentials_load(arena, folder, &address->credentials, err);
}

nh_address nh_address_in_process(void) {
    static atomic_size_t count;
    nh_address address = {0};
    snprintf(address.url, sizeof address.url, "%snohassle-%zu", process_scheme, atomic_fetch_add(&count, 1));
    return address;
}

nh_address nh_address_of_worker(const nh_address *coordinator, nh_worker_id worker) {
    nh_address address = *coordinator;
    size_t length = strlen(address.url);
    snprintf(address.url + length, sizeof address.url - length, ".%08x", (unsigned)worker);
    return address;
}

bool nh_address_is_in_process(const nh_address *address) { return after(process_scheme, address->url); }
bool nh_address_is_tls(const nh_address *address) { return after(tls_scheme, address->url); }
const char *nh_address_path(const nh_address *address) { return after(ipc_scheme, address->url); }

void nh_address_unlink(const nh_address *address) {
    const char *path = nh_address_path(address);
    struct stat status;
    if (path && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
}

/* One that still takes connections is a live worker's, or another program's. */
static bool is_abandoned(const char *path) {
    struct sockaddr_un place = {.sun_family = AF_UNIX};
    memcpy(place.sun_path, path, strnlen(path, sizeof place.sun_path - 1));
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool refuses = connect(probe, (const struct sockaddr *)&place, sizeof place) != 0 && errno == ECONNREFUSED;
    close(probe);
    return refuses;
}

void nh_address_unlink_workers(const nh_address *coordinator) {
    nh_address copy = *coordinator;
    DIR *listing = nh_address_path(&copy) ? opendir(dirname((char *)nh_address_path(&copy))) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (!dot)
            continue;
        nh_address worker = nh_address_of_worker(coordinator, strtoul(dot + 1, NULL, 16));
        const char *path = nh_address_path(&worker), *slash = strrchr(path, '/');
        if (strcmp(slash ? slash + 1 : path, entry->d_name) == 0 && is_abandoned(path))
            nh_address_unlink(&worker);
    }
    closedir(listing);
}

nh_endpoint nh_address_endpoint(const nh_address *address) {
    nh_endpoint endpoint = {0};
    if (nh_address_is_tls(address))
        read_endpoint(after(tls_scheme, address->url), &endpoint);
    return endpoint;
}

nh_address nh_address_at(const nh_address *like, const char *host, uint16_t port) {
    nh_address address = {.credentials = like->credentials};
    snprintf(address.url, sizeof address.url, strchr(host, ':') ? "%s[%s]:%u" : "%s%s:%u", tls_scheme, host, port);
    return address;
}

bool nh_host_is_everywhere(const char *host) {
    return strcmp(host, "*") == 0 || strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}
