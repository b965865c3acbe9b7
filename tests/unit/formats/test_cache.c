/* test_cache.c: caches give back what they were given, and any damage to one is seen. */
#include "base/cpu.h"
#include "data/gather.h"
#include "files.h"
#include "formats/cache/cache.h"
#include "formats/cache/column.h"
#include "support/process.h"
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { MOST_COLUMNS = 4, MOST_PARTS = 2 };

static const nh_type *schema_of(const nh_batch *rows) {
    static const char *const names[MOST_COLUMNS] = {"a", "é", "a", ""};
    nh_field fields[MOST_COLUMNS];
    const nh_type *schema;
    for (size_t i = 0; i < rows->column_count; i++)
        fields[i] = (nh_field){names[i], rows->columns[i].type};
    assert_ok(nh_type_struct(fields, rows->column_count, &schema, &test_error));
    return schema;
}

static nh_batch random_rows(uint64_t *seed, size_t column_count, size_t row_count) {
    const nh_type *types[MOST_COLUMNS];
    for (size_t i = 0; i < column_count; i++)
        types[i] = random_type(seed, 2);
    return random_batch(seed, &arena, types, column_count, row_count);
}

/* As the folder "c", with the rows shared among the parts. */
static void publish(const nh_batch *rows, size_t part_count) {
    static const char *const paths[MOST_PARTS] = {"first", "second"};
    nh_options options = OPTIONS({"holds", "rows"}, {"fingerprint", "f"});
    for (size_t i = 0; i < part_count; i++) {
        size_t first = rows->row_count * i / part_count, end = rows->row_count * (i + 1) / part_count;
        nh_batch share;
        assert_ok(nh_batch_slice(&arena, rows, first, end - first, &share, &test_error));
        put_bytes(paths[i], write_batch("cache", options, schema_of(rows), NULL, &share));
    }
    mkdir("c", 0777);
    assert_ok(nh_disk_cache_publish("c", ".", options, paths, part_count, &test_error));
}

static nh_dataset dataset_of(const nh_disk_cache *cache) {
    return (nh_dataset){.format = &nh_format_cache,
                        .files = cache->parts,
                        .file_count = cache->manifest.part_count,
                        .schema = cache->schemas[0]};
}

static nh_status try_opening(void) {
    nh_arena lease = nh_arena_empty(NULL);
    nh_status status = nh_disk_cache_open(&lease, "c", &(nh_disk_cache){0}, &test_error);
    nh_arena_free(&lease);
    return status;
}

static nh_bytes contents_of(const char *path) {
    nh_bytes bytes = {0};
    assert_ok(nh_read_file(path, &bytes, &test_error));
    return bytes;
}

static void random_rows_come_back(void **state NH_UNUSED) {
    for (uint64_t round = 0, seed = 1; round < 150; round++) {
        size_t count = round % 25 == 0 ? 20000 : random_below(&seed, 300);
        nh_batch rows = random_rows(&seed, 1 + random_below(&seed, MOST_COLUMNS), count), read;
        nh_disk_cache cache;
        nh_cpu_allow_avx2(round % 2);
        publish(&rows, 1 + round % MOST_PARTS);
        assert_ok(nh_disk_cache_open(&arena, "c", &cache, &test_error));
        nh_dataset dataset = dataset_of(&cache);
        assert_ptr_equal(dataset.schema, schema_of(&rows));
        reading how = {.split_bytes = 500 + random_below(&seed, 5000), .batch_rows = 1 + random_below(&seed, 3000)};
        assert_ok(read_dataset(&dataset, &how, &read));
        assert_batches_equal(&rows, &read);
        how.columns = &(size_t){rows.column_count - 1};
        how.column_count = 1;
        assert_ok(read_dataset(&dataset, &how, &read));
        assert_vectors_equal(&rows.columns[rows.column_count - 1], &read.columns[0]);
        nh_arena_free(&arena);
    }
}

static void doubles_keep_every_bit(void **state NH_UNUSED) {
    const double others[] = {0.07,  -0.0, 1e15, -123456.78901234, 0.1 + 0.2, __builtin_nan("5"), __builtin_inf(),
                             5e-324};
    for (size_t i = 0; i < NH_COUNT_OF(others); i++) {
        double values[] = {-19.99, others[i], 4};
        nh_vector given = {.type = nh_type_of(NH_DOUBLE), .count = NH_COUNT_OF(values), .values = values}, read;
        nh_bytes bytes = {0};
        assert_ok(nh_column_encode(&given, NULL, &arena, &bytes, &test_error));
        assert_ok(nh_column_decode((nh_slice){bytes.data, bytes.size}, "f", given.type, given.count, NULL, &arena,
                                   &read, &test_error));
        assert_memory_equal(values, read.values, sizeof values);
        nh_bytes_free(&bytes);
    }
}

static void assert_damage_is_seen(const char *path) {
    nh_bytes bytes = contents_of(path);
    for (size_t i = 0; i < bytes.size; i++) {
        bytes.data[i] = (char)(bytes.data[i] ^ 1 << i % 8);
        assert_int_equal(unlink(path), 0);
        put_bytes(path, (nh_slice){bytes.data, bytes.size});
        assert_fails(try_opening(), "CACHE_DAMAGED");
        assert_message_has(path);
        bytes.data[i] = (char)(bytes.data[i] ^ 1 << i % 8);
        assert_int_equal(truncate(path, (off_t)i), 0);
        assert_fails(try_opening(), "CACHE_DAMAGED");
    }
    put_bytes(path, (nh_slice){bytes.data, bytes.size});
    assert_ok(try_opening());
    nh_bytes_free(&bytes);
}

static void every_flipped_or_missing_byte_is_seen(void **state NH_UNUSED) {
    nh_batch rows = random_rows(&(uint64_t){3}, 3, 20);
    nh_disk_cache cache;
    publish(&rows, 1);
    assert_ok(nh_disk_cache_open(&arena, "c", &cache, &test_error));
    /* A copy has another stamp even within one tick of the clock. */
    assert_int_equal(link(cache.parts[0].path, "original"), 0);
    assert_damage_is_seen(cache.parts[0].path);
    assert_damage_is_seen("c/" NH_CACHE_MANIFEST);
}

/* As if the checksum had missed it. */
static void a_malformed_column_is_never_read_past(void **state NH_UNUSED) {
    nh_compressor *compressor = ZSTD_createCCtx();
    nh_decompressor *decompressor = ZSTD_createDCtx();
    for (uint64_t round = 0, seed = 5; round < 60; round++) {
        nh_vector given = random_vector(&seed, &arena, random_type(&seed, 0), 60), read;
        nh_bytes bytes = {0};
        assert_ok(nh_column_encode(&given, compressor, &arena, &bytes, &test_error));
        for (size_t i = 0; i < bytes.size; i++) {
            nh_slice cut = {bytes.data, i}, whole = {bytes.data, bytes.size};
            assert_fails(nh_column_decode(cut, "f", given.type, 60, decompressor, &arena, &read, &test_error),
                         "CACHE_DAMAGED");
            bytes.data[i] = (char)~bytes.data[i];
            if (nh_column_decode(whole, "f", given.type, 60, decompressor, &arena, &read, &test_error) == NH_OK)
                assert_ok(nh_vector_copy(&arena, &read, &read, &test_error));
            bytes.data[i] = (char)~bytes.data[i];
            nh_arena_reset(&arena);
        }
        nh_bytes_free(&bytes);
    }
    ZSTD_freeCCtx(compressor);
    ZSTD_freeDCtx(decompressor);
}

static void missing_swapped_and_extra_parts_are_seen(void **state NH_UNUSED) {
    nh_batch rows = random_rows(&(uint64_t){4}, 3, 41);
    nh_disk_cache cache;
    publish(&rows, 2);
    assert_ok(nh_disk_cache_open(&arena, "c", &cache, &test_error));
    const char *first = cache.parts[0].path, *second = cache.parts[1].path;
    char *extra = nh_arena_printf(&arena, "%s", second);
    extra[strlen("c/part_0000")] = '2';
    assert_int_equal(link(second, extra), 0);
    assert_fails(try_opening(), "CACHE_DAMAGED");
    assert_message_has("is not in the manifest");
    assert_int_equal(unlink(second), 0);
    assert_fails(try_opening(), "CACHE_DAMAGED");
    assert_message_has("is missing");
    assert_int_equal(rename(first, second) | rename(extra, first), 0);
    assert_fails(try_opening(), "CACHE_DAMAGED");
    assert_message_has("is not the part");
}

static void a_newer_version_is_neither_read_nor_replaced(void **state NH_UNUSED) {
    nh_bytes bytes = {0};
    nh_bytes_put(&bytes, "nohassle cache\n");
    nh_cache_put_number(&bytes, 2);
    nh_cache_put_number(&bytes, nh_cache_checksum((nh_slice){bytes.data, bytes.size}));
    assert_int_equal(mkdir("c", 0777), 0);
    put_bytes("c/" NH_CACHE_MANIFEST, (nh_slice){bytes.data, bytes.size});
    assert_fails(try_opening(), "CACHE_TOO_NEW");
    assert_message_has("version 2");
    assert_fails(nh_disk_cache_check_place("c", &test_error), "CACHE_TOO_NEW");
    nh_bytes_free(&bytes);
}

static void replaced_parts_stay_while_they_are_read(void **state NH_UNUSED) {
    uint64_t seed = 6;
    nh_batch old = random_rows(&seed, 2, 50), new = random_rows(&seed, 1, 5), read;
    nh_arena lease = nh_arena_empty(NULL);
    nh_disk_cache cache;
    publish(&old, 2);
    assert_ok(nh_disk_cache_open(&lease, "c", &cache, &test_error));
    size_t entries = count_entries("c");
    publish(&new, 1);
    nh_dataset dataset = dataset_of(&cache);
    assert_ok(read_dataset(&dataset, &(reading){.batch_rows = 7}, &read));
    assert_batches_equal(&old, &read);
    nh_arena_free(&lease);
    nh_disk_cache_sweep("c");
    assert_int_equal(count_entries("c"), entries - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(random_rows_come_back),
        folder_test(doubles_keep_every_bit),
        folder_test(every_flipped_or_missing_byte_is_seen),
        folder_test(a_malformed_column_is_never_read_past),
        folder_test(missing_swapped_and_extra_parts_are_seen),
        folder_test(a_newer_version_is_neither_read_nor_replaced),
        folder_test(replaced_parts_stay_while_they_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
