/* place.h: errors that point into SQL text. */
#pragma once
#include "query/syntax.h"

/* Ends the message with the line and column, that line's text and a caret. Does nothing for a place without text. */
void nh_error_locate(nh_error *err, nh_place place);

/* As nh_fail. */
#define nh_fail_at(err, place, ...) (nh_error_set(err, __VA_ARGS__), nh_error_locate(err, place), NH_FAILED)

/* Passes on the status of a call that knows nothing of places, and points its error at this one. */
static inline NH_MUST_USE nh_status nh_located(nh_status status, nh_place place, nh_error *err) {
    if (status != NH_OK)
        nh_error_locate(err, place);
    return status;
}

/* For what Spark has and we do not; `what` is plural, like "joins". */
#define nh_fail_unsupported(err, place, what)                                                                          \
    nh_fail_at(err, place, "UNSUPPORTED_FEATURE", "%s are not supported yet", what)
