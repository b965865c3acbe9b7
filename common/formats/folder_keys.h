/* folder_keys.h: the names of `key=value` folders, and the columns that they stand for. A dataset holds each value as
 * its folder spells it, escapes and all, since a value may have any byte. */
#pragma once
#include "formats/format.h"

enum { NH_MAX_FOLDER_KEYS = 100 };

static inline size_t nh_key_count(const nh_dataset *dataset) {
    return dataset->keys.schema ? dataset->keys.schema->field_count : 0;
}
/* A scan numbers the files' columns, then the keys, then the file's URI. */
static inline size_t nh_file_name_position(const nh_dataset *dataset) {
    return dataset->schema->field_count + nh_key_count(dataset);
}
/* The first field of a struct with this name, in any case; the count of its fields if there is none. */
size_t nh_find_field_named(const nh_type *schema, const char *name);

static inline bool nh_is_key_folder(nh_slice name) {
    return name.size > 0 && name.data[0] != '=' && memchr(name.data, '=', name.size);
}
/* The key of such a name, without its escapes. */
NH_MUST_USE nh_status nh_key_of_folder(nh_arena *arena, nh_slice name, const char **out, nh_error *err);
NH_MUST_USE nh_status nh_check_key_type(nh_field key, nh_error *err);

/* Finds the keys in each file's path, from the offset in `starts` on. A key takes its type from the field of its name
 * in `given`, which may be NULL, or else from its values. */
NH_MUST_USE nh_status nh_find_folder_keys(nh_arena *arena, const nh_file *files, const size_t *starts, size_t count,
                                          const nh_type *given, nh_folder_keys *out, nh_error *err);
/* A flat vector of one key's values for `count` files. */
NH_MUST_USE nh_status nh_key_values(nh_arena *arena, nh_folder_keys keys, size_t key, size_t first_file, size_t count,
                                    const nh_zone *zone, nh_vector *out, nh_error *err);

/* Appends "key=value/" for one row. As in Spark, an empty value is written as a null is. */
NH_MUST_USE nh_status nh_put_key_folder(nh_arena *scratch, const char *key, const nh_vector *values, size_t row,
                                        const nh_zone *zone, nh_bytes *out, nh_error *err);
