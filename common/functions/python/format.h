/* format.h: values as Python's repr() and format() write them. */
#pragma once
#include "functions/python/str.h"

/* [[fill]align][sign][#][0][width][grouping][.precision][type], with zero for a character that is left out. */
typedef struct {
    char fill[5], align, sign, grouping, type;
    bool alternate;
    int width, precision; /* The latter is negative if it is left out. */
} nh_py_spec;

/* Whether py_format takes this spec for a string, a bigint or a double. */
bool nh_py_read_spec(nh_slice text, nh_kind kind, nh_py_spec *out);

/* Appends a float without its sign, as the spec's type and precision have it; with neither, as repr does. */
void nh_py_draft_magnitude(nh_draft *draft, double value, char type, int precision);

/* Whether py_repr takes values of the type. */
bool nh_py_has_repr(const nh_type *type);
