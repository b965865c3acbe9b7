/* staging.h: folders of text that Python code fills, and that are staged and committed like a job's outputs. */
#pragma once
#include "glue.h"

#include "link/output/commit.h"

/* For new folders at these paths, which may be relative. The arena closes it. */
NH_MUST_USE nh_status nh_py_open_staging(nh_arena *arena, const char *const *paths, size_t count, nh_options options,
                                         nh_staging **out, nh_error *err);
/* As _nohassle.pyi says. */
PyObject *nh_py_stage_outputs(PyObject *module, PyObject *args);
