/* dictionary.h: numbers the distinct values of a column chunk in the order in which they come. Floats are told apart by
 * their bits. */
#pragma once
#include "formats/parquet/write/values.h"

/* Start with empty values and `is_compact`, and the rest zero. */
typedef struct {
    nh_pqw_values values;
    nh_bytes keys;   /* For strings: each one's view, with a hash in place of the pointer of a long one. */
    uint32_t *slots; /* One more than an index, or zero. */
    unsigned slot_bits;
    bool is_compact; /* Saves memory at the cost of more collisions. */
} nh_pqw_dictionary;

/* `source` is an array in the layout of the values, which are not booleans. */
NH_MUST_USE nh_status nh_pqw_dictionary_encode(nh_pqw_dictionary *self, const void *source, size_t count,
                                               uint32_t *indices, nh_error *err);
size_t nh_pqw_dictionary_bytes(const nh_pqw_dictionary *self);
void nh_pqw_dictionary_clear(nh_pqw_dictionary *self);
void nh_pqw_dictionary_free(nh_pqw_dictionary *self); /* Leaves it empty and usable. */
