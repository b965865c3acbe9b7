/* gather.h: picks rows out of vectors of any type and encoding. Unless a function says otherwise it is shallow: long
 * strings and list elements stay where they are, so the result lasts no longer than its source. `out` may be the
 * source. */
#pragma once
#include "data/vector.h"

/* In place of a row number, gives a null, as an outer join needs. */
#define NH_NO_ROW UINT32_MAX

/* The result is flat, or constant if the source is. */
NH_MUST_USE nh_status nh_vector_gather(nh_arena *arena, const nh_vector *source, const uint32_t *rows, size_t count,
                                       nh_vector *out, nh_error *err);
/* Accepts NH_NO_ROW. The result is flat. */
NH_MUST_USE nh_status nh_vector_gather_or_null(nh_arena *arena, const nh_vector *source, const uint32_t *rows,
                                               size_t count, nh_vector *out, nh_error *err);
/* Costs nothing if the source is flat already. */
NH_MUST_USE nh_status nh_vector_flatten(nh_arena *arena, const nh_vector *source, nh_vector *out, nh_error *err);
/* Keeps the encoding and copies no value. */
NH_MUST_USE nh_status nh_vector_slice(nh_arena *arena, const nh_vector *source, size_t offset, size_t count,
                                      nh_vector *out, nh_error *err);

typedef struct {
    uint32_t source, row;
} nh_pick;
/* Row i of the flat result is row picks[i].row of sources[picks[i].source]. The sources, at least one, share a type
 * and are flat or constant. The cost does not depend on how many there are, unless the type is nested. */
NH_MUST_USE nh_status nh_vector_interleave(nh_arena *arena, const nh_vector *sources, size_t source_count,
                                           const nh_pick *picks, size_t count, nh_vector *out, nh_error *err);

/* A deep, flat copy that holds only what its rows use and depends on nothing but the arena. */
NH_MUST_USE nh_status nh_vector_copy(nh_arena *arena, const nh_vector *source, nh_vector *out, nh_error *err);

/* How much nh_vector_copy takes from its arena, so that one block can hold it. */
size_t nh_vector_copy_bytes(const nh_vector *source);

/* The step behind the gathers: target[i] = source[rows[i]] for values of `width` bytes. */
void nh_gather_values(size_t width, const void *source, const uint32_t *rows, size_t count, void *target);

/* Writes the numbers of the rows where a flat boolean vector is true; `rows` has room for all. Returns how many. */
size_t nh_select_true(const nh_vector *condition, uint32_t *rows);

NH_MUST_USE nh_status nh_batch_gather(nh_arena *arena, const nh_batch *source, const uint32_t *rows, size_t count,
                                      nh_batch *out, nh_error *err);
NH_MUST_USE nh_status nh_batch_slice(nh_arena *arena, const nh_batch *source, size_t offset, size_t count,
                                     nh_batch *out, nh_error *err);
