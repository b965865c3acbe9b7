/* socket.h: what the client and the server share in their use of NNG. Neither gives NNG a timeout, nor uses an
 * asynchronous operation twice: one that expires just as it completes can crash the library. */
#pragma once
#include "wire/address.h"
#include <nng/nng.h>

/* Opens a socket with the size limit set; `on_pipe` hears of connections before they start and after they end. */
NH_MUST_USE nh_status nh_socket_open(const nh_address *address, int (*open_protocol)(nng_socket *), nng_pipe_cb on_pipe,
                                     void *context, nng_socket *out, nh_error *err);
/* These start dialing in the background, and listening, with TLS if the address says so. They give NNG's result. */
int nh_socket_dial(nng_socket socket, const nh_address *address);
int nh_socket_listen(nng_socket socket, const nh_address *address, nng_listener *out);
/* Whether the other end of a connection at this address runs as our user, or has shown the cluster's certificate. */
bool nh_socket_trusts(const nh_address *address, nng_pipe pipe);

/* NNG misses the end of a TLS connection that comes between two records, so its users look this often. */
enum { NH_CHECKUP_MS = 250 };
/* Closes a TLS connection that the system knows to be over. */
void nh_socket_close_if_dead(nng_pipe pipe);
/* One end of a TLS connection, NNG_OPT_LOCADDR or NNG_OPT_REMADDR, in numbers. Gives NNG's result. */
int nh_socket_endpoint(nng_pipe pipe, const char *end, nh_endpoint *out);

/* Turns an NNG result into a status. The message reads "cannot ACTION URL: reason"; the address may be NULL. */
NH_MUST_USE nh_status nh_socket_check(int result, const char *action, const nh_address *address, nh_error *err);
