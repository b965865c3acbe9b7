/* bounds.h: the least and greatest value of a column chunk, for its statistics. */
#pragma once
#include "formats/parquet/write/thrift.h"
#include "formats/parquet/write/values.h"

/* Longer strings are cut. */
enum { NH_PQW_BOUND_BYTES = 64 };

typedef union {
    nh_int128 integer;
    double real;
    struct {
        uint8_t size;
        char text[NH_PQW_BOUND_BYTES + 1]; /* One more byte tells that it must be cut, and where a character ends. */
    };
} nh_pqw_bound;

/* Start as {0}. */
typedef struct {
    nh_pqw_bound least, greatest;
    bool has_values, has_nan;
} nh_pqw_bounds;

void nh_pqw_bounds_add(nh_pqw_bounds *self, const nh_pqw_values *values);
/* Adds the fields from `max_value` on to a Statistics struct, if there are bounds. `like` gives the layout. */
void nh_pqw_bounds_put(const nh_pqw_bounds *self, const nh_pqw_values *like, bool is_utf8, nh_pqw_struct *statistics);
