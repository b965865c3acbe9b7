/* convert.c: a value is tried by a wide kernel, then by a quick parser, and only then dealt with in full. */
#include "formats/csv/convert.h"
#include "base/utf8.h"
#include "data/parse.h"
#include "formats/csv/field.h"
#include "formats/csv/quick.h"
#include "formats/csv/wide.h"

enum { SHOWN_BYTES = 80 };

static NH_ALWAYS_INLINE bool parse_quickly(nh_kind kind, nh_slice text, void *values, size_t row) {
    int64_t integer;
    switch (kind) {
    case NH_STRING: ((nh_string *)values)[row] = nh_string_view(text.data, text.size); return text.size > 0;
    case NH_INT64: return nh_quick_integer(text, (int64_t *)values + row);
    case NH_INT32: {
        bool parsed = nh_quick_integer(text, &integer);
        ((int32_t *)values)[row] = (int32_t)integer;
        return parsed & (integer == (int32_t)integer);
    }
    case NH_DOUBLE: return nh_quick_double(text, (double *)values + row);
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
    if (kind == NH_STRING && escapes && nh_csv_is_quoted(cells->quote, text))
        return false;
    text = nh_csv_strip_quotes(cells->quote, text);
    if (NH_UNLIKELY((text.size == null.size) & (text.data[0] == null.data[0])))
        return false;
    return parse_quickly(kind, text, cells->values, row);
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

static bool parse_value(const nh_type *type, const nh_zone *zone, nh_slice text, void *values, size_t row) {
    switch (type->kind) {
    case NH_BOOLEAN: return nh_parse_boolean(text, (bool *)values + row);
    case NH_FLOAT: return nh_parse_float(text, (float *)values + row);
    case NH_DOUBLE: return nh_parse_double(text, (double *)values + row);
    case NH_DECIMAL: return parse_decimal(type, text, values, row);
    case NH_DATE: return nh_parse_date(text, (int32_t *)values + row);
    case NH_TIMESTAMP: return nh_parse_timestamp(text, zone, (int64_t *)values + row);
    case NH_TIMESTAMP_NTZ: return nh_parse_timestamp_ntz(text, (int64_t *)values + row);
    default: return nh_type_is_integer(type) && parse_integer(type->layout, text, values, row);
    }
}

static nh_status set_null(nh_arena *scratch, nh_vector *out, size_t row, nh_error *err) {
    if (!out->validity)
        NH_TRY(nh_vector_own_validity(scratch, out, err));
    nh_bit_clear(out->validity, row);
    memset((char *)out->values + row * out->type->width, 0, out->type->width);
    return NH_OK;
}

static NH_NOINLINE nh_status convert_fully(const nh_csv_rows *rows, const nh_csv_column *column, size_t row,
                                           nh_arena *scratch, nh_vector *out, nh_error *err) {
    const nh_type *type = column->declared.type;
    nh_slice field = nh_record_field(rows->records, rows->marks[row], column->field), text;
    if (nh_csv_is_null(rows->options, field))
        return set_null(scratch, out, row, err);
    if (column->holds != NH_ANY_SHAPE && (nh_csv_shape(rows->options, field) & ~column->holds))
        return nh_fail(err, "TYPE_WIDENED", "the column \"%s\" of \"%s\" holds more than the %s of its sample",
                       column->declared.name, rows->records->source->name, nh_type_label(type).text);
    if (type->kind == NH_STRING) {
        NH_TRY(nh_csv_unquote(scratch, rows->options->dialect, field, &text, err));
        ((nh_string *)out->values)[row] = nh_string_view(text.data, text.size);
        return NH_OK;
    }
    if (!nh_csv_value_text(rows->options, field, &text))
        return set_null(scratch, out, row, err);
    if (parse_value(type, rows->zone, text, out->values, row))
        return NH_OK;
    int shown = (int)nh_utf8_valid_prefix((nh_slice){text.data, nh_min(text.size, SHOWN_BYTES)});
    return nh_records_fail(rows->records, field.data, err, "\"%.*s%s\" in the column \"%s\" is not a valid %s", shown,
                           text.data, text.size > SHOWN_BYTES ? "..." : "", column->declared.name,
                           nh_type_label(type).text);
}

/* NH_NULL stands for a column that has no quick form. */
static NH_ALWAYS_INLINE nh_status convert_as(nh_kind kind, const nh_csv_rows *rows, const nh_csv_column *column,
                                             nh_arena *scratch, nh_vector *out, nh_error *err) {
    enum { GROUP_ROWS = 64 };
    const nh_index *index = &rows->records->index;
    const nh_csv_cells cells = {rows->records->block, index->marks + column->field, rows->options->dialect.quote,
                                rows->options->null_value, out->values};
    nh_csv_wide_kernel *wide = nh_csv_find_wide_kernel(kind);
    for (size_t first = 0; first < rows->count; first += GROUP_ROWS) {
        size_t count = nh_min(GROUP_ROWS, rows->count - first);
        uint64_t done = wide ? wide(&cells, rows->marks, first, count) : 0;
        if (!done)
            wide = NULL; /* The column's values are not of its kind. */
        for (uint64_t left = ~done & UINT64_MAX >> (GROUP_ROWS - count); left; left &= left - 1) {
            size_t row = first + (size_t)__builtin_ctzll(left);
            if (kind == NH_NULL || !convert_quickly(kind, &cells, index->found.escapes, rows->marks[row], row))
                NH_TRY(convert_fully(rows, column, row, scratch, out, err));
        }
    }
    return NH_OK;
}

nh_status nh_csv_convert(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch, nh_vector *out,
                         nh_error *err) {
    NH_TRY(nh_vector_new(scratch, column->declared.type, rows->count, out, err));
    nh_kind kind = column->declared.type->kind;
    if (kind == NH_STRING && column->holds != NH_ANY_SHAPE)
        kind = NH_NULL;
    if (kind == NH_TIMESTAMP && !rows->zone)
        kind = NH_TIMESTAMP_NTZ;
    switch (kind) {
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
