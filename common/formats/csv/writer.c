/* writer.c: writes CSV, with quotes only where a field would otherwise read back differently. */
#include "data/calendar.h"
#include "data/print.h"
#include "formats/buffered.h"
#include "formats/csv/field.h"
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    nh_buffered_writer output;
    void (*close_output)(nh_writer *writer);
    nh_arena arena; /* For the options. */
    nh_csv_options options;
    bool is_alone;          /* In one column, a reader might take a semicolon, tab or bar for the separator. */
    bool is_plain;          /* No option asks for more than put_rows does. */
    bool has_started;       /* The first line, which a reader looks at harder, is written. */
    bool needs_quotes[256]; /* Bytes that never stand in an unquoted field. */
} csv_writer;

/* The compiler maps this to the vectors that every processor of its target has. */
typedef uint8_t lanes __attribute__((vector_size(16)));

/* Copies the text in whole vectors, and tells whether it holds a separator, a quote or a line break. */
static NH_ALWAYS_INLINE bool copy_finding_special(char *target, nh_slice text, uint8_t separator, uint8_t quote,
                                                  bool is_alone) {
    const lanes numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lanes found = {0};
    for (size_t at = 0; at < text.size; at += sizeof(lanes)) {
        lanes bytes;
        memcpy(&bytes, text.data + at, sizeof bytes);
        memcpy(target + at, &bytes, sizeof bytes);
        lanes special = (lanes)((bytes == separator) | (bytes == quote) | (bytes == '\n') | (bytes == '\r'));
        if (is_alone)
            special |= (lanes)((bytes == ';') | (bytes == '\t') | (bytes == '|'));
        found |= special & (lanes)(numbers < (uint8_t)nh_min(text.size - at, sizeof bytes));
    }
    return (nh_load64(&found) | nh_load64((const char *)&found + 8)) != 0;
}

static NH_NOINLINE char *put_quoted(char *cursor, nh_slice text, const nh_dialect *dialect) {
    int quote = dialect->quote, escape = dialect->escape == NH_NO_BYTE ? quote : dialect->escape;
    *cursor++ = (char)quote;
    for (size_t i = 0; i < text.size; i++) {
        int byte = (uint8_t)text.data[i];
        *cursor = (char)escape;
        cursor += (byte == quote) | (byte == escape);
        *cursor++ = (char)byte;
    }
    *cursor++ = (char)quote;
    return cursor;
}

/* At the start of a file, a reader would drop it. */
static NH_ALWAYS_INLINE bool starts_with_byte_order_mark(nh_slice text) {
    return (nh_load64(text.data) & 0xffffff) == 0xbfbbef && text.size >= 3;
}

/* Whether a delimiter of several bytes could be found from somewhere in the text, perhaps with what follows it. */
static bool may_hold(nh_slice text, nh_slice delimiter) {
    for (size_t at = 0; delimiter.size > 0 && at < text.size; at++)
        if (text.data[at] == delimiter.data[0] &&
            memcmp(text.data + at, delimiter.data, nh_min(delimiter.size, text.size - at)) == 0)
            return true;
    return false;
}

/* Whether without quotes it would be read as other fields or records. */
static bool upsets_syntax(const csv_writer *writer, nh_slice text, bool starts_line) {
    const nh_dialect *dialect = &writer->options.dialect;
    bool found = starts_line && dialect->comment && text.size > 0 && text.data[0] == dialect->comment;
    for (size_t i = 0; i < text.size; i++)
        found |= writer->needs_quotes[(uint8_t)text.data[i]];
    return found || may_hold(text, dialect->long_separator) || may_hold(text, dialect->line_end);
}

static bool needs_quotes(const csv_writer *writer, nh_slice text, bool starts_line) {
    const nh_csv_options *options = &writer->options;
    if (options->quotes_all || nh_csv_is_null(options, text) || starts_with_byte_order_mark(text) ||
        nh_csv_is_quoted(options->dialect.quote, text))
        return true;
    bool is_padded_name = options->header && nh_trim_space(text, true, true).size < text.size;
    if (!writer->has_started &&
        (is_padded_name || (starts_line && text.size >= 4 && memcmp(text.data, "sep=", 4) == 0)))
        return true;
    return upsets_syntax(writer, text, starts_line);
}

static char *put_bytes(char *cursor, nh_slice bytes) {
    nh_copy(cursor, bytes.data, bytes.size);
    return cursor + bytes.size;
}

/* Follows every option. */
static nh_status put_any_row(csv_writer *writer, const nh_vector *columns, size_t width, size_t row, nh_error *err) {
    const nh_csv_options *options = &writer->options;
    const nh_dialect *dialect = &options->dialect;
    char first = (char)dialect->separator, *cursor = nh_buffered_cursor(&writer->output);
    nh_slice separator = dialect->long_separator.size > 0 ? dialect->long_separator : (nh_slice){&first, 1};
    nh_slice line_end = dialect->line_end.size > 0 ? dialect->line_end : nh_slice_of("\n");
    for (size_t i = 0; i < width; i++) {
        nh_slice text = options->null_value, after = i + 1 < width ? separator : line_end;
        bool is_quoted = false;
        if (nh_valid(columns[i].validity, row)) {
            text = nh_string_slice((const nh_string *)columns[i].values + row);
            text = nh_trim_space(text, dialect->trims_start, dialect->trims_end);
            if (text.size == 0 && options->empty_value)
                text = nh_slice_of(options->empty_value);
            else if (dialect->quote != NH_NO_BYTE)
                is_quoted = needs_quotes(writer, text, i == 0);
            else if (upsets_syntax(writer, text, i == 0))
                return nh_fail(err, "INVALID_OPTION",
                               "the option \"quote\" is empty, but a value in column %zu needs quotes: it holds the "
                               "separator or a line break, or starts as a comment does",
                               i + 1);
        }
        NH_TRY(nh_buffered_reserve(&writer->output, &cursor, 2 * text.size + 2 + after.size, err));
        cursor = put_bytes(is_quoted ? put_quoted(cursor, text, dialect) : put_bytes(cursor, text), after);
    }
    nh_buffered_advance(&writer->output, cursor);
    writer->has_started = true;
    return NH_OK;
}

/* Takes flat string vectors, at least one. */
static NH_ALWAYS_INLINE nh_status put_rows(bool is_alone, csv_writer *writer, const nh_vector *columns, size_t width,
                                           size_t first, size_t count, nh_error *err) {
    const nh_csv_options options = writer->options;
    uint8_t separator = (uint8_t)options.dialect.separator;
    uint8_t quote = (uint8_t)options.dialect.quote;
    size_t slack = options.null_value.size + 2 * sizeof(lanes);
    char *cursor = nh_buffered_cursor(&writer->output);
    for (size_t row = first; row < count; row++) {
        for (const nh_vector *column = columns; column < columns + width; column++) {
            nh_slice text = nh_string_slice((const nh_string *)column->values + row);
            NH_TRY(nh_buffered_reserve(&writer->output, &cursor, 2 * text.size + slack, err));
            if (!nh_valid(column->validity, row)) {
                nh_copy(cursor, options.null_value.data, options.null_value.size);
                cursor += options.null_value.size;
            } else if (NH_LIKELY(!copy_finding_special(cursor, text, separator, quote, is_alone) &&
                                 !nh_csv_is_null(&options, text) && !starts_with_byte_order_mark(text))) {
                cursor += text.size;
            } else {
                cursor = put_quoted(cursor, text, &writer->options.dialect);
            }
            *cursor++ = (char)separator;
        }
        cursor[-1] = '\n';
    }
    nh_buffered_advance(&writer->output, cursor);
    return NH_OK;
}

/* Outside UTC a wall-clock time can name two instants, so it is written with its offset. */
static nh_status add_offsets(nh_arena *scratch, const nh_vector *instants, const nh_zone *zone, nh_vector *printed,
                             nh_error *err) {
    nh_string *texts = printed->values;
    for (size_t row = 0; row < printed->count; row++) {
        if (!nh_valid(printed->validity, row))
            continue;
        int64_t instant = ((const int64_t *)instants->values)[nh_vector_slot(instants, row)];
        int offset = (int)((nh_zone_to_local(zone, instant) - instant) / NH_MICROS_PER_SECOND), seconds = abs(offset);
        char text[2 * NH_PRINT_BYTES];
        int length =
            snprintf(text, sizeof text, "%.*s%c%02d:%02d:%02d", (int)texts[row].length, nh_string_data(&texts[row]),
                     offset < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60, seconds % 60);
        NH_TRY(nh_string_copy(scratch, text, (size_t)length - (seconds % 60 ? 0 : strlen(":00")), &texts[row], err));
    }
    return NH_OK;
}

static nh_status write_rows(nh_writer *base, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    csv_writer *writer = (csv_writer *)base;
    const nh_text_style *times = &writer->options.times;
    /* An empty file has no columns, and copying it is ordinary; only a row without columns cannot be written. */
    if (batch->column_count == 0 && batch->row_count > 0)
        return nh_fail(err, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "a row of CSV needs at least one column");
    nh_vector *printed;
    NH_TAKE(scratch, printed, batch->column_count, err);
    for (size_t i = 0; i < batch->column_count; i++) {
        NH_TRY(nh_print_styled(scratch, times, &batch->columns[i], &printed[i], err));
        if (times->zone && !times->timestamp && batch->columns[i].type->kind == NH_TIMESTAMP)
            NH_TRY(add_offsets(scratch, &batch->columns[i], times->zone, &printed[i], err));
    }
    size_t row = 0;
    for (; row < batch->row_count && !(writer->is_plain && writer->has_started); row++)
        NH_TRY(put_any_row(writer, printed, batch->column_count, row, err));
    return writer->is_alone ? put_rows(true, writer, printed, 1, row, batch->row_count, err)
                            : put_rows(false, writer, printed, batch->column_count, row, batch->row_count, err);
}

static nh_status write_header(csv_writer *writer, nh_arena *scratch, const nh_type *schema, nh_error *err) {
    nh_batch names;
    NH_TRY(nh_batch_new(scratch, schema->field_count, 1, &names, err));
    for (size_t i = 0; i < schema->field_count; i++)
        NH_TRY(nh_vector_text(scratch, NH_STRING, nh_slice_of(schema->fields[i].name), &names.columns[i], err));
    return write_rows(&writer->output.writer, scratch, &names, err);
}

nh_status nh_csv_check_write(const nh_type *schema, nh_options options, nh_error *err) {
    nh_arena arena = nh_arena_empty(NULL);
    nh_csv_options parsed;
    nh_status status = nh_csv_write_options(&arena, options, &parsed, err);
    nh_arena_free(&arena);
    NH_TRY(status);
    return nh_csv_check_schema(schema, err);
}

static void choose_quoting(csv_writer *writer, const nh_type *schema) {
    const nh_csv_options *options = &writer->options;
    bool *needs = writer->needs_quotes;
    bool has_quote = options->dialect.quote != NH_NO_BYTE;
    writer->is_alone = schema->field_count == 1 && !options->separator_given && has_quote;
    needs[';'] = needs['\t'] = needs['|'] = writer->is_alone;
    needs['\n'] = needs['\r'] = true;
    if (has_quote)
        needs[options->dialect.quote] = options->escapes_quotes;
    needs[options->dialect.separator] = options->dialect.long_separator.size == 0;
    writer->is_plain = has_quote && !nh_dialect_is_rare(&options->dialect) && !options->quotes_all &&
                       options->escapes_quotes && !options->empty_value;
}

static nh_status start_writing(csv_writer *writer, const nh_write_request *request, nh_error *err) {
    nh_csv_options *options = &writer->options;
    NH_TRY(nh_csv_write_options(&writer->arena, request->options, options, err));
    NH_TRY(nh_csv_check_schema(request->schema, err));
    if (!options->zone_given)
        options->times.zone = request->zone;
    choose_quoting(writer, request->schema);
    bool has_header = options->header && request->schema->field_count > 0;
    return has_header ? write_header(writer, &writer->arena, request->schema, err) : NH_OK;
}

static void close_writer(nh_writer *base) {
    csv_writer *writer = (csv_writer *)base;
    nh_arena_free(&writer->arena);
    writer->close_output(base);
}

nh_status nh_csv_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    nh_buffered_writer *output;
    NH_TRY(nh_buffered_writer_new(request, sizeof(csv_writer), &output, err));
    csv_writer *writer = (csv_writer *)output;
    writer->arena = nh_arena_empty(request->budget);
    writer->close_output = output->writer.close;
    output->writer.write = write_rows;
    output->writer.close = close_writer;
    if (start_writing(writer, request, err) != NH_OK) {
        close_writer(&output->writer);
        return NH_FAILED;
    }
    *out = &output->writer;
    return NH_OK;
}
