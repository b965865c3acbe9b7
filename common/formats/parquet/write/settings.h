/* settings.h: the options of the Parquet writer. */
#pragma once
#include "formats/format.h"
#include "formats/parquet/spec.h"

typedef struct {
    nh_pq_codec codec;
    size_t group_bytes, group_rows, page_bytes, dictionary_bytes, zstd_level;
    bool uses_dictionaries, uses_deltas, has_checksums;
} nh_pqw_settings;

NH_MUST_USE nh_status nh_pqw_parse_settings(nh_options options, nh_pqw_settings *out, nh_error *err);
