/* filter.c: keeps the rows for which a condition is true. */
#include "data/select.h"
#include "worker/pipeline.h"

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_consumer *out;
    nh_program *condition;
    size_t *positions; /* In the input, of each column that is handed on. */
    size_t column_count;
} filter;

static nh_status filter_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    filter *self = (filter *)consumer;
    nh_arena *scratch = &self->task->scratch;
    nh_batch verdicts, kept;
    nh_vector passes;
    uint32_t *rows;
    NH_TRY(nh_program_run(self->condition, scratch, batch, &verdicts, err));
    NH_TRY(nh_vector_flatten(scratch, &verdicts.columns[0], &passes, err));
    NH_TAKE(scratch, rows, batch->row_count, err);
    size_t count = nh_select_true(&passes, rows);
    if (count == 0)
        return NH_OK;

    NH_TRY(nh_batch_new(scratch, self->column_count, count, &kept, err));
    for (size_t i = 0; i < self->column_count; i++) {
        const nh_vector *column = &batch->columns[self->positions[i]];
        if (count == batch->row_count)
            kept.columns[i] = *column;
        else
            NH_TRY(nh_vector_select(scratch, column, rows, count, &kept.columns[i], err));
    }
    NH_TRY(nh_push(self->task, self->out, &kept, err));
    consumer->satisfied = self->out->satisfied;
    return NH_OK;
}

nh_status nh_run_filter_for(nh_task *task, const nh_plan *node, nh_columns wanted, nh_consumer *out, nh_error *err) {
    filter self = {.consumer.push = filter_push, .task = task, .out = out, .column_count = wanted.count};
    NH_TRY(nh_program_compile(&task->eval, node->input->columns, &node->condition, 1, &self.condition, err));
    NH_TAKE(task->eval.arena, self.positions, wanted.count, err);
    for (size_t i = 0, position = 0; i < wanted.count; position++)
        if (node->input->columns.items[position].id == wanted.items[i].id)
            self.positions[i++] = position;
    return nh_run_node(task, node->input, &self.consumer, err);
}

nh_status nh_run_filter(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    return nh_run_filter_for(task, node, node->columns, out, err);
}
