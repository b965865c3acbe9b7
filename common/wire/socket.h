/* socket.h: what the client and the server share in their use of NNG. Neither gives NNG a timeout, nor uses an
 * asynchronous operation twice: one that expires just as it completes can crash the library. */
#pragma once
#include "wire/address.h"
#include <nng/nng.h>

/* Opens a socket with the size limit set; `on_pipe` hears of connections before they start and after they end. */
NH_MUST_USE nh_status nh_socket_open(int (*open_protocol)(nng_socket *), nng_pipe_cb on_pipe, void *context,
                                     nng_socket *out, nh_error *err);
/* Whether the other end of a connection at this address runs as our user. */
bool nh_socket_trusts(const nh_address *address, nng_pipe pipe);

/* Turns an NNG result into a status. The message reads "cannot ACTION URL: reason"; the address may be NULL. */
NH_MUST_USE nh_status nh_socket_check(int result, const char *action, const nh_address *address, nh_error *err);
