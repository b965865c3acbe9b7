/* schema.h: a file's schema as a tree of our types, in which Parquet's layouts of lists and maps are already undone. */
#pragma once
#include "data/type.h"
#include "formats/parquet/read/input.h"

/* How the values of one stored column are to be understood. */
typedef struct {
    size_t position; /* Among the chunks of a row group. */
    nh_pq_physical physical;
    size_t length; /* Of a FIXED_LEN_BYTE_ARRAY. */
    nh_pq_logical logical;
    nh_pq_time_unit unit;
    bool is_unsigned;
    const char *unsupported; /* What about it cannot be read, or NULL. */
} nh_pq_leaf;

/* A stored column has an entry, with a repetition and a definition level, for each value, null and empty list. An entry
 * starts a slot of a node above it if it repeats at most `repetition` and is defined at least to `slot`; the slot is
 * not null if the entry is defined to `present`. */
typedef struct {
    uint32_t repetition, slot, present;
} nh_pq_levels;

typedef struct nh_pq_node {
    const nh_type *type;
    nh_pq_levels levels;
    struct nh_pq_node *children; /* One for each field of the type. */
    nh_pq_leaf leaf;             /* Unless it has children. */
} nh_pq_node;

typedef struct {
    nh_pq_node root;
    size_t leaf_count;
} nh_pq_schema;

/* Reads a list of SchemaElement. `spark_json` is Spark's own account of the schema, or is empty. */
NH_MUST_USE nh_status nh_pq_schema_read(nh_arena *arena, nh_pq_input in, nh_slice spark_json, nh_pq_schema *out,
                                        nh_error *err);
