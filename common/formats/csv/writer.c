/* writer.c: writes CSV, with quotes only where a field would otherwise read back differently. */
#include "data/calendar.h"
#include "data/print.h"
#include "formats/buffered.h"
#include "formats/csv/field.h"
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    nh_buffered_writer output;
    nh_csv_options options;
} csv_writer;

/* The compiler maps this to the vectors that every processor of its target has. */
typedef uint8_t lanes __attribute__((vector_size(16)));

/* Copies the text in whole vectors, and tells whether it holds a separator, a quote or a line break. */
static NH_ALWAYS_INLINE bool copy_finding_special(char *target, nh_slice text, uint8_t separator, uint8_t quote) {
    const lanes numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lanes found = {0};
    for (size_t at = 0; at < text.size; at += sizeof(lanes)) {
        lanes bytes;
        memcpy(&bytes, text.data + at, sizeof bytes);
        memcpy(target + at, &bytes, sizeof bytes);
        found |= (lanes)(((bytes == separator) | (bytes == quote) | (bytes == '\n') | (bytes == '\r')) &
                         (numbers < (uint8_t)nh_min(text.size - at, sizeof bytes)));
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

/* Takes flat string vectors, at least one. */
static nh_status put_rows(csv_writer *writer, const nh_vector *columns, size_t width, size_t count, nh_error *err) {
    const nh_csv_options options = writer->options;
    uint8_t separator = (uint8_t)options.dialect.separator;
    uint8_t quote = (uint8_t)options.dialect.quote;
    size_t slack = options.null_value.size + 2 * sizeof(lanes);
    char *cursor = nh_buffered_cursor(&writer->output);
    for (size_t row = 0; row < count; row++) {
        for (const nh_vector *column = columns; column < columns + width; column++) {
            nh_slice text = nh_string_slice((const nh_string *)column->values + row);
            NH_TRY(nh_buffered_reserve(&writer->output, &cursor, 2 * text.size + slack, err));
            if (!nh_valid(column->validity, row)) {
                nh_copy(cursor, options.null_value.data, options.null_value.size);
                cursor += options.null_value.size;
            } else if (NH_LIKELY(!copy_finding_special(cursor, text, separator, quote) &&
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
    const nh_zone *zone = writer->output.zone;
    /* An empty file has no columns, and copying it is ordinary; only a row without columns cannot be written. */
    if (batch->column_count == 0 && batch->row_count > 0)
        return nh_fail(err, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "a row of CSV needs at least one column");
    nh_vector *printed;
    NH_TAKE(scratch, printed, batch->column_count, err);
    for (size_t i = 0; i < batch->column_count; i++) {
        NH_TRY(nh_print_vector(scratch, &batch->columns[i], zone, &printed[i], err));
        if (zone && batch->columns[i].type->kind == NH_TIMESTAMP)
            NH_TRY(add_offsets(scratch, &batch->columns[i], zone, &printed[i], err));
    }
    return put_rows(writer, printed, batch->column_count, batch->row_count, err);
}

static nh_status write_header(csv_writer *writer, nh_arena *scratch, const nh_type *schema, nh_error *err) {
    nh_batch names;
    NH_TRY(nh_batch_new(scratch, schema->field_count, 1, &names, err));
    for (size_t i = 0; i < schema->field_count; i++)
        NH_TRY(nh_vector_text(scratch, NH_STRING, nh_slice_of(schema->fields[i].name), &names.columns[i], err));
    return write_rows(&writer->output.writer, scratch, &names, err);
}

static nh_status check_write(const nh_type *schema, nh_options given, nh_csv_options *options, nh_error *err) {
    NH_TRY(nh_csv_write_options(given, options, err));
    if (options->dialect.quote == NH_NO_BYTE)
        return nh_fail(err, "INVALID_OPTION", "writing CSV needs a \"quote\"; for bare lines, write text");
    return nh_csv_check_schema(schema, err);
}

nh_status nh_csv_check_write(const nh_type *schema, nh_options options, nh_error *err) {
    nh_csv_options parsed;
    return check_write(schema, options, &parsed, err);
}

nh_status nh_csv_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    nh_csv_options options;
    nh_buffered_writer *output;
    NH_TRY(check_write(request->schema, request->options, &options, err));
    NH_TRY(nh_buffered_writer_new(request, sizeof(csv_writer), &output, err));
    csv_writer *writer = (csv_writer *)output;
    writer->options = options;
    output->writer.write = write_rows;
    nh_arena scratch = nh_arena_empty(request->budget);
    nh_status status = options.header && request->schema->field_count > 0
                           ? write_header(writer, &scratch, request->schema, err)
                           : NH_OK;
    nh_arena_free(&scratch);
    if (status == NH_OK)
        *out = &output->writer;
    else
        output->writer.close(&output->writer);
    return status;
}
