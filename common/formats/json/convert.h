/* convert.h: columns from the tokens of their rows. */
#pragma once
#include "data/json_scan.h"
#include "data/vector.h"

/* Converts a column of bigints, doubles or strings if each value is null or has the plainest spelling of that type, so
 * that it leaves an inferred type as it is. Otherwise *out has no type, and nh_json_convert must decide. */
NH_MUST_USE nh_status nh_json_convert_plain(nh_arena *arena, const nh_json_tape *tape, const uint32_t *tokens,
                                            size_t count, const nh_type *type, nh_vector *out, nh_error *err);
