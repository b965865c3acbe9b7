/* row_store.c: every page but the last has the same number of rows, so a row's page is found by division. */
#include "worker/window/row_store.h"
#include "data/gather.h"
#include "worker/chunk_writer.h"

enum {
    MOST_HELD_BYTES = 1 << 30, /* Keeps the rows in memory within what 32 bits can number. */
    LEAST_PAGE_ROWS = 16,
};

nh_status nh_row_store_open(nh_task *task, const nh_type *const *types, size_t column_count, nh_row_store *out,
                            nh_error *err) {
    *out = (nh_row_store){.task = task, .types = types, .column_count = column_count};
    return nh_builder_new(task->host->task_budget, types, column_count, &out->rows, err);
}

static void drop_page(nh_row_view *view) {
    nh_chunk_release(view->page);
    view->page = NULL;
    view->first = view->end = 0;
}

void nh_row_store_clear(nh_row_store *store) {
    for (nh_row_view *view = store->views; view; view = view->next)
        drop_page(view);
    if (store->pages)
        store->task->report->counters.spilled_bytes += nh_spool_spilled_bytes(store->pages);
    nh_spool_free(store->pages);
    store->pages = NULL;
    if (store->rows)
        nh_builder_clear(store->rows);
    store->first = store->end;
}

void nh_row_store_free(nh_row_store *store) {
    nh_row_store_clear(store);
    nh_builder_free(store->rows);
    store->rows = NULL;
}

static nh_status write_page(nh_row_store *store, nh_error *err) {
    const nh_batch *rows = nh_builder_batch(store->rows);
    for (size_t i = 0; i < rows->column_count && rows->row_count > 0; i++)
        NH_TRY(nh_spool_append(store->pages, i, &(nh_batch){rows->row_count, 1, &rows->columns[i]}, err));
    nh_builder_clear(store->rows);
    return NH_OK;
}

static nh_status fill_pages(nh_row_store *store, const nh_batch *batch, nh_error *err) {
    nh_arena *scratch = &store->task->scratch;
    for (size_t first = 0; first < batch->row_count;) {
        nh_arena_mark mark = nh_arena_here(scratch);
        size_t room = store->page_rows - nh_builder_batch(store->rows)->row_count;
        nh_batch piece;
        NH_TRY(nh_batch_slice(scratch, batch, first, nh_min(room, batch->row_count - first), &piece, err));
        NH_TRY(nh_builder_append(store->rows, &piece, NULL, piece.row_count, err));
        if (piece.row_count == room)
            NH_TRY(write_page(store, err));
        first += piece.row_count;
        nh_arena_rewind(scratch, mark);
    }
    return NH_OK;
}

static nh_status move_to_disk(nh_row_store *store, nh_error *err) {
    nh_builder *held = store->rows;
    size_t row_bytes = nh_builder_bytes(held) / nh_builder_batch(held)->row_count + 1;
    size_t fitting_rows = store->task->batch_bytes / row_bytes + 1;
    store->paged_batch_rows = nh_min(fitting_rows, store->task->spec->batch_rows);
    store->page_rows = nh_max(nh_task_chunk_bytes(store->task) / row_bytes, nh_min(fitting_rows, LEAST_PAGE_ROWS));
    NH_TRY(nh_spool_new(NULL, &store->pages, err));
    NH_TRY(nh_builder_new(store->task->host->task_budget, store->types, store->column_count, &store->rows, err));
    nh_status status = fill_pages(store, nh_builder_batch(held), err);
    nh_builder_free(held);
    return status;
}

nh_status nh_row_store_append(nh_row_store *store, const nh_batch *batch, nh_error *err) {
    const nh_task *task = store->task;
    /* A builder may hold twice what it is filled with. Two batches, which small partitions need, always stay. */
    size_t bytes = nh_builder_bytes(store->rows);
    bool exceeds_batch = nh_builder_batch(store->rows)->row_count > task->spec->batch_rows || bytes > task->batch_bytes;
    if (!store->pages && bytes > nh_min(task->state_limit / 3, MOST_HELD_BYTES) && exceeds_batch)
        NH_TRY(move_to_disk(store, err));
    store->end += (int64_t)batch->row_count;
    if (store->pages)
        return fill_pages(store, batch, err);
    return nh_builder_append(store->rows, batch, NULL, batch->row_count, err);
}

nh_status nh_row_store_seal(nh_row_store *store, nh_error *err) {
    return store->pages ? write_page(store, err) : NH_OK;
}

nh_status nh_row_view_open(nh_row_store *store, size_t column, const nh_vector *literal, nh_row_view **out,
                           nh_error *err) {
    NH_TAKE(store->task->eval.arena, *out, 1, err);
    **out = (nh_row_view){.store = store, .column = column, .literal = literal, .next = store->views};
    store->views = *out;
    return NH_OK;
}

static bool reads_pages(const nh_row_view *view) { return view->store->pages && !view->literal; }

nh_status nh_row_view_load(nh_row_view *view, int64_t row, nh_error *err) {
    const nh_row_store *store = view->store;
    assert(row >= store->first && row < store->end);
    if (!reads_pages(view)) {
        view->values = view->literal ? view->literal : &nh_builder_batch(store->rows)->columns[view->column];
        view->first = store->first;
        view->end = store->end;
        return NH_OK;
    }
    size_t page = (size_t)(row - store->first) / store->page_rows;
    drop_page(view);
    NH_TRY(nh_check_cancelled(store->task, err));
    NH_TRY(nh_spool_read(store->pages, view->column, page, store->task->host->task_budget, &view->page, err));
    view->values = nh_chunk_batch(view->page)->columns;
    view->first = store->first + (int64_t)(page * store->page_rows);
    view->end = view->first + (int64_t)view->values->count;
    return NH_OK;
}

static nh_status fetch_from_memory(nh_row_view *view, const int64_t *rows, size_t count, nh_vector *out,
                                   nh_error *err) {
    nh_arena *scratch = &view->store->task->scratch;
    int64_t first = view->store->first, signs = 0;
    uint32_t *slots;
    NH_TAKE(scratch, slots, count, err);
    for (size_t i = 0; i < count; i++) {
        slots[i] = rows[i] < 0 ? NH_NO_ROW : (uint32_t)(rows[i] - first);
        signs |= rows[i];
    }
    NH_TRY(nh_row_view_seek(view, first, err));
    return (signs < 0 ? nh_vector_gather_or_null : nh_vector_gather)(scratch, view->values, slots, count, out, err);
}

/* Copies what is wanted out of each page in turn. Source 0 is a null, and is every row's until its page has come. */
static nh_status fetch_from_pages(nh_row_view *view, const int64_t *rows, size_t count, nh_vector *out, nh_error *err) {
    nh_arena *scratch = &view->store->task->scratch;
    nh_vector *sources = NULL, source;
    size_t source_count = 0;
    nh_pick *picks;
    uint32_t *slots;
    NH_NEW(scratch, picks, count, err);
    NH_TAKE(scratch, slots, count, err);
    NH_TRY(nh_vector_null(scratch, view->store->types[view->column], &source, err));
    NH_PUSH(scratch, sources, source_count, source, err);
    for (size_t next = 0; next < count; next++) {
        if (rows[next] < 0 || picks[next].source != 0)
            continue;
        NH_TRY(nh_row_view_seek(view, rows[next], err));
        uint32_t found = 0;
        for (size_t i = next; i < count; i++) {
            if (rows[i] >= view->first && rows[i] < view->end) {
                picks[i] = (nh_pick){(uint32_t)source_count, found};
                slots[found++] = (uint32_t)(rows[i] - view->first);
            }
        }
        NH_TRY(nh_vector_gather(scratch, view->values, slots, found, &source, err));
        NH_TRY(nh_vector_copy(scratch, &source, &source, err));
        NH_PUSH(scratch, sources, source_count, source, err);
    }
    return nh_vector_interleave(scratch, sources, source_count, picks, count, out, err);
}

nh_status nh_row_view_fetch(nh_row_view *view, const int64_t *rows, size_t count, nh_vector *out, nh_error *err) {
    return (reads_pages(view) ? fetch_from_pages : fetch_from_memory)(view, rows, count, out, err);
}

nh_status nh_row_view_read(nh_row_view *view, int64_t first, size_t count, nh_vector *out, nh_error *err) {
    nh_arena *scratch = &view->store->task->scratch;
    if (!reads_pages(view)) {
        NH_TRY(nh_row_view_seek(view, first, err));
        return nh_vector_slice(scratch, view->values, (size_t)(first - view->first), count, out, err);
    }
    int64_t *rows;
    NH_TAKE(scratch, rows, count, err);
    for (size_t i = 0; i < count; i++)
        rows[i] = first + (int64_t)i;
    return fetch_from_pages(view, rows, count, out, err);
}
