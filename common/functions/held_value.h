/* held_value.h: an aggregate state that holds one value of any type. Zero bytes hold null. */
#pragma once
#include "functions/aggregator.h"

/* A state has only the first nh_held_bytes of this. */
typedef struct {
    bool present;
    bool chosen; /* For the function's own use. */
    uint32_t capacity;
    union {
        char bytes[sizeof(nh_string)]; /* A value of a fixed width. */
        nh_string string;              /* Nested values are serialised. */
    };
    char *buffer; /* Used again for each long string, so that replacing them does not fill the heap. */
} nh_held;

size_t nh_held_bytes(const nh_type *type);
/* Replaces the value with a row, which may be null, of a flat or constant vector. */
NH_MUST_USE nh_status nh_hold(nh_held *held, nh_arena *heap, const nh_vector *values, size_t row, nh_error *err);
/* Gives the values as `out`, which has their type; a save or finish step. */
NH_MUST_USE nh_status nh_read_held(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err);
