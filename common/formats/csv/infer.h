/* infer.h: the types of CSV columns. Each value has a shape, and a column's type is the narrowest that holds the set
 * of its values' shapes; so the order in which values are seen, and by whom, cannot matter. */
#pragma once
#include "formats/csv/csv.h"

/* A set of shapes; a null has none. */
typedef uint32_t nh_shapes;
enum {
    NH_SHAPE_INT = 1,
    NH_SHAPE_BIGINT = 2,
    NH_SHAPE_LONG_BIGINT = 4, /* Too long to be sure that a double holds it. */
    NH_SHAPE_DECIMAL = 8,     /* An integer too long for a bigint. */
    NH_SHAPE_DOUBLE = 16,
    NH_SHAPE_BOOLEAN = 32,
    NH_SHAPE_DATE = 64,
    NH_SHAPE_TIMESTAMP = 128,
    NH_SHAPE_STRING = 256,
    NH_ANY_SHAPE = 511,
};

/* Of a field as it is written. */
nh_shapes nh_csv_shape(const nh_csv_options *options, nh_slice field);
const nh_type *nh_shapes_type(nh_shapes shapes);
/* The shapes that leave an inferred type as it is. */
nh_shapes nh_shapes_held_by(const nh_type *type);

/* A survey gives rows of a column's position and shapes. */
NH_MUST_USE nh_status nh_csv_survey_schema(const nh_type **out, nh_error *err);
NH_MUST_USE nh_status nh_csv_survey_batch(nh_arena *arena, const nh_shapes *shapes, size_t column_count, nh_batch *out,
                                          nh_error *err);
void nh_csv_add_survey(const nh_batch *survey, nh_shapes *shapes, size_t column_count);
/* The same names, with the types that hold the shapes. */
NH_MUST_USE nh_status nh_csv_retype(const nh_type **schema, const nh_shapes *shapes, nh_error *err);
NH_MUST_USE nh_status nh_csv_settle(nh_dataset *dataset, const nh_batch *surveys, size_t count, nh_error *err);
