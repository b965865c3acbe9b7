/* merge_sorts.c: Sort(a, Sort(b, x)) becomes Sort(a then b, x), since a stable sort leaves its ties in the order that
 * they had. A project may stand between the two, if it passes on b's keys and nothing in it is volatile. */
#include "optimizer/rule.h"

/* The id under which the project passes on a column of its input, or zero. */
static nh_column_id passed_as(const nh_plan *project, nh_column_id column) {
    for (size_t i = 0; i < project->project.count; i++) {
        const nh_expr *expr = project->project.outputs[i].expr;
        if (expr->kind == NH_EXPR_COLUMN && expr->column.id == column)
            return project->columns.items[i].id;
    }
    return 0;
}

static bool has_key(const nh_sort_key *keys, size_t count, nh_column_id column) {
    for (size_t i = 0; i < count; i++)
        if (keys[i].column == column)
            return true;
    return false;
}

nh_status nh_merge_sorts(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *outer = *node;
    if (outer->kind != NH_PLAN_SORT)
        return NH_OK;
    const nh_plan *project = nh_own_input(optimizer, outer, NH_PLAN_PROJECT);
    const nh_plan *inner = nh_own_input(optimizer, project ? project : outer, NH_PLAN_SORT);
    if (!inner || inner->sort.limit != NH_NO_LIMIT || (project && nh_is_volatile(project)))
        return NH_OK;

    nh_sort_key *keys;
    size_t count = outer->sort.key_count;
    NH_TAKE(&optimizer->scratch, keys, count + inner->sort.key_count, err);
    nh_copy(keys, outer->sort.keys, count * sizeof *keys);
    for (size_t i = 0; i < inner->sort.key_count; i++) {
        nh_sort_key key = inner->sort.keys[i];
        key.column = project ? passed_as(project, key.column) : key.column;
        if (!key.column)
            return NH_OK;
        if (!has_key(keys, count, key.column))
            keys[count++] = key;
    }
    nh_plan draft = {.kind = NH_PLAN_SORT, .input = inner->input, .sort = {keys, count, outer->sort.limit}};
    if (project)
        NH_TRY(nh_plan_with_inputs(optimizer->planner, project, &inner->input, &draft.input, err));
    return nh_plan_make(optimizer->planner, &draft, node, err);
}
