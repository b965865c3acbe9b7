/* row_store.h: the sorted rows that a window is working on. They stay in memory while they fit the task's state_limit,
 * and otherwise go to disk in pages of one column each. Rows are numbered from the start of the task's input, so a
 * number is never used twice. Append, seal, read through views, clear, and start again. */
#pragma once
#include "data/builder.h"
#include "worker/pipeline.h"

/* In place of a row's number, gives a null. */
enum { NH_NO_STORED_ROW = -1 };

typedef struct nh_row_view nh_row_view;

typedef struct {
    nh_task *task;
    const nh_type *const *types;
    size_t column_count;
    int64_t first, end;
    nh_builder *rows; /* All of them, or those of the page being filled. */
    nh_spool *pages;  /* A partition for each column; NULL while the rows are in memory. */
    size_t page_rows, paged_batch_rows;
    nh_row_view *views;
} nh_row_store;

/* Reads one column, or a literal that stands for one. It holds one page, so each cursor has a view of its own. */
struct nh_row_view {
    nh_row_store *store;
    size_t column;
    const nh_vector *literal;
    const nh_vector *values; /* Those of rows [first, end). */
    int64_t first, end;
    nh_chunk *page;
    nh_row_view *next;
};

/* Start as {0}, and free the store even if this fails. It must stay where it is. */
NH_MUST_USE nh_status nh_row_store_open(nh_task *task, const nh_type *const *types, size_t column_count,
                                        nh_row_store *out, nh_error *err);
void nh_row_store_free(nh_row_store *store);
NH_MUST_USE nh_status nh_row_store_append(nh_row_store *store, const nh_batch *batch, nh_error *err);
NH_MUST_USE nh_status nh_row_store_seal(nh_row_store *store, nh_error *err);
void nh_row_store_clear(nh_row_store *store);

/* How many rows to read at once. Those that come from the disk are copied, so large ones come a few at a time. */
static inline size_t nh_row_store_step(const nh_row_store *store) {
    return store->pages ? store->paged_batch_rows : store->task->spec->batch_rows;
}

/* `column` counts only if `literal` is NULL. The view lasts as long as the store. */
NH_MUST_USE nh_status nh_row_view_open(nh_row_store *store, size_t column, const nh_vector *literal, nh_row_view **out,
                                       nh_error *err);
NH_MUST_USE nh_status nh_row_view_load(nh_row_view *view, int64_t row, nh_error *err);
/* Makes the view's `values` cover the row. */
static NH_ALWAYS_INLINE nh_status nh_row_view_seek(nh_row_view *view, int64_t row, nh_error *err) {
    return NH_LIKELY(row >= view->first && row < view->end) ? NH_OK : nh_row_view_load(view, row, err);
}
/* These give a flat or constant vector that lasts until the task's scratch arena is rewound or the store cleared. */
NH_MUST_USE nh_status nh_row_view_read(nh_row_view *view, int64_t first, size_t count, nh_vector *out, nh_error *err);
NH_MUST_USE nh_status nh_row_view_fetch(nh_row_view *view, const int64_t *rows, size_t count, nh_vector *out,
                                        nh_error *err);
