/* reader.c: reads one split of a CSV file, as rows or as a survey of their types. */
#include "formats/csv/convert.h"
#include "formats/csv/header.h"

/* A survey reports this often, so that its caller can show progress and cancel it. */
enum { SURVEY_STEP_BYTES = 4 << 20 };

typedef struct {
    nh_reader reader;
    nh_arena arena;
    nh_csv_options options;
    nh_records records;
    const nh_zone *zone;
    size_t width, batch_rows;
    nh_csv_column *columns; /* For a survey, all of them. */
    size_t column_count;
    nh_shapes *shapes; /* Survey only. */
} csv_reader;

/* Takes records up to the first that has the wrong width and is not blank. In one column, a blank line is a null. */
static size_t take_records(nh_records *records, size_t width, uint32_t *restrict marks, size_t most) {
    nh_records walk = *records;
    size_t count = 0, limit = nh_min(walk.line_limit, walk.line + most);
    while (walk.line < limit) {
        nh_record record = nh_records_take(&walk);
        marks[count] = record.mark;
        if (NH_LIKELY(record.width == width)) {
            count++;
        } else if (!nh_record_is_blank(records, record)) {
            walk.line--;
            walk.mark = record.mark;
            break;
        }
    }
    records->line = walk.line;
    records->mark = walk.mark;
    return count;
}

static nh_status refuse_next_record(csv_reader *reader, nh_error *err) {
    nh_record record = nh_records_take(&reader->records);
    return nh_records_fail(&reader->records, nh_record_start(&reader->records, record), err,
                           "expected %zu field%s but found %u", reader->width, reader->width == 1 ? "" : "s",
                           record.width);
}

/* Gives no rows only at the end. The rows before a malformed one come first, as they would in a shorter split. */
static nh_status next_rows(csv_reader *reader, nh_arena *scratch, nh_csv_rows *out, nh_error *err) {
    nh_records *records = &reader->records;
    uint32_t *marks;
    NH_TAKE(scratch, marks, reader->batch_rows, err);
    *out = (nh_csv_rows){records, &reader->options, reader->zone, marks, 0};
    while (out->count == 0) {
        NH_TRY(nh_records_fill(records, err));
        if (nh_records_ready(records) == 0)
            break;
        size_t line = records->line;
        out->count = take_records(records, reader->width, marks, reader->batch_rows);
        if (records->line == line)
            return refuse_next_record(reader, err);
    }
    return NH_OK;
}

static nh_status read_rows(csv_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    nh_csv_rows rows;
    NH_TRY(next_rows(reader, scratch, &rows, err));
    NH_TRY(nh_batch_new(scratch, reader->column_count, rows.count, out, err));
    for (size_t i = 0; i < reader->column_count; i++)
        NH_TRY(nh_csv_convert(&rows, &reader->columns[i], scratch, &out->columns[i], err));
    return NH_OK;
}

static void survey_rows(csv_reader *reader, const nh_csv_rows *rows) {
    for (size_t i = 0; i < reader->column_count; i++) {
        nh_shapes shapes = reader->shapes[i];
        for (size_t row = 0; row < rows->count && !(shapes & NH_SHAPE_STRING); row++)
            shapes |=
                nh_csv_shape(rows->options, nh_record_field(rows->records, rows->marks[row], reader->columns[i].field));
        reader->shapes[i] = shapes;
    }
}

static nh_status read_survey(csv_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    uint64_t stop = nh_records_position(&reader->records) + SURVEY_STEP_BYTES;
    nh_arena_mark mark = nh_arena_here(scratch);
    nh_csv_rows rows;
    size_t surveyed = 0;
    do {
        NH_TRY(next_rows(reader, scratch, &rows, err));
        survey_rows(reader, &rows);
        surveyed += rows.count;
        nh_arena_rewind(scratch, mark);
    } while (rows.count > 0 && nh_records_position(&reader->records) < stop);
    return nh_csv_survey_batch(scratch, reader->shapes, surveyed > 0 ? reader->column_count : 0, out, err);
}

static nh_status read_batch(nh_reader *base, nh_arena *scratch, nh_batch *out, nh_error *err) {
    csv_reader *reader = (csv_reader *)base;
    if ((reader->shapes ? read_survey : read_rows)(reader, scratch, out, err) == NH_OK) {
        nh_records_report(&reader->records, base);
        return NH_OK;
    }
    /* The guess is withdrawn, so that the split is read again from a verified start, which names the line. */
    if (reader->records.guessed && nh_error_is(err, NH_MALFORMED))
        base->seam.first = NH_UNKNOWN_OFFSET;
    return NH_FAILED;
}

static nh_status refuse_header(csv_reader *reader, const char *start, nh_csv_names names, const nh_type *schema,
                               nh_error *err) {
    nh_records *records = &reader->records;
    if (names.count != schema->field_count)
        return nh_records_fail(records, start, err, "expected %zu columns but the header names %zu",
                               schema->field_count, names.count);
    if (reader->options.first_header[0])
        return nh_records_fail(records, start, err, "the header differs from that of the first file");
    size_t i = 0;
    while (i + 1 < names.count && strcmp(names.fields[i].name, schema->fields[i].name) == 0)
        i++;
    return nh_records_fail(records, start, err,
                           "the header has other columns than the first file: \"%s\" stands where that has \"%s\"",
                           names.fields[i].name, schema->fields[i].name);
}

/* Finds each column's field; *positions stays NULL if they are in the schema's order. */
static nh_status read_header(csv_reader *reader, const nh_type *schema, const size_t **positions, nh_error *err) {
    nh_record header;
    nh_csv_names names;
    NH_TRY(nh_csv_first_record(&reader->records, &header, err));
    if (header.width == 0)
        return NH_OK;
    NH_TRY(nh_csv_header_names(&reader->arena, &reader->records, header, &names, err));
    NH_TRY(nh_csv_match_names(&reader->arena, names, schema, positions, err));
    if (*positions || (names.count == schema->field_count &&
                       strcmp(nh_csv_digest_names(names).text, reader->options.first_header) == 0))
        return NH_OK;
    return refuse_header(reader, nh_record_start(&reader->records, header), names, schema, err);
}

static nh_status choose_columns(csv_reader *reader, const nh_read_request *request, const size_t *positions,
                                nh_error *err) {
    const nh_dataset *dataset = request->dataset;
    size_t untyped_count = strlen(reader->options.untyped);
    reader->column_count = request->survey ? reader->width : request->column_count;
    NH_TAKE(&reader->arena, reader->columns, reader->column_count, err);
    for (size_t i = 0; i < reader->column_count; i++) {
        size_t column = request->survey ? i : request->columns[i];
        nh_field declared = dataset->schema->fields[column];
        bool untyped = column < untyped_count && reader->options.untyped[column] == '1';
        nh_shapes holds = untyped ? NH_SHAPE_STRING : nh_shapes_held_by(declared.type);
        reader->columns[i] = (nh_csv_column){declared, positions ? positions[column] : column,
                                             dataset->provisional ? holds : NH_ANY_SHAPE};
    }
    if (request->survey)
        NH_NEW(&reader->arena, reader->shapes, reader->width, err);
    return NH_OK;
}

static nh_status enter_split(csv_reader *reader, const nh_read_request *request, nh_error *err) {
    nh_records *records = &reader->records;
    const size_t *positions = NULL;
    NH_TRY(nh_csv_read_options(request->dataset->options, &reader->options, err));
    records->dialect = reader->options.dialect;
    if (reader->options.header)
        NH_TRY(read_header(reader, request->dataset->schema, &positions, err));
    else
        NH_TRY(nh_records_rewind(records, 0, err));
    NH_TRY(choose_columns(reader, request, positions, err));
    NH_TRY(nh_records_enter(records, request->split, nh_records_position(records), reader->width, err));
    nh_records_report(records, &reader->reader);
    return NH_OK;
}

static void close_reader(nh_reader *base) {
    csv_reader *reader = (csv_reader *)base;
    nh_records_free(&reader->records);
    nh_arena_free(&reader->arena);
    nh_free(reader);
}

nh_status nh_csv_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err) {
    csv_reader *reader = nh_allocate(request->budget, sizeof *reader);
    NH_TRY(nh_check_allocated(reader, err));
    *reader = (csv_reader){
        .reader = {read_batch, close_reader, {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET}, 0},
        .arena = nh_arena_empty(request->budget),
        .records = {.source = request->source,
                    .max_record_bytes = NH_CSV_MAX_RECORD_BYTES,
                    .index = {.budget = request->budget}},
        .zone = request->zone,
        .width = request->dataset->schema->field_count,
        .batch_rows = request->batch_rows,
    };
    if (enter_split(reader, request, err) != NH_OK) {
        close_reader(&reader->reader);
        return NH_FAILED;
    }
    *out = &reader->reader;
    return NH_OK;
}
