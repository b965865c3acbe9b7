/* failures.h: why connections could not be made. Of a dial in the background, and of any TLS handshake, NNG tells that
 * only to its log, so we listen there. */
#pragma once
#include "wire/address.h"
#include "wire/monitor.h"
#include <nng/nng.h>
#include <sys/queue.h>

void nh_failures_start(void);
/* From now on, tells standard error of failed handshakes, each cause at most once in a while. */
void nh_failures_report_as(const char *program);

/* Start with the first two set. */
typedef struct nh_dial_watch {
    nng_socket socket;
    nh_monitor *monitor; /* Guards the next three, and is notified when they change. */
    bool failed;
    char reason[96];
    const struct nh_handshake_failure *handshake; /* May be NULL. */
    LIST_ENTRY(nh_dial_watch) link;
} nh_dial_watch;

void nh_dial_watch_start(nh_dial_watch *watch);
void nh_dial_watch_stop(nh_dial_watch *watch);
/* Once it has failed. */
NH_MUST_USE nh_status nh_dial_watch_explain(const nh_dial_watch *watch, const nh_address *address, nh_error *err);
