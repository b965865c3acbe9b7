/* field.h: what one field of a CSV record means. */
#pragma once
#include "formats/csv/csv.h"

/* Padding follows a field, and so does a delimiter, so an empty one has a first byte too. */
static NH_ALWAYS_INLINE bool nh_csv_is_quoted(int quote, nh_slice field) { return (uint8_t)field.data[0] == quote; }

static NH_ALWAYS_INLINE nh_slice nh_csv_strip_quotes(int quote, nh_slice field) {
    size_t quoted = nh_csv_is_quoted(quote, field);
    return (nh_slice){field.data + quoted, field.size - 2 * quoted};
}

static inline bool nh_csv_is_null(const nh_csv_options *options, nh_slice text) {
    nh_slice null = options->null_value;
    return text.size == 0 || (text.size == null.size && memcmp(text.data, null.data, null.size) == 0);
}

/* A field with its quotes, but without the white space that the dialect leaves out. The rest take such fields. */
static inline nh_slice nh_csv_field(const nh_records *records, uint32_t mark, size_t position) {
    const nh_dialect *dialect = &records->dialect;
    nh_slice field = nh_record_field(records, mark, position);
    if (NH_LIKELY(!dialect->trims_start && !dialect->trims_end))
        return field;
    field = nh_trim_space(field, dialect->trims_start, false);
    return nh_trim_space(field, false, dialect->trims_end || nh_csv_is_quoted(dialect->quote, field));
}

/* The text of a field, without quotes and escapes. It is in the arena if it had escapes. */
NH_MUST_USE nh_status nh_csv_unquote(nh_arena *arena, const nh_dialect *dialect, nh_slice field, nh_slice *out,
                                     nh_error *err);
/* The text from which a value of any type but string is parsed, without quotes or spaces around it. False if null. */
bool nh_csv_value_text(const nh_csv_options *options, nh_slice field, nh_slice *out);

/* The width of a record without the fields at its end that hold only white space. Zero for a comment. */
size_t nh_csv_used_width(const nh_records *records, nh_record record);
