/* spool.c: an index of chunks by partition, and the compressed file behind those that did not fit in memory. */
#include "worker/spool.h"
#include "base/file.h"
#include <pthread.h>
#include <unistd.h>
#include <zstd.h>

/* Negative levels skip entropy coding, which would cost more time than a local disk gives back. */
enum { COMPRESSION_LEVEL = -1, KEPT_BUFFER_BYTES = 1 << 20 };

typedef struct {
    nh_chunk *chunk; /* NULL if it is in the file. */
    uint64_t offset;
    size_t stored_bytes, encoded_bytes;
} entry;

typedef struct {
    entry *entries;
    size_t count, capacity;
} partition_index;

struct nh_spool {
    nh_budget *budget;
    partition_index *partitions;
    size_t partition_count, partition_capacity;
    int fd; /* Negative until something spills. */
    uint64_t file_bytes;
    nh_spool_outlet *outlet;
};

/* One for each thread, not each spool: a worker keeps hundreds of spools, and several threads read one at once. */
typedef struct {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    nh_bytes encoded, stored;
} codec;

static _Thread_local codec thread_codec;
static pthread_key_t codec_key;
static bool has_codec_key;

static void free_codec(void *object) {
    codec *self = object;
    ZSTD_freeCCtx(self->compressor);
    ZSTD_freeDCtx(self->decompressor);
    nh_bytes_free(&self->encoded);
    nh_bytes_free(&self->stored);
    *self = (codec){0};
}

static void make_codec_key(void) { has_codec_key = pthread_key_create(&codec_key, free_codec) == 0; }

/* Arranges for the codec to be freed when the thread ends. */
static nh_status open_codec(codec **out, nh_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_codec_key);
    *out = has_codec_key && pthread_setspecific(codec_key, &thread_codec) == 0 ? &thread_codec : NULL;
    return nh_check_allocated(*out, err);
}

static void recycle(nh_bytes *bytes) {
    if (bytes->failed || bytes->capacity > KEPT_BUFFER_BYTES)
        nh_bytes_free(bytes);
    bytes->size = 0;
    bytes->failed = false;
}

static void close_codec(codec *self) {
    recycle(&self->encoded);
    recycle(&self->stored);
}

static const char *const file_name = "a temporary file for spilled data (set TMPDIR to move it)";

static nh_status write_entry(nh_spool *spool, codec *with, const nh_chunk *chunk, entry *out, nh_error *err) {
    if (spool->fd < 0)
        NH_TRY(nh_open_scratch_file(&spool->fd, err));
    if (!with->compressor)
        with->compressor = ZSTD_createCCtx();
    NH_TRY(nh_check_allocated(with->compressor, err));
    NH_TRY(nh_chunk_encode(chunk, &with->encoded, err));
    size_t room = ZSTD_compressBound(with->encoded.size);
    char *stored = nh_bytes_reserve(&with->stored, room);
    NH_TRY(nh_check_allocated(stored, err));
    size_t size =
        ZSTD_compressCCtx(with->compressor, stored, room, with->encoded.data, with->encoded.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return nh_fail(err, "OUT_OF_MEMORY", "cannot compress spilled data: %s", ZSTD_getErrorName(size));
    NH_TRY(nh_write_all(spool->fd, file_name, stored, size, err));
    *out = (entry){.offset = spool->file_bytes, .stored_bytes = size, .encoded_bytes = with->encoded.size};
    spool->file_bytes += size;
    return NH_OK;
}

static nh_status read_entry(const nh_spool *spool, codec *with, const entry *place, nh_budget *budget, nh_chunk **out,
                            nh_error *err) {
    if (!with->decompressor)
        with->decompressor = ZSTD_createDCtx();
    NH_TRY(nh_check_allocated(with->decompressor, err));
    char *stored = nh_bytes_reserve(&with->stored, place->stored_bytes);
    char *encoded = nh_bytes_reserve(&with->encoded, place->encoded_bytes);
    NH_TRY(nh_check_allocated(stored, err));
    NH_TRY(nh_check_allocated(encoded, err));
    NH_TRY(nh_read_at(spool->fd, file_name, place->offset, stored, place->stored_bytes, err));
    size_t size = ZSTD_decompressDCtx(with->decompressor, encoded, place->encoded_bytes, stored, place->stored_bytes);
    if (size != place->encoded_bytes)
        return nh_fail(err, "CORRUPT_DATA", "spilled data came back damaged from the disk");
    return nh_chunk_decode(budget, (nh_slice){encoded, size}, out, err);
}

static nh_status store(nh_spool *spool, nh_chunk *chunk, entry *out, nh_error *err) {
    if (spool->budget && nh_budget_fits(spool->budget, nh_chunk_bytes(chunk))) {
        nh_chunk_recharge(chunk, spool->budget);
        *out = (entry){.chunk = nh_chunk_retain(chunk)};
        return NH_OK;
    }
    codec *with;
    NH_TRY(open_codec(&with, err));
    nh_status status = write_entry(spool, with, chunk, out, err);
    close_codec(with);
    return status;
}

nh_status nh_spool_new(nh_budget *budget, nh_spool **out, nh_error *err) {
    nh_spool *spool = nh_allocate(budget, sizeof *spool);
    NH_TRY(nh_check_allocated(spool, err));
    *spool = (nh_spool){.budget = budget, .fd = -1};
    *out = spool;
    return NH_OK;
}

void nh_spool_free(nh_spool *spool) {
    if (!spool)
        return;
    for (size_t i = 0; i < spool->partition_count; i++) {
        for (size_t j = 0; j < spool->partitions[i].count; j++)
            nh_chunk_release(spool->partitions[i].entries[j].chunk);
        nh_free(spool->partitions[i].entries);
    }
    if (spool->fd >= 0)
        close(spool->fd);
    nh_free(spool->partitions);
    nh_free(spool);
}

void nh_spool_divert(nh_spool *spool, nh_spool_outlet *outlet) { spool->outlet = outlet; }

nh_status nh_spool_append_chunk(nh_spool *spool, size_t partition, nh_chunk *chunk, nh_error *err) {
    if (spool->outlet)
        return spool->outlet(partition, chunk, err);
    NH_GROW(spool->budget, spool->partitions, spool->partition_capacity, partition + 1, err);
    while (spool->partition_count <= partition)
        spool->partitions[spool->partition_count++] = (partition_index){0};
    partition_index *index = &spool->partitions[partition];
    NH_GROW(spool->budget, index->entries, index->capacity, index->count + 1, err);
    NH_TRY(store(spool, chunk, &index->entries[index->count], err));
    index->count++;
    return NH_OK;
}

nh_status nh_spool_append(nh_spool *spool, size_t partition, const nh_batch *batch, nh_error *err) {
    nh_chunk *chunk;
    NH_TRY(nh_chunk_new(NULL, batch, &chunk, err));
    nh_status status = nh_spool_append_chunk(spool, partition, chunk, err);
    nh_chunk_release(chunk);
    return status;
}

size_t nh_spool_chunk_count(const nh_spool *spool, size_t partition) {
    return partition < spool->partition_count ? spool->partitions[partition].count : 0;
}

nh_status nh_spool_read(const nh_spool *spool, size_t partition, size_t index, nh_budget *budget, nh_chunk **out,
                        nh_error *err) {
    assert(index < nh_spool_chunk_count(spool, partition));
    const entry *place = &spool->partitions[partition].entries[index];
    if (place->chunk) {
        *out = nh_chunk_retain(place->chunk);
        return NH_OK;
    }
    codec *with;
    NH_TRY(open_codec(&with, err));
    nh_status status = read_entry(spool, with, place, budget, out, err);
    close_codec(with);
    return status;
}

uint64_t nh_spool_spilled_bytes(const nh_spool *spool) { return spool->file_bytes; }
