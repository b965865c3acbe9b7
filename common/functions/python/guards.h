/* guards.h: what the functions of compiled Python share. They are named py_*, and their families, which catalog.c lists
 * apart, are in no manual. Each gives CPython's answer or fails. */
#pragma once
#include "functions/kernel.h"

/* The values that the engine compares in another way than Python does. */
enum { NH_PY_ODD_NONE = 1, NH_PY_ODD_NAN = 2, NH_PY_ODD_MINUS_ZERO = 4 };

/* What py_kind_of_zero gives for the two zeros. */
enum { NH_PY_PLUS_ZERO = 1, NH_PY_MINUS_ZERO = 2 };

/* The flags of a function that is never given None and never gives it. */
enum { NH_PY_TOTAL = NH_KEEPS_NULLS | NH_MAKES_NO_NULLS, NH_PY_PARTIAL = NH_PY_TOTAL | NH_MAY_FAIL };

/* Fails with PYTHON_FALLBACK: CPython raises on the row, or has an answer that the kernel does not. */
NH_MUST_USE nh_status nh_py_leave(const nh_call *call, nh_error *err);
