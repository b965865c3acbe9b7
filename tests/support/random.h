/* random.h: seeded types and data for property tests, rich in nulls, repeats and edge values. */
#pragma once
#include "data/vector.h"

size_t random_below(uint64_t *seed, size_t limit);
/* Nested at most `depth` deep. */
const nh_type *random_type(uint64_t *seed, int depth);
const nh_type *random_orderable_type(uint64_t *seed, int depth);
nh_vector random_flat_vector(uint64_t *seed, nh_arena *arena, const nh_type *type, size_t count);
/* In any encoding. */
nh_vector random_vector(uint64_t *seed, nh_arena *arena, const nh_type *type, size_t count);
nh_batch random_batch(uint64_t *seed, nh_arena *arena, const nh_type *const *types, size_t column_count, size_t count);

/* Equal row by row, whatever the encodings. */
void assert_vectors_equal(const nh_vector *a, const nh_vector *b);
void assert_batches_equal(const nh_batch *a, const nh_batch *b);
