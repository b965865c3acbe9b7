/* guest.h: functions in another language, which an interpreter runs for a task a batch at a time. The task asks and
 * the guest answers, in strict turns. While a transform is hungry, the guest serves the requests of the steps beneath
 * it, so one interpreter on one thread runs all the functions of a task. */
#pragma once
#include "data/chunk.h"
#include "data/zone.h"

typedef enum {
    /* Requests. Each but the first has one answer. */
    NH_GUEST_LOAD,   /* `bytes`: the job's code, for a guest in a process of its own. */
    NH_GUEST_CALL,   /* `function` and rows, which are its arguments. */
    NH_GUEST_START,  /* `function`, which is a transform, `partition`, and a number for the `stream` of its output. */
    NH_GUEST_RESUME, /* `stream`, whose last answer was rows. */
    NH_GUEST_STOP,   /* The same, if no more are wanted. */
    NH_GUEST_FEED,   /* For the transform that was hungry last: rows, or none at the end of its input. */
    /* Answers. */
    NH_GUEST_ROWS,
    NH_GUEST_HUNGRY,
    NH_GUEST_DONE,
    NH_GUEST_FAILED,  /* `bytes`, which only the submitter can read. */
    NH_GUEST_PRINTED, /* `bytes`: whole lines. A guest in a process of its own may send it before any answer. */
    NH_GUEST_VERB_COUNT
} nh_guest_verb;

/* It owns its chunks and bytes, which are charged to no budget. */
typedef struct {
    nh_guest_verb verb;
    uint64_t function, stream, partition;
    const nh_type *schema; /* Of a request's rows; otherwise NULL. */
    const nh_zone *zone;
    nh_chunk_list rows;
    nh_bytes bytes;
} nh_guest_message;

static inline void nh_guest_message_free(nh_guest_message *message) {
    nh_chunk_list_free(&message->rows);
    nh_bytes_free(&message->bytes);
}

/* One task's use of an interpreter. */
typedef struct nh_guest {
    /* Replaces a request with its answer. The caller frees the message either way. */
    nh_status (*exchange)(struct nh_guest *guest, nh_guest_message *message, nh_error *err);
    /* Unless the task `succeeded`, transforms may be half-way. */
    void (*close)(struct nh_guest *guest, bool succeeded);
    nh_slice printed; /* The last lines of that, during this task. */
} nh_guest;

/* How long a task waits for a guest before it looks whether it is cancelled. */
enum { NH_GUEST_PATIENCE_MS = 20 };
