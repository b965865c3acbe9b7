/* convert.h: turns one field of many records into a vector. */
#pragma once
#include "formats/csv/field.h"
#include "formats/csv/infer.h"

#define NH_CSV_AMBIGUOUS "AMBIGUOUS_VALUE"

typedef struct {
    nh_field declared;
    size_t field; /* Its position in this file's records. */
    /* A value of a shape that it does not hold fails: as ambiguous if some are doubted, else with TYPE_WIDENED. */
    nh_csv_reading reading;
    bool is_inferred;
} nh_csv_column;

typedef struct {
    nh_records *records;
    const nh_csv_options *options;
    const nh_zone *zone;
    uint32_t *marks;  /* Of each record. */
    uint32_t *widths; /* NULL if each has a field for every column and no more. */
    bool *malformed;  /* If there are such flags, an invalid value sets its row's and is null; else it is an error. */
    size_t count;
} nh_csv_rows;

/* One that the record lacks is empty. */
static inline nh_slice nh_csv_row_field(const nh_csv_rows *rows, size_t row, size_t field) {
    return rows->widths && field >= rows->widths[row] ? nh_slice_of("")
                                                      : nh_csv_field(rows->records, rows->marks[row], field);
}

/* Strings point into the block or into `scratch`. */
NH_MUST_USE nh_status nh_csv_convert(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch,
                                     nh_vector *out, nh_error *err);
