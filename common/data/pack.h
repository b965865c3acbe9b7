/* pack.h: msgpack as a flat run of values, written and read in the same order. Nothing nests, so there is no depth
 * limit to meet and no declared count to allocate from. The first failure is remembered: check once, at the end.
 * Chunks travel beside the bytes, so that within a process they pass by reference. */
#pragma once
#include "data/chunk.h"

/* Start as {0}. */
typedef struct {
    nh_bytes bytes;
    nh_chunk_list chunks;
} nh_packer;

void nh_pack_int(nh_packer *packer, int64_t value);
void nh_pack_uint(nh_packer *packer, uint64_t value);
void nh_pack_bool(nh_packer *packer, bool value);
void nh_pack_text(nh_packer *packer, const char *text); /* Accepts NULL. */
void nh_pack_slice(nh_packer *packer, nh_slice bytes);
void nh_pack_type(nh_packer *packer, const nh_type *type);
void nh_pack_chunk(nh_packer *packer, nh_chunk *chunk);
NH_MUST_USE nh_status nh_packer_check(const nh_packer *packer, nh_error *err);
void nh_packer_free(nh_packer *packer);

/* Start with `rest`, `chunks` and `arena` set. After a failure every read gives zero, "" or the null type. */
typedef struct {
    nh_slice rest;
    const nh_chunk_list *chunks;
    nh_arena *arena;
    bool failed, out_of_memory;
} nh_unpacker;

int64_t nh_unpack_int(nh_unpacker *unpacker);
uint64_t nh_unpack_uint(nh_unpacker *unpacker);
/* For an enum or an index: fails unless the value is below `limit`. */
uint64_t nh_unpack_below(nh_unpacker *unpacker, uint64_t limit);
bool nh_unpack_bool(nh_unpacker *unpacker);
const char *nh_unpack_text(nh_unpacker *unpacker);          /* In the arena. */
const char *nh_unpack_optional_text(nh_unpacker *unpacker); /* May be NULL. */
nh_slice nh_unpack_slice(nh_unpacker *unpacker);            /* Points into the bytes being read. */
const nh_type *nh_unpack_type(nh_unpacker *unpacker);
nh_chunk *nh_unpack_chunk(nh_unpacker *unpacker); /* Borrowed from the list; NULL after a failure. */
/* Reads a count that nh_pack_uint wrote and takes that many zeroed items from the arena. A count larger than the
 * bytes left fails, and then *count is zero. */
void *nh_unpack_array(nh_unpacker *unpacker, size_t item_size, size_t *count);
/* Fails with CORRUPT_DATA or OUT_OF_MEMORY if any read did. */
NH_MUST_USE nh_status nh_unpacker_check(const nh_unpacker *unpacker, nh_error *err);
