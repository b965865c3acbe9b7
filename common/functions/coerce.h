/* coerce.h: Spark's ANSI rules for the casts that nobody wrote. nh_common_type is in function.h. */
#pragma once
#include "functions/function.h"

/* Whether an argument is cast, unasked, to the type that its parameter spells out. */
bool nh_casts_implicitly(const nh_type *from, const nh_type *to);
/* Widens *common to take in an argument. Fails with DATATYPE_MISMATCH.DATA_DIFF_TYPES. */
NH_MUST_USE nh_status nh_widen_to_arg(const nh_binding *binding, size_t arg, const nh_type **common, nh_error *err);
/* Where one of an operator's two arguments is a decimal and the other an integer, makes that one a decimal too: for a
 * literal, one of just its digits. */
void nh_match_decimal_operands(nh_binding *binding);
/* Asks that both arguments of an operator be cast to their common type. Fails with
 * DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES. */
NH_MUST_USE nh_status nh_unify_operands(nh_binding *binding, nh_error *err);
/* The decimal type that a number is cast to where a function wants any decimal. */
const nh_type *nh_decimal_type_near(const nh_type *type);
