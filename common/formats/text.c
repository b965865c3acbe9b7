/* text.c: see text.h. */
#include "formats/text.h"
#include "data/print.h"
#include "formats/buffered.h"
#include "formats/options.h"
#include "formats/records.h"

/* Leaves a line that runs a little over, and so is read whole before it is measured, short enough for a string. */
enum { MAX_LINE_BYTES = NH_MAX_STRING_BYTES - (1 << 20) };

static nh_status parse_options(nh_options options, bool reading, nh_dialect *out, nh_error *err) {
    const char *line_end = NULL, *whole = "false";
    const nh_option_slot slots[] = {{"lineSep", &line_end}, {"wholetext", &whole}};
    NH_TRY(nh_options_match(options, slots, reading ? 2 : 1, reading ? "reading text" : "writing text", err));
    if (line_end && !line_end[0])
        return nh_fail(err, "INVALID_OPTION", "the option \"lineSep\" cannot be empty");
    *out = NH_PLAIN_LINES;
    out->line_end = nh_slice_of(line_end ? line_end : reading ? "" : "\n");
    return nh_option_boolean("wholetext", whole, &out->is_one_line, err);
}

static nh_status inspect(nh_arena *arena NH_UNUSED, nh_dataset *dataset, nh_error *err) {
    NH_TRY(parse_options(dataset->options, true, &(nh_dialect){0}, err));
    const nh_type *schema = dataset->schema;
    if (!schema)
        return nh_type_struct(&(nh_field){"value", nh_type_of(NH_STRING)}, 1, &dataset->schema, err);
    if (schema->field_count != 1 || schema->fields[0].type->kind != NH_STRING)
        return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "text is read as one string column, not as %s",
                       nh_type_label(schema).text);
    return NH_OK;
}

typedef struct {
    nh_reader reader;
    nh_records records;
    size_t column_count, batch_rows;
} text_reader;

static void take_lines(nh_records *records, nh_string *restrict lines, size_t count) {
    nh_records walk = *records;
    for (size_t i = 0; i < count; i++) {
        nh_slice line = nh_record_field(&walk, nh_records_take(&walk).mark, 0);
        lines[i] = nh_string_view(line.data, line.size);
    }
    *records = walk;
}

static nh_status read_lines(nh_reader *base, nh_arena *scratch, nh_batch *out, nh_error *err) {
    text_reader *reader = (text_reader *)base;
    NH_TRY(nh_records_fill(&reader->records, err));
    size_t count = nh_min(nh_records_ready(&reader->records), reader->batch_rows);
    nh_vector lines;
    NH_TRY(nh_vector_new(scratch, nh_type_of(NH_STRING), count, &lines, err));
    take_lines(&reader->records, lines.values, count);
    NH_TRY(nh_batch_new(scratch, reader->column_count, count, out, err));
    if (reader->column_count > 0)
        out->columns[0] = lines;
    nh_records_report(&reader->records, base);
    return NH_OK;
}

static void close_reader(nh_reader *base) {
    nh_records_free(&((text_reader *)base)->records);
    nh_free(base);
}

static nh_status enter_split(text_reader *reader, nh_split split, nh_error *err) {
    NH_TRY(nh_records_rewind(&reader->records, 0, err));
    NH_TRY(nh_records_enter(&reader->records, split, nh_records_position(&reader->records), 1, err));
    nh_records_report(&reader->records, &reader->reader);
    return NH_OK;
}

static nh_status open_reader(const nh_read_request *request, nh_reader **out, nh_error *err) {
    nh_dialect dialect;
    NH_TRY(parse_options(request->dataset->options, true, &dialect, err));
    text_reader *reader = nh_allocate(request->budget, sizeof *reader);
    NH_TRY(nh_check_allocated(reader, err));
    *reader = (text_reader){.reader = {read_lines, close_reader, {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET}, 0},
                            .records = {.source = request->source,
                                        .dialect = dialect,
                                        .max_record_bytes = MAX_LINE_BYTES,
                                        .index = {.budget = request->budget}},
                            .column_count = request->column_count,
                            .batch_rows = request->batch_rows};
    if (enter_split(reader, request->split, err) != NH_OK) {
        close_reader(&reader->reader);
        return NH_FAILED;
    }
    *out = &reader->reader;
    return NH_OK;
}

static bool prints_as_text(const nh_type *type) {
    for (size_t i = 0; i < type->field_count; i++)
        if (!prints_as_text(type->fields[i].type))
            return false;
    return type->kind != NH_BINARY && type->kind != NH_OBJECT;
}

static nh_status check_write(const nh_type *schema, nh_options options, nh_error *err) {
    NH_TRY(parse_options(options, false, &(nh_dialect){0}, err));
    if (schema->field_count != 1)
        return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                       "text is written from one column, not %zu; join them with concat_ws, or write CSV",
                       schema->field_count);
    if (!prints_as_text(schema))
        return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "text cannot hold the column \"%s\" of type %s",
                       schema->fields[0].name, nh_type_label(schema->fields[0].type).text);
    return NH_OK;
}

typedef struct {
    nh_buffered_writer output;
    nh_slice line_end;
} text_writer;

static nh_status write_lines(nh_writer *base, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    enum { SHORT_LINE = 32 };
    nh_buffered_writer *writer = (nh_buffered_writer *)base;
    const nh_slice line_end = ((text_writer *)base)->line_end;
    nh_vector printed;
    NH_TRY(nh_print_vector(scratch, &batch->columns[0], writer->zone, &printed, err));
    const nh_string *lines = printed.values;
    char *cursor = nh_buffered_cursor(writer);
    for (size_t i = 0; i < batch->row_count; i++) {
        size_t length = nh_valid(printed.validity, i) ? lines[i].length : 0;
        NH_TRY(nh_buffered_reserve(writer, &cursor, length + SHORT_LINE + line_end.size, err));
        /* Padding follows every string, and a copy of fixed size needs no call. */
        if (length <= SHORT_LINE)
            memcpy(cursor, nh_string_data(&lines[i]), SHORT_LINE);
        else
            memcpy(cursor, lines[i].pointer, length);
        if (NH_LIKELY(line_end.size == 1))
            cursor[length] = line_end.data[0];
        else
            memcpy(cursor + length, line_end.data, line_end.size);
        cursor += length + line_end.size;
    }
    nh_buffered_advance(writer, cursor);
    return NH_OK;
}

static nh_status open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    NH_TRY(check_write(request->schema, request->options, err));
    nh_buffered_writer *writer;
    nh_dialect dialect;
    NH_TRY(parse_options(request->options, false, &dialect, err));
    NH_TRY(nh_buffered_writer_new(request, sizeof(text_writer), &writer, err));
    ((text_writer *)writer)->line_end = dialect.line_end;
    writer->writer.write = write_lines;
    *out = &writer->writer;
    return NH_OK;
}

const nh_format nh_format_text = {.name = "text",
                                  .extension = "",
                                  .is_text = true,
                                  .inspect = inspect,
                                  .open_reader = open_reader,
                                  .check_write = check_write,
                                  .open_writer = open_writer};
