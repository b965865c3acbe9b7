#include "support/order.h"
#include "support/random.h"
#include "support/test.h"

static void check_keys(nh_arena *arena, nh_ordering ordering, const nh_batch *batch) {
    nh_slice *keys;
    uint64_t *ranks = nh_arena_take_array(arena, batch->row_count, sizeof *ranks, false);
    assert_ok(nh_sort_keys(arena, ordering, batch, 0, batch->row_count, &keys, &test_error));
    nh_sort_ranks(ordering.columns[0], batch, ranks);
    for (size_t a = 0; a < batch->row_count; a++) {
        nh_slice *alone;
        assert_ok(nh_sort_keys(arena, ordering, batch, a, 1, &alone, &test_error));
        assert_int_equal(nh_slice_compare(*alone, keys[a]), 0);
        assert_int_equal(nh_load64(keys[a].data + keys[a].size), 0);
        for (size_t b = 0; b < batch->row_count; b++) {
            int expected = model_compare(ordering, batch, a, b);
            /* Over the shorter length only, which shows that neither is a prefix of the other. */
            int sign = memcmp(keys[a].data, keys[b].data, nh_min(keys[a].size, keys[b].size));
            assert_int_equal((sign > 0) - (sign < 0), expected);
            assert_true(expected != 0 || keys[a].size == keys[b].size);
            assert_true(ranks[a] >= ranks[b] || expected < 0);
        }
    }
}

static void keys_order_as_rows_do(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 1000; round++) {
        uint64_t seed = round;
        nh_arena arena = nh_arena_empty(NULL);
        size_t key_count = 1 + random_below(&seed, 3);
        nh_batch batch = random_sortable_batch(&seed, &arena, key_count, 30);
        check_keys(&arena, random_ordering(&seed, &arena, key_count), &batch);
        nh_arena_free(&arena);
    }
}

static void check_both_ways(nh_arena *arena, nh_vector column) {
    for (int descending = 0; descending < 2; descending++)
        check_keys(arena, (nh_ordering){&(nh_ordered_column){.descending = descending}, 1},
                   &(nh_batch){column.count, 1, &column});
    nh_arena_free(arena);
}

static void integers_order_across_every_change_of_size(NH_UNUSED void **state) {
    nh_arena arena = nh_arena_empty(NULL);
    nh_vector column;
    assert_ok(nh_vector_new(&arena, nh_type_decimal(38, 0), 4 * 126 + 2 * 110, &column, &test_error));
    nh_int128 *next = column.values;
    for (int bit = 0; bit < 126; bit++) {
        for (int less = 0; less < 2; less++) {
            nh_int128 value = ((nh_int128)1 << bit) - less;
            *next++ = value;
            *next++ = ~value;
        }
    }
    for (int small = -110; small < 110; small++)
        *next++ = small;
    check_both_ways(&arena, column);
}

static void bytes_that_end_keys_are_ordinary_in_values(NH_UNUSED void **state) {
    static const nh_kind kinds[] = {NH_STRING, NH_BINARY};
    for (size_t i = 0; i < NH_COUNT_OF(kinds); i++) {
        nh_arena arena = nh_arena_empty(NULL);
        nh_vector column;
        assert_ok(nh_vector_new(&arena, nh_type_of(kinds[i]), 256, &column, &test_error));
        const char *alphabet = kinds[i] == NH_BINARY ? "\0\1\2\xff" : "\0\1\2\3";
        for (size_t row = 0; row < column.count; row++) {
            char bytes[] = {alphabet[row >> 2 & 3], alphabet[row >> 4 & 3], alphabet[row >> 6]};
            assert_ok(nh_string_copy(&arena, bytes, row & 3, (nh_string *)column.values + row, &test_error));
        }
        check_both_ways(&arena, column);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_order_as_rows_do),
        cmocka_unit_test(integers_order_across_every_change_of_size),
        cmocka_unit_test(bytes_that_end_keys_are_ordinary_in_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
