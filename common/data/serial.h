/* serial.h: one nested value as one run of bytes, so that a hash table or an aggregate can hold it like a string.
 * The form is for memory only. Each part of the value is its size and then its bytes. */
#pragma once
#include "data/vector.h"

/* The row must not be null. */
size_t nh_serial_size(const nh_vector *vector, size_t row);
/* Returns the end of what it wrote. Values that are `canonical` compare equal just when their bytes do, because each
 * zero and NaN is written in one way. */
char *nh_serial_write(const nh_vector *vector, size_t row, bool canonical, char *out);
/* A flat vector from serialised values, which are followed by padding; NULL data is a null. It uses up `values`, and
 * the result points into their bytes. */
NH_MUST_USE nh_status nh_serial_read(nh_arena *arena, const nh_type *type, nh_slice *values, size_t count,
                                     nh_vector *out, nh_error *err);

/* The one value that stands for all that compare equal to it. */
static NH_ALWAYS_INLINE double nh_canonical_double(double value) {
    return value == value ? value + 0.0 : __builtin_nan("");
}
