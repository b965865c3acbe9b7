/* rows.h: Rows, a table in memory. It is what createDataFrame is given and what an action gives back; it belongs to no
 * session and never changes. */
#pragma once
#include "glue.h"

#include "data/arrow.h"
#include "data/zone.h"

typedef struct {
    PyObject ob_base;
    const nh_type *schema;
    nh_chunk_list chunks;
    const nh_zone *zone; /* Of the session that made them. */
} nh_py_rows;

extern PyType_Spec nh_py_rows_spec;
extern PyTypeObject *nh_py_rows_type;
/* The module's functions that make Rows. */
extern PyMethodDef nh_py_rows_functions[];

/* With no chunks, and no schema yet. */
NH_MUST_USE nh_status nh_py_rows_new(nh_py_rows **out, nh_error *err);
/* An empty stream for nh_arrow_append, and the capsule that owns it. The caller drops that, even after a failure. */
NH_MUST_USE nh_status nh_py_arrow_stream_new(const nh_type *schema, PyObject **capsule, struct ArrowArrayStream **out,
                                             nh_error *err);
