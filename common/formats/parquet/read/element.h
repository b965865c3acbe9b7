/* element.h: one SchemaElement, and the type that Spark gives a column of it. */
#pragma once
#include "formats/parquet/read/schema.h"

typedef struct {
    const char *name;
    nh_pq_repetition repetition;
    bool is_group;
    size_t child_count;
    nh_pq_leaf leaf;          /* Of a group, only `logical`. */
    int64_t precision, scale; /* Of a decimal. */
    int64_t bits;             /* Of an integer. */
    bool is_local;            /* Of a timestamp. */
} nh_pq_element;

NH_MUST_USE nh_status nh_pq_element_read(nh_arena *arena, nh_pq_input *in, nh_pq_element *out, nh_error *err);
/* Of a leaf. One that cannot be read is binary, and gets `unsupported`. */
const nh_type *nh_pq_element_type(nh_pq_element *element);
