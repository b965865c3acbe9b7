/* reader.c: reads one split of a CSV file, as rows or as a survey of their types. */
#include "data/gather.h"
#include "formats/csv/convert.h"
#include "formats/csv/header.h"
#include "formats/csv/layout.h"
#include <strings.h>

/* A survey reports this often, so that its caller can show progress and cancel it. */
enum { SURVEY_STEP_BYTES = 4 << 20 };

typedef struct {
    nh_reader reader;
    nh_arena arena;
    nh_csv_options options;
    nh_records records;
    const nh_zone *zone;
    size_t width, batch_rows;
    /* The wanted ones, or for a survey all; then those that are read only to see whether a row is malformed. */
    nh_csv_column *columns;
    size_t wanted_count, column_count;
    size_t corrupt;    /* The wanted column that takes malformed records, or NH_CSV_UNSET. */
    nh_shapes *shapes; /* Survey only. */
} csv_reader;

/* Takes records up to the first of another width. In one column, a blank line is a null. */
static size_t take_plain_records(nh_records *records, size_t width, uint32_t *restrict marks, size_t most) {
    nh_records walk = *records;
    size_t count = 0, limit = nh_min(walk.line_limit, walk.line + most);
    while (walk.line < limit) {
        nh_record record = nh_records_take(&walk);
        if (NH_UNLIKELY(record.width != width)) {
            walk.line--;
            walk.mark = record.mark;
            break;
        }
        marks[count++] = record.mark;
    }
    records->line = walk.line;
    records->mark = walk.mark;
    return count;
}

static void drop_empty_rows(const csv_reader *reader, nh_csv_rows *rows) {
    const nh_records *records = &reader->records;
    size_t kept = 0;
    for (size_t row = 0; row < rows->count; row++) {
        nh_record record = {rows->marks[row], (uint32_t)reader->width};
        nh_slice first = nh_field_after(records->block, records->index.marks + record.mark);
        rows->marks[kept] = record.mark;
        kept += (first.size > 0 && (uint8_t)first.data[0] > ' ') || nh_csv_used_width(records, record) > 0;
    }
    rows->count = kept;
}

static nh_status check_lengths(csv_reader *reader, nh_arena *scratch, nh_record record, nh_error *err) {
    size_t most = reader->options.max_characters;
    for (size_t i = 0; most != NH_CSV_UNSET && i < record.width; i++) {
        nh_slice field = nh_csv_field(&reader->records, record.mark, i), text;
        if (field.size <= most)
            continue;
        size_t characters = 0;
        NH_TRY(nh_csv_unquote(scratch, &reader->options.dialect, field, &text, err));
        for (size_t at = 0; at < text.size; at++)
            characters += (text.data[at] & 0xc0) != 0x80;
        if (characters > most)
            return nh_records_fail(&reader->records, field.data, err,
                                   "a field has more than %zu characters, which is the option \"maxCharsPerColumn\"",
                                   most);
    }
    return NH_OK;
}

/* What may help with a record of the wrong width. */
static const char *advise_on_width(const csv_reader *reader, nh_record record) {
    enum { NEAR_START_BYTES = 1024 };
    const nh_records *records = &reader->records;
    for (size_t i = 1; i < record.width && !records->dialect.trims_start; i++) {
        nh_slice field = nh_record_field(records, record.mark, i);
        if (field.size > 1 && field.data[0] == ' ' && field.data[1] == records->dialect.quote)
            return "; for quotes that open after a space, set the option \"ignoreLeadingWhiteSpace\"";
    }
    if (record.width > reader->width && reader->options.header && nh_records_position(records) < NEAR_START_BYTES)
        return "; if lines stand above the header, set the option \"skipRows\"";
    return "; to keep or drop such rows, set the option \"mode\" to PERMISSIVE or DROPMALFORMED";
}

static nh_status refuse_width(csv_reader *reader, nh_record record, nh_error *err) {
    return nh_records_fail(&reader->records, nh_record_start(&reader->records, record), err,
                           "expected %zu field%s but found %u%s", reader->width, reader->width == 1 ? "" : "s",
                           record.width, advise_on_width(reader, record));
}

/* Takes records of any width. The rows before one that is refused come first, as they would in a shorter split. */
static nh_status take_any_records(csv_reader *reader, nh_arena *scratch, nh_csv_rows *rows, nh_error *err) {
    nh_records *records = &reader->records;
    const nh_csv_options *options = &reader->options;
    while (nh_records_ready(records) > 0 && rows->count < reader->batch_rows) {
        nh_record record = nh_records_take(records);
        size_t used = nh_csv_used_width(records, record);
        bool fits = record.width == reader->width ||
                    (record.width == reader->width + options->spare_fields && used <= reader->width);
        bool is_blank = used == 0 && (!fits || options->is_spreadsheet || nh_record_is_comment(records, record));
        if (is_blank || (!fits && options->mode == NH_CSV_DROPMALFORMED))
            continue;
        bool is_refused = !fits && options->mode == NH_CSV_FAILFAST;
        if (is_refused || check_lengths(reader, scratch, record, err) != NH_OK) {
            if (rows->count == 0)
                return is_refused ? refuse_width(reader, record, err) : NH_FAILED;
            records->line--;
            records->mark = record.mark;
            break;
        }
        if (rows->malformed)
            rows->malformed[rows->count] = !fits;
        rows->widths[rows->count] = record.width;
        rows->marks[rows->count++] = record.mark;
    }
    return NH_OK;
}

/* Gives no rows only at the end. */
static nh_status next_rows(csv_reader *reader, nh_arena *scratch, nh_csv_rows *out, nh_error *err) {
    nh_records *records = &reader->records;
    const nh_csv_options *options = &reader->options;
    bool looks_at_each = options->max_characters != NH_CSV_UNSET || (options->dialect.comment && reader->width == 1);
    uint32_t *widths = NULL;
    *out = (nh_csv_rows){.records = records, .options = options, .zone = reader->zone};
    NH_TAKE(scratch, out->marks, reader->batch_rows, err);
    if (options->mode != NH_CSV_FAILFAST)
        NH_NEW(scratch, out->malformed, reader->batch_rows, err);
    while (out->count == 0) {
        NH_TRY(nh_records_fill(records, err));
        if (nh_records_ready(records) == 0)
            break;
        out->count = looks_at_each ? 0 : take_plain_records(records, reader->width, out->marks, reader->batch_rows);
        out->widths = NULL;
        if (options->is_spreadsheet)
            drop_empty_rows(reader, out);
        if (out->count > 0)
            break;
        if (!widths)
            NH_TAKE(scratch, widths, reader->batch_rows, err);
        out->widths = widths;
        NH_TRY(take_any_records(reader, scratch, out, err));
    }
    return NH_OK;
}

static nh_status keep_malformed(const csv_reader *reader, const nh_csv_rows *rows, nh_arena *scratch, nh_vector *out,
                                nh_error *err) {
    NH_TRY(nh_vector_nulls(scratch, nh_type_of(NH_STRING), rows->count, out, err));
    for (size_t row = 0; rows->malformed && row < rows->count; row++) {
        if (!rows->malformed[row])
            continue;
        size_t width = rows->widths ? rows->widths[row] : reader->width;
        const char *start = nh_record_field(rows->records, rows->marks[row], 0).data;
        nh_slice last = nh_record_field(rows->records, rows->marks[row], width - 1);
        ((nh_string *)out->values)[row] = nh_string_view(start, (size_t)(last.data - start) + last.size);
        nh_bit_set(out->validity, row);
    }
    return NH_OK;
}

static nh_status drop_malformed(const nh_csv_rows *rows, nh_arena *scratch, nh_batch *batch, nh_error *err) {
    uint32_t *kept;
    size_t count = 0;
    NH_TAKE(scratch, kept, rows->count, err);
    for (size_t row = 0; row < rows->count; row++) {
        kept[count] = (uint32_t)row;
        count += !rows->malformed[row];
    }
    nh_batch whole = *batch;
    return count == rows->count ? NH_OK : nh_batch_gather(scratch, &whole, kept, count, batch, err);
}

static nh_status convert_rows(csv_reader *reader, const nh_csv_rows *rows, nh_arena *scratch, nh_batch *out,
                              nh_error *err) {
    NH_TRY(nh_batch_new(scratch, reader->column_count, rows->count, out, err));
    for (size_t i = 0; i < reader->column_count; i++)
        if (i != reader->corrupt)
            NH_TRY(nh_csv_convert(rows, &reader->columns[i], scratch, &out->columns[i], err));
    out->column_count = reader->wanted_count;
    if (reader->corrupt != NH_CSV_UNSET)
        NH_TRY(keep_malformed(reader, rows, scratch, &out->columns[reader->corrupt], err));
    return reader->options.mode == NH_CSV_DROPMALFORMED ? drop_malformed(rows, scratch, out, err) : NH_OK;
}

static nh_status read_rows(csv_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    for (nh_arena_mark mark = nh_arena_here(scratch);; nh_arena_rewind(scratch, mark)) {
        nh_csv_rows rows;
        NH_TRY(next_rows(reader, scratch, &rows, err));
        NH_TRY(convert_rows(reader, &rows, scratch, out, err));
        if (out->row_count > 0 || rows.count == 0)
            return NH_OK;
    }
}

static void survey_rows(csv_reader *reader, const nh_csv_rows *rows) {
    for (size_t i = 0; i < reader->column_count; i++) {
        nh_shapes shapes = reader->shapes[i];
        for (size_t row = 0; row < rows->count && !(shapes & NH_SHAPE_STRING); row++)
            shapes |= nh_csv_shape(rows->options, nh_csv_row_field(rows, row, reader->columns[i].field));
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
    if (reader->records.guessed && (nh_error_is(err, NH_MALFORMED) || nh_error_is(err, NH_CSV_AMBIGUOUS)))
        base->seam.first = NH_UNKNOWN_OFFSET;
    return NH_FAILED;
}

/* A file's header, and how it fits the columns. */
typedef struct {
    nh_record record;
    nh_csv_names names;
    const size_t *positions; /* Each column's field; NULL unless the names are those of the columns. */
    bool is_known;           /* They are, or they are those of the first file. */
} header;

static nh_status try_header(csv_reader *reader, const nh_type *stored, nh_csv_titles titles, header *out,
                            nh_error *err) {
    const nh_csv_options *options = &reader->options;
    *out = (header){0};
    NH_TRY(nh_csv_first_record(&reader->records, options, titles, &out->record, err));
    NH_TRY(
        nh_csv_header_names(&reader->arena, options, &reader->records, out->record, reader->width, &out->names, err));
    NH_TRY(nh_csv_match_names(&reader->arena, out->names, stored, &out->positions, err));
    out->is_known = out->positions || strcmp(nh_csv_digest_names(out->names).text, options->first_header) == 0;
    return NH_OK;
}

static nh_status check_header(csv_reader *reader, const header *found, const nh_type *stored, nh_error *err) {
    nh_records *records = &reader->records;
    const nh_csv_options *options = &reader->options;
    const char *start = nh_record_start(records, found->record);
    const nh_field *names = found->names.fields;
    bool is_strict = options->matching == NH_CSV_NAMES_IN_ORDER;
    if (found->names.count != reader->width && (options->mode == NH_CSV_FAILFAST || is_strict ||
                                                !(found->is_known || options->matching == NH_CSV_BY_POSITION)))
        return nh_records_fail(records, start, err, "expected %zu column%s but the header names %zu", reader->width,
                               reader->width == 1 ? "" : "s", found->names.count);
    if (options->matching == NH_CSV_BY_POSITION || (found->is_known && !is_strict))
        return NH_OK;
    if (options->first_header[0] && !is_strict)
        return nh_records_fail(records, start, err, "the header differs from that of the first file");
    for (size_t i = 0; i < reader->width; i++)
        if (strcasecmp(names[i].name, stored->fields[i].name) != 0)
            return nh_records_fail(records, start, err,
                                   "the header has other columns than %s: \"%s\" stands where that has \"%s\"",
                                   is_strict ? "the schema" : "the first file", names[i].name, stored->fields[i].name);
    return NH_OK;
}

/* Each file may have a title of its own. *positions stays NULL if the fields are in the columns' order. */
static nh_status read_header(csv_reader *reader, const nh_type *stored, const size_t **positions, nh_error *err) {
    header found = {0};
    for (nh_csv_titles titles = NH_CSV_KEEP_TITLE; titles <= NH_CSV_SKIP_SURE_TITLE && !found.is_known; titles++)
        if (try_header(reader, stored, titles, &found, err) != NH_OK &&
            (titles == NH_CSV_SKIP_SURE_TITLE || !nh_error_is(err, NH_MALFORMED)))
            return NH_FAILED;
    if (reader->options.matching == NH_CSV_BY_NAME)
        *positions = found.positions;
    return found.record.width > 0 ? check_header(reader, &found, stored, err) : NH_OK;
}

static nh_csv_column make_column(const csv_reader *reader, const nh_dataset *dataset, const size_t *positions,
                                 size_t column) {
    const nh_csv_options *options = &reader->options;
    size_t stored = column - (column > options->corrupt_column);
    nh_csv_column made = {.declared = dataset->schema->fields[column],
                          .field = positions && column != options->corrupt_column ? positions[stored] : stored,
                          .reading = {.holds = NH_ANY_SHAPE, .has_commas = options->decimal_mark == ','}};
    nh_shapes shapes;
    made.is_inferred = nh_csv_column_shapes(options, column, &shapes);
    if (!made.is_inferred)
        return made;
    nh_csv_reading *reading = &made.reading;
    *reading = nh_csv_choose_reading(options, shapes);
    /* Only a survey can tell whether the rest of the input settles a doubt. */
    if (dataset->provisional && reading->doubted)
        reading->holds = 0;
    if (dataset->provisional || !options->refuses_doubts)
        reading->doubted = 0;
    if (!dataset->provisional)
        reading->holds = NH_ANY_SHAPE & ~reading->doubted;
    return made;
}

static nh_status choose_columns(csv_reader *reader, const nh_read_request *request, const size_t *positions,
                                nh_error *err) {
    const nh_csv_options *options = &reader->options;
    const nh_type *schema = request->dataset->schema;
    reader->wanted_count = request->survey ? reader->width : request->column_count;
    reader->corrupt = NH_CSV_UNSET;
    for (size_t i = 0; i < reader->wanted_count; i++) {
        size_t column = request->survey ? i : request->columns[i];
        reader->corrupt = column == options->corrupt_column ? i : reader->corrupt;
        NH_PUSH(&reader->arena, reader->columns, reader->column_count,
                make_column(reader, request->dataset, positions, column), err);
    }
    if (request->survey) {
        NH_NEW(&reader->arena, reader->shapes, reader->width, err);
        return NH_OK;
    }
    /* Whether a row is malformed must not depend on which columns a job uses. Inferred types hold every value. */
    if (options->shapes[0] || (options->mode != NH_CSV_DROPMALFORMED && reader->corrupt == NH_CSV_UNSET))
        return NH_OK;
    for (size_t column = 0, next = 0; column < schema->field_count; column++) {
        if (next < request->column_count && request->columns[next] == column)
            next++;
        else if (schema->fields[column].type->kind != NH_STRING)
            NH_PUSH(&reader->arena, reader->columns, reader->column_count,
                    make_column(reader, request->dataset, positions, column), err);
    }
    return NH_OK;
}

static nh_status enter_split(csv_reader *reader, const nh_read_request *request, nh_error *err) {
    nh_records *records = &reader->records;
    nh_csv_options *options = &reader->options;
    const nh_type *stored;
    const size_t *positions = NULL;
    NH_TRY(nh_csv_read_options(&reader->arena, request->dataset->options, options, err));
    NH_TRY(nh_csv_stored_columns(&reader->arena, request->dataset->schema, options->corrupt_column, &stored, err));
    reader->width = stored->field_count;
    reader->zone = options->zone_given ? options->times.zone : request->zone;
    records->dialect = options->dialect;
    NH_TRY(options->header ? read_header(reader, stored, &positions, err)
                           : nh_csv_rewind(records, options, &(int){0}, err));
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
        .batch_rows = request->batch_rows,
    };
    if (enter_split(reader, request, err) != NH_OK) {
        close_reader(&reader->reader);
        return NH_FAILED;
    }
    *out = &reader->reader;
    return NH_OK;
}
