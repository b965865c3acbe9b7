/* inspect.c: settles the separator, the header, the names and the types of a CSV dataset from its first bytes. */
#include "base/text.h"
#include "formats/csv/field.h"
#include "formats/csv/header.h"
#include "formats/csv/infer.h"
#include "formats/csv/layout.h"
#include "formats/options.h"
#include "formats/streams/streams.h"
#include <stdio.h>
#include <strings.h>

enum {
    DETECTION_BYTES = 16 << 10,
    /* Input up to this size is typed in full, which costs less than a rerun would. */
    SMALL_INPUT_BYTES = 1 << 20,
    SAMPLE_BYTES = 128 << 10,
    SAMPLE_FILES = 32,
};

typedef struct {
    nh_arena *arena; /* The dataset's. */
    nh_arena scratch;
    nh_dataset *dataset;
    nh_csv_options options;
    /* The first file that holds a record, and that record. */
    size_t file;
    nh_records records;
    nh_record first;
    nh_csv_layout layout;
    bool has_lines; /* Be they blank. */
} inspection;

static nh_status add_option(nh_arena *arena, nh_dataset *dataset, const char *name, const char *value, nh_error *err) {
    return nh_options_add(arena, &dataset->options, (nh_options){&(nh_option){name, value}, 1}, err);
}

/* Passes a finding on to the readers, and to the rest of the inspection. */
static nh_status settle_option(inspection *job, const char *name, const char *value, nh_error *err) {
    NH_TRY(add_option(job->arena, job->dataset, name, value, err));
    return nh_csv_read_options(&job->scratch, job->dataset->options, &job->options, err);
}

static nh_status settle_count(inspection *job, const char *name, size_t count, nh_error *err) {
    char text[24];
    snprintf(text, sizeof text, "%zu", count);
    return settle_option(job, name, text, err);
}

static void close_file(inspection *job) {
    if (job->records.source)
        job->records.source->close(job->records.source);
    nh_records_free(&job->records);
    job->records = (nh_records){0};
}

static nh_status open_file(inspection *job, size_t file, size_t wanted_width, nh_error *err) {
    int usual = nh_path_has_type(job->dataset->files[file].path, ".tsv") ? '\t' : ',';
    close_file(job);
    job->file = file;
    job->records = (nh_records){.dialect = job->options.dialect, .max_record_bytes = NH_CSV_MAX_RECORD_BYTES};
    NH_TRY(nh_dataset_open_file(job->dataset, file, &job->records.source, err));
    NH_TRY(nh_csv_find_layout(&job->records, &job->options, usual, wanted_width, &job->layout, err));
    NH_TRY(nh_csv_first_record(&job->records, &job->options, NH_CSV_SKIP_SURE_TITLE, &job->first, err));
    job->has_lines |= nh_records_position(&job->records) > 0;
    return NH_OK;
}

static nh_status add_surveys(nh_reader *reader, nh_arena *scratch, nh_shapes *shapes, size_t count, nh_error *err) {
    nh_batch survey;
    do {
        NH_TRY(reader->next(reader, scratch, &survey, err));
        nh_csv_add_survey(&survey, shapes, count);
    } while (survey.row_count > 0);
    return NH_OK;
}

/* Adds the shapes of the records that start in the first *size bytes of a file, and sets that to the source's size. */
static nh_status sample_file(const nh_dataset *dataset, size_t file, uint64_t *size, nh_shapes *shapes, nh_error *err) {
    nh_read_request request = {
        .dataset = dataset, .split = {file, 0, *size, true}, .survey = true, .batch_rows = NH_BATCH_ROWS};
    NH_TRY(nh_dataset_open_file(dataset, file, &request.source, err));
    nh_reader *reader;
    nh_status status = nh_csv_open_reader(&request, &reader, err);
    if (status == NH_OK) {
        nh_arena scratch = nh_arena_empty(NULL);
        status = add_surveys(reader, &scratch, shapes, dataset->schema->field_count, err);
        nh_arena_free(&scratch);
        reader->close(reader);
    }
    *size = request.source->size;
    request.source->close(request.source);
    return status;
}

/* For a first record of words. Spreadsheets pad a title to the table's width, and put groups' names above columns'. */
static nh_status refuse_doubtful_names(inspection *job, nh_error *err) {
    if (job->options.skip_rows != NH_CSV_UNSET || !job->layout.first.may_be_above_header)
        return NH_OK;
    nh_error_set(err, "AMBIGUOUS_HEADER",
                 "this may be a header with empty names, or stand above the header; set the option \"header\" to true, "
                 "or \"skipRows\" to the number of lines above the header");
    nh_records_place_error(&job->records, nh_record_start(&job->records, job->first), err);
    return NH_FAILED;
}

/* A first record of nothing but words is a header. If it also has numbers, dates or codes, it is one only if more of
 * its fields stand above a column of another type, and data only if none does. */
static nh_status detect_header(inspection *job, nh_csv_names names, bool *out, nh_error *err) {
    nh_shapes *first, *below;
    NH_NEW(&job->scratch, first, names.count, err);
    NH_NEW(&job->scratch, below, names.count, err);
    /* One year may be chance, and two leave a doubt. */
    size_t years = job->layout.first.years, values = job->layout.first.codes, titles = years >= 2 ? years : 0;
    for (size_t i = 0; i < names.count; i++) {
        first[i] = nh_csv_shape(&job->options, nh_csv_field(&job->records, job->first.mark, i));
        values += (first[i] & ~NH_SHAPE_STRING) != 0;
    }
    *out = values == 0 || job->layout.is_titled;
    if (*out)
        return refuse_doubtful_names(job, err);
    nh_dataset trial = *job->dataset;
    uint64_t size = nh_records_position(&job->records) + DETECTION_BYTES;
    NH_TRY(add_option(&job->scratch, &trial, NH_CSV_HAS_HEADER, "true", err));
    NH_TRY(nh_type_struct(names.fields, names.count, &trial.schema, err));
    NH_TRY(sample_file(&trial, job->file, &size, below, err));
    for (size_t i = 0; i < names.count; i++)
        titles += nh_shapes_are_typed(below[i]) && !nh_shapes_are_typed(first[i] | below[i]);
    values -= years >= 3 ? nh_min(years, values) : 0;
    *out = titles > values;
    if (titles > 0 && titles <= values)
        return nh_fail(err, "AMBIGUOUS_HEADER",
                       "the first row of \"%s\" may be a header with numbers for names, or data with a word among its "
                       "values; set the option \"header\" to true or false",
                       job->records.source->name);
    return NH_OK;
}

static nh_status find_names(inspection *job, nh_csv_names *out, nh_error *err) {
    size_t width = job->layout.spare_fields > 0 ? job->layout.width : job->first.width;
    bool has_header = job->options.header;
    if (has_header || job->options.detect_header)
        NH_TRY(nh_csv_header_names(&job->scratch, &job->options, &job->records, job->first, width, out, err));
    else if (width == 0 && job->has_lines)
        width = 1; /* One column of nulls is written as empty lines. */
    if (job->options.detect_header) {
        NH_TRY(detect_header(job, *out, &has_header, err));
        NH_TRY(settle_option(job, NH_CSV_HAS_HEADER, has_header ? "true" : "false", err));
    }
    return has_header ? NH_OK : nh_csv_default_names(&job->scratch, width, out, err);
}

static nh_status infer_types(inspection *job, nh_error *err) {
    nh_dataset *dataset = job->dataset;
    nh_shapes *shapes;
    NH_NEW(&job->scratch, shapes, dataset->schema->field_count, err);
    uint64_t total = 0;
    for (size_t i = job->file; i < dataset->file_count; i++)
        total += nh_dataset_file_bytes(dataset, i);
    uint64_t allowed =
        total <= SMALL_INPUT_BYTES ? SMALL_INPUT_BYTES : nh_records_position(&job->records) + SAMPLE_BYTES;
    size_t unread = job->file; /* The first file that is not sampled whole. */
    while (unread < nh_min(dataset->file_count, job->file + SAMPLE_FILES) && allowed > 0) {
        uint64_t size = allowed;
        NH_TRY(sample_file(dataset, unread, &size, shapes, err));
        unread += size <= allowed;
        allowed -= nh_min(size, allowed);
    }
    /* No value changes a column that holds a word. */
    for (size_t i = 0; i < dataset->schema->field_count; i++)
        dataset->provisional |= unread < dataset->file_count && !(shapes[i] & NH_SHAPE_STRING);
    size_t digits = dataset->schema->field_count * NH_SHAPES_DIGITS;
    char *room;
    NH_NEW(&job->scratch, room, digits + 1, err);
    NH_TRY(settle_option(job, NH_CSV_SHAPES, memset(room, '0', digits), err));
    return nh_csv_retype(&job->scratch, dataset, shapes, err);
}

static nh_status find_corrupt_column(inspection *job, size_t *out, nh_error *err) {
    const nh_type *schema = job->dataset->schema;
    *out = NH_CSV_UNSET;
    for (size_t i = 0; job->options.corrupt_name && i < schema->field_count; i++)
        if (nh_names_equal(schema->fields[i].name, job->options.corrupt_name))
            *out = i;
    if (*out != NH_CSV_UNSET && (schema->fields[*out].type->kind != NH_STRING || schema->field_count == 1))
        return nh_fail(err, "INVALID_CORRUPT_RECORD_TYPE",
                       "the column \"%s\" is for malformed records, so it must be a string beside other columns",
                       job->options.corrupt_name);
    return NH_OK;
}

/* Semicolons alone do not show it: a database or a job writes them too, and a row of nulls as only separators. */
static bool is_from_spreadsheet(const inspection *job) {
    if (job->layout.is_titled)
        return true;
    if (job->first.width == 0 || job->layout.separator != ';' || job->options.separator_given)
        return false;
    const nh_records *records = &job->records;
    nh_slice last = nh_record_field(records, job->first.mark, job->first.width - 1);
    bool has_preamble = records->offset > 0 || nh_record_start(records, job->first) > records->block;
    return has_preamble || last.data[last.size] == '\r';
}

/* Finds the first record, and how to read it. The width is zero, or that of a given schema. */
static nh_status find_first_record(inspection *job, size_t wanted_width, nh_error *err) {
    for (size_t i = 0; i < job->dataset->file_count && job->first.width == 0; i++)
        NH_TRY(open_file(job, i, wanted_width, err));
    if (job->layout.spare_fields > 0)
        NH_TRY(settle_count(job, NH_CSV_SPARE_FIELDS, job->layout.spare_fields, err));
    if (is_from_spreadsheet(job))
        NH_TRY(settle_option(job, NH_CSV_SPREADSHEET, "true", err));
    if (job->first.width == 0 || job->options.separator_given)
        return NH_OK;
    return settle_option(job, NH_CSV_SEPARATOR, (char[]){(char)job->layout.separator, 0}, err);
}

/* A given schema with other names than the header takes the fields by position, so all files must have one header. */
static nh_status adopt_schema(inspection *job, nh_error *err) {
    const nh_type *stored;
    const size_t *positions;
    size_t corrupt;
    nh_csv_names names;
    NH_TRY(nh_csv_check_schema(job->dataset->schema, err));
    NH_TRY(find_corrupt_column(job, &corrupt, err));
    NH_TRY(nh_csv_stored_columns(&job->scratch, job->dataset->schema, corrupt, &stored, err));
    NH_TRY(find_first_record(job, stored->field_count, err));
    NH_TRY(find_names(job, &names, err));
    if (corrupt != NH_CSV_UNSET)
        NH_TRY(settle_count(job, NH_CSV_CORRUPT_COLUMN, corrupt, err));
    NH_TRY(nh_csv_match_names(&job->scratch, names, stored, &positions, err));
    if (!job->options.header || positions)
        return NH_OK;
    return settle_option(job, NH_CSV_FIRST_HEADER, nh_csv_digest_names(names).text, err);
}

static nh_status inspect(inspection *job, nh_error *err) {
    nh_dataset *dataset = job->dataset;
    nh_csv_names names;
    for (size_t i = 0; i < dataset->options.count; i++)
        if (strncasecmp(dataset->options.items[i].name, NH_CSV_INSPECTED, strlen(NH_CSV_INSPECTED)) == 0)
            return nh_options_match((nh_options){&dataset->options.items[i], 1}, NULL, 0, "reading CSV", err);
    NH_TRY(nh_csv_read_options(&job->scratch, dataset->options, &job->options, err));
    if (dataset->schema)
        return adopt_schema(job, err);
    NH_TRY(find_first_record(job, 0, err));
    NH_TRY(find_names(job, &names, err));
    NH_TRY(nh_type_struct(names.fields, names.count, &dataset->schema, err));
    return job->options.infer_schema && names.count > 0 ? infer_types(job, err) : NH_OK;
}

nh_status nh_csv_inspect(nh_arena *arena, nh_dataset *dataset, nh_error *err) {
    inspection job = {.arena = arena, .scratch = nh_arena_empty(arena->budget), .dataset = dataset};
    nh_status status = inspect(&job, err);
    close_file(&job);
    nh_arena_free(&job.scratch);
    return status;
}
