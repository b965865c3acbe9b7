/* schema.c: see schema.h. */
#include "formats/parquet/write/schema.h"
#include "base/map.h"
#include "base/text.h"
#include "data/json_write.h"
#include "formats/parquet/write/values.h"

/* Of the repeated group inside a list or map. */
static const char *group_name(const nh_type *type) { return type->kind == NH_LIST ? "list" : "key_value"; }

static nh_status check_names_differ(nh_arena *arena, const nh_type *type, nh_error *err) {
    nh_map seen = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        const char *name = type->fields[i].name, *other;
        uint64_t key = nh_name_hash(name);
        for (; (other = nh_map_get(&seen, key)); key++)
            if (nh_names_equal(name, other))
                return nh_fail(err, "COLUMN_ALREADY_EXISTS",
                               "Parquet cannot hold two columns called \"%s\"; rename one", name);
        NH_TRY(nh_map_put(arena, &seen, key, name, err));
    }
    return NH_OK;
}

static nh_status check_type(nh_arena *arena, const nh_field *column, const nh_type *type, nh_error *err) {
    bool is_empty = type->kind == NH_STRUCT && type->field_count == 0;
    if (is_empty || type->kind == NH_INTERVAL || type->kind == NH_OBJECT)
        return nh_fail(
            err, is_empty ? "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE" : "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
            "Parquet cannot hold the column \"%s\" of type %s", column->name, nh_type_label(column->type).text);
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(check_type(arena, column, type->fields[i].type, err));
    return check_names_differ(arena, type, err);
}

nh_status nh_pqw_check_schema(const nh_type *schema, nh_error *err) {
    if (schema->field_count == 0)
        return nh_fail(err, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "Parquet needs at least one column");
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = check_names_differ(&arena, schema, err);
    for (size_t i = 0; status == NH_OK && i < schema->field_count; i++)
        status = check_type(&arena, &schema->fields[i], schema->fields[i].type, err);
    nh_arena_free(&arena);
    return status;
}

static nh_status descend(nh_arena *arena, nh_pqw_leaf *field, const char *name, nh_error *err) {
    field->path = nh_arena_copy(arena, &(nh_pqw_path){name, field->path}, sizeof *field->path);
    return nh_check_allocated(field->path, err);
}

static nh_status add_leaves(nh_arena *arena, nh_pqw_leaf field, nh_pqw_leaf **leaves, size_t *count, nh_error *err) {
    const nh_type *type = field.type;
    if (!nh_type_is_nested(type)) {
        NH_PUSH(arena, *leaves, *count, field, err);
    } else if (type->kind != NH_STRUCT) {
        NH_TRY(descend(arena, &field, group_name(type), err));
        field.most_definition++;
        field.most_repetition++;
    }
    for (size_t i = 0; i < type->field_count; i++) {
        nh_pqw_leaf child = field;
        child.type = type->fields[i].type;
        child.most_definition += !nh_pqw_is_map_key(type, i);
        NH_TRY(descend(arena, &child, type->fields[i].name, err));
        NH_TRY(add_leaves(arena, child, leaves, count, err));
    }
    return NH_OK;
}

nh_status nh_pqw_list_leaves(nh_arena *arena, const nh_type *schema, nh_pqw_leaf **leaves, size_t *count,
                             nh_error *err) {
    *leaves = NULL;
    *count = 0;
    return add_leaves(arena, (nh_pqw_leaf){.type = schema}, leaves, count, err);
}

typedef struct {
    nh_pq_logical logical;
    bool is_converted;
    nh_pq_converted converted;
} annotation;

/* Intervals are bare integers, and only Spark's own schema tells them apart. */
static const annotation annotations[NH_KIND_COUNT] = {
    [NH_NULL] = {.logical = NH_PQ_LOGICAL_UNKNOWN},
    [NH_INT8] = {NH_PQ_LOGICAL_INTEGER, true, NH_PQ_CONVERTED_INT_8},
    [NH_INT16] = {NH_PQ_LOGICAL_INTEGER, true, NH_PQ_CONVERTED_INT_16},
    [NH_DECIMAL] = {NH_PQ_LOGICAL_DECIMAL, true, NH_PQ_CONVERTED_DECIMAL},
    [NH_STRING] = {NH_PQ_LOGICAL_STRING, true, NH_PQ_CONVERTED_UTF8},
    [NH_DATE] = {NH_PQ_LOGICAL_DATE, true, NH_PQ_CONVERTED_DATE},
    [NH_TIMESTAMP] = {NH_PQ_LOGICAL_TIMESTAMP, true, NH_PQ_CONVERTED_TIMESTAMP_MICROS},
    [NH_TIMESTAMP_NTZ] = {.logical = NH_PQ_LOGICAL_TIMESTAMP},
    [NH_LIST] = {NH_PQ_LOGICAL_LIST, true, NH_PQ_CONVERTED_LIST},
    [NH_MAP] = {NH_PQ_LOGICAL_MAP, true, NH_PQ_CONVERTED_MAP},
};

static void put_logical_details(nh_pqw_struct *details, nh_pq_logical logical, const nh_type *type) {
    if (logical == NH_PQ_LOGICAL_INTEGER) {
        nh_pqw_i8(details, NH_PQ_INTEGER_BITS, (int8_t)(8 * type->width));
        nh_pqw_bool(details, NH_PQ_INTEGER_IS_SIGNED, true);
    } else if (logical == NH_PQ_LOGICAL_DECIMAL) {
        nh_pqw_i32(details, NH_PQ_DECIMAL_SCALE, type->scale);
        nh_pqw_i32(details, NH_PQ_DECIMAL_PRECISION, type->precision);
    } else if (logical == NH_PQ_LOGICAL_TIMESTAMP) {
        nh_pqw_bool(details, NH_PQ_TIME_IS_ADJUSTED, type->kind == NH_TIMESTAMP);
        nh_pqw_struct unit = nh_pqw_begin(details, NH_PQ_TIME_UNIT);
        nh_pqw_empty_struct(&unit, NH_PQ_MICROS);
        nh_pqw_end(&unit);
    }
    nh_pqw_end(details);
}

static void put_annotation(nh_pqw_struct *element, const nh_type *type) {
    annotation given = annotations[type->kind];
    if (given.is_converted)
        nh_pqw_i32(element, NH_PQ_ELEMENT_CONVERTED, given.converted);
    if (type->kind == NH_DECIMAL) {
        nh_pqw_i32(element, NH_PQ_ELEMENT_SCALE, type->scale);
        nh_pqw_i32(element, NH_PQ_ELEMENT_PRECISION, type->precision);
    }
    if (given.logical == NH_PQ_LOGICAL_NONE)
        return;
    nh_pqw_struct logical = nh_pqw_begin(element, NH_PQ_ELEMENT_LOGICAL);
    nh_pqw_struct details = nh_pqw_begin(&logical, given.logical);
    put_logical_details(&details, given.logical, type);
    nh_pqw_end(&logical);
}

static void put_fields(nh_bytes *out, const nh_type *type);

/* Ends an element with the fields of a type as its children. */
static void put_children(nh_pqw_struct *element, const nh_type *type) {
    nh_pqw_i32(element, NH_PQ_ELEMENT_CHILD_COUNT, (int32_t)type->field_count);
    nh_pqw_end(element);
    put_fields(element->out, type);
}

static nh_pqw_struct begin_element(nh_bytes *out, const char *name, const nh_type *type, nh_pq_repetition repetition) {
    nh_pqw_struct element = {.out = out};
    if (!nh_type_is_nested(type)) {
        nh_pqw_values values = nh_pqw_values_empty(type, NULL);
        nh_pqw_i32(&element, NH_PQ_ELEMENT_PHYSICAL, nh_pqw_physical(&values));
        if (nh_pqw_physical(&values) == NH_PQ_FIXED_LEN_BYTE_ARRAY)
            nh_pqw_i32(&element, NH_PQ_ELEMENT_LENGTH, values.plain_width);
    }
    nh_pqw_i32(&element, NH_PQ_ELEMENT_REPETITION, repetition);
    nh_pqw_binary(&element, NH_PQ_ELEMENT_NAME, nh_slice_of(name));
    return element;
}

static void put_fields(nh_bytes *out, const nh_type *type) {
    for (size_t i = 0; i < type->field_count; i++) {
        nh_field field = type->fields[i];
        nh_pqw_struct element =
            begin_element(out, field.name, field.type, nh_pqw_is_map_key(type, i) ? NH_PQ_REQUIRED : NH_PQ_OPTIONAL);
        bool is_collection = field.type->layout == NH_LAYOUT_SPAN;
        if (is_collection)
            nh_pqw_i32(&element, NH_PQ_ELEMENT_CHILD_COUNT, 1);
        if (field.type->kind != NH_STRUCT) {
            put_annotation(&element, field.type);
            nh_pqw_end(&element);
        }
        if (is_collection)
            element = begin_element(out, group_name(field.type), field.type, NH_PQ_REPEATED);
        if (nh_type_is_nested(field.type))
            put_children(&element, field.type);
    }
}

static size_t count_elements(const nh_type *type) {
    size_t count = type->layout == NH_LAYOUT_SPAN ? 2 : 1;
    for (size_t i = 0; i < type->field_count; i++)
        count += count_elements(type->fields[i].type);
    return count;
}

void nh_pqw_put_schema(nh_pqw_struct *file, const nh_type *schema) {
    nh_pqw_list(file, NH_PQ_FILE_SCHEMA, NH_THRIFT_STRUCT, count_elements(schema));
    nh_pqw_struct root = {.out = file->out};
    nh_pqw_binary(&root, NH_PQ_ELEMENT_NAME, nh_slice_of("schema"));
    put_children(&root, schema);
}

/* Without it, Spark reads these types as integers. */
static bool needs_spark_schema(const nh_type *type) {
    for (size_t i = 0; i < type->field_count; i++)
        if (needs_spark_schema(type->fields[i].type))
            return true;
    return nh_type_is_interval(type) || type->kind == NH_NULL;
}

static nh_status put_json_type(nh_bytes *out, nh_arena *scratch, const nh_type *type, nh_error *err);

static nh_status put_json_fields(nh_bytes *out, nh_arena *scratch, const nh_type *type, nh_error *err) {
    nh_bytes_put(out, "{\"type\":\"struct\",\"fields\":[");
    for (size_t i = 0; i < type->field_count; i++) {
        nh_vector name;
        const nh_json_column *quoted;
        NH_TRY(nh_vector_text(scratch, NH_STRING, nh_slice_of(type->fields[i].name), &name, err));
        NH_TRY(nh_json_prepare(scratch, &(nh_text_style){0}, false, &name, &quoted, err));
        nh_bytes_put(out, i > 0 ? ",{\"name\":" : "{\"name\":");
        nh_json_put_row(out, quoted, 0);
        nh_bytes_put(out, ",\"type\":");
        NH_TRY(put_json_type(out, scratch, type->fields[i].type, err));
        nh_bytes_put(out, ",\"nullable\":true,\"metadata\":{}}");
    }
    nh_bytes_put(out, "]}");
    return NH_OK;
}

/* As Spark's DataType.json. */
static nh_status put_json_type(nh_bytes *out, nh_arena *scratch, const nh_type *type, nh_error *err) {
    static const char *const integers[] = {"byte", "short", "integer", "long"};
    if (type->kind == NH_STRUCT)
        return put_json_fields(out, scratch, type, err);
    if (!nh_type_is_nested(type)) {
        nh_bytes_printf(out, "\"%s\"",
                        nh_type_is_integer(type) ? integers[type->kind - NH_INT8] : nh_type_label(type).text);
        return NH_OK;
    }
    nh_bytes_put(out, type->kind == NH_LIST ? "{\"type\":\"array\",\"containsNull\":true"
                                            : "{\"type\":\"map\",\"valueContainsNull\":true");
    for (size_t i = 0; i < type->field_count; i++) {
        nh_bytes_printf(out, ",\"%sType\":", type->fields[i].name);
        NH_TRY(put_json_type(out, scratch, type->fields[i].type, err));
    }
    nh_bytes_put(out, "}");
    return NH_OK;
}

static void put_pair(nh_bytes *out, const char *key, nh_slice value) {
    nh_pqw_struct pair = {.out = out};
    nh_pqw_binary(&pair, NH_PQ_PAIR_KEY, nh_slice_of(key));
    nh_pqw_binary(&pair, NH_PQ_PAIR_VALUE, value);
    nh_pqw_end(&pair);
}

nh_status nh_pqw_put_spark_pairs(nh_pqw_struct *file, nh_arena *scratch, const nh_type *schema, nh_error *err) {
    bool needs_schema = needs_spark_schema(schema);
    nh_pqw_list(file, NH_PQ_FILE_PAIRS, NH_THRIFT_STRUCT, 1 + needs_schema);
    /* Only a version from 3 on assures Spark that early dates are in the proleptic Gregorian calendar. */
    put_pair(file->out, "org.apache.spark.version", nh_slice_of("4.1.0"));
    if (!needs_schema)
        return NH_OK;
    nh_bytes json = {.budget = file->out->budget};
    nh_status status = put_json_type(&json, scratch, schema, err);
    put_pair(file->out, "org.apache.spark.sql.parquet.row.metadata", (nh_slice){json.data, json.size});
    file->out->failed |= json.failed;
    nh_bytes_free(&json);
    return status;
}
