/* datetime.h: what the files that implement dates, timestamps and intervals share. */
#pragma once
#include "data/interval.h"
#include "functions/arithmetic.h"

enum { NH_MICROS_SCALE = 6 };

/* The zone in which values of the type are read. */
static NH_ALWAYS_INLINE const nh_zone *nh_zone_for(const nh_call *call, const nh_type *type) {
    return type->kind == NH_TIMESTAMP ? call->settings->zone : NULL;
}
/* As zone.h's, without a call for UTC. */
static NH_ALWAYS_INLINE int64_t nh_wall_time(const nh_zone *zone, int64_t instant) {
    return zone ? nh_zone_to_local(zone, instant) : instant;
}
static NH_ALWAYS_INLINE int64_t nh_instant(const nh_zone *zone, int64_t local) {
    return zone ? nh_zone_to_instant(zone, local) : local;
}
/* The wall-clock times of an argument that is a timestamp of either kind, and nh_unary_loop over them. */
NH_MUST_USE nh_status nh_wall_times(const nh_call *call, size_t arg, nh_vector *out, nh_error *err);
static NH_ALWAYS_INLINE nh_status nh_wall_time_loop(const nh_call *call, size_t arg, nh_vector *out, nh_step step,
                                                    int how, nh_error *err) {
    nh_vector times;
    NH_TRY(nh_wall_times(call, arg, &times, err));
    nh_unary_loop(&(nh_call){.binding = call->binding, .count = call->count, .args = &times}, out, step, how);
    return NH_OK;
}

/* Arguments that name something: a pattern, a zone or a unit. A reader turns the name into what it means. */

typedef nh_status (*nh_name_reader)(nh_arena *arena, nh_slice name, const void **meaning, nh_error *err);
/* If the argument is a literal, reads it into binding->data; and clears `cleared_flags`, since it cannot fail later. */
NH_MUST_USE nh_status nh_bind_meaning(nh_arena *arena, nh_binding *binding, size_t arg, nh_name_reader reader,
                                      unsigned cleared_flags, nh_error *err);
/* A meaning for each row of `out` that is not null. A bad name fails even a lenient call, as in Spark. */
NH_MUST_USE nh_status nh_read_meanings(const nh_call *call, size_t arg, nh_name_reader reader, const nh_vector *out,
                                       const void ***meanings, nh_error *err);
/* As nh_each_row, where the function finds the meaning of an argument with nh_row_meaning. */
static NH_ALWAYS_INLINE nh_status nh_each_row_reading(nh_call *call, nh_vector *out, nh_error *err, size_t arg,
                                                      nh_name_reader reader, nh_row_function function) {
    const void **meanings;
    NH_TRY(nh_read_meanings(call, arg, reader, out, &meanings, err));
    call->state = (void *)meanings;
    return nh_each_row(call, out, err, function);
}
static NH_ALWAYS_INLINE const void *nh_row_meaning(const nh_call *call, size_t row) {
    return ((const void *const *)call->state)[row];
}
/* The meaning is an nh_zone. */
NH_MUST_USE nh_status nh_read_zone(nh_arena *arena, nh_slice name, const void **meaning, nh_error *err);

/* Bind rules for parameters of type any. */

/* Asks for the type, if the argument is cast to it implicitly. */
NH_MUST_USE nh_status nh_want_type(nh_binding *binding, size_t arg, const nh_type *type, nh_error *err);
/* Leaves a timestamp_ntz as it is, and asks for a timestamp otherwise. */
NH_MUST_USE nh_status nh_want_timestamp(nh_binding *binding, size_t arg, nh_error *err);
/* Asks for an int, but not in place of a wider number. */
NH_MUST_USE nh_status nh_want_days(nh_binding *binding, size_t arg, nh_error *err);

/* time_operators.c */

/* Whether the operator is one on times, given its two arguments; if so, the next function binds it. */
bool nh_is_time_operator(nh_operator operation, const nh_binding *binding);
NH_MUST_USE nh_status nh_bind_time_operator(nh_operator operation, nh_arena *arena, nh_binding *binding, nh_error *err);
/* A date and an int. */
nh_status nh_add_days_kernel(nh_call *call, nh_vector *out, nh_error *err);
nh_status nh_count_days_kernel(nh_call *call, nh_vector *out, nh_error *err);
nh_status nh_subtract_days_kernel(nh_call *call, nh_vector *out, nh_error *err);

/* interval_operators.c */

/* For operators whose result is no date or timestamp, and of whose arguments one at least is an interval. */
NH_MUST_USE nh_status nh_bind_interval_operator(nh_operator operation, nh_binding *binding, nh_error *err);
nh_status nh_negate_interval_kernel(nh_call *call, nh_vector *out, nh_error *err); /* For NH_INTERVAL. */
/* Stores months or microseconds in a year-month or day-time result, or fails if they do not fit. */
NH_MUST_USE nh_status nh_put_interval(nh_call *call, nh_vector *out, size_t row, nh_int128 value, nh_error *err);
