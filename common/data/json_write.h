/* json_write.h: values as JSON text, spelt as by Spark's to_json. Whoever owns the bytes checks them afterwards. */
#pragma once
#include "data/json_scan.h"
#include "data/text_style.h"

/* A column that is ready to be written. */
typedef struct nh_json_column nh_json_column;

/* The vector is flat. `omits_nulls` leaves the fields of structs out where they are null. */
NH_MUST_USE nh_status nh_json_prepare(nh_arena *arena, const nh_text_style *style, bool omits_nulls,
                                      const nh_vector *values, const nh_json_column **out, nh_error *err);
void nh_json_put_row(nh_bytes *out, const nh_json_column *column, size_t row);
/* Lays out what nh_json_put_row wrote, as the option "pretty" does. */
void nh_json_put_indented(nh_bytes *out, nh_slice compact);

void nh_json_put_quoted(nh_bytes *out, nh_slice text);
/* A value of a tape, without white space and with strings and numbers in their usual spelling. */
void nh_json_put_token(nh_bytes *out, const nh_json_tape *tape, uint32_t token);
