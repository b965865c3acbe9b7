/* infer.c: see infer.h. */
#include "formats/csv/infer.h"
#include "data/parse.h"
#include "formats/csv/field.h"
#include "formats/csv/quick.h"
#include <math.h>
#include <strings.h>

enum { BIGINTS = NH_SHAPE_INT | NH_SHAPE_BIGINT | NH_SHAPE_LONG_BIGINT };

/* Narrowest first. What none of them holds is a string. */
static const struct {
    nh_kind kind;
    nh_shapes holds;
} inferred_types[] = {
    {NH_INT32, NH_SHAPE_INT},
    {NH_INT64, BIGINTS},
    {NH_DECIMAL, BIGINTS | NH_SHAPE_DECIMAL},
    {NH_DOUBLE, NH_SHAPE_INT | NH_SHAPE_BIGINT | NH_SHAPE_DOUBLE},
    {NH_BOOLEAN, NH_SHAPE_BOOLEAN},
    {NH_DATE, NH_SHAPE_DATE},
    {NH_TIMESTAMP, NH_SHAPE_DATE | NH_SHAPE_TIMESTAMP},
};

const nh_type *nh_shapes_type(nh_shapes shapes) {
    for (size_t i = 0; shapes && i < NH_COUNT_OF(inferred_types); i++) {
        nh_kind kind = inferred_types[i].kind;
        if (!(shapes & ~inferred_types[i].holds))
            return kind == NH_DECIMAL ? nh_type_decimal(NH_MAX_PRECISION, 0) : nh_type_of(kind);
    }
    return nh_type_of(NH_STRING);
}

nh_shapes nh_shapes_held_by(const nh_type *type) {
    for (size_t i = 0; i < NH_COUNT_OF(inferred_types); i++)
        if (inferred_types[i].kind == type->kind)
            return inferred_types[i].holds;
    return NH_ANY_SHAPE;
}

static nh_shapes integer_shape(int64_t value) {
    const int64_t exact_in_double = INT64_C(1) << 53;
    if (value == (int32_t)value)
        return NH_SHAPE_INT;
    return value >= -exact_in_double && value <= exact_in_double ? NH_SHAPE_BIGINT : NH_SHAPE_LONG_BIGINT;
}

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static nh_shapes number_shape(nh_slice text) {
    size_t sign = text.data[0] == '-' || text.data[0] == '+', end = sign;
    while (end < text.size && is_digit(text.data[end]))
        end++;
    size_t digits = end - sign;
    if (nh_has_leading_zero(text.data + sign, digits))
        return NH_SHAPE_STRING;
    int64_t integer;
    if (digits > 0 && end == text.size) {
        if (nh_parse_int64(text, &integer))
            return integer_shape(integer);
        return digits <= NH_MAX_PRECISION ? NH_SHAPE_DECIMAL : NH_SHAPE_STRING;
    }
    /* A hexadecimal code such as 12e4567 would become infinity. */
    double real;
    return nh_parse_double(text, &real) && isfinite(real) ? NH_SHAPE_DOUBLE : NH_SHAPE_STRING;
}

static nh_shapes word_shape(nh_slice text) {
    static const char *const doubles[] = {"NaN", "Inf", "-Inf", "Infinity", "-Infinity", "+Infinity"};
    if ((text.size == 4 && strncasecmp(text.data, "true", 4) == 0) ||
        (text.size == 5 && strncasecmp(text.data, "false", 5) == 0))
        return NH_SHAPE_BOOLEAN;
    for (size_t i = 0; i < NH_COUNT_OF(doubles); i++)
        if (nh_slice_compare(text, nh_slice_of(doubles[i])) == 0)
            return NH_SHAPE_DOUBLE;
    return NH_SHAPE_STRING;
}

/* For text that starts with a date. Casts take more, such as an hour alone, which would misread "2020-01-01 7". */
static nh_shapes time_shape(nh_slice text) {
    int64_t instant;
    if (text.size == NH_DATE_BYTES)
        return NH_SHAPE_DATE;
    if (nh_quick_date_time(text, &instant) ||
        (memchr(text.data, ':', text.size) && nh_parse_timestamp(text, NULL, &instant)))
        return NH_SHAPE_TIMESTAMP;
    return NH_SHAPE_STRING;
}

nh_shapes nh_csv_shape(const nh_csv_options *options, nh_slice field) {
    nh_slice text;
    int64_t integer;
    double real;
    int32_t days;
    if (!nh_csv_value_text(options, field, &text))
        return 0;
    if (nh_quick_integer(text, &integer))
        return integer_shape(integer);
    if (nh_quick_double(text, &real))
        return NH_SHAPE_DOUBLE;
    if (text.size >= NH_DATE_BYTES && nh_quick_date(text.data, &days))
        return time_shape(text);
    char last = text.data[text.size - 1];
    return is_digit(last) || last == '.' ? number_shape(text) : word_shape(text);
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

nh_status nh_csv_retype(const nh_type **schema, const nh_shapes *shapes, nh_error *err) {
    size_t count = (*schema)->field_count;
    nh_field *fields = nh_allocate(NULL, count * sizeof *fields);
    NH_TRY(nh_check_allocated(fields, err));
    for (size_t i = 0; i < count; i++)
        fields[i] = (nh_field){(*schema)->fields[i].name, nh_shapes_type(shapes[i])};
    nh_status status = nh_type_struct(fields, count, schema, err);
    nh_free(fields);
    return status;
}

nh_status nh_csv_settle(nh_dataset *dataset, const nh_batch *surveys, size_t count, nh_error *err) {
    size_t column_count = dataset->schema->field_count;
    nh_shapes *shapes = nh_allocate_zeroed(NULL, column_count * sizeof *shapes);
    NH_TRY(nh_check_allocated(shapes, err));
    for (size_t i = 0; i < count; i++)
        nh_csv_add_survey(&surveys[i], shapes, column_count);
    nh_status status = nh_csv_retype(&dataset->schema, shapes, err);
    nh_free(shapes);
    if (status == NH_OK)
        dataset->provisional = false;
    return status;
}
