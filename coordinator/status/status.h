/* status.h: serves a history over HTTP, as a page and as metrics.
 *
 * The server is a child process, because NNG's has no limits of its own and would share its threads with the cluster's
 * messages. So whatever clients do, they use up only the child's threads, descriptors and memory. It asks one thread
 * of the coordinator for each report. */
#pragma once
#include "coordinator/history/history.h"
#include "coordinator/status/site.h"

#define NH_STATUS_CHILD_OPTION "--http-child"

typedef struct {
    nh_site site;
    const char *state_folder;      /* Holds the token and the link. */
    const char *certificate, *key; /* Files, or NULL. */
    const char *credentials;       /* A folder, or NULL. Used if the site needs TLS and has no certificate. */
} nh_status_options;

typedef struct nh_status_service nh_status_service;

/* It is listening when this returns, and has told standard error where. The program must hand over to
 * nh_status_child_main when its one argument is NH_STATUS_CHILD_OPTION. */
NH_MUST_USE nh_status nh_status_service_start(const nh_status_options *options, nh_history *history,
                                              nh_status_service **out, nh_error *err);
void nh_status_service_stop(nh_status_service *service); /* Accepts NULL. */

int nh_status_child_main(void);
