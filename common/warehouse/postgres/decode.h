/* decode.h: PostgreSQL's binary values as columns. */
#pragma once
#include "data/vector.h"
#include "warehouse/postgres/forms.h"

/* Where a value is in a run of bytes. A negative size is a null. */
typedef struct {
    uint32_t offset;
    int32_t size;
} nh_pg_field;

typedef struct {
    const char *bytes; /* Followed by padding. Long strings go on pointing into them. */
    const nh_pg_field *fields;
    size_t count;
    const char *name; /* Of the column, for messages. */
    nh_arena *scratch;
} nh_pg_values;

/* Whether values of that type of PostgreSQL's can be decoded as this one. */
bool nh_pg_can_decode(Oid oid, const nh_type *type);
NH_MUST_USE nh_status nh_pg_decode(const nh_pg_values *values, const nh_type *type, nh_vector *out, nh_error *err);

static NH_ALWAYS_INLINE int16_t nh_pg_load16(const char *bytes) {
    uint16_t word;
    memcpy(&word, bytes, sizeof word);
    return (int16_t)__builtin_bswap16(word);
}
static NH_ALWAYS_INLINE int32_t nh_pg_load32(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return (int32_t)__builtin_bswap32(word);
}
static NH_ALWAYS_INLINE int64_t nh_pg_load64(const char *bytes) { return (int64_t)__builtin_bswap64(nh_load64(bytes)); }

/* Reads the size at *offset and steps over the value. False if either lies past `end`. */
static NH_ALWAYS_INLINE bool nh_pg_take_field(const char *bytes, size_t *offset, size_t end, nh_pg_field *out) {
    *out = (nh_pg_field){(uint32_t)(*offset + sizeof(int32_t)), nh_pg_load32(bytes + *offset)};
    *offset += sizeof(int32_t) + (size_t)(out->size < 0 ? 0 : out->size);
    return *offset <= end;
}
