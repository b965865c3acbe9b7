/* step.h: what the verbs that make frames share. */
#pragma once
#include "api/session.h"

/* One call of a verb. */
typedef struct {
    nh_session *session;
    nh_arena *arena;
    const char *sql;
    const nh_native *function;
    nh_frame frame;        /* The input at first, then the output. */
    const void *arguments; /* Of a verb that takes other things than a step. */
} nh_verb;

typedef nh_status nh_verb_builder(nh_verb *self, nh_error *err);
/* Builds on the frame, unless the session has failed, and checks the result. */
nh_frame *nh_verb_apply(const char *at, const nh_frame *frame, const void *arguments, nh_verb_builder *build);
/* Puts the draft on top of the verb's frame. */
NH_MUST_USE nh_status nh_verb_add(nh_verb *self, nh_relation draft, nh_error *err);
NH_MUST_USE nh_status nh_need_text(const char *text, nh_error *err);
NH_MUST_USE nh_status nh_read_table_name(nh_arena *arena, const char *text, nh_names *out, nh_error *err);
