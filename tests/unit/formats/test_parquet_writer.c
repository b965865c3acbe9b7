#include "files.h"
#include "formats/parquet/codecs.h"
#include "formats/parquet/parquet.h"
#include <stdio.h>

static const nh_type *schema_of(const nh_type *const *types, size_t count) {
    static const char *const names[] = {"a", "b", "c", "d"};
    nh_field fields[NH_COUNT_OF(names)];
    for (size_t i = 0; i < count; i++)
        fields[i] = (nh_field){names[i], types[i]};
    const nh_type *schema;
    assert_ok(nh_type_struct(fields, count, &schema, &test_error));
    return schema;
}

static void assert_reads_back(nh_slice file, const nh_type *schema, const nh_batch *rows, reading how) {
    nh_dataset dataset;
    nh_batch found;
    put_bytes("rows.parquet", file);
    assert_ok(open_dataset("parquet", "rows.parquet", NO_OPTIONS, NULL, &dataset));
    assert_ptr_equal(dataset.schema, schema);
    assert_ok(read_dataset(&dataset, &how, &found));
    assert_batches_equal(&found, rows);
}

static void random_rows_read_back(void **state NH_UNUSED) {
    static const char *const codecs[] = {"snappy", "none", "zstd", "gzip", "lz4", "brotli"};
    for (uint64_t trial = 0; trial < 300; trial++) {
        uint64_t seed = trial;
        const nh_type *types[4];
        size_t width = 1 + random_below(&seed, NH_COUNT_OF(types));
        for (size_t i = 0; i < width; i++)
            types[i] = random_type(&seed, 3);
        nh_batch rows = random_batch(&seed, &arena, types, width, random_below(&seed, trial % 20 ? 300 : 6000));
        char group_rows[24];
        snprintf(group_rows, sizeof group_rows, "%zu", 1 + rows.row_count / (1 + random_below(&seed, 5)));
        nh_options options =
            OPTIONS({"compression", codecs[trial % NH_COUNT_OF(codecs)]}, {"parquet.block.row.count.limit", group_rows},
                    {"parquet.bloom.filter.enabled", trial % 5 ? "false" : "true"},
                    {"parquet.page.size", random_below(&seed, 2) ? "100" : "1M"},
                    {"parquet.enable.dictionary", random_below(&seed, 2) ? "true" : "false"});
        const nh_type *schema = schema_of(types, width);
        nh_slice file = write_batch("parquet", options, schema, NULL, &rows);
        reading how = {.split_bytes = 1 + file.size / (1 + random_below(&seed, 8)),
                       .batch_rows = 1 + random_below(&seed, 500)};
        assert_reads_back(file, schema, &rows, how);
        nh_arena_free(&arena);
    }
}

/* A bigint column in which each stretch of rows has values of more bits, up to 64. */
static nh_batch widening_numbers(size_t count) {
    uint64_t seed = 1;
    nh_batch rows;
    assert_ok(nh_batch_new(&arena, 1, count, &rows, &test_error));
    assert_ok(nh_vector_new(&arena, nh_type_of(NH_INT64), count, rows.columns, &test_error));
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)rows.columns->values)[i] = nh_random_next(&seed) >> (63 - i * 64 / count);
    return rows;
}

static void numbers_of_every_width_read_back(void **state NH_UNUSED) {
    nh_batch rows = widening_numbers(250000);
    const nh_type *schema = schema_of(&rows.columns->type, 1);
    assert_reads_back(write_batch("parquet", NO_OPTIONS, schema, NULL, &rows), schema, &rows, (reading){0});
}

static nh_status write_within(nh_budget *budget, const nh_batch *rows, nh_sink *sink) {
    nh_write_request request = {.schema = schema_of(&rows->columns->type, 1), .sink = sink, .budget = budget};
    nh_writer *writer;
    NH_TRY(nh_pq_open_writer(&request, &writer, &test_error));
    nh_status status = writer->write(writer, &arena, rows, &test_error);
    if (status == NH_OK)
        status = writer->finish(writer, &test_error);
    writer->close(writer);
    return status;
}

static void row_groups_keep_to_the_budget(void **state NH_UNUSED) {
    nh_batch rows = widening_numbers(500000);
    nh_budget budget;
    nh_budget_init(&budget, NULL, 2 << 20);
    nh_bytes file = {0};
    nh_sink *sink;
    assert_ok(nh_sink_open_memory(&file, &sink, &test_error));
    assert_ok(write_within(&budget, &rows, sink));
    assert_true(budget.peak < budget.limit && file.size > budget.limit);
    assert_int_equal(budget.used, 0);
    assert_reads_back((nh_slice){file.data, file.size}, schema_of(&rows.columns->type, 1), &rows, (reading){0});
    sink->close(sink);
    nh_bytes_free(&file);
}

static nh_status discard(nh_sink *sink NH_UNUSED, const void *bytes NH_UNUSED, size_t size NH_UNUSED,
                         nh_error *err NH_UNUSED) {
    return NH_OK;
}

static void a_failed_allocation_is_an_error(void **state NH_UNUSED) {
    uint64_t seed = 2;
    const nh_type *type;
    assert_ok(nh_type_map(nh_type_of(NH_STRING), nh_type_of(NH_INT64), &type, &test_error));
    nh_batch rows = random_batch(&seed, &arena, &type, 1, 300);
    nh_sink sink = {.write = discard};
    assert_ok(write_within(NULL, &rows, &sink));
    for (size_t nth = 1;; nth++) {
        nh_fail_allocation(nth);
        nh_status status = write_within(NULL, &rows, &sink);
        if (!nh_fail_allocation(0))
            break;
        assert_fails(status, "OUT_OF_MEMORY");
    }
}

static void large_values_read_back(void **state NH_UNUSED) {
    enum { SIZE = 300000 };
    nh_batch rows;
    char *text = memset(nh_arena_take(&arena, SIZE), 'x', SIZE);
    assert_ok(nh_batch_new(&arena, 1, 40, &rows, &test_error));
    assert_ok(nh_vector_new(&arena, nh_type_of(NH_STRING), rows.row_count, rows.columns, &test_error));
    for (size_t i = 0; i < rows.row_count; i++)
        ((nh_string *)rows.columns->values)[i] = nh_string_view(text, SIZE - i);
    const nh_type *schema = schema_of(&rows.columns->type, 1);
    assert_reads_back(write_batch("parquet", NO_OPTIONS, schema, NULL, &rows), schema, &rows, (reading){0});
}

static nh_status check_column(const nh_type *type, nh_options options) {
    return nh_pq_check_write(schema_of(&type, 1), options, &test_error);
}

static void what_cannot_be_written_is_refused(void **state NH_UNUSED) {
    const nh_type *number = nh_type_of(NH_INT32), *twice;
    assert_ok(nh_type_struct((nh_field[]){{"x", number}, {"X", number}}, 2, &twice, &test_error));
    assert_fails(check_column(twice, NO_OPTIONS), "COLUMN_ALREADY_EXISTS");
    assert_fails(check_column(schema_of(NULL, 0), NO_OPTIONS), "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE");
    assert_fails(check_column(nh_type_of(NH_INTERVAL), NO_OPTIONS), "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE");
    assert_fails(check_column(number, OPTIONS({"header", "true"})), "UNSUPPORTED_OPTION");
    assert_fails(check_column(number, OPTIONS({"parquet.block.row.count.limit", "0"})), "INVALID_OPTION");
    assert_fails(check_column(number, OPTIONS({"parquet.bloom.filter.enabled#b", "true"})), "INVALID_OPTION");
    assert_fails(check_column(number, OPTIONS({"parquet.bloom.filter.fpp#a", "1"})), "INVALID_OPTION");
    assert_fails(check_column(number, OPTIONS({"parquet.bloom.filter.size", "1"})), "UNSUPPORTED_OPTION");
    assert_fails(check_column(number, OPTIONS({"compression", "lzo"})),
                 "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION");
}

static void a_page_must_expand_to_its_size(void **state NH_UNUSED) {
    static const nh_pq_codec codecs[] = {NH_PQ_UNCOMPRESSED, NH_PQ_SNAPPY, NH_PQ_GZIP,
                                         NH_PQ_BROTLI,       NH_PQ_ZSTD,   NH_PQ_LZ4_RAW};
    nh_slice text = nh_slice_of("again and again and again and again");
    char plain[64];
    for (size_t i = 0; i < NH_COUNT_OF(codecs); i++) {
        nh_bytes bytes = {0};
        assert_ok(nh_pq_compress(codecs[i], 0, text, &bytes, &test_error));
        nh_slice stored = {bytes.data, bytes.size};
        assert_ok(nh_pq_decompress(codecs[i], stored, plain, text.size, &test_error));
        assert_memory_equal(plain, text.data, text.size);
        assert_fails(nh_pq_decompress(codecs[i], stored, plain, text.size - 1, &test_error), "CORRUPT_DATA");
        assert_fails(nh_pq_decompress(codecs[i], stored, plain, text.size + 1, &test_error), "CORRUPT_DATA");
        stored.size--;
        assert_fails(nh_pq_decompress(codecs[i], stored, plain, text.size, &test_error), "CORRUPT_DATA");
        nh_bytes_free(&bytes);
    }
    assert_fails(nh_pq_decompress(NH_PQ_LZO, text, plain, 1, &test_error), "UNSUPPORTED_FEATURE");
}

static void assert_expands_to_abcdef(nh_pq_codec codec, nh_bytes *stored) {
    char plain[6];
    assert_ok(nh_pq_decompress(codec, (nh_slice){stored->data, stored->size}, plain, sizeof plain, &test_error));
    assert_memory_equal(plain, "abcdef", sizeof plain);
    nh_bytes_free(stored);
}

static void a_page_may_come_in_pieces(void **state NH_UNUSED) {
    nh_bytes stored = {0};
    assert_ok(nh_pq_compress(NH_PQ_GZIP, 0, nh_slice_of("ab"), &stored, &test_error));
    assert_ok(nh_pq_compress(NH_PQ_GZIP, 0, nh_slice_of("cdef"), &stored, &test_error));
    assert_expands_to_abcdef(NH_PQ_GZIP, &stored);
    /* A frame of two blocks and a frame of one. Each block is a count of literals, and those. */
    static const char frames[] = "\0\0\0\4\0\0\0\3\040ab\0\0\0\3\040cd\0\0\0\2\0\0\0\3\040ef";
    nh_bytes_append(&stored, frames, sizeof frames - 1);
    assert_expands_to_abcdef(NH_PQ_LZ4, &stored);
    assert_ok(nh_pq_compress(NH_PQ_LZ4_RAW, 0, nh_slice_of("abcdef"), &stored, &test_error));
    assert_expands_to_abcdef(NH_PQ_LZ4, &stored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(random_rows_read_back),
        folder_test(numbers_of_every_width_read_back),
        folder_test(row_groups_keep_to_the_budget),
        folder_test(a_failed_allocation_is_an_error),
        folder_test(large_values_read_back),
        folder_test(what_cannot_be_written_is_refused),
        cmocka_unit_test(a_page_must_expand_to_its_size),
        cmocka_unit_test(a_page_may_come_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
