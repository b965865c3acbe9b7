/* encode.h: batches to the rows of PostgreSQL's binary COPY. */
#pragma once
#include "data/vector.h"

/* A column's type in the server, seen through its domains. */
typedef struct {
    uint32_t base;    /* Of its values or, in an array, of their elements. */
    uint32_t element; /* Of an array: the type that it was declared to hold, which may be a domain. Otherwise zero. */
    bool is_enum;
} nh_pg_stored_type;

typedef struct nh_pg_encoder nh_pg_encoder;

/* *out is NULL if values of the type cannot be sent as that one. The name is for messages, and is borrowed. */
NH_MUST_USE nh_status nh_pg_encoder_new(nh_arena *arena, const char *name, const nh_type *type,
                                        nh_pg_stored_type stored, const nh_pg_encoder **out, nh_error *err);
/* The batch is flat, with a column for each encoder. The bytes are in `scratch`. */
NH_MUST_USE nh_status nh_pg_encode_rows(nh_arena *scratch, const nh_pg_encoder *const *encoders, const nh_batch *batch,
                                        nh_slice *out, nh_error *err);
