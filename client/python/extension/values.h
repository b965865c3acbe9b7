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
/* One row, of the type that lit() gives the value. */
NH_MUST_USE nh_status nh_py_load_literal(nh_arena *arena, PyObject *value, nh_vector *out, nh_error *err);

/* A list of Rows. */
PyObject *nh_py_all_records(const nh_type *schema, const nh_chunk_list *chunks);
/* One column of the chunks as (NumPy's name of a type, bytearray) or as (None, list), as toPandas has it. */
PyObject *nh_py_pandas_column(const nh_chunk_list *chunks, size_t column, const nh_type *type, const nh_zone *zone);
