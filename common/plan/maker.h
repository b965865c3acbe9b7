/* maker.h: what the constructors of the node kinds share. Private to this library.
 * A constructor checks the node's own part, replaces the draft's arrays with copies and sets the node's columns. */
#pragma once
#include "base/map.h"
#include "plan/plan.h"

typedef struct {
    nh_planner *planner;
    nh_arena *arena;
    nh_arena scratch;
    nh_map visible; /* From the id of each input column to the column. */
    nh_map taken;   /* The ids of the node's own columns so far. */
    nh_column *columns;
    size_t column_count;
} nh_maker;

typedef nh_status nh_constructor(nh_maker *maker, nh_plan *node, nh_error *err);
nh_constructor nh_make_scan, nh_make_table, nh_make_query, nh_make_values, nh_make_range, nh_make_filter,
    nh_make_project, nh_make_generate, nh_make_aggregate, nh_make_sort, nh_make_limit, nh_make_join, nh_make_union,
    nh_make_window, nh_make_repartition, nh_make_transform, nh_make_write, nh_make_send, nh_make_receive;

/* Makes room for the node's columns. */
NH_MUST_USE nh_status nh_maker_reserve(nh_maker *maker, size_t count, nh_error *err);
/* Adds the next one, with a new id if it has none. */
NH_MUST_USE nh_status nh_maker_add(nh_maker *maker, nh_column column, nh_error *err);
/* Adds the column of an output, and fills in the name and id that the draft left open. */
NH_MUST_USE nh_status nh_maker_add_output(nh_maker *maker, nh_output *output, const nh_type *type, nh_error *err);
/* Adds input columns by id, and replaces the ids with a copy. */
NH_MUST_USE nh_status nh_maker_pass_on(nh_maker *maker, const nh_column_id **ids, size_t count, nh_error *err);
/* Adds a column for each field, with the name and id that `declared` gives it, if any; then points that at them. */
NH_MUST_USE nh_status nh_maker_declare(nh_maker *maker, const nh_field *fields, size_t count, nh_columns *declared,
                                       nh_error *err);
NH_MUST_USE nh_status nh_maker_find(const nh_maker *maker, nh_column_id id, const nh_column **out, nh_error *err);
/* The expression uses only input columns, and no aggregate. */
NH_MUST_USE nh_status nh_maker_check(const nh_maker *maker, const nh_expr *expr, nh_error *err);
/* Checks that the keys are input columns that can be ordered, and replaces them with a copy. */
NH_MUST_USE nh_status nh_maker_keep_keys(nh_maker *maker, const nh_sort_key **keys, size_t count, nh_error *err);
/* Replaces an array with a copy. `items` is the address of its pointer. */
NH_MUST_USE nh_status nh_maker_keep(nh_maker *maker, void *items, size_t bytes, nh_error *err);

#define nh_fail_plan(err, ...) nh_fail(err, "INVALID_PLAN", __VA_ARGS__)
