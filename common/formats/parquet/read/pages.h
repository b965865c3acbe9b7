/* pages.h: walks the pages of one column chunk, reading and expanding only those that are asked for. */
#pragma once
#include "formats/parquet/read/footer.h"

typedef struct {
    nh_pq_page_type type;
    size_t entry_count;
    nh_pq_encoding encoding;
    nh_pq_encoding definition_encoding, repetition_encoding; /* Of version 1. */
    size_t definition_bytes, repetition_bytes;               /* Of version 2, which leaves levels uncompressed. */
    bool is_compressed;
    size_t stored_bytes, plain_bytes;
    bool has_checksum;
    uint32_t checksum;
} nh_pq_page_header;

/* Start with `source`, `footer` and the budget of `buffer` set. The owner frees `buffer`. */
typedef struct {
    nh_source *source;
    const nh_pq_footer *footer;
    const nh_pq_stored_chunk *chunk;
    nh_bytes buffer;
    nh_slice ahead; /* What has been read of the file from `offset` on. */
    uint64_t offset;
} nh_pq_pages;

NH_MUST_USE nh_status nh_pq_pages_start(nh_pq_pages *pages, const nh_pq_stored_chunk *chunk, nh_error *err);
/* The page must then be loaded or skipped. */
NH_MUST_USE nh_status nh_pq_pages_next(nh_pq_pages *pages, nh_pq_page_header *out, nh_error *err);
void nh_pq_pages_skip(nh_pq_pages *pages, size_t bytes);
/* Checks and expands the page into `plain`, whose old contents go. If it may borrow, a page that is not compressed
 * stays where it is, until the next call of nh_pq_pages_next. */
NH_MUST_USE nh_status nh_pq_pages_load(nh_pq_pages *pages, const nh_pq_page_header *header, bool may_borrow,
                                       nh_bytes *plain, nh_slice *out, nh_error *err);
