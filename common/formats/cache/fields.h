/* fields.h: the numbers, texts, checksums and types from which a cache's files are made. README.md has their forms. */
#pragma once
#include "data/type.h"

uint64_t nh_cache_checksum(nh_slice bytes);

/* 128 bits of a hash, in hex. */
typedef struct {
    char text[33];
} nh_digest;
nh_digest nh_digest_of(nh_slice bytes);

void nh_cache_put_number(nh_bytes *out, uint64_t number);
void nh_cache_put_bytes(nh_bytes *out, nh_slice bytes);
void nh_cache_put_text(nh_bytes *out, const char *text);
void nh_cache_put_type(nh_bytes *out, const nh_type *type);

/* The first failure is remembered, and every read then gives zero or nothing. */
typedef struct {
    nh_slice rest;
    bool failed;
} nh_field_reader;

uint64_t nh_cache_get_number(nh_field_reader *in, uint64_t most);
nh_slice nh_cache_get_bytes(nh_field_reader *in); /* Points into what is being read. */
/* Bytes that are no type only set `failed`. */
NH_MUST_USE nh_status nh_cache_get_type(nh_field_reader *in, nh_arena *arena, const nh_type **out, nh_error *err);

/* Fails with CACHE_DAMAGED. `what` goes on from the name of the file. */
static inline NH_MUST_USE nh_status nh_fail_damaged(nh_error *err, const char *file, const char *what) {
    return nh_fail(err, "CACHE_DAMAGED", "the cache file \"%s\" %s", file, what);
}
