/* windows.h: window functions. Resolving one gives a new column and notes the use; once the plan below is ready, the
 * uses become window nodes, one for all that have the same keys. */
#pragma once
#include "query/bind/resolver.h"

typedef struct nh_window_use nh_window_use;

/* Start as {0}. */
struct nh_windows {
    nh_window_use *uses;
    size_t count, placed;
    nh_map columns; /* Has the id of each. */
    unsigned level; /* How deeply the windows of the term being resolved nest. */
};

NH_MUST_USE nh_status nh_resolve_window(nh_resolver *r, const nh_term *term, const nh_expr **out);

typedef nh_status (*nh_operand_visitor)(void *context, nh_place place, const nh_expr **operand);
/* Visits the call, keys and bounds of each use from `first` on. */
NH_MUST_USE nh_status nh_windows_visit(nh_windows *windows, size_t first, nh_operand_visitor visit, void *context);
/* Puts on *plan the nodes for the uses that are not placed yet. They keep its columns. */
NH_MUST_USE nh_status nh_windows_place(nh_binder *b, nh_windows *windows, const nh_plan **plan);

/* frames.c */

/* The frame that applies: the one that is written, the function's own, or the default. */
nh_window_spec nh_effective_frame(const nh_term *window);
/* `bounds` gets the start and end of a range, as expressions of *key, which may be cast to their type. *key is NULL
 * unless there is exactly one order key. */
NH_MUST_USE nh_status nh_resolve_frame(nh_binder *b, const nh_term *window, const nh_expr **key,
                                       const nh_expr *bounds[2], nh_window_frame *out);
