/* thrift.h: writes Thrift's compact protocol. Whoever owns the bytes checks them afterwards. */
#pragma once
#include "base/bytes.h"
#include "formats/parquet/spec.h"

/* A struct being written. Start one that is outermost or in a list as {.out = bytes}. Ids ascend, by at most 15. */
typedef struct {
    nh_bytes *out;
    int last_id;
} nh_pqw_struct;

void nh_pqw_bool(nh_pqw_struct *owner, int id, bool value);
void nh_pqw_i8(nh_pqw_struct *owner, int id, int8_t value);
void nh_pqw_i32(nh_pqw_struct *owner, int id, int32_t value);
void nh_pqw_i64(nh_pqw_struct *owner, int id, int64_t value);
void nh_pqw_binary(nh_pqw_struct *owner, int id, nh_slice value);
nh_pqw_struct nh_pqw_begin(nh_pqw_struct *owner, int id);
void nh_pqw_end(nh_pqw_struct *self);
void nh_pqw_empty_struct(nh_pqw_struct *owner, int id);

/* The items follow. */
void nh_pqw_list(nh_pqw_struct *owner, int id, nh_thrift_type type, size_t count);
void nh_pqw_integer_item(nh_bytes *out, int64_t value);
void nh_pqw_binary_item(nh_bytes *out, nh_slice value);
