/* times.h: what the binder knows about dates and times beyond the catalog. */
#pragma once
#include "query/bind/resolver.h"

/* Whether the column term is current_date or current_timestamp, which are calls unless a column has that name. */
bool nh_names_the_present(const nh_term *column);
/* How Spark names an operator or to_char on arguments of these types, as a pattern of naming.c; NULL if as on numbers.
 */
const char *nh_time_operator_spelling(const char *name, nh_items args);

/* The call of window in a select list or its keys. It gives each row once for every span of time that holds it. */
struct nh_time_window {
    const nh_expr *call, *column;
    nh_scope scope; /* The input's columns, and last one named window. */
};
/* *out is NULL if the relation has no such call. */
NH_MUST_USE nh_status nh_find_time_window(nh_binder *b, const nh_relation *relation, const nh_scope *input,
                                          const nh_time_window **out);
/* Replaces a call of window with its column, and leaves other calls as they are. */
NH_MUST_USE nh_status nh_use_time_window(const nh_resolver *r, nh_place place, const nh_expr **call);
