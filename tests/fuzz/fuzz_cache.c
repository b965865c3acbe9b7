/* fuzz_cache.c: the parsers of a cache's manifest, index and columns. Checksums would turn nearly every mutation away
 * at the door, so the first two get a true one, and a column is handed over as if its own had passed. */
#include "formats/cache/column.h"
#include "formats/cache/manifest.h"
#include "formats/cache/part.h"
#include "formats/listing.h"
#include "harness.h"
#include <zstd.h>

enum { MOST_ROWS = 5000 };

/* A few bytes can rightly hold a list of a billion equal values. Here that fails as if memory had run out. */
const char *asan_default_options(void) __asm__("__asan_default_options") __attribute__((visibility("default")));
const char *asan_default_options(void) { return "allocator_may_return_null=1:max_allocation_size_mb=32"; }

/* A type, a number of rows, and such a column. */
nh_slice fuzz_sample(uint64_t *seed) {
    nh_vector vector = random_vector(seed, &arena, random_type(seed, 2), random_below(seed, 100));
    nh_compressor *compressor = random_below(seed, 2) ? ZSTD_createCCtx() : NULL;
    nh_bytes bytes = {0};
    nh_slice sample;
    nh_cache_put_type(&bytes, vector.type);
    nh_cache_put_number(&bytes, vector.count);
    assert_ok(nh_column_encode(&vector, compressor, &arena, &bytes, &test_error));
    ZSTD_freeCCtx(compressor);
    sample.size = bytes.size;
    assert_ok(nh_bytes_finish(&bytes, &arena, &sample.data, &test_error));
    return sample;
}

static void try_column(nh_slice bytes) {
    static nh_decompressor *decompressor;
    nh_field_reader in = {.rest = bytes};
    const nh_type *type;
    nh_vector vector;
    if (nh_cache_get_type(&in, &arena, &type, &test_error) != NH_OK || in.failed)
        return;
    size_t count = nh_cache_get_number(&in, MOST_ROWS);
    decompressor = decompressor ? decompressor : ZSTD_createDCtx();
    if (nh_column_decode(in.rest, "part", type, count, decompressor, &arena, &vector, &test_error) == NH_OK)
        fuzz_check_rows(&(nh_batch){count, 1, &vector});
}

static void put_and_free(const char *path, nh_bytes *bytes) {
    put_bytes(path, (nh_slice){bytes->data, bytes->size});
    nh_bytes_free(bytes);
}

static void try_index(nh_slice index) {
    nh_bytes part = {0};
    const nh_file *file;
    nh_source *source;
    nh_bytes_append(&part, index.data, index.size);
    nh_cache_put_number(&part, index.size);
    nh_cache_put_number(&part, nh_cache_checksum(index));
    put_and_free("part", &part);
    assert_ok(nh_list_files(&arena, &(const char *){"part"}, 1, &file, &(size_t){0}, &test_error));
    assert_ok(nh_source_open_file(file, &source, &test_error));
    assert_true(nh_part_read_index(source, &arena, &(nh_part_index){0}, &test_error) == NH_OK || test_error.message[0]);
    source->close(source);
}

static void try_manifest(nh_slice fields) {
    nh_bytes manifest = {0};
    nh_bytes_put(&manifest, "nohassle cache\n");
    nh_bytes_append(&manifest, fields.data, fields.size);
    nh_cache_put_number(&manifest, nh_cache_checksum((nh_slice){manifest.data, manifest.size}));
    put_and_free(NH_CACHE_MANIFEST, &manifest);
    if (nh_cache_manifest_read(&arena, ".", &(nh_cache_manifest){0}, &test_error) != NH_OK)
        assert_true(nh_error_is(&test_error, "CACHE_DAMAGED") || nh_error_is(&test_error, "CACHE_TOO_NEW"));
}

void fuzz_try(nh_slice bytes) {
    try_column(bytes);
    try_index(bytes);
    try_manifest(bytes);
}
