/* rows.c: turns lists of rows of the two sides into batches, for the condition and for the join's consumer. */
#include "data/gather.h"
#include "worker/join/joiner.h"

nh_status nh_join_keys_of(const nh_joiner *joiner, nh_join_role role, const nh_batch *batch, nh_batch *out,
                          nh_error *err) {
    NH_TRY(nh_batch_new(&joiner->task->scratch, joiner->keying.layout.column_count, batch->row_count, out, err));
    for (size_t i = 0; i < out->column_count; i++)
        out->columns[i] = batch->columns[joiner->sides[role].keys[i]];
    return NH_OK;
}

static nh_status pick_column(const nh_joiner *joiner, const nh_row_pairs *pairs, nh_join_column column, nh_vector *out,
                             nh_error *err) {
    nh_arena *scratch = &joiner->task->scratch;
    const nh_picked_rows *picked = &pairs->sides[column.role];
    if (!picked->batch) {
        NH_TRY(nh_vector_null(scratch, joiner->sides[column.role].node->columns.items[column.position].type, out, err));
    } else {
        const nh_vector *source = &picked->batch->columns[column.position];
        switch (picked->form) {
        case NH_ANY_ROWS: return nh_vector_gather(scratch, source, picked->rows, pairs->count, out, err);
        case NH_ROWS_WITH_GAPS: return nh_vector_gather_or_null(scratch, source, picked->rows, pairs->count, out, err);
        case NH_RUN_OF_ROWS: return nh_vector_slice(scratch, source, picked->rows[0], pairs->count, out, err);
        case NH_ONE_ROW_REPEATED: NH_TRY(nh_vector_gather(scratch, source, picked->rows, 1, out, err));
        }
    }
    out->encoding = NH_CONSTANT;
    out->count = pairs->count;
    return NH_OK;
}

/* `extra` may be NULL; otherwise it becomes the last column. */
static nh_status pick_columns(const nh_joiner *joiner, const nh_row_pairs *pairs, nh_join_columns columns,
                              const nh_vector *extra, nh_batch *out, nh_error *err) {
    NH_TRY(nh_batch_new(&joiner->task->scratch, columns.count + (extra != NULL), pairs->count, out, err));
    for (size_t i = 0; i < columns.count; i++)
        NH_TRY(pick_column(joiner, pairs, columns.items[i], &out->columns[i], err));
    if (extra)
        out->columns[columns.count] = *extra;
    return NH_OK;
}

nh_status nh_join_test_pairs(const nh_joiner *joiner, nh_row_pairs *pairs, nh_error *err) {
    if (!joiner->condition || pairs->count == 0)
        return NH_OK;
    nh_arena *scratch = &joiner->task->scratch;
    nh_batch tested, verdicts;
    nh_vector passes;
    uint32_t *kept;
    NH_TRY(pick_columns(joiner, pairs, joiner->tested, NULL, &tested, err));
    NH_TRY(nh_program_run(joiner->condition, scratch, &tested, &verdicts, err));
    NH_TRY(nh_vector_flatten(scratch, verdicts.columns, &passes, err));
    NH_TAKE(scratch, kept, pairs->count, err);
    size_t count = nh_select_true(&passes, kept);
    for (nh_picked_rows *side = pairs->sides; side < pairs->sides + 2 && count < pairs->count; side++) {
        for (size_t i = 0; i < count; i++)
            side->rows[i] = side->rows[kept[i]];
        side->form = side->form == NH_RUN_OF_ROWS ? NH_ANY_ROWS : side->form;
    }
    pairs->count = count;
    return NH_OK;
}

static nh_status give_rows(const nh_joiner *joiner, const nh_row_pairs *pairs, const nh_vector *marks, nh_error *err) {
    if (pairs->count == 0 || joiner->out->satisfied)
        return nh_check_cancelled(joiner->task, err);
    nh_batch batch;
    NH_TRY(pick_columns(joiner, pairs, joiner->kept, marks, &batch, err));
    return nh_push(joiner->task, joiner->out, &batch, err);
}

nh_status nh_join_give_pairs(const nh_joiner *joiner, const nh_row_pairs *pairs, nh_error *err) {
    return give_rows(joiner, pairs, NULL, err);
}

static nh_status give_lone_slice(const nh_joiner *joiner, nh_join_role role, const nh_batch *batch,
                                 const uint8_t *matched, size_t first, size_t end, nh_error *err) {
    nh_lone_rows gives = joiner->sides[role].gives;
    uint8_t unwanted = gives == NH_MARKED_ROWS ? 2 : gives == NH_UNMATCHED_ROWS;
    uint32_t *rows;
    size_t count = 0;
    NH_TAKE(&joiner->task->scratch, rows, end - first, err);
    for (size_t i = first; i < end; i++) {
        rows[count] = i;
        count += matched[i] != unwanted;
    }
    nh_row_pairs pairs = {.count = count};
    pairs.sides[role] = (nh_picked_rows){batch, rows, count == end - first ? NH_RUN_OF_ROWS : NH_ANY_ROWS};
    nh_vector marks = {nh_type_of(NH_BOOLEAN), .count = count, .values = (uint8_t *)matched + first};
    return give_rows(joiner, &pairs, gives == NH_MARKED_ROWS ? &marks : NULL, err);
}

nh_status nh_join_give_lone_rows(const nh_joiner *joiner, nh_join_role role, const nh_batch *batch,
                                 const uint8_t *matched, nh_error *err) {
    if (joiner->sides[role].gives == NH_NO_ROWS)
        return NH_OK;
    nh_arena *scratch = &joiner->task->scratch;
    size_t step = joiner->task->spec->batch_rows;
    for (size_t first = 0; first < batch->row_count && !joiner->out->satisfied; first += step) {
        nh_arena_mark mark = nh_arena_here(scratch);
        NH_TRY(give_lone_slice(joiner, role, batch, matched, first, nh_min(first + step, batch->row_count), err));
        nh_arena_rewind(scratch, mark);
    }
    return NH_OK;
}
