#include "base/cpu.h"
#include "formats/parquet/read/runs.h"
#include "parquet_sample.h"

static nh_status read_file(nh_batch *rows) {
    nh_dataset dataset;
    NH_TRY(open_dataset(NULL, "t.parquet", NO_OPTIONS, NULL, &dataset));
    return read_dataset(&dataset, &(reading){.batch_rows = 16}, rows);
}

static void every_width_unpacks(void **state NH_UNUSED) {
    enum { COUNT = 70 };
    uint64_t seed = 1, *words = nh_arena_take(&arena, COUNT * sizeof *words);
    uint32_t found[COUNT + NH_PQ_SLACK];
    for (size_t i = 0; i < COUNT; i++)
        words[i] = nh_random_next(&seed);
    for (unsigned trial = 0; trial < 33 * 20; trial++) {
        unsigned width = trial % 33;
        size_t first = random_below(&seed, 20), count = random_below(&seed, COUNT);
        nh_cpu_allow_avx2(trial % 2);
        nh_pq_unpack((const char *)words, first, count, width, found);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(found[i], nh_pq_packed_at((const char *)words, first + i, width));
    }
}

/* Both are the format's own examples of 0 to 7 in three bits. */
static void levels_are_read_in_both_bit_orders(void **state NH_UNUSED) {
    nh_pq_runs both[] = {nh_pq_runs_of((nh_slice){nh_arena_copy(&arena, "\x03\x88\xc6\xfa", 4), 4}, 3),
                         nh_pq_runs_packed((nh_slice){nh_arena_copy(&arena, "\x05\x39\x77", 3), 3}, 3, true)};
    for (size_t i = 0; i < NH_COUNT_OF(both); i++) {
        uint32_t levels[8 + NH_PQ_SLACK];
        nh_pq_runs again = both[i];
        assert_ok(nh_pq_runs_take(&both[i], 8, 8, levels, &test_error));
        assert_memory_equal(levels, ((uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7}), 8 * sizeof *levels);
        assert_fails(nh_pq_runs_take(&both[i], 1, 8, levels, &test_error), "CORRUPT_DATA");
        assert_fails(nh_pq_runs_take(&again, 8, 7, levels, &test_error), "CORRUPT_DATA");
    }
}

static void a_file_that_is_cut_short_is_named(void **state NH_UNUSED) {
    nh_slice file = parquet_sample(&(uint64_t){1});
    for (size_t size = 0; size < file.size; size += 1 + size / 16) {
        put_bytes("t.parquet", (nh_slice){file.data, size});
        assert_fails(read_file(&(nh_batch){0}), "CORRUPT_DATA");
        assert_message_has("t.parquet");
    }
}

static void an_encrypted_footer_is_refused_by_name(void **state NH_UNUSED) {
    put_file("t.parquet", "PARE and what only a key would open PARE");
    assert_fails(read_file(&(nh_batch){0}), "UNSUPPORTED_FEATURE");
    assert_message_has("encryption");
}

static void damage_never_loses_rows(void **state NH_UNUSED) {
    for (uint64_t seed = 0, files = 0; files < 60; files++) {
        nh_slice file = parquet_sample(&seed);
        nh_batch whole = {0}, rows = {0};
        put_bytes("t.parquet", file);
        assert_ok(read_file(&whole));
        for (size_t trial = 0; trial < 40; trial++) {
            uint8_t *damaged = nh_arena_copy(&arena, file.data, file.size);
            damaged[random_below(&seed, file.size)] ^= 1 << random_below(&seed, 8);
            put_bytes("t.parquet", (nh_slice){(const char *)damaged, file.size});
            if (read_file(&rows) != NH_OK) {
                assert_message_has("t.parquet");
                continue;
            }
            assert_int_equal(rows.row_count, whole.row_count);
            assert_batches_equal(&rows, &rows); /* Every value can be read. */
        }
        nh_arena_free(&arena);
    }
}

static void any_allocation_may_fail(void **state NH_UNUSED) {
    for (uint64_t seed = 0, files = 0; files < 10; files++) {
        put_bytes("t.parquet", parquet_sample(&seed));
        for (size_t nth = 1, struck = 1; struck; nth++) {
            nh_arena_free(&arena);
            nh_fail_allocation(nth);
            nh_status status = read_file(&(nh_batch){0});
            struck = nh_fail_allocation(0);
            if (struck)
                assert_fails(status, "OUT_OF_MEMORY");
            else
                assert_ok(status);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_width_unpacks),
        folder_test(levels_are_read_in_both_bit_orders),
        folder_test(a_file_that_is_cut_short_is_named),
        folder_test(an_encrypted_footer_is_refused_by_name),
        folder_test(damage_never_loses_rows),
        folder_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
