/* socket.c: starts NNG and opens its sockets. */
#include "wire/socket.h"
#include "base/system.h"
#include "wire/failures.h"
#include "wire/message.h"
#include <arpa/inet.h>
#include <nng/supplemental/tls/tls.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_bool expects_tls;

/* Each of NNG's threads costs start-up time, and they only pass messages on, unless they have to encrypt them. */
static void configure_library(void) {
    enum { MOST_CIPHER_THREADS = 16 };
    size_t threads = expects_tls ? nh_min(nh_system_cores() + 1, MOST_CIPHER_THREADS) : 2;
    nng_init_set_parameter(NNG_INIT_NUM_TASK_THREADS, threads);
    nng_init_set_parameter(NNG_INIT_NUM_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_POLLER_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
    nh_failures_start();
}

/* The first socket starts those threads, which must not take the host program's signals. */
static int open_without_signals(int (*open_protocol)(nng_socket *), nng_socket *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_library);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = open_protocol(out);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

nh_status nh_socket_open(const nh_address *address, int (*open_protocol)(nng_socket *), nng_pipe_cb on_pipe,
                         void *context, nng_socket *out, nh_error *err) {
    enum { PROTOCOL_HEADER_BYTES = 64 };
    if (nh_address_is_tls(address)) {
        if (!address->credentials)
            return nh_fail(err, "INVALID_CREDENTIALS", "%s needs the cluster's certificate", address->url);
        expects_tls = true;
    }
    int result = open_without_signals(open_protocol, out);
    if (result == 0)
        result = nng_socket_set_size(*out, NNG_OPT_RECVMAXSZ, NH_MAX_MESSAGE_BYTES + PROTOCOL_HEADER_BYTES);
    if (result == 0)
        result = nng_pipe_notify(*out, NNG_PIPE_EV_ADD_PRE, on_pipe, context);
    if (result == 0)
        result = nng_pipe_notify(*out, NNG_PIPE_EV_REM_POST, on_pipe, context);
    return nh_socket_check(result, "open a socket", NULL, err);
}

/* The caller frees *out either way. */
static int configure_tls(const nh_credentials *credentials, nng_tls_mode mode, nng_tls_config **out) {
    int result = nng_tls_config_alloc(out, mode);
    if (result == 0) /* By default a server admits anyone. */
        result = nng_tls_config_auth_mode(*out, NNG_TLS_AUTH_MODE_REQUIRED);
    if (result == 0)
        result = nng_tls_config_ca_chain(*out, credentials->authority, NULL);
    if (result == 0)
        result = nng_tls_config_own_cert(*out, credentials->certificate, credentials->key, NULL);
    if (result == 0 && mode == NNG_TLS_MODE_CLIENT)
        result = nng_tls_config_server_name(*out, NH_MEMBER_NAME);
    return result;
}

static int secure_dialer(nng_dialer dialer, const nh_credentials *credentials) {
    nng_tls_config *config = NULL;
    int result = configure_tls(credentials, NNG_TLS_MODE_CLIENT, &config);
    if (result == 0)
        result = nng_dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, config);
    if (config)
        nng_tls_config_free(config);
    return result == 0 ? nng_dialer_set_bool(dialer, NNG_OPT_TCP_KEEPALIVE, true) : result;
}

static int secure_listener(nng_listener listener, const nh_credentials *credentials) {
    nng_tls_config *config = NULL;
    int result = configure_tls(credentials, NNG_TLS_MODE_SERVER, &config);
    if (result == 0)
        result = nng_listener_set_ptr(listener, NNG_OPT_TLS_CONFIG, config);
    if (config)
        nng_tls_config_free(config);
    return result == 0 ? nng_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true) : result;
}

int nh_socket_dial(nng_socket socket, const nh_address *address) {
    nng_dialer dialer;
    int result = nng_dialer_create(&dialer, socket, address->url);
    if (result == 0 && nh_address_is_tls(address))
        result = secure_dialer(dialer, address->credentials);
    /* Within a process the answer is there at once. */
    return result == 0 ? nng_dialer_start(dialer, nh_address_is_in_process(address) ? 0 : NNG_FLAG_NONBLOCK) : result;
}

int nh_socket_listen(nng_socket socket, const nh_address *address, nng_listener *out) {
    int result = nng_listener_create(out, socket, address->url);
    if (result == 0 && nh_address_is_tls(address))
        result = secure_listener(*out, address->credentials);
    if (result == 0 && nh_address_path(address)) /* NNG sets the mode before the socket takes connections. */
        result = nng_listener_set_int(*out, NNG_OPT_IPC_PERMISSIONS, S_IRUSR | S_IWUSR);
    return result == 0 ? nng_listener_start(*out, 0) : result;
}

bool nh_socket_trusts(const nh_address *address, nng_pipe pipe) {
    uint64_t user;
    bool verified;
    if (nh_address_is_tls(address))
        return nng_pipe_get_bool(pipe, NNG_OPT_TLS_VERIFIED, &verified) == 0 && verified;
    return nh_address_is_in_process(address) ||
           (nng_pipe_get_uint64(pipe, NNG_OPT_PEER_UID, &user) == 0 && user == geteuid());
}

/* A socket that is no longer connected has no peer. */
void nh_socket_close_if_dead(nng_pipe pipe) {
    nng_sockaddr peer;
    if (nng_pipe_get_addr(pipe, NNG_OPT_REMADDR, &peer) != 0)
        nng_pipe_close(pipe);
}

int nh_socket_endpoint(nng_pipe pipe, const char *end, nh_endpoint *out) {
    nng_sockaddr place;
    int result = nng_pipe_get_addr(pipe, end, &place);
    if (result != 0)
        return result;
    bool is_ipv6 = place.s_family == NNG_AF_INET6;
    const void *number = is_ipv6 ? (const void *)place.s_in6.sa_addr : &place.s_in.sa_addr;
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, number, out->host, sizeof out->host);
    out->port = ntohs(is_ipv6 ? place.s_in6.sa_port : place.s_in.sa_port);
    return 0;
}

static const char *condition_of(int result) {
    switch (result) {
    case NNG_ENOMEM: return "OUT_OF_MEMORY";
    case NNG_EADDRINUSE: return "ADDRESS_IN_USE";
    case NNG_EPERM: return "PERMISSION_DENIED";
    default: return "CONNECTION_FAILED";
    }
}

nh_status nh_socket_check(int result, const char *action, const nh_address *address, nh_error *err) {
    if (result == 0)
        return NH_OK;
    return nh_fail(err, condition_of(result), "cannot %s%s%s: %s", action, address ? " " : "",
                   address ? address->url : "", nng_strerror(result));
}
