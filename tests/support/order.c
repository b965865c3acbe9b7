#include "support/order.h"
#include "data/compare.h"
#include "data/gather.h"
#include "support/random.h"
#include "support/test.h"
#include <stdlib.h>

int model_compare(nh_ordering ordering, const nh_batch *batch, size_t left, size_t right) {
    for (size_t i = 0; i < ordering.count; i++) {
        nh_ordered_column order = ordering.columns[i];
        const nh_vector *column = &batch->columns[order.position];
        bool left_is_null = nh_vector_is_null(column, left);
        if (left_is_null != nh_vector_is_null(column, right))
            return left_is_null == order.nulls_first ? -1 : 1;
        int sign = nh_compare_rows(column, left, column, right);
        if (sign != 0)
            return (sign < 0) != order.descending ? -1 : 1;
    }
    return 0;
}

typedef struct {
    nh_ordering ordering;
    const nh_batch *batch;
} sorting;

static int compare_stably(const void *a, const void *b, void *context) {
    const sorting *by = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int sign = model_compare(by->ordering, by->batch, left, right);
    return sign != 0 ? sign : (left > right) - (left < right);
}

nh_batch model_sort(nh_arena *arena, nh_ordering ordering, const nh_batch *batch, size_t limit) {
    uint32_t *rows = nh_arena_take_array(arena, batch->row_count, sizeof *rows, false);
    for (size_t i = 0; i < batch->row_count; i++)
        rows[i] = (uint32_t)i;
    qsort_r(rows, batch->row_count, sizeof *rows, compare_stably, &(sorting){ordering, batch});
    nh_batch sorted;
    assert_ok(nh_batch_gather(arena, batch, rows, nh_min(limit, batch->row_count), &sorted, &test_error));
    return sorted;
}

nh_ordering random_ordering(uint64_t *seed, nh_arena *arena, size_t count) {
    nh_ordered_column *columns = nh_arena_take_array(arena, count, sizeof *columns, false);
    for (size_t i = 0; i < count; i++) {
        size_t choice = random_below(seed, 4);
        columns[i] = (nh_ordered_column){i, choice & 1, choice & 2};
    }
    return (nh_ordering){columns, count};
}

nh_batch random_sortable_batch(uint64_t *seed, nh_arena *arena, size_t key_count, size_t row_count) {
    nh_batch batch;
    assert_ok(nh_batch_new(arena, key_count + 2, row_count, &batch, &test_error));
    for (size_t i = 0; i <= key_count; i++) {
        const nh_type *type = i < key_count ? random_orderable_type(seed, 2) : random_type(seed, 2);
        batch.columns[i] = random_vector(seed, arena, type, row_count);
    }
    nh_vector *numbers = &batch.columns[key_count + 1];
    assert_ok(nh_vector_new(arena, nh_type_of(NH_INT64), row_count, numbers, &test_error));
    for (size_t i = 0; i < row_count; i++)
        ((int64_t *)numbers->values)[i] = (int64_t)i;
    return batch;
}
