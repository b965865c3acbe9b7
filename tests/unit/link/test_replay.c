/* Which rows of a second run reach a reader that has had some of the first. */
#include "harness.h"
#include "link/replay.h"

typedef struct {
    int64_t values[8];
    size_t count;
} numbers;

#define NUMBERS(...) ((numbers){{__VA_ARGS__}, NH_COUNT_OF(((int64_t[]){__VA_ARGS__}))})

/* Appends what the reader gets. */
static nh_status offer(nh_replay *replay, numbers rows, numbers *got) {
    nh_vector column = {.type = nh_type_of(NH_INT64), .count = rows.count, .values = rows.values};
    nh_chunk *chunk, *passed;
    assert_ok(nh_chunk_new(NULL, &(nh_batch){.columns = &column, .column_count = 1, .row_count = rows.count}, &chunk,
                           &test_error));
    nh_status status = nh_replay_filter(replay, chunk, &passed, &test_error);
    for (size_t i = 0; passed && i < nh_chunk_batch(passed)->row_count; i++)
        got->values[got->count++] = ((int64_t *)nh_chunk_batch(passed)->columns[0].values)[i];
    nh_chunk_release(passed);
    nh_chunk_release(chunk);
    return status;
}

static nh_replay after_three_rows(numbers *got) {
    nh_replay replay = {0};
    assert_ok(offer(&replay, NUMBERS(1, 2, 3), got));
    replay.seen = (nh_tally){0};
    return replay;
}

static void the_same_rows_are_skipped_however_they_are_cut_and_ordered(NH_UNUSED void **state) {
    numbers got = {0}, all = NUMBERS(1, 2, 3, 4, 5, 6);
    nh_replay replay = after_three_rows(&got);
    assert_ok(offer(&replay, NUMBERS(3), &got));
    assert_ok(offer(&replay, NUMBERS(1, 2, 4, 5), &got));
    replay.seen = (nh_tally){0};
    assert_ok(offer(&replay, NUMBERS(1, 2, 3, 4, 5), &got));
    assert_ok(offer(&replay, NUMBERS(6), &got));
    assert_ok(nh_replay_finish(&replay, &test_error));
    assert_memory_equal(&got, &all, sizeof all);
}

static void other_rows_or_fewer_are_an_error(NH_UNUSED void **state) {
    numbers got = {0};
    nh_replay other = after_three_rows(&got), fewer = other;
    assert_fails(offer(&other, NUMBERS(2, 2, 2, 4), &got), "RESULT_CHANGED");
    assert_ok(offer(&fewer, NUMBERS(1, 2), &got));
    assert_fails(nh_replay_finish(&fewer, &test_error), "RESULT_CHANGED");
    assert_int_equal(got.count, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_rows_are_skipped_however_they_are_cut_and_ordered),
        cmocka_unit_test(other_rows_or_fewer_are_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
