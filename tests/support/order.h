/* order.h: the plain meaning of an ordering, for checking what is fast. */
#pragma once
#include "data/sort_key.h"

/* Gives -1, 0 or 1. */
int model_compare(nh_ordering ordering, const nh_batch *batch, size_t left, size_t right);
/* The first `limit` rows of a stable sort. */
nh_batch model_sort(nh_arena *arena, nh_ordering ordering, const nh_batch *batch, size_t limit);
/* The first `count` columns, each in a random direction with a random place for nulls. */
nh_ordering random_ordering(uint64_t *seed, nh_arena *arena, size_t count);
/* `key_count` columns of orderable types, one of any type, and a bigint that numbers the rows. */
nh_batch random_sortable_batch(uint64_t *seed, nh_arena *arena, size_t key_count, size_t row_count);
