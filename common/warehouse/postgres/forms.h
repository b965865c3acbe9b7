/* forms.h: the one form that each of our types has in PostgreSQL, and how its binary values are laid out. */
#pragma once
#include "data/type.h"
#include <postgres_ext.h>

enum {
    NH_PG_BOOL = 16,
    NH_PG_BYTEA = 17,
    NH_PG_INT8 = 20,
    NH_PG_INT2 = 21,
    NH_PG_INT4 = 23,
    NH_PG_TEXT = 25,
    NH_PG_OID = 26,
    NH_PG_FLOAT4 = 700,
    NH_PG_FLOAT8 = 701,
    NH_PG_INET = 869,
    NH_PG_BPCHAR = 1042,
    NH_PG_VARCHAR = 1043,
    NH_PG_DATE = 1082,
    NH_PG_TIME = 1083,
    NH_PG_TIMESTAMP = 1114,
    NH_PG_TIMESTAMPTZ = 1184,
    NH_PG_INTERVAL = 1186,
    NH_PG_NUMERIC = 1700,
    NH_PG_UUID = 2950,
};

/* Its dates and timestamps count from 2000. The largest and smallest integers are the infinities. */
enum { NH_PG_EPOCH_DAYS = 10957 };
#define NH_PG_EPOCH_MICROS INT64_C(946684800000000)

/* A numeric is four 16-bit fields (digit count, weight of the first digit, sign, display scale), then its digits. */
enum { NH_PG_NUMERIC_BASE = 10000, NH_PG_NUMERIC_NEGATIVE = 0x4000 };

typedef struct {
    const char *name; /* In SQL, with no precision. */
    nh_kind kind;
    Oid oid, array_oid;
} nh_pg_form;

/* NULL for a kind that has none, and for lists, whose form is an array of their element's. */
const nh_pg_form *nh_pg_form_of(nh_kind kind);
/* The form that holds every value of that type of PostgreSQL's as it is; NULL if there is none. */
const nh_pg_form *nh_pg_form_with_oid(Oid oid);
