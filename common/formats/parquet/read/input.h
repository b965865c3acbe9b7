/* input.h: a cursor over bytes from a file, and Thrift's compact protocol on top of it. A failure is remembered and
 * ends every loop, so check once, after the last read. */
#pragma once
#include "base/bytes.h"
#include "formats/parquet/spec.h"

typedef struct {
    const char *at, *end;
    bool failed;
} nh_pq_input;

/* The reader adds the file and the column. */
static inline NH_MUST_USE nh_status nh_pq_require(bool holds, const char *otherwise, nh_error *err) {
    return holds ? NH_OK : nh_fail(err, "CORRUPT_DATA", "%s", otherwise);
}

static inline nh_pq_input nh_pq_input_of(nh_slice bytes) {
    return (nh_pq_input){bytes.data, bytes.data + bytes.size, false};
}
static inline size_t nh_pq_bytes_left(const nh_pq_input *in) { return (size_t)(in->end - in->at); }

/* Fails the input unless the condition holds, and returns whether all is well. */
static inline bool nh_pq_expect(nh_pq_input *in, bool holds) {
    if (NH_UNLIKELY(!holds))
        *in = (nh_pq_input){in->end, in->end, true};
    return !in->failed;
}

/* Empty on failure. */
static inline nh_slice nh_pq_get_bytes(nh_pq_input *in, uint64_t size) {
    size = nh_pq_expect(in, size <= nh_pq_bytes_left(in)) ? size : 0;
    in->at += size;
    return (nh_slice){in->at - size, size};
}

static inline uint8_t nh_pq_get_byte(nh_pq_input *in) {
    return nh_pq_expect(in, in->at < in->end) ? (uint8_t)*in->at++ : 0;
}

static inline uint64_t nh_pq_get_varint(nh_pq_input *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; nh_pq_expect(in, shift < 64); shift += 7) {
        uint8_t byte = nh_pq_get_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return 0;
}

static inline int64_t nh_pq_get_zigzag(nh_pq_input *in) {
    uint64_t value = nh_pq_get_varint(in);
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

/* Bytes that follow their count in four bytes. */
nh_slice nh_pq_get_sized(nh_pq_input *in);

typedef struct {
    uint16_t id;
    nh_thrift_type type;
} nh_pq_tag;

/* Moves to the next field of a struct, whose value must then be read or skipped. */
bool nh_pq_next_field(nh_pq_input *in, nh_pq_tag *field);
/* What to start that with, for the value of a field or an element that should be a struct. */
nh_pq_tag nh_pq_enter_struct(nh_pq_input *in, nh_thrift_type type);
void nh_pq_skip(nh_pq_input *in, nh_thrift_type type);
/* Of any width, or a field's boolean. */
int64_t nh_pq_get_integer(nh_pq_input *in, nh_thrift_type type);
nh_slice nh_pq_get_binary(nh_pq_input *in, nh_thrift_type type);
/* How many structs follow; never more than the bytes left. */
size_t nh_pq_get_list(nh_pq_input *in, nh_thrift_type type);
/* Reads a struct into values[id], for ids below `count`. A union among its fields counts as the id of its member. */
void nh_pq_get_integers(nh_pq_input *in, nh_thrift_type type, int64_t *values, size_t count);
/* The id of the member, whose value is skipped. */
int64_t nh_pq_get_union(nh_pq_input *in, nh_thrift_type type);
