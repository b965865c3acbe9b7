/* input.c: see input.h. */
#include "formats/parquet/read/input.h"

enum { MOST_DEPTH = 32, LONG_LIST = 15, UUID_BYTES = 16 };

nh_slice nh_pq_get_sized(nh_pq_input *in) {
    uint32_t size = 0;
    nh_slice head = nh_pq_get_bytes(in, sizeof size);
    nh_copy(&size, head.data, head.size);
    return nh_pq_get_bytes(in, size);
}

static NH_ALWAYS_INLINE bool next_field(nh_pq_input *in, nh_pq_tag *field) {
    uint8_t header = nh_pq_get_byte(in);
    field->type = header & 15;
    if (field->type == NH_THRIFT_STOP)
        return false;
    field->id = (uint16_t)(header >> 4 ? field->id + (header >> 4) : nh_pq_get_zigzag(in));
    return !in->failed;
}

bool nh_pq_next_field(nh_pq_input *in, nh_pq_tag *field) { return next_field(in, field); }

nh_pq_tag nh_pq_enter_struct(nh_pq_input *in, nh_thrift_type type) {
    nh_pq_expect(in, type == NH_THRIFT_STRUCT);
    return (nh_pq_tag){0};
}

static size_t get_list_header(nh_pq_input *in, nh_thrift_type *element) {
    uint8_t header = nh_pq_get_byte(in);
    uint64_t count = header >> 4 == LONG_LIST ? nh_pq_get_varint(in) : (uint64_t)(header >> 4);
    *element = header & 15;
    return nh_pq_expect(in, count <= nh_pq_bytes_left(in)) ? count : 0;
}

static bool is_boolean(nh_thrift_type type) { return type == NH_THRIFT_TRUE || type == NH_THRIFT_FALSE; }

static void skip_container(nh_pq_input *in, nh_thrift_type type, int depth);

static NH_ALWAYS_INLINE void skip(nh_pq_input *in, nh_thrift_type type, int depth) {
    if (type >= NH_THRIFT_I16 && type <= NH_THRIFT_I64)
        nh_pq_get_varint(in);
    else if (type == NH_THRIFT_BINARY)
        nh_pq_get_bytes(in, nh_pq_get_varint(in));
    else if (type == NH_THRIFT_I8 || type == NH_THRIFT_DOUBLE || type == NH_THRIFT_UUID)
        nh_pq_get_bytes(in, type == NH_THRIFT_I8 ? 1 : type == NH_THRIFT_DOUBLE ? sizeof(double) : UUID_BYTES);
    else if (!is_boolean(type) && nh_pq_expect(in, depth < MOST_DEPTH))
        skip_container(in, type, depth + 1);
}

/* Unlike a field, an element spends a byte on a boolean. */
static void skip_element(nh_pq_input *in, nh_thrift_type type, int depth) {
    skip(in, is_boolean(type) ? NH_THRIFT_I8 : type, depth);
}

static void skip_container(nh_pq_input *in, nh_thrift_type type, int depth) {
    if (type == NH_THRIFT_STRUCT) {
        for (nh_pq_tag field = {0}; next_field(in, &field);)
            skip(in, field.type, depth);
    } else if (type == NH_THRIFT_LIST || type == NH_THRIFT_SET) {
        nh_thrift_type element;
        for (size_t left = get_list_header(in, &element); left > 0 && !in->failed; left--)
            skip_element(in, element, depth);
    } else if (nh_pq_expect(in, type == NH_THRIFT_MAP)) {
        uint64_t left = nh_pq_get_varint(in);
        for (uint8_t types = left > 0 ? nh_pq_get_byte(in) : 0; left > 0 && !in->failed; left--) {
            skip_element(in, types >> 4, depth);
            skip_element(in, types & 15, depth);
        }
    }
}

void nh_pq_skip(nh_pq_input *in, nh_thrift_type type) { skip(in, type, 0); }

int64_t nh_pq_get_integer(nh_pq_input *in, nh_thrift_type type) {
    if (is_boolean(type))
        return type == NH_THRIFT_TRUE;
    if (type == NH_THRIFT_I8)
        return nh_pq_get_byte(in);
    return nh_pq_expect(in, type >= NH_THRIFT_I16 && type <= NH_THRIFT_I64) ? nh_pq_get_zigzag(in) : 0;
}

nh_slice nh_pq_get_binary(nh_pq_input *in, nh_thrift_type type) {
    nh_pq_expect(in, type == NH_THRIFT_BINARY);
    return nh_pq_get_bytes(in, nh_pq_get_varint(in));
}

size_t nh_pq_get_list(nh_pq_input *in, nh_thrift_type type) {
    nh_thrift_type element;
    size_t count = get_list_header(in, &element);
    return nh_pq_expect(in, type == NH_THRIFT_LIST && (count == 0 || element == NH_THRIFT_STRUCT)) ? count : 0;
}

int64_t nh_pq_get_union(nh_pq_input *in, nh_thrift_type type) {
    nh_pq_tag field = nh_pq_enter_struct(in, type);
    while (nh_pq_next_field(in, &field))
        nh_pq_skip(in, field.type);
    return field.id;
}

void nh_pq_get_integers(nh_pq_input *in, nh_thrift_type type, int64_t *values, size_t count) {
    for (nh_pq_tag field = nh_pq_enter_struct(in, type); nh_pq_next_field(in, &field);) {
        if (field.id >= count || (field.type > NH_THRIFT_I64 && field.type != NH_THRIFT_STRUCT))
            nh_pq_skip(in, field.type);
        else
            values[field.id] = (field.type == NH_THRIFT_STRUCT ? nh_pq_get_union : nh_pq_get_integer)(in, field.type);
    }
}
