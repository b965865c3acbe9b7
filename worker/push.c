/* push.c: hands a batch to a consumer, in pieces if its rows are large or the consumer makes large ones of them. Where
 * it cuts depends only on the rows and the task's budget, so a task that runs again cuts alike. */
#include "base/arena_use.h"
#include "data/gather.h"
#include "worker/pipeline.h"

enum {
    SAMPLED_ROWS = 16,
    UNTRIED_ROW_BYTES = 64 << 10, /* What a consumer is taken to need for a row, until it has had some. */
};

/* What one slot points at. The first element of a list stands for the others. */
static size_t bytes_behind(const nh_vector *vector, size_t slot) {
    const nh_type *type = vector->type;
    if (type->layout < NH_LAYOUT_STRING || !nh_valid(vector->validity, slot))
        return 0;
    if (type->layout == NH_LAYOUT_STRING)
        return ((const nh_string *)vector->values)[slot].length;
    nh_span span = type->layout == NH_LAYOUT_SPAN ? ((const nh_span *)vector->values)[slot] : (nh_span){slot, 1};
    size_t bytes = 0;
    for (size_t i = 0; i < type->field_count && span.length > 0; i++)
        bytes += type->fields[i].type->width + bytes_behind(&vector->children[i], span.offset);
    return nh_min(bytes, UINT32_MAX) * span.length;
}

/* About what a copy of a row takes. To measure every row would slow the usual batch, whose rows are small. */
static size_t sample_row_bytes(const nh_batch *batch) {
    size_t samples = nh_min(batch->row_count, SAMPLED_ROWS), fixed = 1, sampled = 0;
    for (const nh_vector *column = batch->columns; column < batch->columns + batch->column_count; column++) {
        fixed += column->type->width;
        if (column->type->layout < NH_LAYOUT_STRING)
            continue;
        size_t stride = batch->row_count / samples;
        /* The rows are not evenly spaced, since sizes may go round a cycle. */
        for (size_t i = 0; i < samples; i++)
            sampled += bytes_behind(column, nh_vector_slot(column, i * stride + i * stride / SAMPLED_ROWS));
    }
    return fixed + sampled / samples;
}

/* What a single row needs cannot be avoided, and may be a cost of each batch, which short ones would multiply. */
static void adjust_pace(const nh_task *task, nh_pace *pace, size_t rows, size_t taken) {
    if (rows == 1)
        pace->least_bytes = nh_max(pace->least_bytes, 2 * taken);
    size_t allowed = nh_max(task->batch_bytes, pace->least_bytes);
    pace->rows = nh_max(rows * allowed / (taken + 1) + (taken <= allowed), 1);
}

static nh_status push_piece(nh_task *task, nh_consumer *out, const nh_batch *piece, nh_error *err) {
    nh_arena_mark mark = nh_arena_here(&task->scratch);
    NH_TRY(out->push(out, piece, err));
    adjust_pace(task, &out->pace, piece->row_count, nh_arena_taken_since(&task->scratch, mark));
    return NH_OK;
}

static size_t rows_to_push(const nh_task *task, const nh_consumer *out, size_t row_bytes) {
    size_t paced = out->pace.rows > 0 ? out->pace.rows : task->batch_bytes / UNTRIED_ROW_BYTES;
    return nh_min(paced, task->batch_bytes / row_bytes + 1);
}

static nh_status push_pieces(nh_task *task, nh_consumer *out, const nh_batch *batch, size_t most_rows, nh_error *err) {
    size_t row_bytes = sample_row_bytes(batch), first = 0;
    if (batch->row_count <= nh_min(most_rows, rows_to_push(task, out, row_bytes)))
        return push_piece(task, out, batch, err);
    do {
        nh_arena_mark mark = nh_arena_here(&task->scratch);
        size_t count = nh_min(nh_min(most_rows, rows_to_push(task, out, row_bytes)), batch->row_count - first);
        nh_batch piece;
        NH_TRY(nh_batch_slice(&task->scratch, batch, first, count, &piece, err));
        NH_TRY(push_piece(task, out, &piece, err));
        nh_arena_rewind(&task->scratch, mark);
        first += count;
        NH_TRY(nh_check_cancelled(task, err));
    } while (first < batch->row_count && !out->satisfied);
    return NH_OK;
}

nh_status nh_push(nh_task *task, nh_consumer *out, const nh_batch *batch, nh_error *err) {
    NH_TRY(nh_check_cancelled(task, err));
    return batch->row_count > 0 ? push_pieces(task, out, batch, SIZE_MAX, err) : NH_OK;
}

nh_status nh_push_sliced(nh_task *task, nh_consumer *out, const nh_batch *batch, nh_error *err) {
    if (batch->row_count == 0 || out->satisfied)
        return NH_OK;
    nh_arena_mark mark = nh_arena_here(&task->scratch);
    NH_TRY(nh_check_cancelled(task, err));
    NH_TRY(push_pieces(task, out, batch, task->spec->batch_rows, err));
    nh_arena_rewind(&task->scratch, mark);
    return NH_OK;
}
