/* field.h: joins a wanted type to the stored columns of a file, and assembles nested values from them. */
#pragma once
#include "formats/parquet/read/column.h"

typedef struct nh_pq_field_reader {
    const nh_type *type;
    const nh_pq_node *node;              /* NULL if the file lacks it. */
    struct nh_pq_field_reader *children; /* One for each field of the type, and perhaps one more to be the guide. */
    size_t child_count;
    nh_pq_column_reader *guide; /* A leaf's column, or one whose levels give the shape of a nested value. */
    nh_pq_column_reader **columns;
    size_t column_count; /* At the top only: all the columns beneath it. */
} nh_pq_field_reader;

typedef struct {
    nh_arena *arena;
    nh_source *source;
    const nh_pq_footer *footer;
    nh_pq_calendar calendar, int96_calendar;
} nh_pq_file;

/* The node may be NULL. */
NH_MUST_USE nh_status nh_pq_field_open(const nh_pq_file *file, const nh_pq_node *node, const nh_type *type,
                                       nh_pq_field_reader *out, nh_error *err);
/* As nh_pq_column_read, but what the file lacks is a constant. */
NH_MUST_USE nh_status nh_pq_field_read(const nh_pq_field_reader *field, nh_arena *scratch, size_t row_count,
                                       nh_vector *out, nh_error *err);
