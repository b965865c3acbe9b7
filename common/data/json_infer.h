/* json_infer.h: the type that fits JSON values, by Spark's rules. A shape sums up all the values seen in one place. It
 * only ever grows, so the order in which they are seen, and by whom, cannot matter. */
#pragma once
#include "data/json_scan.h"
#include "data/text_style.h"

/* Start as {0}. */
typedef struct nh_json_shape {
    nh_slice name; /* Of a member. */
    uint16_t seen; /* A bit for each sort of value. */
    uint8_t whole_digits, scale;
    uint8_t depth;
    struct nh_json_shape *element;
    struct nh_json_shape **members;
    size_t member_count;
    nh_map by_name;
    struct nh_json_shape *leader, *follower; /* The member that last came first in it, and that came after it. */
} nh_json_shape;

typedef struct {
    nh_arena *arena;            /* Holds the shapes. */
    const nh_text_style *times; /* Unless it is NULL, strings may be timestamps. */
    bool keeps_digits;          /* Where a double would round an integer, the type is string. */
    bool primitives_as_strings, prefers_decimals;
    bool drops_untyped; /* What is only ever null is left out, and not a string. */
    size_t most_fields; /* At all levels together; zero is no limit. */

    size_t field_count;
    bool grew; /* Set when a shape changes. */
} nh_json_inference;

/* Tokens may be NH_JSON_ABSENT. */
NH_MUST_USE nh_status nh_json_observe(nh_json_inference *inference, nh_json_shape *shape, const nh_json_tape *tape,
                                      const uint32_t *tokens, size_t count, nh_error *err);
/* As if it had observed an object with a string of this name. */
NH_MUST_USE nh_status nh_json_observe_string(nh_json_inference *inference, nh_json_shape *shape, nh_slice name,
                                             nh_error *err);
/* The narrowest type that holds all the values, with the fields of structs in the order of their names. Values that
 * conflict are strings. *out is NULL for what a struct leaves out, such as objects without members. */
NH_MUST_USE nh_status nh_json_shape_type(const nh_json_inference *inference, const nh_json_shape *shape,
                                         const nh_type **out, nh_error *err);

/* A shape as text, and adding what such text has seen to another shape. The text is followed by padding. */
void nh_json_shape_save(const nh_json_shape *shape, nh_bytes *out);
NH_MUST_USE nh_status nh_json_shape_merge(nh_json_inference *inference, nh_json_shape *shape, nh_slice saved,
                                          nh_error *err);
