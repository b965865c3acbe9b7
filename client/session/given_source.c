/* given_source.c: rows that the session was given go straight to a warehouse, if a write only picks among their
 * columns. A job would send them to the workers and back for nothing. */
#include "session/writing.h"

/* A batch is encoded whole. Past this size, a job is worth having for the small chunks that it gives. */
enum { LARGEST_CHUNK_BYTES = 8 << 20 };

typedef struct {
    nh_chunk_list chunks; /* Borrowed: nothing is swept during a write. */
    size_t next;
    size_t *positions; /* In a chunk, of each column of the batch. */
    nh_batch batch;
} picker;

static nh_status next_batch(void *context, const nh_batch **out, NH_UNUSED nh_error *err) {
    picker *self = context;
    *out = NULL;
    if (self->next == self->chunks.count)
        return NH_OK;
    const nh_batch *whole = nh_chunk_batch(self->chunks.items[self->next++]);
    self->batch.row_count = whole->row_count;
    for (size_t i = 0; i < self->batch.column_count; i++)
        self->batch.columns[i] = whole->columns[self->positions[i]];
    *out = &self->batch;
    return NH_OK;
}

/* Follows columns down through projections, to the first node that is none. NULL if one of them is computed. */
static const nh_plan *trace(const nh_plan *plan, size_t *positions, size_t count) {
    for (; plan->kind == NH_PLAN_PROJECT; plan = plan->input)
        for (size_t i = 0; i < count; i++) {
            const nh_expr *expr = plan->project.outputs[positions[i]].expr;
            if (expr->kind != NH_EXPR_COLUMN)
                return NULL;
            positions[i] = nh_columns_find(plan->input->columns, expr->column.id);
        }
    return plan;
}

static bool are_small(const nh_chunk_list *chunks) {
    for (size_t i = 0; i < chunks->count; i++)
        if (nh_chunk_bytes(chunks->items[i]) > LARGEST_CHUNK_BYTES)
            return false;
    return true;
}

nh_status nh_prefer_given_source(nh_writing *self) {
    const nh_plan *plan;
    picker *made;
    NH_TRY(nh_bind(self->engine->binder, self->rows, &plan, self->err));
    size_t count = plan->columns.count;
    NH_NEW(self->arena, made, 1, self->err);
    NH_TAKE(self->arena, made->positions, count, self->err);
    for (size_t i = 0; i < count; i++)
        made->positions[i] = i;
    plan = trace(plan, made->positions, count);
    const nh_relation *origin = plan ? nh_plan_stands_for(plan) : NULL;
    const nh_chunk_list *chunks =
        origin && origin->kind == NH_RELATION_GIVEN ? nh_keeper_given_rows(self->engine->keeper, origin) : NULL;
    if (!chunks || !are_small(chunks))
        return NH_OK;
    made->chunks = *chunks;
    NH_TRY(nh_batch_new(self->arena, count, 0, &made->batch, self->err));
    self->load.source = (nh_row_source){next_batch, made};
    return NH_OK;
}
