/* range.c: gives the task's share of an arithmetic sequence. */
#include "worker/pipeline.h"

nh_status nh_run_range(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    /* Unsigned, because a product may wrap on its way to a value that fits. */
    uint64_t start = (uint64_t)node->range.start, step = (uint64_t)node->range.step;
    uint64_t end = nh_min(task->spec->end, node->range.count);
    for (uint64_t row = task->spec->first; row < end && !out->satisfied;) {
        nh_arena_mark mark = nh_arena_here(&task->scratch);
        size_t count = nh_min(task->spec->batch_rows, end - row);
        nh_vector column;
        NH_TRY(nh_vector_new(&task->scratch, nh_type_of(NH_INT64), count, &column, err));
        uint64_t *values = column.values, value = start + row * step;
        for (size_t i = 0; i < count; i++, value += step)
            values[i] = value;
        NH_TRY(nh_push(task, out, &(nh_batch){.row_count = count, .column_count = 1, .columns = &column}, err));
        nh_arena_rewind(&task->scratch, mark);
        row += count;
    }
    return NH_OK;
}
