/* shape.h: types as they cross to and from Python. A description is the SQL name of a type that is not nested, or
 * ("array" | "map" | "struct", ((name, description, nullable), ...)). */
#pragma once
#include "glue.h"

/* A type, and where it allows nulls. */
typedef struct nh_py_shape {
    const nh_type *type;
    bool nullable;
    struct nh_py_shape *fields;
} nh_py_shape;

NH_MUST_USE nh_status nh_py_read_shape(nh_arena *arena, PyObject *description, nh_py_shape *out, nh_error *err);
NH_MUST_USE nh_status nh_py_read_type(nh_arena *arena, PyObject *description, const nh_type **out, nh_error *err);
PyObject *nh_py_describe(const nh_type *type);
/* A list, map or struct of these fields. */
NH_MUST_USE nh_status nh_py_nested_type(nh_kind kind, const nh_field *fields, size_t count, const nh_type **out,
                                        nh_error *err);
/* The same, with a flag for each field of a struct, or NULL. */
PyObject *nh_py_describe_columns(const nh_type *type, const bool *never_null);
