/* harness.c: see harness.h. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *copy = nh_arena_text(&arena, (const char *)data, size);
    assert_non_null(copy);
    fuzz_try((nh_slice){copy, size});
    nh_arena_free(&arena);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    enum { MUTATIONS_PER_SAMPLE = 100 };
    nh_slice sample = seed % MUTATIONS_PER_SAMPLE == 0 ? fuzz_sample(&(uint64_t){seed}) : (nh_slice){0};
    bool fits = sample.size > 0 && sample.size <= most;
    if (fits)
        memcpy(data, sample.data, sample.size);
    nh_arena_free(&arena);
    return fits ? sample.size : LLVMFuzzerMutate(data, size, most);
}

/* As the session does when a sample's types do not hold. */
static nh_status read_settled(nh_dataset *dataset, nh_batch *rows) {
    nh_status status = read_dataset(dataset, &(reading){0}, rows);
    if (status == NH_OK || !nh_error_is(&test_error, "TYPE_WIDENED"))
        return status;
    nh_batch survey;
    NH_TRY(read_dataset(dataset, &(reading){.survey = true}, &survey));
    NH_TRY(dataset->format->settle(dataset, &survey, 1, &test_error));
    status = read_dataset(dataset, &(reading){0}, rows);
    assert_false(status != NH_OK && nh_error_is(&test_error, "TYPE_WIDENED"));
    return status;
}

void fuzz_read_file(const char *format, const char *name, nh_options options, nh_slice bytes) {
    nh_dataset dataset;
    nh_batch whole, split;
    put_bytes(name, bytes);
    if (open_dataset(format, name, options, NULL, &dataset) != NH_OK || read_settled(&dataset, &whole) != NH_OK)
        return;
    fuzz_check_rows(&whole);
    reading how = {.split_bytes = 1 + bytes.size / (2 + bytes.size % 5), .batch_rows = 1 + whole.row_count / 3};
    assert_ok(read_dataset(&dataset, &how, &split));
    assert_batches_equal(&whole, &split);
}

void fuzz_read_as(const char *format, const char *name, nh_options options, const nh_type *schema) {
    nh_dataset dataset;
    nh_batch whole, split;
    if (open_dataset(format, name, options, schema, &dataset) != NH_OK ||
        read_dataset(&dataset, &(reading){0}, &whole) != NH_OK)
        return;
    assert_ok(read_dataset(&dataset, &(reading){.split_bytes = 1 + dataset.files[0].size / 3}, &split));
    assert_batches_equal(&whole, &split);
}

nh_options fuzz_choose_options(nh_slice bytes, const nh_option *choices, size_t count, nh_option *chosen) {
    nh_options options = {chosen, 0};
    for (size_t i = 0; i < count; i++)
        if ((uint8_t)bytes.data[i / 8] >> i % 8 & 1)
            chosen[options.count++] = choices[i];
    return options;
}

void fuzz_check_rows(const nh_batch *rows) { assert_batches_equal(rows, rows); }
