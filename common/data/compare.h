/* compare.h: Spark's equality and order for any orderable type: null first, NaN above every number and equal to
 * itself, -0.0 equal to 0.0, strings by bytes. Values that compare equal hash equal. */
#pragma once
#include "data/vector.h"

/* Compares two rows of one type. It switches on the type, so hot loops keep it for nested values. */
int nh_compare_rows(const nh_vector *left, size_t left_row, const nh_vector *right, size_t right_row);

/* One hash a row over `count` columns, at least one. A shuffle partitions by the high 32 bits. */
void nh_hash_rows(const nh_vector *columns, size_t count, uint64_t *hashes);
