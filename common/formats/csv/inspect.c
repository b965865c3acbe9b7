/* inspect.c: settles the separator, the header, the names and the types of a CSV dataset from its first bytes. */
#include "formats/csv/header.h"
#include "formats/csv/infer.h"
#include "formats/options.h"
#include "formats/streams/streams.h"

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
} inspection;

static nh_status settle_option(nh_arena *arena, nh_dataset *dataset, const char *name, const char *value,
                               nh_error *err) {
    return nh_options_add(arena, &dataset->options, (nh_options){&(nh_option){name, value}, 1}, err);
}

static nh_status fail_at_title(nh_records *records, const char *start, const char *remedy, nh_error *err) {
    return nh_records_fail(records, start, err,
                           "this looks like a title or a note, not a header; remove the lines above the header, or "
                           "set the option \"%s\" (csv.`path` reads every line as a row)",
                           remedy);
}

/* Whether the ready records are lines of one field, then a header, and then rows with a column that is not text. */
static bool holds_table(nh_records records, const nh_csv_options *options) {
    enum { COLUMNS_SEEN = 64 };
    nh_shapes below[COLUMNS_SEEN] = {0};
    size_t width = 0;
    while (nh_records_ready(&records) > 0) {
        nh_record record = nh_records_take(&records);
        if (width == 0 ? record.width == 1 : nh_record_is_blank(&records, record))
            continue;
        if (width > 0 && record.width != width)
            return false;
        for (size_t i = 0; i < nh_min(record.width, COLUMNS_SEEN); i++) {
            nh_shapes shape = nh_csv_shape(options, nh_record_field(&records, record.mark, i));
            if (width > 0)
                below[i] |= shape;
            else if (shape & ~NH_SHAPE_STRING)
                return false;
        }
        width = record.width;
    }
    for (size_t i = 0; i < COLUMNS_SEEN; i++)
        if (nh_shapes_type(below[i])->kind != NH_STRING)
            return true;
    return false;
}

/* How the first lines read with one separator. */
typedef struct {
    size_t width;    /* Of the first. */
    size_t agreeing; /* Lines of that width. */
    size_t lines;
    bool is_titled; /* The first has one field, and a table follows. */
} tally;

static nh_status tally_lines(nh_records *records, const nh_csv_options *options, tally *out, nh_error *err) {
    nh_record first;
    NH_TRY(nh_csv_first_record(records, &first, err));
    *out = (tally){.width = first.width, .agreeing = 1, .lines = 1};
    uint64_t start = nh_records_position(records);
    nh_records_seek(records, start, start + DETECTION_BYTES);
    NH_TRY(nh_records_fill(records, err));
    out->is_titled = first.width == 1 && holds_table(*records, options);
    while (nh_records_ready(records) > 0) {
        nh_record record = nh_records_take(records);
        out->agreeing += record.width == first.width;
        out->lines += record.width == first.width || !nh_record_is_blank(records, record);
    }
    return NH_OK;
}

/* A comma wins if it makes a table of several columns. Else the separator that most lines agree on does, so that a
 * file with a malformed row is reported as such rather than read as one column. */
static nh_status detect_separator(nh_records *records, const nh_csv_options *options, nh_error *err) {
    tally best = {.width = 1, .agreeing = 0, .lines = 1};
    int chosen = ',';
    bool is_titled = false;
    for (const char *candidate = ",;\t|"; *candidate; candidate++) {
        if (*candidate == records->dialect.quote || *candidate == records->dialect.escape)
            continue;
        records->dialect.separator = (uint8_t)*candidate;
        tally next = {0};
        if (tally_lines(records, options, &next, err) != NH_OK && !nh_error_is(err, NH_MALFORMED))
            return NH_FAILED;
        is_titled |= next.is_titled;
        size_t share = next.agreeing * best.lines, best_share = best.agreeing * next.lines;
        if (next.width < 2 || share < best_share || (share == best_share && next.width <= best.width))
            continue;
        best = next;
        chosen = (uint8_t)*candidate;
        if (chosen == ',' && best.agreeing == best.lines)
            break;
    }
    records->dialect.separator = chosen;
    if (best.width > 1 || !is_titled)
        return NH_OK;
    nh_record title;
    NH_TRY(nh_csv_first_record(records, &title, err));
    return fail_at_title(records, nh_record_start(records, title), "sep", err);
}

static void close_file(inspection *job) {
    if (job->records.source)
        job->records.source->close(job->records.source);
    nh_records_free(&job->records);
    job->records = (nh_records){0};
}

static nh_status open_file(inspection *job, size_t file, nh_error *err) {
    const char *path = job->dataset->files[file].path;
    close_file(job);
    job->file = file;
    job->records = (nh_records){.dialect = job->options.dialect, .max_record_bytes = NH_CSV_MAX_RECORD_BYTES};
    NH_TRY(nh_dataset_open_file(job->dataset, file, &job->records.source, err));
    if (!job->options.separator_given && nh_path_has_type(path, ".tsv"))
        job->records.dialect.separator = '\t';
    else if (job->options.detect_separator)
        NH_TRY(detect_separator(&job->records, &job->options, err));
    return nh_csv_first_record(&job->records, &job->first, err);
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

/* Spreadsheets pad a title to the table's width, and may name the separator on a line of its own. */
static nh_status refuse_title(inspection *job, nh_error *err) {
    const char *start = nh_record_start(&job->records, job->first);
    bool is_title = job->first.width > 1 && nh_record_field(&job->records, job->first.mark, 0).size > 0;
    for (size_t i = 1; i < job->first.width; i++)
        is_title &= nh_record_field(&job->records, job->first.mark, i).size == 0;
    if (!is_title && !(strncmp(start, "sep=", 4) == 0 && strcspn(start, "\r\n") == strlen("sep=;")))
        return NH_OK;
    return fail_at_title(&job->records, start, "header", err);
}

/* A first record of nothing but words is a header. If it also has numbers or dates, it is one only if more of its
 * fields are words above a column of another type, and data only if none is. */
static nh_status detect_header(inspection *job, nh_csv_names names, nh_error *err) {
    nh_shapes *first, *below;
    NH_NEW(&job->scratch, first, names.count, err);
    NH_NEW(&job->scratch, below, names.count, err);
    size_t values = 0, titles = 0;
    for (size_t i = 0; i < names.count; i++) {
        first[i] = nh_csv_shape(&job->options, nh_record_field(&job->records, job->first.mark, i));
        values += (first[i] & ~NH_SHAPE_STRING) != 0;
    }
    job->options.header = values == 0;
    if (values == 0)
        return names.count > 0 ? refuse_title(job, err) : NH_OK;
    nh_dataset trial = *job->dataset;
    NH_TRY(settle_option(&job->scratch, &trial, "header", "true", err));
    NH_TRY(nh_type_struct(names.fields, names.count, &trial.schema, err));
    NH_TRY(
        sample_file(&trial, job->file, &(uint64_t){nh_records_position(&job->records) + DETECTION_BYTES}, below, err));
    for (size_t i = 0; i < names.count; i++)
        titles += first[i] == NH_SHAPE_STRING && nh_shapes_type(below[i])->kind != NH_STRING;
    job->options.header = titles > values;
    if (titles > 0 && titles <= values)
        return nh_fail(err, "AMBIGUOUS_HEADER",
                       "the first row of \"%s\" may be a header with numbers for names, or data with a word among its "
                       "values; set the option \"header\" (csv.`path` reads every line as a row)",
                       job->records.source->name);
    return NH_OK;
}

static nh_status note_untyped(inspection *job, const nh_shapes *shapes, nh_error *err) {
    size_t count = job->dataset->schema->field_count;
    char *untyped;
    NH_NEW(&job->scratch, untyped, count + 1, err);
    for (size_t i = 0; i < count; i++)
        untyped[i] = shapes[i] ? '0' : '1';
    return strchr(untyped, '1') ? settle_option(job->arena, job->dataset, NH_CSV_UNTYPED, untyped, err) : NH_OK;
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
    NH_TRY(nh_csv_retype(&dataset->schema, shapes, err));
    return dataset->provisional ? note_untyped(job, shapes, err) : NH_OK;
}

/* A given schema with other names than the header takes the fields by position, so all files must have one header. */
static nh_status adopt_schema(inspection *job, nh_csv_names names, nh_error *err) {
    const size_t *positions;
    NH_TRY(nh_csv_match_names(&job->scratch, names, job->dataset->schema, &positions, err));
    if (!job->options.header || positions)
        return NH_OK;
    return settle_option(job->arena, job->dataset, NH_CSV_FIRST_HEADER, nh_csv_digest_names(names).text, err);
}

static nh_status inspect(inspection *job, nh_error *err) {
    nh_dataset *dataset = job->dataset;
    NH_TRY(nh_csv_read_options(dataset->options, &job->options, err));
    if (dataset->schema)
        NH_TRY(nh_csv_check_schema(dataset->schema, err));
    job->records.dialect = job->options.dialect;
    for (size_t i = 0; i < dataset->file_count && job->first.width == 0; i++)
        NH_TRY(open_file(job, i, err));
    NH_TRY(settle_option(job->arena, dataset, "sep", (char[]){(char)job->records.dialect.separator, 0}, err));

    nh_csv_names names;
    if (job->options.header || job->options.detect_header)
        NH_TRY(nh_csv_header_names(&job->scratch, &job->records, job->first, &names, err));
    if (job->options.detect_header) {
        NH_TRY(detect_header(job, names, err));
        NH_TRY(settle_option(job->arena, dataset, "header", job->options.header ? "true" : "false", err));
    }
    if (!job->options.header)
        NH_TRY(nh_csv_default_names(&job->scratch, job->first.width, &names, err));

    if (dataset->schema)
        return adopt_schema(job, names, err);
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
