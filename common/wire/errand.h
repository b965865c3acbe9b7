/* errand.h: what a worker asks the submitter to do with a file that it cannot reach. The coordinator passes errands and
 * their answers on unread. Each stands alone, so the submitter keeps nothing open for an attempt. */
#pragma once
#include "data/pack.h"
#include "wire/address.h"

enum { NH_MAX_ERRAND_BYTES = 1 << 20 };

typedef struct {
    enum {
        NH_ERRAND_READ,  /* The answer is a block. More reads may follow, which share it. */
        NH_ERRAND_WRITE, /* A block follows. It makes the file if need be. */
        NH_ERRAND_FINISH /* The same, and then all of the file is made durable. */
    } kind;
    nh_file file; /* Of a write, only the path counts. */
    uint64_t offset;
    size_t size;
} nh_errand;

void nh_pack_errand(nh_packer *packer, const nh_errand *errand);
nh_errand nh_unpack_errand(nh_unpacker *unpacker);

/* What one thread keeps between blocks. */
typedef struct {
    bool compresses;
    struct ZSTD_CCtx_s *compressor;
    struct ZSTD_DCtx_s *decompressor;
    nh_bytes compressed;
} nh_block_codec;

/* It compresses only for a network: zstd costs more than a local socket does. */
nh_block_codec nh_block_codec_for(const nh_address *address);
void nh_block_codec_free(nh_block_codec *codec);
/* With zstd, unless the bytes hardly shrink, as those of a compressed file. */
void nh_pack_block(nh_packer *packer, nh_block_codec *codec, nh_slice bytes);
/* Gives exactly `size` bytes, which lie in those being unpacked or else in `room`. */
NH_MUST_USE nh_status nh_unpack_block(nh_unpacker *unpacker, nh_block_codec *codec, size_t size, nh_bytes *room,
                                      nh_slice *out, nh_error *err);
