/* convert.c: a tight loop for each type takes the plainest values, and stops at any other, which is then dealt with
 * in full. */
#include "formats/csv/convert.h"
#include "base/cpu.h"
#include "base/utf8.h"
#include "data/parse.h"
#include "formats/csv/field.h"
#include "formats/csv/quick.h"

enum { SHOWN_BYTES = 80 };

/* What a loop needs, apart from the rows. */
typedef struct {
    const char *block;
    const uint32_t *marks; /* Moved along, so that a record's mark leads to the column's field. */
    int quote;
    nh_slice null_value;
    bool escapes;
    void *values;
} column_view;

static NH_ALWAYS_INLINE bool convert_quickly(nh_kind kind, nh_slice text, void *values, size_t row) {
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

/* Returns the first row from `row` on that it leaves undone. `plain` rules out quotes and a spelling of null. */
static NH_ALWAYS_INLINE size_t convert_run(nh_kind kind, bool plain, column_view view, const uint32_t *marks,
                                           size_t row, size_t count) {
    for (; row < count; row++) {
        nh_slice text = nh_field_after(view.block, view.marks + marks[row]);
        if (!plain) {
            if (kind == NH_STRING && view.escapes && nh_csv_is_quoted(view.quote, text))
                break;
            text = nh_csv_strip_quotes(view.quote, text);
            if (NH_UNLIKELY((text.size == view.null_value.size) & (text.data[0] == view.null_value.data[0])))
                break;
        }
        if (NH_UNLIKELY(!convert_quickly(kind, text, view.values, row)))
            break;
    }
    return row;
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
    const nh_index *index = &rows->records->index;
    const column_view view = {rows->records->block,      index->marks + column->field, rows->options->dialect.quote,
                              rows->options->null_value, index->found.escapes,         out->values};
    bool plain = !index->found.quotes && view.null_value.size == 0;
    for (size_t row = 0;; row++) {
        if (kind != NH_NULL)
            row = plain ? convert_run(kind, true, view, rows->marks, row, rows->count)
                        : convert_run(kind, false, view, rows->marks, row, rows->count);
        if (row == rows->count)
            return NH_OK;
        NH_TRY(convert_fully(rows, column, row, scratch, out, err));
    }
}

static NH_ALWAYS_INLINE nh_status convert(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch,
                                          nh_vector *out, nh_error *err) {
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

#if NH_X86
static NH_AVX2 nh_status convert_avx2(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch,
                                      nh_vector *out, nh_error *err) {
    return convert(rows, column, scratch, out, err);
}
#endif

nh_status nh_csv_convert(const nh_csv_rows *rows, const nh_csv_column *column, nh_arena *scratch, nh_vector *out,
                         nh_error *err) {
    NH_TRY(nh_vector_new(scratch, column->declared.type, rows->count, out, err));
#if NH_X86
    if (nh_cpu_has_avx2())
        return convert_avx2(rows, column, scratch, out, err);
#endif
    return convert(rows, column, scratch, out, err);
}
