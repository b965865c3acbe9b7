/* convert.c: a value is tried by a wide kernel, then by a quick parser, and only then dealt with in full. */
#include "formats/csv/convert.h"
#include "base/utf8.h"
#include "data/parse.h"
#include "formats/csv/field.h"
#include "formats/csv/quick.h"
#include "formats/csv/spelling.h"
#include "formats/csv/wide.h"
#include <stdio.h>

enum { SHOWN_BYTES = 80 };

static NH_ALWAYS_INLINE bool parse_quickly(nh_kind kind, nh_slice text, char decimal_mark, void *values, size_t row) {
    int64_t integer;
    switch (kind) {
    case NH_STRING: ((nh_string *)values)[row] = nh_string_view(text.data, text.size); return text.size > 0;
    case NH_INT64: return nh_quick_integer(text, (int64_t *)values + row);
    case NH_INT32: {
        bool parsed = nh_quick_integer(text, &integer);
        ((int32_t *)values)[row] = (int32_t)integer;
        return parsed & (integer == (int32_t)integer);
    }
    case NH_DOUBLE: return nh_quick_double(text, decimal_mark, (double *)values + row);
    case NH_DATE: return text.size == NH_DATE_BYTES && nh_quick_date(text.data, (int32_t *)values + row);
    case NH_TIMESTAMP_NTZ: return nh_quick_date_time(text, (int64_t *)values + row);
    default: {
        uint64_t lower = nh_load64(text.data) | NH_EVERY_BYTE(0x20);
        bool is_true = (text.size == 4) & ((uint32_t)lower == (uint32_t)nh_load64("true    "));
        ((int8_t *)values)[row] = is_true;
        return is_true | ((text.size == 5) & (lower << 24 == nh_load64("false   ") << 24));
    }
    }
}

static NH_ALWAYS_INLINE bool convert_quickly(nh_kind kind, const nh_csv_cells *cells, bool escapes, uint32_t mark,
                                             size_t row) {
    nh_slice text = nh_field_after(cells->block, cells->marks + mark), null = cells->null_value;
    text = (nh_slice){text.data + cells->gap, text.size - cells->gap};
    if (kind == NH_STRING && escapes && nh_csv_is_quoted(cells->quote, text))
        return false;
    text = nh_csv_strip_quotes(cells->quote, text);
    if (NH_UNLIKELY((text.size == null.size) & (text.data[0] == null.data[0])))
        return false;
    return parse_quickly(kind, text, cells->decimal_mark, cells->values, row);
}

static bool parse_integer(nh_layout layout, nh_slice text, void *values, size_t row) {
    int64_t value;
    if (!nh_parse_int64(text, &value))
        return false;
    nh_int_store(layout, values, row, value);
    return nh_int_load(layout, values, row) == value;
}

static bool parse_decimal(const nh_type *type, nh_slice text, void *values, size_t row) {
    nh_int128 unscaled;
    if (!nh_parse_decimal(text, type->precision, type->scale, &unscaled))
        return false;
    if (type->layout == NH_LAYOUT_I128)
        ((nh_int128 *)values)[row] = unscaled;
    else
        ((int64_t *)values)[row] = (int64_t)unscaled;
    return true;
}

/* Spark takes 1,234.5 as a decimal. Only a locale says that 1,234 is such a number too. */
static bool respell_thousands(const nh_csv_options *options, nh_slice text, nh_csv_number *out) {
    nh_csv_number swapped;
    if (text.size > sizeof swapped.text - NH_PADDING || !memchr(text.data, ',', text.size))
        return false;
    for (size_t i = 0; i < text.size; i++)
        swapped.text[i] = (char)(text.data[i] == ',' ? '.' : text.data[i] == '.' ? ',' : text.data[i]);
    nh_shapes shape = nh_csv_respell_number((nh_slice){swapped.text, text.size}, out);
    return shape == NH_SHAPE_POINT_GROUP ? options->decimal_mark == '.' : shape != 0;
}

static bool parse_number(const nh_csv_options *options, const nh_csv_column *column, nh_slice text, void *values,
                         size_t row) {
    const nh_type *type = column->declared.type;
    nh_csv_number respelt;
    double special;
    if (nh_type_is_float(type) && nh_csv_parse_special(options, text, &special)) {
        if (type->kind == NH_FLOAT)
            ((float *)values)[row] = (float)special;
        else
            ((double *)values)[row] = special;
        return true;
    }
    if (column->reading.has_commas && nh_csv_respell_number(text, &respelt))
        text = (nh_slice){respelt.text, respelt.size};
    switch (type->kind) {
    case NH_FLOAT: return nh_parse_float(text, (float *)values + row);
    case NH_DOUBLE: return nh_parse_double(text, (double *)values + row);
    case NH_DECIMAL:
        return parse_decimal(type, text, values, row) ||
               (!column->reading.has_commas && respell_thousands(options, text, &respelt) &&
                parse_decimal(type, (nh_slice){respelt.text, respelt.size}, values, row));
    default: return nh_type_is_integer(type) && parse_integer(type->layout, text, values, row);
    }
}

static const nh_time_pattern *pattern_of(const nh_text_style *times, nh_kind kind) {
    return kind == NH_DATE            ? times->date
           : kind == NH_TIMESTAMP     ? times->timestamp
           : kind == NH_TIMESTAMP_NTZ ? times->timestamp_ntz
                                      : NULL;
}

/* Finds the time on the wall and the instant, in any spelling but that of a cast. */
static bool parse_spelt_time(const nh_csv_rows *rows, const nh_csv_column *column, nh_slice text, int64_t *local,
                             int64_t *instant) {
    const nh_text_style *times = &rows->options->times;
    const nh_time_pattern *pattern = pattern_of(times, column->declared.type->kind);
    if (pattern && nh_time_pattern_parse(pattern, text, rows->zone, local, instant))
        return true;
    if (!column->is_inferred)
        return false;
    /* Inference puts dates among timestamps. */
    if (times->date)
        return nh_time_pattern_parse(times->date, text, rows->zone, local, instant);
    if (!rows->options->reads_dates || !nh_csv_parse_spelt_date(text, column->reading.is_day_first, local))
        return false;
    *instant = rows->zone ? nh_zone_to_instant(rows->zone, *local) : *local;
    return true;
}

static bool parse_time(const nh_csv_rows *rows, const nh_csv_column *column, nh_slice text, void *values, size_t row) {
    nh_kind kind = column->declared.type->kind;
    int64_t local, instant;
    if (parse_spelt_time(rows, column, text, &local, &instant)) {
        int64_t value = kind == NH_DATE ? nh_days_from_micros(local) : kind == NH_TIMESTAMP ? instant : local;
        nh_int_store(column->declared.type->layout, values, row, value);
        return true;
    }
    if (!column->is_inferred && pattern_of(&rows->options->times, kind))
        return false;
    return kind == NH_DATE        ? nh_parse_date(text, (int32_t *)values + row)
           : kind == NH_TIMESTAMP ? nh_parse_timestamp(text, rows->zone, (int64_t *)values + row)
                                  : nh_parse_timestamp_ntz(text, (int64_t *)values + row);
}

static bool is_time(nh_kind kind) { return kind == NH_DATE || kind == NH_TIMESTAMP || kind == NH_TIMESTAMP_NTZ; }

static bool parse_value(const nh_csv_rows *rows, const nh_csv_column *column, nh_slice text, void *values, size_t row) {
    nh_kind kind = column->declared.type->kind;
    return kind == NH_BOOLEAN ? nh_parse_boolean(text, (bool *)values + row)
           : is_time(kind)    ? parse_time(rows, column, text, values, row)
                              : parse_number(rows->options, column, text, values, row);
}

static nh_status set_null(nh_arena *scratch, nh_vector *out, size_t row, nh_error *err) {
    if (!out->validity)
        NH_TRY(nh_vector_own_validity(scratch, out, err));
    nh_bit_clear(out->validity, row);
    memset((char *)out->values + row * out->type->width, 0, out->type->width);
    return NH_OK;
}

static nh_status refuse_value(const nh_csv_rows *rows, const nh_csv_column *column, nh_slice text,
                              const char *condition, const char *fault, const char *detail, nh_error *err) {
    int shown = (int)nh_utf8_valid_prefix((nh_slice){text.data, nh_min(text.size, SHOWN_BYTES)});
    nh_error_set(err, condition, "\"%.*s%s\" in the column \"%s\" %s%s", shown, text.data,
                 text.size > SHOWN_BYTES ? "..." : "", column->declared.name, fault, detail);
    nh_records_place_error(rows->records, text.data, err);
    return NH_FAILED;
}

static nh_status refuse_invalid(const nh_csv_rows *rows, const nh_csv_column *column, nh_slice text, nh_error *err) {
    nh_kind kind = column->declared.type->kind;
    nh_csv_number number;
    int64_t local;
    char fault[128];
    snprintf(fault, sizeof fault, "is not a valid %.64s", nh_type_label(column->declared.type).text);
    const char *hint = "";
    if (is_time(kind) && nh_csv_parse_spelt_date(text, true, &local))
        hint = kind == NH_DATE        ? "; the option \"dateFormat\" says how it is spelt"
               : kind == NH_TIMESTAMP ? "; the option \"timestampFormat\" says how it is spelt"
                                      : "; the option \"timestampNTZFormat\" says how it is spelt";
    else if (!is_time(kind) && !column->reading.has_commas && nh_csv_respell_number(text, &number) &&
             memchr(text.data, ',', text.size))
        hint = kind == NH_DECIMAL
                   ? "; set the option \"locale\", as to de-DE for a decimal comma or en-US for thousands"
                   : "; for decimal commas, set the option \"locale\", as to de-DE";
    return refuse_value(rows, column, text, NH_MALFORMED, fault, hint, err);
}

/* For a value whose shape the column does not hold. */
static nh_status refuse_shape(const nh_csv_rows *rows, const nh_csv_column *column, nh_slice field, nh_error *err) {
    const nh_type *type = column->declared.type;
    nh_slice text = nh_csv_strip_quotes(rows->options->dialect.quote, field);
    if (!column->reading.doubted)
        return nh_fail(err, "TYPE_WIDENED", "the column \"%s\" of \"%s\" holds more than the %s of its sample",
                       column->declared.name, rows->records->source->name, nh_type_label(type).text);
    if (type->kind == NH_DOUBLE)
        return refuse_value(rows, column, text, NH_CSV_AMBIGUOUS, "may have a decimal mark or a mark between thousands",
                            "; set the option \"locale\" to de-DE for a decimal comma, or to en-US for a decimal point",
                            err);
    return refuse_value(rows, column, text, NH_CSV_AMBIGUOUS, "may have the day or the month first",
                        type->kind == NH_DATE ? "; set the option \"dateFormat\", as to d/M/yyyy or M/d/yyyy"
                                              : "; set the option \"timestampFormat\", as to d/M/yyyy H:mm",
                        err);
}

static nh_status convert_string(const nh_csv_options *options, nh_slice field, nh_arena *scratch, nh_string *out,
                                nh_error *err) {
    nh_slice text;
    NH_TRY(nh_csv_unquote(scratch, &options->dialect, field, &text, err));
    if (text.size == 0 && options->empty_value)
        return nh_string_copy(scratch, options->empty_value, strlen(options->empty_value), out, err);
    *out = nh_string_view(text.data, text.size);
    return NH_OK;
}

static NH_NOINLINE nh_status convert_fully(const nh_csv_rows *rows, const nh_csv_column *column, size_t row,
                                           nh_arena *scratch, nh_vector *out, nh_error *err) {
    nh_slice field = nh_csv_row_field(rows, row, column->field), text;
    nh_shapes holds = column->reading.holds;
    if (nh_csv_is_null(rows->options, field))
        return set_null(scratch, out, row, err);
    if (holds != NH_ANY_SHAPE && (nh_csv_shape(rows->options, field) & ~holds))
        return refuse_shape(rows, column, field, err);
    if (column->declared.type->kind == NH_STRING)
        return convert_string(rows->options, field, scratch, (nh_string *)out->values + row, err);
    if (!nh_csv_value_text(rows->options, field, &text))
        return set_null(scratch, out, row, err);
    if (parse_value(rows, column, text, out->values, row))
        return NH_OK;
    if (!rows->malformed)
        return refuse_invalid(rows, column, text, err);
    rows->malformed[row] = true;
    return set_null(scratch, out, row, err);
}

static bool lacks_field(const nh_csv_rows *rows, size_t first, size_t count, size_t field) {
    bool lacks = false;
    for (size_t row = first; rows->widths && row < first + count; row++)
        lacks |= rows->widths[row] <= field;
    return lacks;
}

/* NH_NULL stands for a column that has no quick form. */
static NH_ALWAYS_INLINE nh_status convert_as(nh_kind kind, const nh_csv_rows *rows, const nh_csv_column *column,
                                             nh_arena *scratch, nh_vector *out, nh_error *err) {
    enum { GROUP_ROWS = 64 };
    const nh_index *index = &rows->records->index;
    const nh_csv_cells cells = {.block = rows->records->block,
                                .marks = index->marks + nh_min(column->field, index->mark_count),
                                .gap = nh_dialect_gap(&rows->options->dialect, column->field),
                                .quote = rows->options->dialect.quote,
                                .decimal_mark = column->reading.has_commas ? ',' : '.',
                                .null_value = rows->options->null_value,
                                .values = out->values};
    nh_csv_wide_kernel *wide = nh_csv_find_wide_kernel(kind);
    for (size_t first = 0; first < rows->count; first += GROUP_ROWS) {
        size_t count = nh_min(GROUP_ROWS, rows->count - first);
        if (kind == NH_NULL || lacks_field(rows, first, count, column->field)) {
            for (size_t row = first; row < first + count; row++)
                NH_TRY(convert_fully(rows, column, row, scratch, out, err));
            continue;
        }
        uint64_t done = wide ? wide(&cells, rows->marks, first, count) : 0;
        if (!done)
            wide = NULL; /* The column's values are not of its kind. */
        for (uint64_t left = ~done & UINT64_MAX >> (GROUP_ROWS - count); left; left &= left - 1) {
            size_t row = first + (size_t)__builtin_ctzll(left);
            if (!convert_quickly(kind, &cells, index->found.escapes, rows->marks[row], row))
                NH_TRY(convert_fully(rows, column, row, scratch, out, err));
        }
    }
    return NH_OK;
}

/* The kind as which the plainest values can be read with no further thought, or NH_NULL. */
static nh_kind quick_kind(const nh_csv_rows *rows, const nh_csv_column *column) {
    const nh_csv_options *options = rows->options;
    nh_kind kind = column->declared.type->kind;
    if (column->reading.doubted || !column->reading.holds || pattern_of(&options->times, kind))
        return NH_NULL;
    if (kind == NH_STRING &&
        (column->reading.holds != NH_ANY_SHAPE || options->dialect.trims_start || options->dialect.trims_end))
        return NH_NULL;
    if (kind == NH_DOUBLE && (options->nan || options->infinity || options->minus_infinity))
        return NH_NULL;
    /* Under a locale with decimal commas, 1.234 is no such double. */
    if (kind == NH_DOUBLE && options->decimal_mark == ',' && !column->reading.has_commas)
        return NH_NULL;
    return kind == NH_TIMESTAMP && !rows->zone ? NH_TIMESTAMP_NTZ : kind;
}

nh_status nh_csv_convert(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch, nh_vector *out,
                         nh_error *err) {
    NH_TRY(nh_vector_new(scratch, column->declared.type, rows->count, out, err));
    if (rows->count == 0)
        return NH_OK; /* An empty file has no index. */
    switch (quick_kind(rows, column)) {
    case NH_STRING: return convert_as(NH_STRING, rows, column, scratch, out, err);
    case NH_BOOLEAN: return convert_as(NH_BOOLEAN, rows, column, scratch, out, err);
    case NH_INT32: return convert_as(NH_INT32, rows, column, scratch, out, err);
    case NH_INT64: return convert_as(NH_INT64, rows, column, scratch, out, err);
    case NH_DOUBLE: return convert_as(NH_DOUBLE, rows, column, scratch, out, err);
    case NH_DATE: return convert_as(NH_DATE, rows, column, scratch, out, err);
    case NH_TIMESTAMP_NTZ: return convert_as(NH_TIMESTAMP_NTZ, rows, column, scratch, out, err);
    default: return convert_as(NH_NULL, rows, column, scratch, out, err);
    }
}
