/* session.h: what lies behind the handles of nohassle.h. Every exported call has one shape: nh_begin_call, an inner
 * function that returns a status, and nh_end_call. */
#pragma once
#include "api/host.h"
#include "nohassle.h"
#include <sys/queue.h>

struct nh_frame {
    nh_session *session;
    const nh_relation *relation; /* NULL if the step that made it failed. */
    nh_columns columns;          /* For their names. */
    nh_terms keys;               /* An nh_groups is a frame with these, and perhaps the next two. */
    const nh_term *pivot;
    nh_terms pivot_values;
};

struct nh_session {
    nh_engine *engine;
    nh_arena *arena;
    bool explain;
    bool failed;
    nh_error error;
    nh_frame broken; /* What a failed step gives. */
    LIST_ENTRY(nh_session) siblings;
};

/* Whether a call may go ahead. Both accept NULL, which is all there is when nh_open had no memory. */
bool nh_begin_call(const nh_session *session);
bool nh_begin_call_on(const char *at, const nh_frame *frame);
/* The inner function reports into the session's error; this makes that stick. Returns whether the call went well. */
bool nh_end_call(const char *at, nh_session *session, nh_status status);

/* The arguments of a read or a write. */
typedef struct {
    const nh_format *format;
    const char *path;
    nh_options options;
    const char *schema; /* A read's option of that name, or NULL. */
} nh_file_arguments;

/* Copies them into the arena, and adds the format's defaults. */
NH_MUST_USE nh_status nh_parse_file_arguments(nh_arena *arena, const char *format, const char *const *path_and_options,
                                              bool reading, nh_file_arguments *out, nh_error *err);

/* Runs a frame for its rows. Under `explain` it prints the stages instead, and *out is NULL. */
NH_MUST_USE nh_status nh_frame_start(const nh_frame *frame, nh_result **out, nh_error *err);
