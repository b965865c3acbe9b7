/* arithmetic.h: what the files that implement the arithmetic operators share. */
#pragma once
#include "functions/kernel.h"

typedef enum { NH_ADD, NH_SUBTRACT, NH_MULTIPLY, NH_DIVIDE, NH_DIV, NH_REMAINDER, NH_PMOD } nh_operator;

/* For two arguments of one integer or floating type: doubles for NH_DIVIDE, bigints for NH_DIV. */
nh_kernel nh_operator_kernel(nh_operator operation, nh_layout layout);
/* For two decimals. Sets the kernel and result, and clears NH_MAY_FAIL if the result always fits. */
void nh_bind_decimal_operator(nh_operator operation, nh_binding *binding, bool divisor_is_safe);

/* These act as nh_fail_row. */
NH_MUST_USE nh_status nh_fail_zero_divisor(nh_operator operation, nh_call *call, nh_vector *out, size_t row,
                                           nh_error *err);
/* A year-month or day-time result has a condition of its own. */
NH_MUST_USE nh_status nh_fail_overflow(const char *condition, nh_call *call, nh_vector *out, size_t row, nh_error *err);
