/* codecs.h: compresses and expands the bytes of one page. Any thread may call these. */
#pragma once
#include "base/bytes.h"
#include "formats/parquet/spec.h"

/* Appends to `out`. The codec is neither LZO nor NH_PQ_LZ4. Only zstd heeds the level; zero is its default. */
NH_MUST_USE nh_status nh_pq_compress(nh_pq_codec codec, int level, nh_slice plain, nh_bytes *out, nh_error *err);

/* Fails with UNSUPPORTED_FEATURE for LZO and for a number that is no codec. */
NH_MUST_USE nh_status nh_pq_check_codec(nh_pq_codec codec, nh_error *err);

/* Fills exactly `size` bytes, or fails with CORRUPT_DATA and a message that names no place.
 * Gzip may have several members, and NH_PQ_LZ4 either framing. The stored
 * bytes are followed by padding; nothing is written past `size`. */
NH_MUST_USE nh_status nh_pq_decompress(nh_pq_codec codec, nh_slice stored, char *plain, size_t size, nh_error *err);

/* The CRC-32 that a page's header holds. */
uint32_t nh_pq_checksum(nh_slice stored);
