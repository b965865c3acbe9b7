/* push_filter.c: the conjuncts of a filter that use only columns which the step below passes on move beneath that
 * step, which then sees fewer rows. A conjunct that may fail moves only if it will see no row that it did not see
 * before. Nothing volatile takes part. */
#include "optimizer/rule.h"

/* The columns of a step on which a filter could as well be applied before it. */
typedef struct {
    nh_map passed;
    bool redefines;     /* The map leads to outputs, which must be put in place of the columns. */
    bool may_drop_rows; /* Some values of those columns may be in the step's input and not in its output. */
} passage;

/* Grouping takes -0.0 for 0.0, so a filter could tell a group's key from that of one of its rows. */
static bool groups_exactly(const nh_type *type) { return !nh_type_is_float(type) && !nh_type_is_nested(type); }

static nh_status pass_outputs(nh_arena *scratch, const nh_plan *step, const nh_output *outputs, size_t count,
                              passage *out, nh_error *err) {
    out->redefines = true;
    for (const nh_output *output = outputs; output < outputs + count; output++)
        if (nh_is_trivial(output->expr) && (step->kind != NH_PLAN_AGGREGATE || groups_exactly(output->expr->type)))
            NH_TRY(nh_map_put(scratch, &out->passed, output->id, output, err));
    return NH_OK;
}

static nh_status pass_leading_columns(nh_arena *scratch, const nh_plan *step, size_t count, passage *out,
                                      nh_error *err) {
    for (size_t i = 0; i < count; i++)
        NH_TRY(nh_map_put(scratch, &out->passed, step->columns.items[i].id, &step->columns.items[i], err));
    return NH_OK;
}

static nh_status pass_partition_keys(nh_arena *scratch, const nh_plan *step, passage *out, nh_error *err) {
    for (size_t i = 0; i < step->window.partition_key_count; i++) {
        const nh_column *key = &step->columns.items[nh_columns_find(step->columns, step->window.keys[i].column)];
        if (groups_exactly(key->type))
            NH_TRY(nh_map_put(scratch, &out->passed, key->id, key, err));
    }
    return NH_OK;
}

static bool lets_filters_pass(const nh_plan *step) {
    switch (step->kind) {
    case NH_PLAN_PROJECT:
    case NH_PLAN_WINDOW:
    case NH_PLAN_GENERATE: return !nh_is_volatile(step);
    case NH_PLAN_AGGREGATE: return step->aggregate.key_count > 0 && !nh_is_volatile(step);
    case NH_PLAN_SORT: return step->sort.limit == NH_NO_LIMIT;
    default: return false;
    }
}

static nh_status find_passage(nh_arena *scratch, const nh_plan *step, passage *out, nh_error *err) {
    *out = (passage){0};
    switch (step->kind) {
    case NH_PLAN_PROJECT: return pass_outputs(scratch, step, step->project.outputs, step->project.count, out, err);
    case NH_PLAN_AGGREGATE:
        return pass_outputs(scratch, step, step->aggregate.keys, step->aggregate.key_count, out, err);
    case NH_PLAN_WINDOW: return pass_partition_keys(scratch, step, out, err);
    case NH_PLAN_GENERATE:
        out->may_drop_rows = !step->generate.outer;
        return pass_leading_columns(scratch, step, step->generate.kept_count, out, err);
    default: return pass_leading_columns(scratch, step, step->columns.count, out, err);
    }
}

typedef struct {
    const nh_map *passed;
    bool blocked;
} column_check;

static void check_column(void *context, const nh_expr *column) {
    column_check *check = context;
    check->blocked |= !nh_map_get(check->passed, column->column.id);
}

static bool uses_only_passed(const passage *through, const nh_expr *conjunct) {
    column_check check = {.passed = &through->passed};
    nh_expr_visit_columns(conjunct, check_column, &check);
    return !check.blocked;
}

typedef struct {
    nh_conjunction moved, kept;
} division;

static nh_status divide(nh_optimizer *optimizer, passage *through, const nh_expr *condition, division *parts,
                        nh_error *err) {
    nh_conjunction all = {0};
    NH_TRY(nh_add_conjuncts(optimizer, &all, condition, err));
    for (size_t i = 0; i < all.count; i++) {
        const nh_expr *conjunct = all.items[i];
        bool sees_more_rows = through->may_drop_rows || parts->kept.count > 0;
        if ((sees_more_rows && conjunct->flags & NH_MAY_FAIL) || !uses_only_passed(through, conjunct)) {
            NH_PUSH(&optimizer->scratch, parts->kept.items, parts->kept.count, conjunct, err);
        } else {
            if (through->redefines)
                NH_TRY(nh_substitute(optimizer->planner, &through->passed, &conjunct, err));
            NH_PUSH(&optimizer->scratch, parts->moved.items, parts->moved.count, conjunct, err);
        }
    }
    return NH_OK;
}

nh_status nh_push_filter(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *filter = *node;
    if (filter->kind != NH_PLAN_FILTER || nh_is_volatile(filter))
        return NH_OK;
    const nh_plan *step = nh_own_input(optimizer, filter, filter->input->kind);
    if (!step || !lets_filters_pass(step))
        return NH_OK;
    passage through;
    division parts = {0};
    NH_TRY(find_passage(&optimizer->scratch, step, &through, err));
    NH_TRY(divide(optimizer, &through, filter->condition, &parts, err));
    if (parts.moved.count == 0)
        return NH_OK;

    nh_plan draft = {.kind = NH_PLAN_FILTER};
    NH_TRY(nh_conjoin(optimizer->planner, parts.moved.items, parts.moved.count, &draft.condition, err));
    NH_TRY(nh_sink_beneath(optimizer, draft, step, node, err));
    return nh_filter_by(optimizer, parts.kept, node, err);
}
