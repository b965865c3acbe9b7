/* interval_text.h: intervals to and from text, in Spark's spellings. */
#pragma once
#include "data/interval.h"

/* INTERVAL '1 02:03' DAY TO MINUTE; or, for NH_INTERVAL, 1 years 2 days. */
void nh_print_interval(const nh_type *type, const void *values, size_t slot, nh_bytes *out);

/* The parsers fail with INVALID_INTERVAL_FORMAT and one of its subclasses. */

/* Reads "1 year -2.5 seconds" and the like. *fields gets a bit for each nh_time_field named: weeks count as days, and
 * fractions of a second as seconds. */
NH_MUST_USE nh_status nh_parse_interval_units(nh_slice text, nh_interval *out, unsigned *fields, nh_error *err);
/* Reads the fields of a year-month or day-time type, as in "-1 2:03", bare or as nh_print_interval gives them. *out is
 * in months or microseconds. */
NH_MUST_USE nh_status nh_parse_interval_fields(nh_slice text, const nh_type *type, int64_t *out, nh_error *err);
