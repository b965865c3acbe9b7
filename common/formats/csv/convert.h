/* convert.h: turns one field of many records into a vector. */
#pragma once
#include "formats/csv/infer.h"

typedef struct {
    nh_field declared;
    size_t field;    /* Its position in this file's records. */
    nh_shapes holds; /* A value of another shape fails with TYPE_WIDENED. */
} nh_csv_column;

typedef struct {
    nh_records *records;
    const nh_csv_options *options;
    const nh_zone *zone;
    const uint32_t *marks; /* Of each record. */
    size_t count;
} nh_csv_rows;

/* Strings point into the block or into `scratch`. */
NH_MUST_USE nh_status nh_csv_convert(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch,
                                     nh_vector *out, nh_error *err);
