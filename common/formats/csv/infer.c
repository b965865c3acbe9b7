/* infer.c: from the shapes of columns to their types; see infer.h. */
#include "formats/csv/infer.h"
#include <stdio.h>
#include <stdlib.h>

enum {
    BIGINTS = NH_SHAPE_INT | NH_SHAPE_BIGINT | NH_SHAPE_LONG_BIGINT,
    /* What reads the same with either decimal mark. */
    UNMARKED = NH_SHAPE_INT | NH_SHAPE_BIGINT | NH_SHAPE_NOT_FINITE,
    WITH_POINTS = UNMARKED | NH_SHAPE_DOUBLE | NH_SHAPE_POINT_GROUP,
    ONE_GROUP = NH_SHAPE_COMMA_GROUP | NH_SHAPE_POINT_GROUP,
    WITH_COMMAS = UNMARKED | NH_SHAPE_COMMA | ONE_GROUP | NH_SHAPE_GROUPS,
    TIMES = NH_SHAPE_DATE | NH_SHAPE_TIMESTAMP,
    DAY_FIRST = NH_SHAPE_DAY_FIRST | NH_SHAPE_EITHER_ORDER,
    MONTH_FIRST = NH_SHAPE_MONTH_FIRST | NH_SHAPE_EITHER_ORDER,
};

/* A column takes the first that holds all its shapes and finds among them what it needs. */
static const struct {
    nh_shapes needs;
    nh_csv_reading reading;
} readings[] = {
    {0, {.kind = NH_INT32, .holds = NH_SHAPE_INT}},
    {0, {.kind = NH_INT64, .holds = BIGINTS}},
    {0, {.kind = NH_DECIMAL, .holds = BIGINTS | NH_SHAPE_DECIMAL}},
    {0, {.kind = NH_DOUBLE, .holds = WITH_POINTS}},
    {NH_SHAPE_COMMA, {.kind = NH_DOUBLE, .holds = WITH_COMMAS, .has_commas = true}},
    {NH_SHAPE_COMMA_GROUP | NH_SHAPE_CONTESTED,
     {.kind = NH_DOUBLE, .holds = WITH_COMMAS | NH_SHAPE_CONTESTED, .doubted = ONE_GROUP, .has_commas = true}},
    {0, {.kind = NH_BOOLEAN, .holds = NH_SHAPE_BOOLEAN}},
    {0, {.kind = NH_DATE, .holds = NH_SHAPE_DATE}},
    {0, {.kind = NH_TIMESTAMP, .holds = TIMES}},
    {NH_SHAPE_DAY_FIRST, {.kind = NH_DATE, .holds = NH_SHAPE_DATE | DAY_FIRST, .is_day_first = true}},
    {NH_SHAPE_DAY_FIRST, {.kind = NH_TIMESTAMP, .holds = TIMES | DAY_FIRST, .is_day_first = true}},
    {NH_SHAPE_MONTH_FIRST, {.kind = NH_DATE, .holds = NH_SHAPE_DATE | MONTH_FIRST}},
    {NH_SHAPE_MONTH_FIRST, {.kind = NH_TIMESTAMP, .holds = TIMES | MONTH_FIRST}},
    {0, {.kind = NH_DATE, .holds = NH_SHAPE_DATE | NH_SHAPE_EITHER_ORDER, .doubted = NH_SHAPE_EITHER_ORDER}},
    {0, {.kind = NH_TIMESTAMP, .holds = TIMES | NH_SHAPE_EITHER_ORDER, .doubted = NH_SHAPE_EITHER_ORDER}},
};

static bool lies_within(nh_shapes shapes, nh_shapes held) { return !(shapes & ~held); }

static nh_csv_reading find_reading(nh_shapes shapes) {
    for (size_t i = 0; shapes && i < NH_COUNT_OF(readings); i++)
        if (lies_within(shapes, readings[i].reading.holds) && (!readings[i].needs || (shapes & readings[i].needs)))
            return readings[i].reading;
    /* Telephone numbers look like 1 234 567 too, so it takes a decimal comma to make such text a number. */
    nh_shapes holds = lies_within(shapes, WITH_COMMAS) ? shapes | NH_SHAPE_STRING : NH_ANY_SHAPE;
    return (nh_csv_reading){.kind = NH_STRING, .holds = holds};
}

bool nh_shapes_are_typed(nh_shapes shapes) { return find_reading(shapes).kind != NH_STRING; }

nh_csv_reading nh_csv_choose_reading(const nh_csv_options *options, nh_shapes shapes) {
    nh_csv_reading reading = find_reading(shapes);
    if (reading.kind == NH_DATE && !options->prefers_date)
        reading = find_reading(shapes | NH_SHAPE_TIMESTAMP);
    if (reading.doubted && !options->refuses_doubts)
        reading.kind = NH_STRING;
    return reading;
}

/* Whether a column of numbers such as 1.234 may have points between thousands, given the decimal marks of the file.
 * With none, it may where semicolons hint at decimal commas, or if it has integers too, as a sample's rest might. */
static bool may_be_thousands(const nh_csv_options *options, nh_shapes shapes, nh_shapes mark, bool is_sample) {
    if (!options->refuses_doubts || (shapes & ~UNMARKED) != NH_SHAPE_POINT_GROUP)
        return false;
    if (mark)
        return mark & NH_SHAPE_COMMA;
    return options->dialect.separator == ';' || (shapes & NH_SHAPE_INT) || is_sample;
}

/* A file has one decimal mark and one order of day and month, so a column that leaves a doubt follows the others. A
 * sample can only raise doubts, since the rest of the input may overturn what it shows. */
static void share_evidence(const nh_csv_options *options, nh_shapes *shapes, size_t count, bool is_sample) {
    nh_shapes seen = 0;
    for (size_t i = 0; i < count; i++)
        seen |= nh_shapes_are_typed(shapes[i]) ? shapes[i] : 0;
    nh_shapes mark = seen & (NH_SHAPE_COMMA | NH_SHAPE_DOUBLE),
              order = seen & (NH_SHAPE_DAY_FIRST | NH_SHAPE_MONTH_FIRST);
    for (size_t i = 0; i < count; i++) {
        nh_shapes doubted = is_sample ? 0 : find_reading(shapes[i]).doubted;
        if (doubted == NH_SHAPE_EITHER_ORDER && (order == NH_SHAPE_DAY_FIRST || order == NH_SHAPE_MONTH_FIRST))
            shapes[i] |= order;
        else if (doubted == ONE_GROUP && (mark == NH_SHAPE_COMMA || mark == NH_SHAPE_DOUBLE))
            shapes[i] |= mark;
        else if (may_be_thousands(options, shapes[i], mark, is_sample))
            shapes[i] |= NH_SHAPE_CONTESTED;
    }
}

bool nh_csv_column_shapes(const nh_csv_options *options, size_t column, nh_shapes *out) {
    char digits[NH_SHAPES_DIGITS + 1] = "";
    if (!options->shapes[0])
        return false;
    memcpy(digits, options->shapes + column * NH_SHAPES_DIGITS, NH_SHAPES_DIGITS);
    *out = (nh_shapes)strtoul(digits, NULL, 16);
    return true;
}

enum { SURVEY_COLUMN, SURVEY_SHAPES, SURVEY_WIDTH };

nh_status nh_csv_survey_schema(const nh_type **out, nh_error *err) {
    const nh_field fields[SURVEY_WIDTH] = {{"column", nh_type_of(NH_INT32)}, {"shapes", nh_type_of(NH_INT32)}};
    return nh_type_struct(fields, SURVEY_WIDTH, out, err);
}

nh_status nh_csv_survey_batch(nh_arena *arena, const nh_shapes *shapes, size_t column_count, nh_batch *out,
                              nh_error *err) {
    NH_TRY(nh_batch_new(arena, SURVEY_WIDTH, column_count, out, err));
    for (size_t i = 0; i < SURVEY_WIDTH; i++)
        NH_TRY(nh_vector_new(arena, nh_type_of(NH_INT32), column_count, &out->columns[i], err));
    for (size_t i = 0; i < column_count; i++) {
        ((uint32_t *)out->columns[SURVEY_COLUMN].values)[i] = (uint32_t)i;
        ((uint32_t *)out->columns[SURVEY_SHAPES].values)[i] = shapes[i];
    }
    return NH_OK;
}

static uint32_t survey_value(const nh_batch *survey, size_t column, size_t row) {
    const nh_vector *vector = &survey->columns[column];
    return ((const uint32_t *)vector->values)[nh_vector_slot(vector, row)];
}

void nh_csv_add_survey(const nh_batch *survey, nh_shapes *shapes, size_t column_count) {
    for (size_t row = 0; row < survey->row_count; row++) {
        size_t column = survey_value(survey, SURVEY_COLUMN, row);
        assert(column < column_count);
        shapes[column] |= survey_value(survey, SURVEY_SHAPES, row);
    }
}

nh_status nh_csv_retype(nh_arena *scratch, nh_dataset *dataset, nh_shapes *shapes, nh_error *err) {
    size_t count = dataset->schema->field_count;
    nh_csv_options options;
    nh_field *fields;
    NH_TRY(nh_csv_read_options(scratch, dataset->options, &options, err));
    NH_TAKE(scratch, fields, count, err);
    share_evidence(&options, shapes, count, dataset->provisional);
    for (size_t i = 0; i < count; i++) {
        nh_kind kind = nh_csv_choose_reading(&options, shapes[i]).kind;
        fields[i] = (nh_field){dataset->schema->fields[i].name,
                               kind == NH_DECIMAL ? nh_type_decimal(NH_MAX_PRECISION, 0) : nh_type_of(kind)};
    }
    NH_TRY(nh_type_struct(fields, count, &dataset->schema, err));
    assert(strlen(options.shapes) == count * NH_SHAPES_DIGITS);
    for (size_t i = 0; i < count; i++)
        snprintf((char *)options.shapes + i * NH_SHAPES_DIGITS, NH_SHAPES_DIGITS + 1, "%05x", shapes[i] & NH_ANY_SHAPE);
    return NH_OK;
}

static nh_status settle(nh_arena *scratch, nh_dataset *dataset, const nh_batch *surveys, size_t count, nh_error *err) {
    nh_shapes *shapes;
    NH_NEW(scratch, shapes, dataset->schema->field_count, err);
    for (size_t i = 0; i < count; i++)
        nh_csv_add_survey(&surveys[i], shapes, dataset->schema->field_count);
    return nh_csv_retype(scratch, dataset, shapes, err);
}

nh_status nh_csv_settle(nh_dataset *dataset, const nh_batch *surveys, size_t count, nh_error *err) {
    nh_arena scratch = nh_arena_empty(NULL);
    dataset->provisional = false;
    nh_status status = settle(&scratch, dataset, surveys, count, err);
    dataset->provisional = status != NH_OK;
    nh_arena_free(&scratch);
    return status;
}
