/* frames.c: see frames.h. A range's limits were computed by the plan, so here they are only compared, in sort order:
 * that is why a null key has just the null keys as its neighbours. */
#include "worker/window/frames.h"
#include "data/compare.h"
#include "data/gather.h"

/* Stands for the types that have no loop of their own. */
#define ANY_LAYOUT NH_LAYOUT_COUNT

static NH_ALWAYS_INLINE bool differs_from_previous(nh_layout layout, const nh_vector *key, size_t row) {
    if (layout == ANY_LAYOUT)
        return nh_compare_rows(key, row, key, row - 1) != 0;
    if (layout == NH_LAYOUT_STRING)
        return !nh_string_equal((const nh_string *)key->values + row, (const nh_string *)key->values + row - 1);
    if (layout == NH_LAYOUT_F64) {
        double value = ((const double *)key->values)[row], previous = ((const double *)key->values)[row - 1];
        return value != previous && (value == value || previous == previous);
    }
    return nh_int_load(layout, key->values, row) != nh_int_load(layout, key->values, row - 1);
}

static NH_ALWAYS_INLINE void mark_layout(nh_layout layout, const nh_vector *source, uint8_t mark,
                                         uint8_t *restrict marks) {
    const nh_vector key = *source;
    for (size_t row = 1; row < key.count; row++) {
        bool differs = differs_from_previous(layout, &key, row);
        if (key.validity) {
            bool present = nh_bit(key.validity, row);
            differs = present != nh_bit(key.validity, row - 1) || (present && differs);
        }
        marks[row] = differs && marks[row] < mark ? mark : marks[row];
    }
}

nh_status nh_mark_changes(nh_arena *scratch, const nh_vector *key, const nh_vector *previous, nh_row_mark mark,
                          uint8_t *marks, nh_error *err) {
    if (marks[0] < mark && nh_compare_rows(key, 0, previous, 0) != 0)
        marks[0] = mark;
    nh_vector flat;
    NH_TRY(nh_vector_flatten(scratch, key, &flat, err));
    switch (key->type->layout) {
    case NH_LAYOUT_I32: mark_layout(NH_LAYOUT_I32, &flat, mark, marks); break;
    case NH_LAYOUT_I64: mark_layout(NH_LAYOUT_I64, &flat, mark, marks); break;
    case NH_LAYOUT_F64: mark_layout(NH_LAYOUT_F64, &flat, mark, marks); break;
    case NH_LAYOUT_STRING: mark_layout(NH_LAYOUT_STRING, &flat, mark, marks); break;
    default: mark_layout(ANY_LAYOUT, &flat, mark, marks); break;
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE int64_t later_of(int64_t a, int64_t b) { return a > b ? a : b; }
static NH_ALWAYS_INLINE int64_t earlier_of(int64_t a, int64_t b) { return a < b ? a : b; }

/* Moves finder->end to the first start of a run at or after the row, unless it is known to be there. */
static nh_status find_run_end(nh_run_finder *finder, int64_t row, nh_error *err) {
    nh_row_view *view = finder->marks;
    if (finder->end >= row)
        return NH_OK;
    for (; row < view->store->end; row++) {
        NH_TRY(nh_row_view_seek(view, row, err));
        if (((const uint8_t *)view->values->values)[row - view->first] >= finder->level)
            break;
    }
    finder->end = row;
    return NH_OK;
}

nh_status nh_find_runs(nh_run_finder *finder, int64_t first, size_t count, nh_row_ranges *out, nh_error *err) {
    nh_arena *scratch = &finder->marks->store->task->scratch;
    nh_vector column;
    NH_TAKE(scratch, out->starts, count, err);
    NH_TAKE(scratch, out->ends, count, err);
    NH_TRY(nh_row_view_read(finder->marks, first, count, &column, err));
    NH_TRY(find_run_end(finder, first + (int64_t)count, err));
    const uint8_t *marks = column.values;
    uint8_t level = finder->level;
    int64_t *restrict starts = out->starts, *restrict ends = out->ends, start = finder->start, end = finder->end;
    for (size_t i = 0, back = count - 1; i < count; i++, back--) {
        starts[i] = start = marks[i] >= level ? first + (int64_t)i : start;
        ends[back] = end;
        end = marks[back] >= level ? first + (int64_t)back : end;
    }
    finder->start = start;
    return NH_OK;
}

static nh_status open_edge(nh_row_store *store, nh_columns columns, const nh_frame_finder *finder, nh_frame_edge *edge,
                           nh_error *err) {
    if (!finder->by_range || edge->bound.kind != NH_OFFSET)
        return NH_OK;
    NH_TRY(nh_row_view_open(store, nh_columns_find(columns, finder->order.column), NULL, &edge->keys, err));
    return nh_row_view_open(store, nh_columns_find(columns, edge->bound.column), NULL, &edge->limits, err);
}

nh_status nh_frame_finder_open(nh_row_store *store, const nh_plan *node, nh_window_frame frame, nh_frame_finder *out,
                               nh_error *err) {
    const nh_window *window = &node->window;
    *out = (nh_frame_finder){&store->task->scratch, frame.by_range, .start.bound = frame.start, .end.bound = frame.end};
    if (window->key_count > window->partition_key_count)
        out->order = window->keys[window->partition_key_count];
    NH_TRY(open_edge(store, node->input->columns, out, &out->start, err));
    return open_edge(store, node->input->columns, out, &out->end, err);
}

static NH_ALWAYS_INLINE int compare_in_order(nh_layout layout, nh_sort_key order, const nh_vector *keys, size_t key,
                                             const nh_vector *limits, size_t limit) {
    int presence = nh_valid(keys->validity, key) - nh_valid(limits->validity, limit), sign;
    if (presence != 0 || !nh_valid(keys->validity, key))
        return order.nulls_first ? presence : -presence;
    if (layout == ANY_LAYOUT) {
        sign = nh_compare_rows(keys, key, limits, limit);
    } else {
        int64_t a = nh_int_load(layout, keys->values, key), b = nh_int_load(layout, limits->values, limit);
        sign = (a > b) - (a < b);
    }
    return order.descending ? -sign : sign;
}

/* A frame starts at the first key that does not sort before its limit, and ends at the first that sorts after it. */
static NH_ALWAYS_INLINE nh_status seek_limits(nh_layout layout, nh_sort_key order, nh_frame_edge *edge, bool is_end,
                                              const nh_window_rows *rows, int64_t *out, nh_error *err) {
    nh_row_view *keys = edge->keys;
    nh_vector limits;
    int64_t cursor = edge->cursor;
    NH_TRY(nh_row_view_read(edge->limits, rows->first, rows->count, &limits, err));
    for (size_t i = 0; i < rows->count; i++) {
        for (cursor = later_of(cursor, rows->partitions.starts[i]); cursor < rows->partitions.ends[i]; cursor++) {
            NH_TRY(nh_row_view_seek(keys, cursor, err));
            if (compare_in_order(layout, order, keys->values, (size_t)(cursor - keys->first), &limits, i) >= is_end)
                break;
        }
        out[i] = cursor;
    }
    edge->cursor = cursor;
    return NH_OK;
}

static nh_status offset_by_range(nh_sort_key order, nh_frame_edge *edge, bool is_end, const nh_window_rows *rows,
                                 int64_t *out, nh_error *err) {
    switch (edge->keys->store->types[edge->keys->column]->layout) {
    case NH_LAYOUT_I32: return seek_limits(NH_LAYOUT_I32, order, edge, is_end, rows, out, err);
    case NH_LAYOUT_I64: return seek_limits(NH_LAYOUT_I64, order, edge, is_end, rows, out, err);
    default: return seek_limits(ANY_LAYOUT, order, edge, is_end, rows, out, err);
    }
}

static void offset_by_rows(int64_t offset, bool is_end, const nh_window_rows *rows, int64_t *restrict out) {
    const int64_t farthest = INT64_MAX / 2;
    int64_t first = rows->first + later_of(-farthest, earlier_of(offset, farthest)) + is_end;
    const int64_t *starts = rows->partitions.starts, *ends = rows->partitions.ends;
    for (size_t i = 0, count = rows->count; i < count; i++)
        out[i] = later_of(starts[i], earlier_of(first + (int64_t)i, ends[i]));
}

static nh_status find_edge(nh_frame_finder *finder, bool is_end, const nh_window_rows *rows, int64_t **out,
                           nh_error *err) {
    nh_frame_edge *edge = is_end ? &finder->end : &finder->start;
    nh_bound_kind kind = edge->bound.kind;
    if (kind == NH_UNBOUNDED || (kind == NH_CURRENT_ROW && finder->by_range)) {
        nh_row_ranges runs = kind == NH_UNBOUNDED ? rows->partitions : rows->peers;
        *out = is_end ? runs.ends : runs.starts;
        return NH_OK;
    }
    NH_TAKE(finder->scratch, *out, rows->count, err);
    if (finder->by_range)
        return offset_by_range(finder->order, edge, is_end, rows, *out, err);
    offset_by_rows(kind == NH_OFFSET ? edge->bound.rows : 0, is_end, rows, *out);
    return NH_OK;
}

nh_status nh_find_frames(nh_frame_finder *finder, const nh_window_rows *rows, nh_row_ranges *out, nh_error *err) {
    int64_t *ends;
    NH_TRY(find_edge(finder, false, rows, &out->starts, err));
    NH_TRY(find_edge(finder, true, rows, &ends, err));
    out->ends = ends;
    if (finder->start.bound.kind == NH_UNBOUNDED || finder->end.bound.kind == NH_UNBOUNDED)
        return NH_OK;
    NH_TAKE(finder->scratch, out->ends, rows->count, err);
    for (size_t i = 0; i < rows->count; i++)
        out->ends[i] = later_of(out->starts[i], ends[i]);
    return NH_OK;
}
