/* natives.h: the C functions that a session's plans use. A worker in this process calls them where they are; other
 * workers are sent the shared object that holds them. */
#pragma once
#include "functions/native.h"
#include "plan/plan.h"

typedef struct nh_native_entry nh_native_entry;

/* What a front end in another language does for the functions that it put in plans. */
typedef struct nh_guest_host {
    /* As nh_user_code.open_guest, for a worker in this process. */
    nh_status (*open)(struct nh_guest_host *host, const atomic_bool *cancelled, nh_guest **out, nh_error *err);
    /* Makes the library of a job that uses these functions, some of which may be named twice. */
    nh_status (*pack)(struct nh_guest_host *host, const uint64_t *functions, size_t count, bool for_local_workers,
                      nh_bytes *out, nh_error *err);
    /* An action is about to fail, because a function did. */
    void (*note_failure)(struct nh_guest_host *host, nh_slice detail);
    /* Appends what the function's behaviour depends on, the same in every process, unless that cannot be known. */
    nh_status (*fingerprint)(struct nh_guest_host *host, uint64_t function, nh_bytes *out, bool *is_known,
                             nh_error *err);
} nh_guest_host;

typedef struct {
    nh_user_code code;
    nh_guest_host *guests;           /* Or NULL. Borrowed. */
    nh_native_entry *_Atomic newest; /* Workers' threads read the list while the session's thread adds to it. */
} nh_natives;

NH_MUST_USE nh_status nh_natives_new(nh_natives **out, nh_error *err);
void nh_natives_free(nh_natives *natives);                                     /* Accepts NULL. */
const nh_native *nh_natives_find(const nh_natives *natives, const char *name); /* Or NULL. */
/* The function must last as long as the session. Adding one again does nothing. */
NH_MUST_USE nh_status nh_natives_add(nh_natives *natives, const nh_native *native, nh_error *err);
/* Reads the shared object that holds the plan's functions; `out` stays empty if it uses none. */
NH_MUST_USE nh_status nh_natives_read_library(const nh_natives *natives, nh_planner *planner, const nh_plan *plan,
                                              nh_bytes *out, nh_error *err);

typedef struct {
    uint64_t *functions;
    size_t count;
    bool types_may_widen; /* Then the job might have to be run again. */
} nh_guest_use;
NH_MUST_USE nh_status nh_find_guest_use(nh_arena *arena, const nh_plan *const *roots, size_t root_count,
                                        nh_guest_use *out, nh_error *err);
