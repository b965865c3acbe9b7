/* layout.h: finds where the table of a CSV file starts, and what separates its fields, from its first lines. */
#pragma once
#include "formats/csv/csv.h"

/* Goes past a byte-order mark, a line such as sep=; and the lines that "skipRows" counts. *announced is that line's
 * separator, or NH_NO_BYTE. */
NH_MUST_USE nh_status nh_csv_rewind(nh_records *records, const nh_csv_options *options, int *announced, nh_error *err);

/* When lines that look like a title are passed over. */
typedef enum {
    NH_CSV_KEEP_TITLE,
    NH_CSV_SKIP_LIKELY_TITLE, /* For a caller that knows the header when it sees it. */
    NH_CSV_SKIP_SURE_TITLE,
} nh_csv_titles;

/* Takes the first record of the table. Its width is zero if there is none. A file with no header has no title. */
NH_MUST_USE nh_status nh_csv_first_record(nh_records *records, const nh_csv_options *options, nh_csv_titles titles,
                                          nh_record *out, nh_error *err);

/* What the first record is like beside those below it. Only for a header that is to be detected. */
typedef struct {
    bool may_be_above_header; /* It has gaps, as a padded title has, or the names of groups of columns. */
    size_t codes;             /* Its strings that are built like the one below, as 007 is like 012. */
    size_t years;             /* Its years above columns of something else. */
} nh_csv_first_row;

typedef struct {
    int separator;
    size_t width, spare_fields; /* The width is without those. */
    bool is_titled;
    nh_csv_first_row first;
} nh_csv_layout;

/* The separator is `usual` unless the file shows another, which must give `wanted_width` fields if that is not zero. */
NH_MUST_USE nh_status nh_csv_find_layout(nh_records *records, const nh_csv_options *options, int usual,
                                         size_t wanted_width, nh_csv_layout *out, nh_error *err);
