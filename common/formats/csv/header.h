/* header.h: the names that the header of a CSV file gives. All that these make is in the arena. */
#pragma once
#include "formats/csv/csv.h"

typedef struct {
    nh_field *fields; /* All strings. */
    size_t count;
} nh_csv_names;

/* _c0, _c1 and so on. */
NH_MUST_USE nh_status nh_csv_default_names(nh_arena *arena, size_t count, nh_csv_names *out, nh_error *err);
/* As in Spark, an empty name becomes its default, and names that are repeated get their positions appended. Spare
 * fields after so many columns are left out. */
NH_MUST_USE nh_status nh_csv_header_names(nh_arena *arena, const nh_csv_options *options, nh_records *records,
                                          nh_record header, size_t column_count, nh_csv_names *out, nh_error *err);
/* If the names are the schema's in some order, *positions gives each column's place among them; else it is NULL. */
NH_MUST_USE nh_status nh_csv_match_names(nh_arena *arena, nh_csv_names names, const nh_type *schema,
                                         const size_t **positions, nh_error *err);

/* The columns that the files hold: all but the one for malformed records, which may be NH_CSV_UNSET. */
NH_MUST_USE nh_status nh_csv_stored_columns(nh_arena *arena, const nh_type *schema, size_t corrupt_column,
                                            const nh_type **out, nh_error *err);

typedef struct {
    char text[17];
} nh_csv_digest;
nh_csv_digest nh_csv_digest_names(nh_csv_names names);
