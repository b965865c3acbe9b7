/* element.c: see element.h. */
#include "formats/parquet/read/element.h"
#include "base/utf8.h"

enum { ABSENT = -1, UUID_BYTES = 16, INTERVAL_BYTES = 12, FLOAT16_BYTES = 2 };

/* The newer annotation that each older one stands for. */
static const struct {
    nh_pq_logical logical;
    nh_pq_time_unit unit;
} conversions[] = {
    [NH_PQ_CONVERTED_UTF8] = {.logical = NH_PQ_LOGICAL_STRING},
    [NH_PQ_CONVERTED_MAP] = {.logical = NH_PQ_LOGICAL_MAP},
    [NH_PQ_CONVERTED_MAP_KEY_VALUE] = {.logical = NH_PQ_LOGICAL_MAP},
    [NH_PQ_CONVERTED_LIST] = {.logical = NH_PQ_LOGICAL_LIST},
    [NH_PQ_CONVERTED_ENUM] = {.logical = NH_PQ_LOGICAL_ENUM},
    [NH_PQ_CONVERTED_DECIMAL] = {.logical = NH_PQ_LOGICAL_DECIMAL},
    [NH_PQ_CONVERTED_DATE] = {.logical = NH_PQ_LOGICAL_DATE},
    [NH_PQ_CONVERTED_TIME_MILLIS] = {NH_PQ_LOGICAL_TIME, NH_PQ_MILLIS},
    [NH_PQ_CONVERTED_TIME_MICROS] = {NH_PQ_LOGICAL_TIME, NH_PQ_MICROS},
    [NH_PQ_CONVERTED_TIMESTAMP_MILLIS] = {NH_PQ_LOGICAL_TIMESTAMP, NH_PQ_MILLIS},
    [NH_PQ_CONVERTED_TIMESTAMP_MICROS] = {NH_PQ_LOGICAL_TIMESTAMP, NH_PQ_MICROS},
    [NH_PQ_CONVERTED_JSON] = {.logical = NH_PQ_LOGICAL_JSON},
    [NH_PQ_CONVERTED_BSON] = {.logical = NH_PQ_LOGICAL_BSON},
    [NH_PQ_CONVERTED_INTERVAL] = {.logical = NH_PQ_LOGICAL_INTERVAL},
};

static void apply_converted(int64_t converted, nh_pq_element *element) {
    if (converted >= NH_PQ_CONVERTED_UINT_8 && converted <= NH_PQ_CONVERTED_INT_64) {
        element->leaf.logical = NH_PQ_LOGICAL_INTEGER;
        element->leaf.is_unsigned = converted <= NH_PQ_CONVERTED_UINT_64;
        element->bits = 8 << (converted - NH_PQ_CONVERTED_UINT_8) % 4;
    } else if ((uint64_t)converted < NH_COUNT_OF(conversions)) {
        element->leaf.logical = conversions[converted].logical;
        element->leaf.unit = conversions[converted].unit;
    }
}

/* An annotation that is newer than this reader is passed over, as the format allows. */
static void read_logical(nh_pq_input *in, nh_thrift_type type, nh_pq_element *element) {
    for (nh_pq_tag member = nh_pq_enter_struct(in, type); nh_pq_next_field(in, &member);) {
        int64_t values[3] = {0};
        nh_pq_get_integers(in, member.type, values, NH_COUNT_OF(values));
        element->leaf.logical = member.id <= NH_PQ_LOGICAL_GEOGRAPHY ? member.id : NH_PQ_LOGICAL_NONE;
        if (member.id == NH_PQ_LOGICAL_DECIMAL) {
            element->precision = values[NH_PQ_DECIMAL_PRECISION];
            element->scale = values[NH_PQ_DECIMAL_SCALE];
        } else if (member.id == NH_PQ_LOGICAL_TIME || member.id == NH_PQ_LOGICAL_TIMESTAMP) {
            element->is_local = !values[NH_PQ_TIME_IS_ADJUSTED];
            element->leaf.unit = (nh_pq_time_unit)values[NH_PQ_TIME_UNIT];
        } else if (member.id == NH_PQ_LOGICAL_INTEGER) {
            element->bits = values[NH_PQ_INTEGER_BITS];
            element->leaf.is_unsigned = !values[NH_PQ_INTEGER_IS_SIGNED];
        }
    }
}

nh_status nh_pq_element_read(nh_arena *arena, nh_pq_input *in, nh_pq_element *out, nh_error *err) {
    int64_t values[NH_PQ_ELEMENT_ID] = {[NH_PQ_ELEMENT_PHYSICAL] = ABSENT, [NH_PQ_ELEMENT_CONVERTED] = ABSENT};
    nh_slice name = {"", 0};
    *out = (nh_pq_element){0};
    for (nh_pq_tag field = {0}; nh_pq_next_field(in, &field);) {
        if (field.id == NH_PQ_ELEMENT_NAME)
            name = nh_pq_get_binary(in, field.type);
        else if (field.id == NH_PQ_ELEMENT_LOGICAL)
            read_logical(in, field.type, out);
        else if (field.id < NH_COUNT_OF(values))
            values[field.id] = nh_pq_get_integer(in, field.type);
        else
            nh_pq_skip(in, field.type);
    }
    if (out->leaf.logical == NH_PQ_LOGICAL_NONE) {
        apply_converted(values[NH_PQ_ELEMENT_CONVERTED], out);
        out->precision = values[NH_PQ_ELEMENT_PRECISION];
        out->scale = values[NH_PQ_ELEMENT_SCALE];
    }
    int64_t physical = values[NH_PQ_ELEMENT_PHYSICAL], length = values[NH_PQ_ELEMENT_LENGTH];
    out->child_count = (size_t)values[NH_PQ_ELEMENT_CHILD_COUNT];
    out->is_group = out->child_count > 0 || physical == ABSENT;
    out->repetition = (nh_pq_repetition)values[NH_PQ_ELEMENT_REPETITION];
    out->leaf.physical = (nh_pq_physical)physical;
    out->leaf.length = physical == NH_PQ_FIXED_LEN_BYTE_ARRAY ? (size_t)length : 0;
    nh_pq_expect(in, (uint64_t)values[NH_PQ_ELEMENT_REPETITION] <= NH_PQ_REPEATED);
    nh_pq_expect(in, out->is_group || (uint64_t)physical < NH_PQ_FIXED_LEN_BYTE_ARRAY ||
                         (physical == NH_PQ_FIXED_LEN_BYTE_ARRAY && length > 0 && length <= 1 << 30));
    NH_TRY(nh_pq_require(!in->failed && out->child_count <= nh_pq_bytes_left(in), "its schema is malformed", err));
    NH_TRY(nh_pq_require(nh_utf8_valid(name) && !memchr(name.data, 0, name.size), "a column's name is not text", err));
    return nh_check_allocated(out->name = nh_arena_text(arena, name.data, name.size), err);
}

/* An unsigned integer takes the next wider type. */
static const nh_type *integer_type(const nh_pq_element *element) {
    static const nh_kind kinds[] = {NH_INT8, NH_INT16, NH_INT32, NH_INT64};
    size_t rank = 0;
    while (rank < NH_COUNT_OF(kinds) && element->bits != 8 << rank)
        rank++;
    if (rank == NH_COUNT_OF(kinds) || element->leaf.physical != (element->bits == 64 ? NH_PQ_INT64 : NH_PQ_INT32))
        return NULL;
    rank += element->leaf.is_unsigned;
    return rank < NH_COUNT_OF(kinds) ? nh_type_of(kinds[rank]) : nh_type_decimal(20, 0);
}

static const nh_type *decimal_type(nh_pq_element *element) {
    nh_pq_physical physical = element->leaf.physical;
    if (element->precision > NH_MAX_PRECISION)
        element->leaf.unsupported = "a decimal of more than 38 digits";
    bool fits = element->precision >= 1 && element->precision <= NH_MAX_PRECISION && element->scale >= 0 &&
                element->scale <= element->precision &&
                (physical == NH_PQ_INT32 || physical == NH_PQ_INT64 || physical >= NH_PQ_BYTE_ARRAY);
    return fits ? nh_type_decimal((int)element->precision, (int)element->scale) : NULL;
}

static const nh_type *kind_if(bool fits, nh_kind kind) { return fits ? nh_type_of(kind) : NULL; }

/* NULL if the annotation does not suit the physical type. */
static const nh_type *annotated_type(nh_pq_element *element) {
    static const nh_kind bare_kinds[] = {NH_BOOLEAN, NH_INT32,  NH_INT64,  NH_TIMESTAMP,
                                         NH_FLOAT,   NH_DOUBLE, NH_BINARY, NH_BINARY};
    const nh_pq_leaf *leaf = &element->leaf;
    bool is_bytes = leaf->physical >= NH_PQ_BYTE_ARRAY;
    bool has_unit = leaf->unit >= NH_PQ_MILLIS && leaf->unit <= NH_PQ_NANOS;
    switch (leaf->logical) {
    case NH_PQ_LOGICAL_NONE: return nh_type_of(bare_kinds[leaf->physical]);
    case NH_PQ_LOGICAL_STRING:
    case NH_PQ_LOGICAL_ENUM:
    case NH_PQ_LOGICAL_JSON: return kind_if(is_bytes, NH_STRING);
    case NH_PQ_LOGICAL_BSON:
    case NH_PQ_LOGICAL_GEOMETRY:
    case NH_PQ_LOGICAL_GEOGRAPHY: return kind_if(is_bytes, NH_BINARY);
    case NH_PQ_LOGICAL_DECIMAL: return decimal_type(element);
    case NH_PQ_LOGICAL_INTEGER: return integer_type(element);
    case NH_PQ_LOGICAL_DATE: return kind_if(leaf->physical == NH_PQ_INT32, NH_DATE);
    case NH_PQ_LOGICAL_TIME:
        return has_unit && leaf->physical == (leaf->unit == NH_PQ_MILLIS ? NH_PQ_INT32 : NH_PQ_INT64)
                   ? nh_type_interval(NH_HOUR, NH_SECOND)
                   : NULL;
    case NH_PQ_LOGICAL_TIMESTAMP:
        return kind_if(has_unit && leaf->physical == NH_PQ_INT64, element->is_local ? NH_TIMESTAMP_NTZ : NH_TIMESTAMP);
    case NH_PQ_LOGICAL_INTERVAL: return kind_if(leaf->length == INTERVAL_BYTES, NH_INTERVAL);
    case NH_PQ_LOGICAL_UUID: return kind_if(leaf->length == UUID_BYTES, NH_STRING);
    case NH_PQ_LOGICAL_FLOAT16: return kind_if(leaf->length == FLOAT16_BYTES, NH_FLOAT);
    case NH_PQ_LOGICAL_UNKNOWN: return nh_type_of(NH_NULL);
    default: return NULL;
    }
}

const nh_type *nh_pq_element_type(nh_pq_element *element) {
    const nh_type *type = annotated_type(element);
    if (!type && !element->leaf.unsupported)
        element->leaf.unsupported = "an annotation that does not suit the stored type";
    return type ? type : nh_type_of(NH_BINARY);
}
