/* csv.h: RFC 4180 files and their dialects, and the parts that the format is made of. */
#pragma once
#include "data/text_style.h"
#include "formats/records.h"

extern const nh_format nh_format_csv;

enum { NH_CSV_MAX_RECORD_BYTES = 64 << 20 };

/* Options that inspection adds for the readers, and that users cannot give. */
#define NH_CSV_INSPECTED "inspected."
#define NH_CSV_SEPARATOR NH_CSV_INSPECTED "sep"
#define NH_CSV_HAS_HEADER NH_CSV_INSPECTED "header"
#define NH_CSV_FIRST_HEADER NH_CSV_INSPECTED "names"
#define NH_CSV_SPARE_FIELDS NH_CSV_INSPECTED "spare"
#define NH_CSV_SPREADSHEET NH_CSV_INSPECTED "spreadsheet"
#define NH_CSV_CORRUPT_COLUMN NH_CSV_INSPECTED "corrupt"
#define NH_CSV_SHAPES NH_CSV_INSPECTED "shapes"

/* Stands for a number that no option gave. */
#define NH_CSV_UNSET SIZE_MAX

/* Its text is borrowed from the options. */
typedef struct {
    nh_dialect dialect;
    bool separator_given, detect_header, header;
    nh_slice null_value;
    const char *empty_value; /* NULL unless given. */
    nh_text_style times;     /* Its zone is that of the option, if there is one. */
    bool zone_given;

    /* For reading. */
    enum { NH_CSV_FAILFAST, NH_CSV_PERMISSIVE, NH_CSV_DROPMALFORMED } mode;
    enum { NH_CSV_BY_NAME, NH_CSV_BY_POSITION, NH_CSV_NAMES_IN_ORDER } matching;
    const char *corrupt_name;                    /* NULL if no column is for malformed records. */
    const char *nan, *infinity, *minus_infinity; /* Each NULL unless given. */
    size_t skip_rows, max_columns, max_characters;
    char decimal_mark; /* That of the locale, or NUL. */
    bool infer_schema, prefers_date;
    /* Whether inference knows 1,5 and 31/01/2024, and whether 1,234 and 01/02/2024 are then errors or strings. */
    bool reads_commas, reads_dates, refuses_doubts;

    /* What inspection found. */
    size_t spare_fields; /* A record may end in so many empty fields that are no columns. */
    bool is_spreadsheet; /* So a line of only separators is a blank row, not one of nulls. */
    size_t corrupt_column;
    const char *shapes; /* Those of inferred columns, as infer.h writes them; else empty. */
    /* With a given schema that renames the columns, a digest of the header that every file must have; else empty. */
    const char *first_header;

    /* For writing. */
    bool quotes_all, escapes_quotes;
} nh_csv_options;

/* Patterns are compiled into the arena. */
NH_MUST_USE nh_status nh_csv_read_options(nh_arena *arena, nh_options options, nh_csv_options *out, nh_error *err);
NH_MUST_USE nh_status nh_csv_write_options(nh_arena *arena, nh_options options, nh_csv_options *out, nh_error *err);
/* Fails unless CSV can hold these columns. */
NH_MUST_USE nh_status nh_csv_check_schema(const nh_type *schema, nh_error *err);

NH_MUST_USE nh_status nh_csv_inspect(nh_arena *arena, nh_dataset *dataset, nh_error *err);
NH_MUST_USE nh_status nh_csv_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err);
NH_MUST_USE nh_status nh_csv_check_write(const nh_type *schema, nh_options options, nh_error *err);
NH_MUST_USE nh_status nh_csv_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err);
