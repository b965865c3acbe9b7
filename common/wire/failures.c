/* failures.c: see failures.h. */
#include "wire/failures.h"
#include <mbedtls/error.h>
#include <mbedtls/ssl.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct nh_handshake_failure {
    int code; /* Of Mbed TLS. Zero stands for all others. */
    const char *condition, *cause;
} nh_handshake_failure;

static const nh_handshake_failure handshake_failures[] = {
    {MBEDTLS_ERR_X509_CERT_VERIFY_FAILED, "PERMISSION_DENIED",
     "the other end's certificate is another cluster's, or has expired"},
    {MBEDTLS_ERR_SSL_NO_CLIENT_CERTIFICATE, "PERMISSION_DENIED", "the other end showed no certificate"},
    {MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE, "PERMISSION_DENIED",
     "the other end refused our certificate: it is of another cluster, or its clock is wrong"},
    {0, "CONNECTION_FAILED", "the other end does not speak TLS as nohassle does"},
};

static struct {
    pthread_mutex_t lock; /* Guards the rest. */
    LIST_HEAD(, nh_dial_watch) watches;
    const nh_handshake_failure *latest; /* The log does not say whose, but that dial's failure comes next. */
    int64_t echoes_until_ms;
    const char *program;
    int64_t quiet_until_ms[NH_COUNT_OF(handshake_failures)];
} failures = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t classify_handshake(const char *message) {
    size_t i = 0;
    for (; handshake_failures[i].code != 0; i++) {
        char text[256];
        mbedtls_strerror(handshake_failures[i].code, text, sizeof text);
        if (strstr(message, text))
            break;
    }
    return i;
}

static void note_handshake(const char *message) {
    enum { ECHO_MS = 1000, QUIET_MS = 10000 };
    size_t kind = classify_handshake(message);
    /* NNG may step a failed handshake once more, and that error says nothing. */
    if (handshake_failures[kind].code != 0)
        failures.echoes_until_ms = nh_now_ms() + ECHO_MS;
    else if (nh_now_ms() < failures.echoes_until_ms)
        return;
    failures.latest = &handshake_failures[kind];
    if (!failures.program || nh_now_ms() < failures.quiet_until_ms[kind])
        return;
    failures.quiet_until_ms[kind] = nh_now_ms() + QUIET_MS;
    fprintf(stderr, "%s: refused a connection: %s\n", failures.program, failures.latest->cause);
}

/* The message reads "Failed connecting socket<ID> to URL: REASON". */
static void note_dial(const char *message) {
    const char *id = strchr(message, '<'), *colon = strrchr(message, ':');
    if (!id || !colon)
        return;
    const char *reason = colon + strspn(colon, ": ");
    bool in_handshake =
        strcmp(reason, nng_strerror(NNG_ECRYPTO)) == 0 || strcmp(reason, nng_strerror(NNG_EPEERAUTH)) == 0;
    nh_dial_watch *watch;
    LIST_FOREACH(watch, &failures.watches, link) {
        if (nng_socket_id(watch->socket) != strtol(id + 1, NULL, 10) || watch->failed)
            continue;
        nh_lock(watch->monitor);
        watch->failed = true;
        snprintf(watch->reason, sizeof watch->reason, "%s", reason);
        watch->handshake = in_handshake ? failures.latest : NULL;
        nh_notify(watch->monitor);
        nh_unlock(watch->monitor);
    }
}

static void on_log(NH_UNUSED nng_log_level level, NH_UNUSED nng_log_facility facility, const char *id,
                   const char *message) {
    pthread_mutex_lock(&failures.lock);
    if (id && strcmp(id, "NNG-TLS-HANDSHAKE") == 0)
        note_handshake(message);
    else if (id && strcmp(id, "NNG-CONN-FAIL") == 0)
        note_dial(message);
    pthread_mutex_unlock(&failures.lock);
}

void nh_failures_start(void) {
    nng_log_set_level(NNG_LOG_WARN);
    nng_log_set_logger(on_log);
}

void nh_failures_report_as(const char *program) {
    pthread_mutex_lock(&failures.lock);
    failures.program = program;
    pthread_mutex_unlock(&failures.lock);
}

void nh_dial_watch_start(nh_dial_watch *watch) {
    pthread_mutex_lock(&failures.lock);
    LIST_INSERT_HEAD(&failures.watches, watch, link);
    pthread_mutex_unlock(&failures.lock);
}

void nh_dial_watch_stop(nh_dial_watch *watch) {
    pthread_mutex_lock(&failures.lock);
    LIST_REMOVE(watch, link);
    pthread_mutex_unlock(&failures.lock);
}

nh_status nh_dial_watch_explain(const nh_dial_watch *watch, const nh_address *address, nh_error *err) {
    if (watch->handshake)
        return nh_fail(err, watch->handshake->condition, "cannot connect to %s with the credentials in \"%s\": %s",
                       address->url, address->credentials->folder, watch->handshake->cause);
    bool denied = strcmp(watch->reason, nng_strerror(NNG_EPERM)) == 0;
    return nh_fail(err, denied ? "PERMISSION_DENIED" : "CONNECTION_FAILED", "cannot connect to %s: %s", address->url,
                   watch->reason);
}
