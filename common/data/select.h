/* select.h: picks rows out of a vector without losing a dictionary that is worth keeping. */
#pragma once
#include "data/gather.h"

/* As nh_vector_gather, and NULL picks every row. Only a dictionary of strings that repeat within the rows saves later
 * steps more than it costs each of them to look values up, so any other is flattened. */
static inline NH_MUST_USE nh_status nh_vector_select(nh_arena *arena, const nh_vector *source, const uint32_t *rows,
                                                     size_t count, nh_vector *out, nh_error *err) {
    if (source->encoding != NH_DICTIONARY || source->type->layout != NH_LAYOUT_STRING ||
        source->dictionary_size > count / 2) {
        if (rows)
            return nh_vector_gather(arena, source, rows, count, out, err);
        if (source->encoding == NH_DICTIONARY)
            return nh_vector_flatten(arena, source, out, err);
    }
    *out = *source;
    if (!rows)
        return NH_OK;
    uint32_t *indices;
    NH_TAKE(arena, indices, count, err);
    nh_gather_values(sizeof *indices, out->indices, rows, count, indices);
    out->indices = indices;
    out->count = count;
    return NH_OK;
}
