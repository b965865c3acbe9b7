/* codecs.c: see codecs.h. A page is at most INT32_MAX bytes, stored or plain. */
#include "formats/parquet/codecs.h"
#include <brotli/decode.h>
#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <pthread.h>
#include <snappy-c.h>
#include <zstd.h>

enum { GZIP_LEVEL = 6, BROTLI_QUALITY = 3 };

typedef struct {
    const char *name;
    /* The room that `compress` needs, which gives the stored size, or zero if it fails. */
    size_t (*room)(size_t size);
    size_t (*compress)(int level, nh_slice plain, char *out, size_t room);
    bool (*expand)(nh_slice stored, char *plain, size_t size);
} codec_entry;

static size_t compress_snappy(int level NH_UNUSED, nh_slice plain, char *out, size_t room) {
    return snappy_compress(plain.data, plain.size, out, &room) == SNAPPY_OK ? room : 0;
}

static bool expand_snappy(nh_slice stored, char *plain, size_t size) {
    size_t filled = size;
    return snappy_uncompress(stored.data, stored.size, plain, &filled) == SNAPPY_OK && filled == size;
}

static size_t compress_zstd(int level, nh_slice plain, char *out, size_t room) {
    size_t size = ZSTD_compress(out, room, plain.data, plain.size, level);
    return ZSTD_isError(size) ? 0 : size;
}

static pthread_key_t zstd_key;
static bool has_zstd_key;

static void free_zstd(void *context) { ZSTD_freeDCtx(context); }

static void make_zstd_key(void) { has_zstd_key = pthread_key_create(&zstd_key, free_zstd) == 0; }

/* A thread keeps its context: making one runs CPUID, which in a virtual machine costs more than a small page does. */
static bool expand_zstd(nh_slice stored, char *plain, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_zstd_key);
    ZSTD_DCtx *kept = has_zstd_key ? pthread_getspecific(zstd_key) : NULL, *context = kept ? kept : ZSTD_createDCtx();
    bool is_whole = context && ZSTD_decompressDCtx(context, plain, size, stored.data, stored.size) == size;
    if (!kept && !(has_zstd_key && pthread_setspecific(zstd_key, context) == 0))
        ZSTD_freeDCtx(context);
    return is_whole;
}

static size_t gzip_room(size_t size) { return libdeflate_gzip_compress_bound(NULL, size); }

static size_t compress_gzip(int level NH_UNUSED, nh_slice plain, char *out, size_t room) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    size_t size = compressor ? libdeflate_gzip_compress(compressor, plain.data, plain.size, out, room) : 0;
    libdeflate_free_compressor(compressor);
    return size;
}

static bool expand_gzip(nh_slice stored, char *plain, size_t size) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    size_t used = 0, filled = 0, member_stored, member_plain;
    while (decompressor && used < stored.size &&
           libdeflate_gzip_decompress_ex(decompressor, stored.data + used, stored.size - used, plain + filled,
                                         size - filled, &member_stored, &member_plain) == LIBDEFLATE_SUCCESS) {
        used += member_stored;
        filled += member_plain;
    }
    libdeflate_free_decompressor(decompressor);
    return used == stored.size && filled == size;
}

static size_t compress_brotli(int level NH_UNUSED, nh_slice plain, char *out, size_t room) {
    bool done = BrotliEncoderCompress(BROTLI_QUALITY, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, plain.size,
                                      (const uint8_t *)plain.data, &room, (uint8_t *)out);
    return done ? room : 0;
}

static bool expand_brotli(nh_slice stored, char *plain, size_t size) {
    size_t filled = size;
    BrotliDecoderResult result =
        BrotliDecoderDecompress(stored.size, (const uint8_t *)stored.data, &filled, (uint8_t *)plain);
    return result == BROTLI_DECODER_RESULT_SUCCESS && filled == size;
}

static size_t lz4_room(size_t size) { return (size_t)LZ4_compressBound((int)size); }

static size_t compress_lz4(int level NH_UNUSED, nh_slice plain, char *out, size_t room) {
    return (size_t)LZ4_compress_default(plain.data, out, (int)plain.size, (int)room);
}

static bool expand_lz4(nh_slice stored, char *plain, size_t size) {
    return LZ4_decompress_safe(stored.data, plain, (int)stored.size, (int)size) == (int)size;
}

static bool take_big_endian(nh_slice *stored, size_t *out) {
    if (stored->size < sizeof(uint32_t))
        return false;
    *out = __builtin_bswap32((uint32_t)nh_load64(stored->data));
    *stored = (nh_slice){stored->data + sizeof(uint32_t), stored->size - sizeof(uint32_t)};
    return true;
}

/* Hadoop gives the plain size of a frame, and then blocks that fill it, each after its stored size. */
static bool expand_hadoop_frames(nh_slice stored, char *plain, size_t size) {
    size_t filled = 0, frame_size, block_size;
    while (stored.size > 0) {
        if (!take_big_endian(&stored, &frame_size) || frame_size > size - filled)
            return false;
        size_t end = filled + frame_size;
        while (stored.size > 0) {
            if (!take_big_endian(&stored, &block_size) || block_size > stored.size)
                return false;
            int got = LZ4_decompress_safe(stored.data, plain + filled, (int)block_size, (int)(end - filled));
            if (got < 0)
                return false;
            stored = (nh_slice){stored.data + block_size, stored.size - block_size};
            filled += (size_t)got;
            if (filled == end)
                break;
        }
    }
    return filled == size;
}

static bool expand_either_lz4(nh_slice stored, char *plain, size_t size) {
    return expand_hadoop_frames(stored, plain, size) || expand_lz4(stored, plain, size);
}

static bool expand_uncompressed(nh_slice stored, char *plain, size_t size) {
    nh_copy(plain, stored.data, nh_min(size, stored.size));
    return size == stored.size;
}

static const codec_entry codecs[] = {
    [NH_PQ_UNCOMPRESSED] = {"uncompressed", NULL, NULL, expand_uncompressed},
    [NH_PQ_SNAPPY] = {"snappy", snappy_max_compressed_length, compress_snappy, expand_snappy},
    [NH_PQ_GZIP] = {"gzip", gzip_room, compress_gzip, expand_gzip},
    [NH_PQ_BROTLI] = {"brotli", BrotliEncoderMaxCompressedSize, compress_brotli, expand_brotli},
    [NH_PQ_LZ4] = {"lz4", NULL, NULL, expand_either_lz4},
    [NH_PQ_ZSTD] = {"zstd", ZSTD_compressBound, compress_zstd, expand_zstd},
    [NH_PQ_LZ4_RAW] = {"lz4", lz4_room, compress_lz4, expand_lz4},
};

nh_status nh_pq_compress(nh_pq_codec codec, int level, nh_slice plain, nh_bytes *out, nh_error *err) {
    if (codec == NH_PQ_UNCOMPRESSED) {
        nh_bytes_append(out, plain.data, plain.size);
        return nh_bytes_check(out, err);
    }
    const codec_entry *entry = &codecs[codec];
    assert(entry->compress && plain.size <= LZ4_MAX_INPUT_SIZE);
    size_t room = entry->room(plain.size);
    char *end = nh_bytes_reserve(out, room);
    size_t size = end ? entry->compress(level, plain, end, room) : 0;
    out->size += size;
    return nh_check_allocated(size > 0 ? end : NULL, err);
}

nh_status nh_pq_check_codec(nh_pq_codec codec, nh_error *err) {
    if (codec == NH_PQ_LZO)
        return nh_fail(err, "UNSUPPORTED_FEATURE", "the compression LZO is not supported");
    if ((size_t)codec >= NH_COUNT_OF(codecs))
        return nh_fail(err, "UNSUPPORTED_FEATURE", "the compression with the number %d is not supported", (int)codec);
    return NH_OK;
}

nh_status nh_pq_decompress(nh_pq_codec codec, nh_slice stored, char *plain, size_t size, nh_error *err) {
    NH_TRY(nh_pq_check_codec(codec, err));
    /* Some writers store nothing for an empty page, whatever the codec. */
    if ((size == 0 && stored.size == 0) || codecs[codec].expand(stored, plain, size))
        return NH_OK;
    return nh_fail(err, "CORRUPT_DATA", "a page's %s data is damaged, or does not hold the %zu bytes that it should",
                   codecs[codec].name, size);
}

uint32_t nh_pq_checksum(nh_slice stored) { return libdeflate_crc32(0, stored.data, stored.size); }
