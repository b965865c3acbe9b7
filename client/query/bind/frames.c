/* frames.c: the frames of windows: Spark's defaults and checks, and offsets. */
#include "query/bind/windows.h"

static const nh_function *window_function(const nh_term *window) {
    const nh_term *call = window->args.items[0];
    const nh_function *function;
    nh_error ignored;
    bool found = call->kind == NH_TERM_CALL && nh_function_find(call->name, &function, &ignored) == NH_OK;
    return found && function->kind == NH_WINDOW ? function : NULL;
}

static bool has_own_frame(const nh_function *function) { return function && strcmp(function->name, "nth_value") != 0; }

nh_window_spec nh_effective_frame(const nh_term *window) {
    nh_window_spec spec = *window->window;
    const nh_function *function = window_function(window);
    if (spec.has_frame && !has_own_frame(function))
        return spec;
    spec.by_range = has_own_frame(function) ? strcmp(function->name, "cume_dist") == 0 : spec.order.count > 0;
    spec.start = (nh_window_edge){.kind = NH_UNBOUNDED};
    spec.end = (nh_window_edge){.kind = spec.order.count > 0 ? NH_CURRENT_ROW : NH_UNBOUNDED};
    return spec;
}

static nh_status check_function(nh_binder *b, const nh_term *window, const nh_window_spec *frame) {
    const nh_function *function = window_function(window);
    const nh_window_spec *given = window->window;
    if (function && given->order.count == 0)
        return nh_fail_at(b->err, window->place, "WINDOW_FUNCTION_FRAME_NOT_ORDERED",
                          "the window of \"%s\" needs an ORDER BY", function->name);
    if (!has_own_frame(function) || !given->has_frame)
        return NH_OK;
    bool is_shift = strcmp(function->name, "lag") == 0 || strcmp(function->name, "lead") == 0;
    if (is_shift || given->by_range != frame->by_range || given->start.kind != frame->start.kind ||
        given->end.kind != frame->end.kind)
        return nh_fail_at(b->err, window->place, "WINDOW_FUNCTION_AND_FRAME_MISMATCH",
                          "the window of \"%s\" cannot have this frame", function->name);
    return NH_OK;
}

/* Gives a literal that is negative for PRECEDING. */
static nh_status resolve_offset(nh_binder *b, nh_window_edge edge, const nh_expr **out) {
    nh_place place = edge.offset->place;
    if (nh_resolve_constant(b, edge.offset, out) != NH_OK)
        return nh_error_is(b->err, "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION")
                   ? nh_fail_at(b->err, place, "INVALID_SQL_SYNTAX.INVALID_WINDOW_FRAME_BOUND",
                                "the offset of a frame must be a constant")
                   : NH_FAILED;
    if (edge.preceding)
        NH_TRY(nh_call_of(b, place, "negative", NH_EXPRS(*out), out));
    NH_TRY(nh_fold_constant(b, place, (*out)->type, out));
    if (nh_vector_is_null(&(*out)->literal, 0))
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                          "the offset of a frame cannot be null");
    return NH_OK;
}

/* A dataframe call has only bigint offsets, where SQL must give an int. */
static nh_status count_rows(nh_binder *b, nh_place place, const nh_expr **offset, int64_t *out) {
    const nh_type *type = (*offset)->type;
    if (type->kind != NH_INT32 && (place.text || !nh_type_is_integer(type)))
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                          "an offset by rows must be an int, not %s", nh_type_label(type).text);
    *out = nh_int_load(type->layout, (*offset)->literal.values, 0);
    if (*out != (int32_t)*out)
        return nh_fail_at(b->err, place, "INVALID_BOUNDARY.START", "an offset by rows must fit an int");
    return NH_OK;
}

static nh_status make_bound(nh_binder *b, const nh_term *window, const nh_expr *key, const nh_expr **offset,
                            const nh_expr **out) {
    nh_place place = window->place;
    if (!key)
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER",
                          "a range with an offset needs exactly one ORDER BY key");
    if (!nh_type_is_datetime(key->type) && !nh_type_is_numeric(key->type) && nh_type_is_numeric((*offset)->type))
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                          "a range cannot have an offset from a key of type %s", nh_type_label(key->type).text);
    bool is_number = nh_type_is_numeric((*offset)->type), is_date = key->type->kind == NH_DATE;
    if (is_number && nh_type_is_numeric(key->type))
        NH_TRY(nh_fold_constant(b, place, key->type, offset));
    else if (is_date && nh_type_is_integer((*offset)->type))
        NH_TRY(nh_fold_constant(b, place, nh_type_of(NH_INT32), offset));
    else if (is_number || nh_type_is_numeric(key->type) || key->type->kind == NH_STRING)
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
                          "a key of type %s cannot have an offset of type %s", nh_type_label(key->type).text,
                          nh_type_label((*offset)->type).text);
    if (key->flags & NH_VOLATILE)
        return nh_fail_at(b->err, place, "UNSUPPORTED_FEATURE",
                          "a range cannot have an offset from a key that may differ between calls; select it first");
    const nh_term *order = window->window->order.items[0];
    return nh_call_of(b, place, nh_key_direction(&order).descending ? "-" : "+", NH_EXPRS(key, *offset), out);
}

/* The operator compares the bounds with the key, and a sum may be wider than its terms. */
static nh_status unify_bounds(nh_binder *b, nh_place place, const nh_expr **key, const nh_expr *bounds[2]) {
    const nh_type *type = (bounds[0] ? bounds[0] : bounds[1])->type;
    NH_TRY(nh_located(nh_expr_cast(b->planner, *key, type, key, b->err), place, b->err));
    for (size_t i = 0; i < 2; i++)
        if (bounds[i])
            NH_TRY(nh_expr_cast(b->planner, bounds[i], type, &bounds[i], b->err));
    return NH_OK;
}

static nh_status check_offsets(nh_binder *b, nh_place place, const nh_expr *start, const nh_expr *end) {
    if (start->type != end->type && !nh_type_is_integer(start->type))
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_DIFF_TYPES",
                          "the offsets of a frame are %s and %s", nh_type_label(start->type).text,
                          nh_type_label(end->type).text);
    const nh_expr *is_reversed;
    if (!nh_type_is_orderable(start->type))
        return NH_OK;
    NH_TRY(nh_call_of(b, place, ">", NH_EXPRS(start, end), &is_reversed));
    NH_TRY(nh_fold_constant(b, place, is_reversed->type, &is_reversed));
    if (*(const int8_t *)is_reversed->literal.values)
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
                          "the frame starts after its end");
    return NH_OK;
}

nh_status nh_resolve_frame(nh_binder *b, const nh_term *window, const nh_expr **key, const nh_expr *bounds[2],
                           nh_window_frame *out) {
    nh_window_spec spec = nh_effective_frame(window);
    NH_TRY(check_function(b, window, &spec));
    bool is_whole = spec.start.kind == NH_UNBOUNDED && spec.end.kind == NH_UNBOUNDED;
    if (spec.by_range && spec.order.count == 0 && !is_whole)
        return nh_fail_at(b->err, window->place, "DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER",
                          "a range needs an ORDER BY");
    *out = (nh_window_frame){spec.by_range && !is_whole, {.kind = spec.start.kind}, {.kind = spec.end.kind}};
    const nh_expr *offsets[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        nh_window_edge edge = i == 0 ? spec.start : spec.end;
        if (edge.kind != NH_OFFSET)
            continue;
        NH_TRY(resolve_offset(b, edge, &offsets[i]));
        NH_TRY(spec.by_range
                   ? make_bound(b, window, *key, &offsets[i], &bounds[i])
                   : count_rows(b, edge.offset->place, &offsets[i], &(i == 0 ? &out->start : &out->end)->rows));
    }
    if (offsets[0] && offsets[1])
        NH_TRY(check_offsets(b, window->place, offsets[0], offsets[1]));
    return bounds[0] || bounds[1] ? unify_bounds(b, window->place, key, bounds) : NH_OK;
}
