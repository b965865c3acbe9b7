#include "base/file.h"
#include "base/system.h"
#include "support/order.h"
#include "support/random.h"
#include "support/test.h"
#include "worker/spool.h"

/* Batch i is chunk i / PARTITIONS of partition 2 * (i % PARTITIONS), so every other partition stays empty. */
enum { PARTITIONS = 3, BATCHES = 60, READERS = 3 };

typedef struct {
    const nh_spool *spool;
    nh_chunk *chunks[BATCHES];
    nh_status status;
} reader;

static void *read_all(void *argument) {
    reader *self = argument;
    for (size_t i = 0; i < BATCHES && self->status == NH_OK; i++)
        self->status =
            nh_spool_read(self->spool, 2 * (i % PARTITIONS), i / PARTITIONS, NULL, &self->chunks[i], &test_error);
    return NULL;
}

static void check_readers(const nh_spool *spool, const nh_batch *batches) {
    reader readers[READERS];
    pthread_t threads[READERS];
    for (size_t i = 0; i < READERS; i++) {
        readers[i] = (reader){.spool = spool};
        assert_ok(nh_thread_start(&threads[i], read_all, &readers[i], &test_error));
    }
    for (size_t i = 0; i < READERS; i++) {
        pthread_join(threads[i], NULL);
        assert_ok(readers[i].status);
        for (size_t j = 0; j < BATCHES; j++) {
            assert_batches_equal(nh_chunk_batch(readers[i].chunks[j]), &batches[j]);
            nh_chunk_release(readers[i].chunks[j]);
        }
    }
}

static void threads_read_back_what_was_appended(NH_UNUSED void **state) {
    static const size_t limits[] = {0, 100 << 10, SIZE_MAX};
    for (size_t round = 0; round < NH_COUNT_OF(limits); round++) {
        uint64_t seed = round;
        nh_arena arena = nh_arena_empty(NULL);
        nh_budget budget;
        nh_budget_init(&budget, NULL, limits[round]);
        nh_spool *spool;
        nh_batch batches[BATCHES];
        assert_ok(nh_spool_new(limits[round] ? &budget : NULL, &spool, &test_error));
        for (size_t i = 0; i < BATCHES; i++) {
            batches[i] = random_sortable_batch(&seed, &arena, 2, random_below(&seed, 300));
            assert_ok(nh_spool_append(spool, 2 * (i % PARTITIONS), &batches[i], &test_error));
        }
        assert_int_equal(nh_spool_chunk_count(spool, 2), BATCHES / PARTITIONS);
        assert_int_equal(nh_spool_chunk_count(spool, 1) + nh_spool_chunk_count(spool, 1000), 0);
        assert_int_equal(nh_spool_spilled_bytes(spool) > 0, limits[round] != SIZE_MAX);
        /* The index stays in memory whatever the limit. */
        assert_true(budget.peak <= limits[round] || budget.peak - limits[round] < 4096);
        check_readers(spool, batches);
        nh_spool_free(spool);
        assert_int_equal(budget.used, 0);
        nh_arena_free(&arena);
    }
}

static void a_full_disk_says_what_to_do(NH_UNUSED void **state) {
    nh_spool *spool;
    assert_ok(nh_spool_new(NULL, &spool, &test_error));
    nh_fail_write(1);
    assert_fails(nh_spool_append(spool, 0, &(nh_batch){.row_count = 1}, &test_error), "DISK_FULL");
    assert_true(nh_fail_write(0));
    assert_message_has("TMPDIR");
    assert_int_equal(nh_spool_chunk_count(spool, 0), 0);
    nh_spool_free(spool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_read_back_what_was_appended),
        cmocka_unit_test(a_full_disk_says_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
