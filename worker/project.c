/* project.c: computes a column for each of a list of expressions. */
#include "worker/pipeline.h"

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_consumer *out;
    nh_program *program;
} project;

static nh_status project_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    project *self = (project *)consumer;
    nh_batch computed;
    NH_TRY(nh_program_run(self->program, &self->task->scratch, batch, &computed, err));
    NH_TRY(nh_push(self->task, self->out, &computed, err));
    consumer->satisfied = self->out->satisfied;
    return NH_OK;
}

typedef struct {
    nh_columns input;
    bool *used;
} column_uses;

static void note_use(void *context, const nh_expr *column) {
    column_uses *uses = context;
    uses->used[nh_columns_find(uses->input, column->column.id)] = true;
}

static nh_status keep_used_columns(nh_arena *arena, const nh_project *outputs, nh_columns *columns, nh_error *err) {
    column_uses uses = {.input = *columns};
    nh_column *kept;
    NH_NEW(arena, uses.used, columns->count, err);
    NH_TAKE(arena, kept, columns->count, err);
    for (size_t i = 0; i < outputs->count; i++)
        nh_expr_visit_columns(outputs->outputs[i].expr, note_use, &uses);
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++)
        if (uses.used[i])
            kept[count++] = columns->items[i];
    *columns = (nh_columns){kept, count};
    return NH_OK;
}

nh_status nh_run_project(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    project self = {.consumer.push = project_push, .task = task, .out = out};
    const nh_expr **exprs;
    NH_TAKE(task->eval.arena, exprs, node->project.count, err);
    for (size_t i = 0; i < node->project.count; i++)
        exprs[i] = node->project.outputs[i].expr;

    /* A filter copies the rows that pass, so spare it the columns that only its condition reads. */
    bool on_filter = node->input->kind == NH_PLAN_FILTER;
    nh_columns input = node->input->columns;
    if (on_filter)
        NH_TRY(keep_used_columns(task->eval.arena, &node->project, &input, err));
    NH_TRY(nh_program_compile(&task->eval, input, exprs, node->project.count, &self.program, err));
    return on_filter ? nh_run_filter_for(task, node->input, input, &self.consumer, err)
                     : nh_run_node(task, node->input, &self.consumer, err);
}
