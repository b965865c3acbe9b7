/* errand.c: see errand.h. A block is compressed if and only if it is shorter than its errand says. */
#include "wire/errand.h"
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1, SAMPLE_BYTES = 8 << 10 };

void nh_pack_errand(nh_packer *packer, const nh_errand *errand) {
    nh_pack_uint(packer, errand->kind);
    nh_pack_text(packer, errand->file.path);
    nh_pack_uint(packer, errand->file.size);
    nh_pack_int(packer, errand->file.modified_ns);
    nh_pack_uint(packer, errand->offset);
    nh_pack_uint(packer, errand->size);
}

nh_errand nh_unpack_errand(nh_unpacker *unpacker) {
    nh_errand errand = {.kind = nh_unpack_below(unpacker, NH_ERRAND_FINISH + 1)};
    errand.file.path = nh_unpack_text(unpacker);
    errand.file.size = nh_unpack_uint(unpacker);
    errand.file.modified_ns = nh_unpack_int(unpacker);
    errand.offset = nh_unpack_below(unpacker, INT64_MAX - NH_MAX_ERRAND_BYTES);
    errand.size = nh_unpack_below(unpacker, NH_MAX_ERRAND_BYTES + 1);
    return errand;
}

nh_block_codec nh_block_codec_for(const nh_address *address) {
    return (nh_block_codec){.compresses = nh_address_is_tls(address)};
}

void nh_block_codec_free(nh_block_codec *codec) {
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    nh_bytes_free(&codec->compressed);
}

/* Leaves the bytes as they are unless it saves an eighth. Want of memory is just one more reason for that. */
static nh_slice compress(nh_block_codec *codec, nh_slice bytes) {
    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    size_t room = bytes.size - bytes.size / 8;
    char *compressed = codec->compressor ? nh_bytes_reserve(&codec->compressed, room) : NULL;
    if (!compressed)
        return bytes;
    size_t size = ZSTD_compressCCtx(codec->compressor, compressed, room, bytes.data, bytes.size, COMPRESSION_LEVEL);
    return ZSTD_isError(size) || size >= room ? bytes : (nh_slice){compressed, size};
}

/* A sample tells what no name does: a Parquet file may hold pages of either sort. */
static bool may_shrink(nh_block_codec *codec, nh_slice bytes) {
    return bytes.size < 4 * SAMPLE_BYTES ||
           compress(codec, (nh_slice){bytes.data + bytes.size / 2, SAMPLE_BYTES}).size < SAMPLE_BYTES;
}

void nh_pack_block(nh_packer *packer, nh_block_codec *codec, nh_slice bytes) {
    nh_pack_slice(packer, codec->compresses && may_shrink(codec, bytes) ? compress(codec, bytes) : bytes);
}

nh_status nh_unpack_block(nh_unpacker *unpacker, nh_block_codec *codec, size_t size, nh_bytes *room, nh_slice *out,
                          nh_error *err) {
    nh_slice stored = *out = nh_unpack_slice(unpacker);
    if (unpacker->failed || stored.size == size)
        return nh_unpacker_check(unpacker, err);
    if (!codec->decompressor)
        NH_TRY(nh_check_allocated(codec->decompressor = ZSTD_createDCtx(), err));
    char *plain = nh_bytes_reserve(room, size);
    NH_TRY(nh_check_allocated(plain, err));
    unpacker->failed = ZSTD_decompressDCtx(codec->decompressor, plain, size, stored.data, stored.size) != size;
    *out = (nh_slice){plain, size};
    return nh_unpacker_check(unpacker, err);
}
