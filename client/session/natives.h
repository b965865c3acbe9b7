/* natives.h: the C functions that a session's plans use. A worker in this process calls them where they are; other
 * workers are sent the shared object that holds them. */
#pragma once
#include "functions/native.h"
#include "plan/plan.h"

typedef struct nh_native_entry nh_native_entry;

typedef struct {
    nh_user_code code;
    nh_native_entry *_Atomic newest; /* Workers' threads read the list while the session's thread adds to it. */
} nh_natives;

NH_MUST_USE nh_status nh_natives_new(nh_natives **out, nh_error *err);
void nh_natives_free(nh_natives *natives); /* Accepts NULL. */
/* The function must last as long as the session. Adding one again does nothing. */
NH_MUST_USE nh_status nh_natives_add(nh_natives *natives, const nh_native *native, nh_error *err);
/* Reads the shared object that holds the plan's functions; `out` stays empty if it uses none. */
NH_MUST_USE nh_status nh_natives_read_library(const nh_natives *natives, nh_planner *planner, const nh_plan *plan,
                                              nh_bytes *out, nh_error *err);
