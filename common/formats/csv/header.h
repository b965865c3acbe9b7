/* header.h: the first record of a CSV file, and the names that it gives. All that these make is in the arena. */
#pragma once
#include "formats/csv/csv.h"

/* Takes the first record that is not blank. Its width is zero if there is none. */
NH_MUST_USE nh_status nh_csv_first_record(nh_records *records, nh_record *out, nh_error *err);

typedef struct {
    nh_field *fields; /* All strings. */
    size_t count;
} nh_csv_names;

/* _c0, _c1 and so on. */
NH_MUST_USE nh_status nh_csv_default_names(nh_arena *arena, size_t count, nh_csv_names *out, nh_error *err);
/* As in Spark, an empty name becomes its default, and names that are repeated get their positions appended. */
NH_MUST_USE nh_status nh_csv_header_names(nh_arena *arena, nh_records *records, nh_record header, nh_csv_names *out,
                                          nh_error *err);
/* If the names are the schema's in some order, *positions gives each column's place among them; else it is NULL. */
NH_MUST_USE nh_status nh_csv_match_names(nh_arena *arena, nh_csv_names names, const nh_type *schema,
                                         const size_t **positions, nh_error *err);

typedef struct {
    char text[17];
} nh_csv_digest;
nh_csv_digest nh_csv_digest_names(nh_csv_names names);
