/* builder.h: collects rows into growing columns, copying all that they point at. One thread at a time. */
#pragma once
#include "data/vector.h"

typedef struct nh_builder nh_builder;

NH_MUST_USE nh_status nh_builder_new(nh_budget *budget, const nh_type *const *types, size_t column_count,
                                     nh_builder **out, nh_error *err);
void nh_builder_free(nh_builder *builder); /* Accepts NULL. */

/* Appends the listed rows of the batch, or its first `count` if `rows` is NULL. Any encoding will do. */
NH_MUST_USE nh_status nh_builder_append(nh_builder *builder, const nh_batch *batch, const uint32_t *rows, size_t count,
                                        nh_error *err);
/* The rows so far, flat; valid until the builder next changes. */
const nh_batch *nh_builder_batch(const nh_builder *builder);
/* The bytes that the rows so far fill. The builder may hold up to twice as many. */
size_t nh_builder_bytes(const nh_builder *builder);
/* Drops the rows and keeps the memory. */
void nh_builder_clear(nh_builder *builder);
