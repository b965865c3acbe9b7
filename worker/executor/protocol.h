/* protocol.h: what a worker and its executor say on their channel. The worker first sends two descriptors: the board's
 * and the library's. After each RUN the executor makes requests, and the last of them is REPORT. */
#pragma once
#include "functions/native.h"
#include "wire/codec.h"
#include "wire/guest_channel.h"
#include "worker/task.h"

/* A `leaf` is a position in nh_plan_leaves. A `handle` stands for something that is open in the worker. */
typedef enum {
    /* From the worker. */
    NH_EXECUTOR_RUN, /* Whether a plan follows (else it is the last one), the bytes for all and for a group, the task.
                      */
    NH_EXECUTOR_EXIT,
    NH_EXECUTOR_ANSWER,
    NH_EXECUTOR_ERROR, /* In place of an answer. */
    /* Requests, and what they are answered with. */
    NH_EXECUTOR_FETCH,       /* Segment, skip, max_bytes: chunks. */
    NH_EXECUTOR_OPEN_SOURCE, /* Leaf, file: handle, size, whether a descriptor follows in place of the handle. */
    NH_EXECUTOR_READ,        /* Handle, offset, size: the source's size, bytes. */
    NH_EXECUTOR_CREATE_SINK, /* Path: handle. */
    NH_EXECUTOR_FINISH,      /* Handle: nothing. */
    NH_EXECUTOR_OPEN_QUERY,  /* Leaf, batch_rows: handle. */
    NH_EXECUTOR_NEXT_ROWS,   /* Handle: the bytes read so far, and a chunk unless the rows have ended. */
    /* These have no answer, so the executor works on meanwhile. If one fails, the worker ends the task. */
    NH_EXECUTOR_WRITE,  /* Handle, bytes. */
    NH_EXECUTOR_CLOSE,  /* Handle. */
    NH_EXECUTOR_OUTPUT, /* Partition, and a chunk. */
    NH_EXECUTOR_REPORT,
    NH_EXECUTOR_VERB_COUNT
} nh_executor_verb;

/* Longer reads and writes go in pieces, since no budget counts their copies. */
enum { NH_EXECUTOR_PIECE_BYTES = 1 << 20 };

typedef enum { NH_EXECUTOR_WORKING, NH_EXECUTOR_LOADING, NH_EXECUTOR_EXITING } nh_executor_phase;

/* Shared memory, which the worker can read while the executor is busy and after it has died. */
typedef struct {
    nh_task_host host; /* The executor's. The worker reads only its progress. */
    atomic_int phase;
    char function[NH_NATIVE_TRACE_BYTES];
} nh_executor_board;

NH_MUST_USE nh_status nh_executor_board_map(int fd, nh_executor_board **out, nh_error *err);

/* Start as {0}. It may be received into again and again. */
typedef struct {
    nh_executor_verb verb;
    nh_unpacker fields;
    nh_chunk_list chunks;
    nh_bytes bytes;
    nh_arena arena;
} nh_executor_message;

/* A message's start, to which its fields are added. */
nh_packer nh_executor_say(nh_executor_verb verb);
/* Frees the packer. */
NH_MUST_USE nh_status nh_executor_send(nh_guest_channel *channel, nh_packer *message, nh_error *err);
NH_MUST_USE nh_status nh_executor_receive(nh_guest_channel *channel, nh_budget *budget, nh_executor_message *out,
                                          nh_error *err);
void nh_executor_message_free(nh_executor_message *message); /* Leaves it usable. */

/* The nodes without inputs, from left to right. Start as {0}. */
typedef struct {
    const nh_plan **items;
    size_t count;
} nh_plan_leaves;

NH_MUST_USE nh_status nh_plan_leaves_add(nh_arena *arena, const nh_plan *plan, nh_plan_leaves *leaves, nh_error *err);
