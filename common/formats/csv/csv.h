/* csv.h: RFC 4180 files and their dialects, and the parts that the format is made of. */
#pragma once
#include "formats/records.h"

extern const nh_format nh_format_csv;

enum { NH_CSV_MAX_RECORD_BYTES = 64 << 20 };

/* Options that inspection adds for the readers. */
#define NH_CSV_UNTYPED "inspected.untyped"
#define NH_CSV_FIRST_HEADER "inspected.header"

/* Its text is borrowed from the options. */
typedef struct {
    nh_dialect dialect;
    nh_slice null_value;
    bool header, infer_schema;
    bool separator_given, detect_separator, detect_header;
    /* Empty, or a 0 or 1 for each column: 1 if it is a string only because the sample held no value for it. */
    const char *untyped;
    /* With a given schema that renames the columns, a digest of the header that every file must have; else empty. */
    const char *first_header;
} nh_csv_options;

NH_MUST_USE nh_status nh_csv_read_options(nh_options options, nh_csv_options *out, nh_error *err);
NH_MUST_USE nh_status nh_csv_write_options(nh_options options, nh_csv_options *out, nh_error *err);
/* Fails unless CSV can hold these columns. */
NH_MUST_USE nh_status nh_csv_check_schema(const nh_type *schema, nh_error *err);

NH_MUST_USE nh_status nh_csv_inspect(nh_arena *arena, nh_dataset *dataset, nh_error *err);
NH_MUST_USE nh_status nh_csv_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err);
NH_MUST_USE nh_status nh_csv_check_write(const nh_type *schema, nh_options options, nh_error *err);
NH_MUST_USE nh_status nh_csv_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err);
