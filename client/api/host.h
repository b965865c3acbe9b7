/* host.h: how nhctl, which runs a job's main in its own process, governs the sessions that the job opens. */
#pragma once
#include "session/engine.h"

typedef struct {
    nh_config config; /* Complete. */
    nh_observer observer;
    bool explain; /* Actions print their stages instead of running, and give no rows. */
} nh_host;

/* Applies to later sessions. Borrows the host. */
void nh_host_sessions(const nh_host *host);
/* Prints the errors of the sessions that are still open. Returns whether any session, open or closed, has failed. */
bool nh_report_sessions(bool *any_open);
