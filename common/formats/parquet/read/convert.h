/* convert.h: from the raw values of decoder.h to the type that a job wants. */
#pragma once
#include "data/vector.h"
#include "formats/parquet/read/schema.h"

/* How days before October 1582 are counted. Before version 3, Spark counted them as Java did, by Julius's calendar. */
typedef enum {
    NH_PQ_GREGORIAN,
    NH_PQ_JULIAN,
    NH_PQ_JULIAN_IN_ZONE,   /* Timestamps before 1900 would need Java's old offsets too, so they are refused. */
    NH_PQ_CALENDAR_UNKNOWN, /* Whatever it would change is refused. */
} nh_pq_calendar;

typedef struct {
    const nh_pq_node *node; /* A leaf. */
    const nh_type *wanted;  /* One that nh_pq_can_read_as allows. */
    nh_pq_calendar calendar;
} nh_pq_conversion;

/* The result is flat and has no nulls. It may be made of `raw`, which may be changed. */
NH_MUST_USE nh_status nh_pq_convert(const nh_pq_conversion *conversion, nh_arena *arena, void *raw, size_t count,
                                    nh_vector *out, nh_error *err);
