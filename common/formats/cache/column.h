/* column.h: one column of one block, as README.md lays it out. */
#pragma once
#include "data/vector.h"
#include "formats/cache/fields.h"

/* zstd's contexts. */
typedef struct ZSTD_CCtx_s nh_compressor;
typedef struct ZSTD_DCtx_s nh_decompressor;

/* Appends a vector of any encoding. With a NULL compressor its streams stay as they are. */
NH_MUST_USE nh_status nh_column_encode(const nh_vector *vector, nh_compressor *compressor, nh_arena *scratch,
                                       nh_bytes *out, nh_error *err);
/* The flat result lives in the arena and may point into the bytes, which must be followed by padding. If they are no
 * such column, the error names `file`. */
NH_MUST_USE nh_status nh_column_decode(nh_slice bytes, const char *file, const nh_type *type, size_t count,
                                       nh_decompressor *decompressor, nh_arena *arena, nh_vector *out, nh_error *err);
