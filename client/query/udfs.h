/* udfs.h: Python's UDFs. The binder puts a UDF's body in place of its call where that compiles for the types of the
 * arguments. Such code is exact or raises, so a front end whose action has failed binds it again with every UDF
 * interpreted, and runs it once more. */
#pragma once
#include "query/binder.h"

/* What became of one call. */
typedef struct {
    const nh_term *call;
    const char *reason;          /* Why it was not compiled when it was last bound, or NULL. */
    bool was_compiled, may_fail; /* In any binding. */
} nh_udf_note;

typedef struct {
    nh_udf_note **items;
    size_t count;
} nh_udf_notes;

/* Starts an action. Until the next, the binder remembers the relations that it is asked for. */
void nh_udfs_begin_action(nh_binder *binder);
/* The calls beneath those relations, listed in `arena`. */
NH_MUST_USE nh_status nh_udfs_of_action(const nh_binder *binder, nh_arena *arena, nh_udf_notes *out, nh_error *err);
/* Compiles no UDF until the next action. */
void nh_udfs_interpret(nh_binder *binder);
bool nh_udfs_are_interpreted(const nh_binder *binder);
/* Appends a line for each of the action's UDFs. */
NH_MUST_USE nh_status nh_udfs_explain(const nh_binder *binder, nh_arena *arena, nh_bytes *out, nh_error *err);
