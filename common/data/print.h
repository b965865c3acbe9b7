/* print.h: values to text as Spark's cast to string spells them, for casts, file writers and display alike. */
#pragma once
#include "data/vector.h"
#include "data/zone.h"

/* The room that each of these needs at `out`. They return the length and write no NUL. */
enum { NH_PRINT_BYTES = 48 };
size_t nh_print_int64(int64_t value, char *out);
size_t nh_print_double(double value, char *out);
size_t nh_print_float(float value, char *out);
size_t nh_print_decimal(nh_int128 unscaled, int scale, char *out);
size_t nh_print_date(int32_t days, char *out);
size_t nh_print_timestamp(int64_t local, char *out);

/* A flat string vector, with the same nulls, from a vector of any type and encoding. */
NH_MUST_USE nh_status nh_print_vector(nh_arena *arena, const nh_vector *values, const nh_zone *zone, nh_vector *out,
                                      nh_error *err);
/* Appends a value as show() has it, which differs from a cast in spelling NULL in capitals and binary in hex. */
void nh_print_shown(const nh_vector *flat, size_t row, const nh_zone *zone, nh_bytes *out);
