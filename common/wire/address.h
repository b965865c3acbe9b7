/* address.h: the URLs that we listen on and dial. */
#pragma once
#include "wire/credentials.h"
#include "wire/job.h"

enum { NH_MAX_HOST_BYTES = 253 };

typedef struct {
    char url[NH_MAX_HOST_BYTES + sizeof "tls+tcp://[]:65535"];
    const nh_credentials *credentials; /* Borrowed. Without them, a TLS address can be neither dialed nor served. */
} nh_address;

/* For what a user names: fails with INVALID_URL unless it is tls+tcp://HOST:PORT, or ipc://PATH short enough for
 * workers' sockets too. */
NH_MUST_USE nh_status nh_address_parse(const char *url, nh_address *out, nh_error *err);
/* Gives a TLS address the credentials in the folder, which live in the arena; any other needs none. Fails with
 * INVALID_CREDENTIALS, also if the folder is NULL. */
NH_MUST_USE nh_status nh_address_secure(nh_address *address, nh_arena *arena, const char *folder, nh_error *err);
/* One that only this process can reach, and that it has not used before. */
nh_address nh_address_in_process(void);
/* Where a worker serves its output if there is no TLS: beside the coordinator's socket. */
nh_address nh_address_of_worker(const nh_address *coordinator, nh_worker_id worker);

bool nh_address_is_in_process(const nh_address *address);
/* Whether the other end may be another machine. */
bool nh_address_is_tls(const nh_address *address);
/* The file of an ipc socket, or NULL. */
const char *nh_address_path(const nh_address *address);
/* Removes the socket that a dead process left; anything else at its path stays. */
void nh_address_unlink(const nh_address *address);
/* Removes those of an earlier coordinator's workers, which may have been killed with it. */
void nh_address_unlink_workers(const nh_address *coordinator);

/* The parts of a TLS address. To listen on, the host may be "*" for all interfaces and the port zero for any. */
typedef struct {
    char host[NH_MAX_HOST_BYTES + 1]; /* Without brackets. */
    uint16_t port;
} nh_endpoint;

nh_endpoint nh_address_endpoint(const nh_address *address);
/* A TLS address with the credentials of another. */
nh_address nh_address_at(const nh_address *like, const char *host, uint16_t port);
bool nh_host_is_everywhere(const char *host);
