/* thrift.c: see thrift.h. */
#include "formats/parquet/write/thrift.h"
#include "formats/parquet/write/packing.h"

enum { LONG_LIST = 15 };

static void put_byte(nh_bytes *out, unsigned value) { nh_bytes_append(out, &(uint8_t){(uint8_t)value}, 1); }

static void put_size(nh_bytes *out, size_t size) {
    char bytes[NH_PQW_VARINT_BYTES];
    nh_bytes_append(out, bytes, (size_t)(nh_pqw_put_varint(bytes, size) - bytes));
}

static void put_field(nh_pqw_struct *owner, int id, nh_thrift_type type) {
    assert(id > owner->last_id && id - owner->last_id <= 15);
    put_byte(owner->out, (unsigned)(id - owner->last_id) << 4 | type);
    owner->last_id = id;
}

void nh_pqw_integer_item(nh_bytes *out, int64_t value) {
    char bytes[NH_PQW_VARINT_BYTES];
    nh_bytes_append(out, bytes, (size_t)(nh_pqw_put_zigzag(bytes, value) - bytes));
}

void nh_pqw_binary_item(nh_bytes *out, nh_slice value) {
    put_size(out, value.size);
    nh_bytes_append(out, value.data, value.size);
}

void nh_pqw_bool(nh_pqw_struct *owner, int id, bool value) {
    put_field(owner, id, value ? NH_THRIFT_TRUE : NH_THRIFT_FALSE);
}

void nh_pqw_i8(nh_pqw_struct *owner, int id, int8_t value) {
    put_field(owner, id, NH_THRIFT_I8);
    put_byte(owner->out, (uint8_t)value);
}

void nh_pqw_i32(nh_pqw_struct *owner, int id, int32_t value) {
    put_field(owner, id, NH_THRIFT_I32);
    nh_pqw_integer_item(owner->out, value);
}

void nh_pqw_i64(nh_pqw_struct *owner, int id, int64_t value) {
    put_field(owner, id, NH_THRIFT_I64);
    nh_pqw_integer_item(owner->out, value);
}

void nh_pqw_binary(nh_pqw_struct *owner, int id, nh_slice value) {
    put_field(owner, id, NH_THRIFT_BINARY);
    nh_pqw_binary_item(owner->out, value);
}

nh_pqw_struct nh_pqw_begin(nh_pqw_struct *owner, int id) {
    put_field(owner, id, NH_THRIFT_STRUCT);
    return (nh_pqw_struct){.out = owner->out};
}

void nh_pqw_end(nh_pqw_struct *self) { put_byte(self->out, NH_THRIFT_STOP); }

void nh_pqw_empty_struct(nh_pqw_struct *owner, int id) {
    nh_pqw_struct empty = nh_pqw_begin(owner, id);
    nh_pqw_end(&empty);
}

void nh_pqw_list(nh_pqw_struct *owner, int id, nh_thrift_type type, size_t count) {
    put_field(owner, id, NH_THRIFT_LIST);
    put_byte(owner->out, (unsigned)nh_min(count, LONG_LIST) << 4 | type);
    if (count >= LONG_LIST)
        put_size(owner->out, count);
}
