/* build.c: see build.h. */
#include "query/bind/build.h"

nh_status nh_exprs_extend(nh_binder *b, nh_exprs *list, nh_exprs more) {
    for (size_t i = 0; i < more.count; i++)
        NH_TRY(nh_exprs_add(b, list, more.items[i]));
    return NH_OK;
}

nh_status nh_list_columns(nh_binder *b, nh_columns columns, nh_exprs *out) {
    *out = (nh_exprs){0};
    for (size_t i = 0; i < columns.count; i++) {
        const nh_expr *column;
        NH_TRY(nh_expr_column(b->planner, columns.items[i], &column, b->err));
        NH_TRY(nh_exprs_add(b, out, column));
    }
    return NH_OK;
}

nh_status nh_split_and(nh_binder *b, const nh_expr *condition, nh_exprs *conjuncts) {
    if (!condition)
        return NH_OK;
    if (!nh_expr_is_call(condition, "and"))
        return nh_exprs_add(b, conjuncts, condition);
    for (size_t i = 0; i < condition->arg_count; i++)
        NH_TRY(nh_split_and(b, condition->args[i], conjuncts));
    return NH_OK;
}

nh_status nh_compare_lists(nh_binder *b, const char *comparison, nh_exprs left, nh_exprs right, nh_exprs *out) {
    assert(left.count <= right.count);
    for (size_t i = 0; i < left.count; i++) {
        const nh_expr *test;
        NH_TRY(nh_call_on(b, comparison, NH_EXPRS(left.items[i], right.items[i]), &test));
        NH_TRY(nh_exprs_add(b, out, test));
    }
    return NH_OK;
}

nh_status nh_true_literal(nh_binder *b, const nh_expr **out) {
    return nh_expr_scalar(b->planner, nh_type_of(NH_BOOLEAN), &(int8_t){1}, out, b->err);
}

static nh_status outputs_of(nh_binder *b, nh_exprs values, bool new_ids, nh_output **out) {
    NH_TAKE(&b->scratch, *out, values.count, b->err);
    for (size_t i = 0; i < values.count; i++)
        (*out)[i] = (nh_output){.expr = values.items[i], .id = new_ids ? nh_planner_new_id(b->planner) : 0};
    return NH_OK;
}

nh_status nh_project_onto(nh_binder *b, nh_exprs values, bool new_ids, const nh_plan **plan) {
    nh_output *outputs;
    NH_TRY(outputs_of(b, values, new_ids, &outputs));
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = *plan, .project = {outputs, values.count}};
    return nh_plan_make(b->planner, &draft, plan, b->err);
}

nh_status nh_renumber_columns(nh_binder *b, const nh_plan **plan) {
    nh_exprs columns;
    NH_TRY(nh_list_columns(b, (*plan)->columns, &columns));
    return nh_project_onto(b, columns, true, plan);
}

nh_status nh_filter_onto(nh_binder *b, nh_exprs conjuncts, const nh_plan **plan) {
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = *plan};
    NH_TRY(nh_conjoin(b->planner, conjuncts.items, conjuncts.count, &draft.condition, b->err));
    return draft.condition ? nh_plan_make(b->planner, &draft, plan, b->err) : NH_OK;
}

nh_status nh_distinct_onto(nh_binder *b, nh_exprs values, const nh_plan **plan) {
    nh_output *keys;
    assert(values.count > 0);
    NH_TRY(outputs_of(b, values, false, &keys));
    nh_plan draft = {.kind = NH_PLAN_AGGREGATE, .input = *plan, .aggregate = {.keys = keys, .key_count = values.count}};
    return nh_plan_make(b->planner, &draft, plan, b->err);
}

nh_status nh_join_onto(nh_binder *b, nh_join join, const nh_plan *right, const nh_plan **plan) {
    nh_plan draft = {.kind = NH_PLAN_JOIN, .inputs = (const nh_plan *[]){*plan, right}, .input_count = 2, .join = join};
    return nh_plan_make(b->planner, &draft, plan, b->err);
}

nh_status nh_partition_keys(nh_binder *b, nh_exprs columns, nh_sort others, const nh_sort_key **out) {
    nh_sort_key *keys;
    NH_TAKE(&b->scratch, keys, columns.count + others.key_count, b->err);
    for (size_t i = 0; i < columns.count; i++)
        keys[i] = (nh_sort_key){.column = columns.items[i]->column.id, .nulls_first = true};
    nh_copy(keys + columns.count, others.keys, others.key_count * sizeof *keys);
    *out = keys;
    return NH_OK;
}

nh_status nh_number_rows(nh_binder *b, nh_exprs partition, nh_sort order, const nh_plan **plan,
                         const nh_expr **number) {
    nh_output function = {.name = "row_number"};
    nh_window_frame frame = {.start = {.kind = NH_UNBOUNDED}, .end = {.kind = NH_CURRENT_ROW}};
    nh_plan draft = {.kind = NH_PLAN_WINDOW,
                     .input = *plan,
                     .window = {.key_count = partition.count + order.key_count,
                                .partition_key_count = partition.count,
                                .functions = &function,
                                .frames = &frame,
                                .function_count = 1}};
    NH_TRY(nh_call_on(b, "row_number", (nh_exprs){0}, &function.expr));
    NH_TRY(nh_partition_keys(b, partition, order, &draft.window.keys));
    NH_TRY(nh_plan_make(b->planner, &draft, plan, b->err));
    return nh_expr_column(b->planner, (*plan)->columns.items[(*plan)->columns.count - 1], number, b->err);
}
