/* table.h: rows as a table, laid out as by Spark's show(). */
#pragma once
#include "session/runner.h"

typedef enum { NH_TABLE_GRID, NH_TABLE_VERTICAL, NH_TABLE_HTML } nh_table_layout;

typedef struct {
    uint64_t row_limit; /* If the result has more rows, the table says so. */
    size_t truncate;    /* The most characters in a cell, or zero for any number. */
    nh_table_layout layout;
    const nh_zone *zone;
} nh_table_style;

/* Writes nothing until it has read the rows that it shows. */
NH_MUST_USE nh_status nh_write_table(nh_result *result, nh_table_style style, nh_sink *sink, nh_error *err);
