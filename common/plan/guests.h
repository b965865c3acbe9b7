/* guests.h: finds the functions of functions/guest.h in a plan. */
#pragma once
#include "plan/plan.h"

typedef void nh_guest_visitor(void *context, uint64_t guest);
/* Calls `visit` for each use of one by the node itself. */
void nh_visit_guests(const nh_plan *node, nh_guest_visitor *visit, void *context);
bool nh_step_has_guest(const nh_plan *node);
/* Whether equal expressions have equal values. A guest's function is volatile only for its cost and its effects. */
bool nh_expr_is_repeatable(const nh_expr *expr);
