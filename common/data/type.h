/* type.h: the types of values. Every type is nullable. Types are interned and never freed, so equal types are the
 * same pointer and any thread may keep one. */
#pragma once
#include "base/bytes.h"

typedef enum {
    NH_NULL, /* The type of a bare NULL: every row is null. */
    NH_BOOLEAN,
    NH_INT8,
    NH_INT16,
    NH_INT32,
    NH_INT64,
    NH_FLOAT,
    NH_DOUBLE,
    NH_DECIMAL, /* Unscaled, in 64 bits up to precision 18 and in 128 above. */
    NH_STRING,  /* Always valid UTF-8. */
    NH_BINARY,
    NH_DATE,          /* Days since 1970, proleptic Gregorian. */
    NH_TIMESTAMP,     /* Microseconds since 1970 UTC. */
    NH_TIMESTAMP_NTZ, /* The same on a wall clock with no zone. */
    NH_YEAR_MONTH,    /* An interval in months, in 32 bits. */
    NH_DAY_TIME,      /* An interval in microseconds. */
    NH_INTERVAL,      /* Months, days and microseconds, as interval.h lays them out. */
    NH_OBJECT,        /* Bytes that only the host language can read; it supplies other columns to hash and order by. */
    NH_LIST,
    NH_STRUCT,
    NH_MAP,
    NH_KIND_COUNT
} nh_kind;

/* How values are stored. Code that only moves values switches on this, not on the kind. */
typedef enum {
    NH_LAYOUT_I8, /* Booleans too, as 0 or 1. */
    NH_LAYOUT_I16,
    NH_LAYOUT_I32,
    NH_LAYOUT_I64,
    NH_LAYOUT_I128,
    NH_LAYOUT_F32,
    NH_LAYOUT_F64,
    NH_LAYOUT_STRING, /* nh_string */
    NH_LAYOUT_SPAN,   /* nh_span into the children */
    NH_LAYOUT_FIELDS, /* No values; row i of a struct is row i of each child. */
    NH_LAYOUT_COUNT
} nh_layout;

enum { NH_MAX_PRECISION = 38, NH_MAX_PRECISION_64 = 18, NH_MAX_TYPE_DEPTH = 100, NH_MAX_TYPE_PARTS = 1000000 };

/* The fields of interval types. */
typedef enum { NH_YEAR, NH_MONTH, NH_DAY, NH_HOUR, NH_MINUTE, NH_SECOND, NH_TIME_FIELD_COUNT } nh_time_field;

typedef struct nh_type nh_type;
typedef struct {
    const char *name;
    const nh_type *type;
} nh_field;

struct nh_type {
    nh_kind kind;
    nh_layout layout;
    uint8_t width; /* Bytes per value. */
    uint8_t precision, scale;
    uint8_t first_field, last_field; /* Of a year-month or day-time interval. */
    uint8_t depth;
    uint32_t part_count; /* Fields at every level; shared types would otherwise let it double at each. */
    size_t field_count;  /* List: "element". Map: "key" and "value". */
    const nh_field *fields;
};

/* For kinds that have no parameters, and for intervals with all their fields. */
const nh_type *nh_type_of(nh_kind kind);
/* Needs 1 <= precision <= NH_MAX_PRECISION and 0 <= scale <= precision. */
const nh_type *nh_type_decimal(int precision, int scale);
/* interval FIRST to LAST; NULL if there is no such type. */
const nh_type *nh_type_interval(nh_time_field first, nh_time_field last);
const char *nh_time_field_name(nh_time_field field); /* In lower case. */
NH_MUST_USE nh_status nh_type_list(const nh_type *element, const nh_type **out, nh_error *err);
NH_MUST_USE nh_status nh_type_map(const nh_type *key, const nh_type *value, const nh_type **out, nh_error *err);
/* Copies the fields and their names. A struct type also serves as the schema of a file or a result. */
NH_MUST_USE nh_status nh_type_struct(const nh_field *fields, size_t count, const nh_type **out, nh_error *err);

static inline bool nh_type_is_integer(const nh_type *type) { return type->kind >= NH_INT8 && type->kind <= NH_INT64; }
static inline bool nh_type_is_float(const nh_type *type) { return type->kind == NH_FLOAT || type->kind == NH_DOUBLE; }
static inline bool nh_type_is_numeric(const nh_type *type) { return type->kind >= NH_INT8 && type->kind <= NH_DECIMAL; }
static inline bool nh_type_is_datetime(const nh_type *type) {
    return type->kind >= NH_DATE && type->kind <= NH_TIMESTAMP_NTZ;
}
static inline bool nh_type_is_interval(const nh_type *type) {
    return type->kind >= NH_YEAR_MONTH && type->kind <= NH_INTERVAL;
}
/* The intervals that are one number, and so can be compared, scaled and summed. */
static inline bool nh_type_is_ansi_interval(const nh_type *type) {
    return type->kind == NH_YEAR_MONTH || type->kind == NH_DAY_TIME;
}
static inline bool nh_type_is_nested(const nh_type *type) { return type->layout >= NH_LAYOUT_SPAN; }
/* Whether values can be compared, sorted and grouped: all but maps, objects, NH_INTERVAL and what holds them. */
bool nh_type_is_orderable(const nh_type *type);

/* Spark's spelling, such as decimal(10,2) or array<struct<a:int>>. */
void nh_type_print(const nh_type *type, nh_bytes *out);
/* The same, cut to fit, for messages: nh_type_label(type).text lives until the end of the statement. */
typedef struct {
    char text[160];
} nh_label;
nh_label nh_type_label(const nh_type *type);
