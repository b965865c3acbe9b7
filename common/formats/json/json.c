/* json.c: the format's entry, and the schema that a sample or a survey gives. */
#include "formats/json/json.h"
#include "data/json_read.h"
#include "formats/json/cursor.h"

enum { SAMPLE_BYTES = 256 << 10, SMALL_INPUT_BYTES = 1 << 20, LEAST_FILE_BYTES = 4 << 10 };

typedef struct {
    nh_arena scratch;
    nh_json_reading options;
    nh_json_shape shape;
    nh_dataset *dataset;
} inspection;

static nh_status take_schema(inspection *job, nh_error *err) {
    const nh_type *schema = NULL;
    if (job->shape.member_count > 0)
        NH_TRY(nh_json_shape_type(&job->options.inference, &job->shape, &schema, err));
    job->dataset->schema = schema;
    return schema ? NH_OK : nh_type_struct(NULL, 0, &job->dataset->schema, err);
}

/* A sample without columns would only lead to a survey, so it goes on until it has one. */
static nh_status sample_records(inspection *job, nh_json_cursor *cursor, uint64_t allowed, nh_error *err) {
    NH_TRY(nh_json_cursor_enter(cursor, (nh_split){.end = NH_UNKNOWN_SIZE}, err));
    do {
        uint64_t stop = nh_json_cursor_position(cursor) + nh_max(allowed, LEAST_FILE_BYTES);
        NH_TRY(nh_json_cursor_survey(cursor, &job->options.inference, &job->shape, stop, err));
        NH_TRY(take_schema(job, err));
    } while (!cursor->finished && job->dataset->schema->field_count == 0);
    job->dataset->provisional = !cursor->finished;
    return NH_OK;
}

/* Takes what it read from *allowed. */
static nh_status sample_file(inspection *job, size_t file, uint64_t *allowed, nh_error *err) {
    nh_json_cursor cursor = {.options = &job->options,
                             .tape = {.budget = job->scratch.budget, .leniency = job->options.leniency}};
    NH_TRY(nh_dataset_open_file(job->dataset, file, &cursor.source, err));
    nh_status status = sample_records(job, &cursor, *allowed, err);
    *allowed -= nh_min(*allowed, nh_max(nh_json_cursor_position(&cursor), LEAST_FILE_BYTES));
    cursor.source->close(cursor.source);
    nh_json_cursor_free(&cursor);
    return status;
}

static nh_status infer_schema(inspection *job, nh_arena *arena, nh_error *err) {
    nh_dataset *dataset = job->dataset;
    uint64_t total = 0;
    for (size_t i = 0; i < dataset->file_count; i++)
        total += nh_min(dataset->files[i].size, SMALL_INPUT_BYTES + 1);
    uint64_t allowed = total <= SMALL_INPUT_BYTES ? SMALL_INPUT_BYTES + 1 : SAMPLE_BYTES;
    size_t file = 0;
    NH_TRY(take_schema(job, err));
    while (file < dataset->file_count && (allowed > 0 || dataset->schema->field_count == 0))
        NH_TRY(sample_file(job, file++, &allowed, err));
    dataset->provisional |= file < dataset->file_count;
    nh_bytes saved = {0};
    nh_option sample = {.name = NH_JSON_SAMPLE};
    if (dataset->provisional)
        nh_json_shape_save(&job->shape, &saved);
    NH_TRY(nh_bytes_finish(&saved, &job->scratch, &sample.value, err));
    return nh_options_add(arena, &dataset->options, (nh_options){&sample, 1}, err);
}

static nh_status check_schema(const inspection *job, nh_error *err) {
    const nh_type *schema = job->dataset->schema;
    for (size_t i = 0; job->options.mode == NH_JSON_PERMISSIVE && i < schema->field_count; i++)
        if (strcmp(schema->fields[i].name, job->options.corrupt_column) == 0 &&
            schema->fields[i].type->kind != NH_STRING)
            return nh_fail(err, "INVALID_CORRUPT_RECORD_TYPE", "the column \"%s\" for corrupt records must be a string",
                           job->options.corrupt_column);
    return nh_json_check_type(schema, err);
}

static nh_status inspect(nh_arena *arena, nh_dataset *dataset, nh_error *err) {
    inspection job = {.scratch = nh_arena_empty(arena->budget), .dataset = dataset};
    nh_status status = nh_json_read_options(&job.scratch, dataset->options, NULL, &job.options, err);
    if (status == NH_OK)
        status = dataset->schema ? check_schema(&job, err) : infer_schema(&job, arena, err);
    nh_arena_free(&job.scratch);
    return status;
}

static nh_status survey_schema(const nh_type **out, nh_error *err) {
    return nh_type_struct(&(nh_field){"shape", nh_type_of(NH_STRING)}, 1, out, err);
}

static nh_status merge_surveys(inspection *job, const nh_batch *surveys, size_t count, nh_error *err) {
    NH_TRY(nh_json_read_options(&job->scratch, job->dataset->options, NULL, &job->options, err));
    for (const nh_batch *survey = surveys; survey < surveys + count; survey++) {
        for (size_t row = 0; row < survey->row_count; row++) {
            const nh_string *saved = (const nh_string *)survey->columns->values + nh_vector_slot(survey->columns, row);
            NH_TRY(nh_json_shape_merge(&job->options.inference, &job->shape, nh_string_slice(saved), err));
        }
    }
    return take_schema(job, err);
}

static nh_status settle(nh_dataset *dataset, const nh_batch *surveys, size_t count, nh_error *err) {
    inspection job = {.scratch = nh_arena_empty(NULL), .dataset = dataset};
    nh_status status = merge_surveys(&job, surveys, count, err);
    nh_arena_free(&job.scratch);
    if (status == NH_OK)
        dataset->provisional = false;
    else
        nh_error_prefix(err, "\"%s\"%s: ", dataset->files[0].path, dataset->file_count > 1 ? " and the others" : "");
    return status;
}

const nh_format nh_format_json = {.name = "json",
                                  .extension = ".json",
                                  .guesses_start = true,
                                  .is_text = true,
                                  .inspect = inspect,
                                  .survey_schema = survey_schema,
                                  .settle = settle,
                                  .open_reader = nh_json_open_reader,
                                  .check_write = nh_json_check_write,
                                  .open_writer = nh_json_open_writer};
