/* values.h: Python values to vectors and back, by PySpark's rules. A datetime with no zone is in the local time of the
 * process, whatever the session's time zone is. */
#pragma once
#include "shape.h"

#include "data/chunk.h"
#include "data/zone.h"

/* The type of a value that is not nested; NULL for any other. */
const nh_type *nh_py_scalar_type(PyObject *value);
/* The struct that holds every row of a list. */
NH_MUST_USE nh_status nh_py_infer_schema(nh_arena *arena, PyObject *rows, const nh_type **out, nh_error *err);

/* Converts and verifies a list of rows. If `lenient`, a number of any class serves for a numeric type that holds it. */
NH_MUST_USE nh_status nh_py_load_rows(PyObject *rows, const nh_py_shape *schema, bool lenient, nh_chunk_list *out,
                                      nh_error *err);
/* The same for a list of the values of the only column. */
NH_MUST_USE nh_status nh_py_load_column(PyObject *values, const nh_py_shape *shape, nh_chunk_list *out, nh_error *err);
/* The type from which a list's items would come back just as they are. Fails with INEXACT, and why, if there is none.
 * With `keeps_identity`, nothing is allowed that can be told from a copy of itself. */
NH_MUST_USE nh_status nh_py_exact_shape(nh_arena *arena, PyObject *items, bool keeps_identity, nh_py_shape *out,
                                        nh_error *err);
/* One row, of the type that lit() gives the value. */
NH_MUST_USE nh_status nh_py_load_literal(nh_arena *arena, PyObject *value, nh_vector *out, nh_error *err);

/* Makes Python values of the slots of flat vectors of one type. */
typedef struct nh_py_unloader nh_py_unloader;
typedef PyObject *nh_py_fetch(const nh_py_unloader *self, const nh_vector *vector, size_t row);
struct nh_py_unloader {
    nh_py_fetch *fetch;
    PyObject *maker; /* The class or function that makes the value, if it takes one. */
    nh_py_unloader *fields;
};

/* What a record becomes. In all but the last, the structs inside it that stand for tuples become tuples. */
typedef enum { NH_PY_AS_VALUE, NH_PY_AS_TUPLE, NH_PY_AS_ROW, NH_PY_AS_COLLECTED } nh_py_layout;
/* An unloader for what nh_py_records gives. It lasts as long as the arena. */
NH_MUST_USE nh_status nh_py_plan_unload(nh_arena *arena, const nh_type *schema, nh_py_layout layout,
                                        nh_py_unloader *out, nh_error *err);
static inline nh_vector nh_py_records(const nh_type *schema, const nh_chunk *chunk) {
    const nh_batch *batch = nh_chunk_batch(chunk);
    return (nh_vector){.type = schema, .count = batch->row_count, .children = batch->columns};
}
static inline PyObject *nh_py_unload(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    return nh_valid(vector->validity, row) ? self->fetch(self, vector, row) : Py_NewRef(Py_None);
}

/* A list of Rows. */
PyObject *nh_py_all_records(const nh_type *schema, const nh_chunk_list *chunks);
/* One column of the chunks as (NumPy's name of a type, bytearray) or as (None, list), as toPandas has it. */
PyObject *nh_py_pandas_column(const nh_chunk_list *chunks, size_t column, const nh_type *type, const nh_zone *zone);
