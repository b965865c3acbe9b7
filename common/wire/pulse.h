/* pulse.h: the heartbeats of a worker or submitter. They have a thread and a connection of their own, so no work and no
 * large message delays them. When they go unanswered, or show that the main connection carries nothing while a call
 * waits on it, the pulse hangs that connection up, which ends all its calls. */
#pragma once
#include "wire/client.h"

/* How long each side waits, in multiples of the coordinator's --patience. A silent worker or coordinator gets one. */
enum {
    NH_STALL_PATIENCES = 2,     /* For a call to get through, beside the time that its size needs. */
    NH_SUBMITTER_PATIENCES = 3, /* For a submitter over TLS to be heard from. */
    NH_REJOIN_PATIENCES = 3,    /* For a worker, once a job has lost all of them. */
    NH_RETURN_PATIENCES = 6,    /* For a coordinator to come back. */
};

/* How long the slowest link that counts as alive takes for a message. */
int64_t nh_carrying_ms(uint64_t bytes);

typedef struct {
    nh_address address;
    nh_client *client; /* The main connection. Borrowed. */
    int64_t patience_ms;
    bool never_gives_up; /* For a coordinator whose end is learnt of in another way. */
    nh_message_kind kind;
    uint64_t id; /* The first field of a heartbeat. */
    /* Optional. Called several times a second on the pulse's thread; true if it added fields that should go now. */
    bool (*add_news)(void *context, nh_packer *heartbeat);
    void *context;
} nh_pulse_options;

typedef struct nh_pulse nh_pulse;

NH_MUST_USE nh_status nh_pulse_start(const nh_pulse_options *options, nh_pulse **out, nh_error *err);
void nh_pulse_stop(nh_pulse *pulse); /* Accepts NULL. */

/* nh_client_call on the main connection, for a request that the coordinator answers within its patience. One thread at
 * a time. The pulse may be NULL. */
NH_MUST_USE nh_status nh_pulse_call(nh_pulse *pulse, nh_client *client, nh_message_kind kind, nh_packer *body,
                                    nh_waiter waiter, nh_message *reply, nh_error *err);

/* For other ways of waiting on such a request: says when that begins, and when it ends. */
void nh_pulse_await(nh_pulse *pulse, bool is_waiting);

/* A waiter's context that gives up after a while. It counts ticks, so time spent suspended does not count. */
typedef struct {
    int64_t left_ms;
    nh_waiter inner;
} nh_countdown;

nh_waiter nh_countdown_waiter(nh_countdown *countdown); /* It fails with CONNECTION_FAILED. */
