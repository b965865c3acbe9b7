/* schema.h: our types as Parquet's, laid out as Spark does. Everything is optional but the keys of maps. */
#pragma once
#include "data/type.h"
#include "formats/parquet/write/thrift.h"

static inline bool nh_pqw_is_map_key(const nh_type *parent, size_t field) {
    return parent->kind == NH_MAP && field == 0;
}

/* Refuses what Parquet cannot hold. */
NH_MUST_USE nh_status nh_pqw_check_schema(const nh_type *schema, nh_error *err);

/* The names from a column down to a field, the last one first. */
typedef struct nh_pqw_path {
    const char *name;
    const struct nh_pqw_path *parent;
} nh_pqw_path;

typedef struct {
    const nh_type *type;
    const nh_pqw_path *path;
    uint8_t most_definition, most_repetition;
} nh_pqw_leaf;

/* The fields that hold values, depth first. */
NH_MUST_USE nh_status nh_pqw_list_leaves(nh_arena *arena, const nh_type *schema, nh_pqw_leaf **leaves, size_t *count,
                                         nh_error *err);

/* These add a field to a FileMetaData: the schema, and the pairs that Spark needs to read the columns back. */
void nh_pqw_put_schema(nh_pqw_struct *file, const nh_type *schema);
NH_MUST_USE nh_status nh_pqw_put_spark_pairs(nh_pqw_struct *file, nh_arena *scratch, const nh_type *schema,
                                             nh_error *err);
