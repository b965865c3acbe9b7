/* parse.h: text to values, for casts and file readers alike. Each parser takes the whole text, trims nothing, and
 * returns false if it is not such a value or does not fit. */
#pragma once
#include "data/type.h"
#include "data/zone.h"

bool nh_parse_int64(nh_slice text, int64_t *out);
/* Correctly rounded. Also NaN, Inf and Infinity, in any case. */
bool nh_parse_double(nh_slice text, double *out);
bool nh_parse_float(nh_slice text, float *out);
/* Rounds half up to the scale; takes an exponent. */
bool nh_parse_decimal(nh_slice text, int precision, int scale, nh_int128 *out);
/* The spellings that Spark's casts take. */
bool nh_parse_boolean(nh_slice text, bool *out);
bool nh_parse_date(nh_slice text, int32_t *days);
/* `zone` applies when the text names none. */
bool nh_parse_timestamp(nh_slice text, const nh_zone *zone, int64_t *instant);
bool nh_parse_timestamp_ntz(nh_slice text, int64_t *local);
