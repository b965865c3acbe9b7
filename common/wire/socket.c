/* socket.c: starts NNG and opens its sockets. */
#include "wire/socket.h"
#include "wire/message.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* NNG's threads only pass messages on, and each one costs start-up time. */
static void limit_threads(void) {
    nng_init_set_parameter(NNG_INIT_NUM_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_NUM_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_POLLER_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
}

/* The first socket starts those threads, which must not take the host program's signals. */
static int open_without_signals(int (*open_protocol)(nng_socket *), nng_socket *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, limit_threads);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = open_protocol(out);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

nh_status nh_socket_open(int (*open_protocol)(nng_socket *), nng_pipe_cb on_pipe, void *context, nng_socket *out,
                         nh_error *err) {
    enum { PROTOCOL_HEADER_BYTES = 64 };
    int result = open_without_signals(open_protocol, out);
    if (result == 0)
        result = nng_socket_set_size(*out, NNG_OPT_RECVMAXSZ, NH_MAX_MESSAGE_BYTES + PROTOCOL_HEADER_BYTES);
    if (result == 0)
        result = nng_pipe_notify(*out, NNG_PIPE_EV_ADD_PRE, on_pipe, context);
    if (result == 0)
        result = nng_pipe_notify(*out, NNG_PIPE_EV_REM_POST, on_pipe, context);
    return nh_socket_check(result, "open a socket", NULL, err);
}

bool nh_socket_trusts(const nh_address *address, nng_pipe pipe) {
    uint64_t user;
    return !nh_address_path(address) || (nng_pipe_get_uint64(pipe, NNG_OPT_PEER_UID, &user) == 0 && user == geteuid());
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
