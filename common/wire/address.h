/* address.h: the URLs that we listen on and dial. */
#pragma once
#include "wire/job.h"

typedef struct {
    char url[128];
} nh_address;

/* For what a user names: fails with INVALID_URL unless it is ipc://PATH, short enough for workers' sockets too. */
NH_MUST_USE nh_status nh_address_parse(const char *url, nh_address *out, nh_error *err);
/* One that only this process can reach, and that it has not used before. */
nh_address nh_address_in_process(void);
/* Where a worker serves its output: beside the coordinator's socket, the one place that all its peers can reach. */
nh_address nh_address_of_worker(const nh_address *coordinator, nh_worker_id worker);

/* The socket's file, or NULL within a process. */
const char *nh_address_path(const nh_address *address);
/* Removes the socket that a dead process left; anything else at its path stays. */
void nh_address_unlink(const nh_address *address);
