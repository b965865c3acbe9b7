/* infer.h: the types of CSV columns. Each value has a shape, and a column's type is the narrowest that holds the set
 * of its values' shapes; so the order in which values are seen, and by whom, cannot matter. */
#pragma once
#include "formats/csv/csv.h"

/* A set of shapes; a null has none. */
typedef uint32_t nh_shapes;
enum {
    NH_SHAPE_INT = 1 << 0,
    NH_SHAPE_BIGINT = 1 << 1,
    NH_SHAPE_LONG_BIGINT = 1 << 2, /* Too long to be sure that a double holds it. */
    NH_SHAPE_DECIMAL = 1 << 3,     /* An integer too long for a bigint. */
    NH_SHAPE_DOUBLE = 1 << 4,
    NH_SHAPE_NOT_FINITE = 1 << 5,
    NH_SHAPE_BOOLEAN = 1 << 6,
    NH_SHAPE_DATE = 1 << 7,
    NH_SHAPE_TIMESTAMP = 1 << 8,
    NH_SHAPE_STRING = 1 << 9,
    /* Only where decimal commas are read. */
    NH_SHAPE_COMMA = 1 << 10,       /* 1,5 and 1.234,5 */
    NH_SHAPE_COMMA_GROUP = 1 << 11, /* 1,234 */
    NH_SHAPE_POINT_GROUP = 1 << 12, /* 1.234 */
    NH_SHAPE_GROUPS = 1 << 13,      /* 1.234.567 and 1 234 */
    NH_SHAPE_CONTESTED = 1 << 14,   /* Of no value: another column has decimal commas. */
    /* Only where other spellings of dates are read. */
    NH_SHAPE_DAY_FIRST = 1 << 15,
    NH_SHAPE_MONTH_FIRST = 1 << 16,
    NH_SHAPE_EITHER_ORDER = 1 << 17,
    NH_ANY_SHAPE = (1 << 18) - 1,
};

/* Of a field as it is written. */
nh_shapes nh_csv_shape(const nh_csv_options *options, nh_slice field);
/* Whether the text is what an option gave for NaN or an infinity. */
bool nh_csv_parse_special(const nh_csv_options *options, nh_slice text, double *out);

/* How a column with some shapes is read. */
typedef struct {
    nh_kind kind;
    nh_shapes holds;   /* Those that leave all this as it is. */
    nh_shapes doubted; /* Those of its values that could be read in two ways. */
    bool has_commas, is_day_first;
} nh_csv_reading;

nh_csv_reading nh_csv_choose_reading(const nh_csv_options *options, nh_shapes shapes);
/* Whether there are some, and they are all numbers, all booleans or all dates, be their spelling in doubt. */
bool nh_shapes_are_typed(nh_shapes shapes);

/* The option NH_CSV_SHAPES has so many digits for each column. */
enum { NH_SHAPES_DIGITS = 5 };
/* False if the column's type was not inferred. */
bool nh_csv_column_shapes(const nh_csv_options *options, size_t column, nh_shapes *out);

/* A survey gives rows of a column's position and shapes. */
NH_MUST_USE nh_status nh_csv_survey_schema(const nh_type **out, nh_error *err);
NH_MUST_USE nh_status nh_csv_survey_batch(nh_arena *arena, const nh_shapes *shapes, size_t column_count, nh_batch *out,
                                          nh_error *err);
void nh_csv_add_survey(const nh_batch *survey, nh_shapes *shapes, size_t column_count);
/* Gives the columns the types that hold the shapes, and writes those over the dataset's own copy of NH_CSV_SHAPES. */
NH_MUST_USE nh_status nh_csv_retype(nh_arena *scratch, nh_dataset *dataset, nh_shapes *shapes, nh_error *err);
NH_MUST_USE nh_status nh_csv_settle(nh_dataset *dataset, const nh_batch *surveys, size_t count, nh_error *err);
